// The words by which a text engine shortlists images: a visual word, a band, and that band's bits.
import type { ShortlistQuery } from '../store.js';

/** Of four bits each, as in the native encoder. */
const BANDS = 4;
const SIGNATURE_BYTES = 16;
const POSTING_BYTES = 4 + SIGNATURE_BYTES;

/** Gives the terms with these numbers, which count band by band within posting by posting. */
function spell(postings: Uint8Array, chosen: Iterable<number>): string[] {
  const view = new DataView(postings.buffer, postings.byteOffset, postings.length);
  const signatures = 4 * (postings.length / POSTING_BYTES);
  return Array.from(chosen, (number) => {
    const [posting, band] = [Math.floor(number / BANDS), number % BANDS];
    const bits = (view.getUint16(signatures + SIGNATURE_BYTES * posting, true) >> (4 * band)) & 15;
    return ((view.getUint32(4 * posting, true) * BANDS + band) * 16 + bits).toString(36);
  });
}

export function storedTerms(postings: Uint8Array): string {
  return spell(postings, Array((BANDS * postings.length) / POSTING_BYTES).keys()).join(' ');
}

/** The numbers of up to `most` terms: first those that another view of the query is likeliest to share. */
function likeliest({ postings, margins }: ShortlistQuery, most: number): number[] {
  const count = postings.length / POSTING_BYTES;
  const length = Math.min(most, BANDS * count);
  if (margins?.length !== BANDS * count) {
    // A stored image has no margins. Each of its postings gives one band before any gives two.
    return Array.from({ length }, (_, i) => (i % count) * BANDS + Math.floor(i / count));
  }
  const order = new Float64Array(margins).map((margin, i) => (255 - margin) * 2 ** 32 + i).sort();
  return Array.from(order.subarray(0, length), (key) => key % 2 ** 32);
}

export function queryTerms(query: ShortlistQuery, most: number): string[] {
  return spell(query.postings, likeliest(query, most));
}
