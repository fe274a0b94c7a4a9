// The words by which a text engine shortlists images: a visual word, a band, and that band's bits.
import { entryBytes } from '../ranking.js';
import type { ShortlistQuery } from '../store.js';

/** Of four bits each, as in the native encoder. */
const BANDS = 4;
const ENTRY_BYTES = entryBytes({ scoring: 'asmk' });
const SIGNATURE_BYTES = 16;

/** Gives the text of the terms with these numbers, which count band by band within entry by entry. */
function spell(entries: Uint8Array, chosen: Iterable<number>): string {
  const view = new DataView(entries.buffer, entries.byteOffset, entries.length);
  const signatures = 4 * (entries.length / ENTRY_BYTES);
  return Array.from(chosen, (number) => {
    const [entry, band] = [Math.floor(number / BANDS), number % BANDS];
    const bits = (view.getUint16(signatures + SIGNATURE_BYTES * entry, true) >> (4 * band)) & 15;
    return ((view.getUint32(4 * entry, true) * BANDS + band) * 16 + bits).toString(36);
  }).join(' ');
}

export function storedTerms(entries: Uint8Array): string {
  return spell(entries, Array((BANDS * entries.length) / ENTRY_BYTES).keys());
}

/** The terms that another view of the query is likeliest to share. */
export function queryTerms({ entries, margins }: ShortlistQuery, most: number): string {
  const count = entries.length / ENTRY_BYTES;
  const size = Math.min(most, BANDS * count);
  if (margins?.length !== BANDS * count) {
    // A stored image has no margins, so its terms are spread evenly over its entries.
    const stride = Math.max(1, count / size);
    return spell(
      entries,
      Array.from(
        { length: size },
        (_, i) => (Math.floor(i * stride) % count) * BANDS + Math.floor(i / count),
      ),
    );
  }
  const order = Float64Array.from(margins, (margin, i) => (255 - margin) * 2 ** 32 + i).sort();
  return spell(
    entries,
    order.subarray(0, size).map((key) => key % 2 ** 32),
  );
}
