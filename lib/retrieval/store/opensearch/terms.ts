// The words by which a text engine shortlists images: a visual word, a band, and that band's bits.
import type { IndexSettings, ShortlistQuery } from '../store.js';
import { IS_IMAGE } from './filter.js';

/** Of four bits each, as in the native encoder. */
const BANDS = 4;
const SIGNATURE_BYTES = 16;
const POSTING_BYTES = 4 + SIGNATURE_BYTES;

const MOST_TERMS = 16_000;
/** These have a clause each, so that they tell a copy from many near ones, which match every group. */
const SINGLE_TERMS = 256;
const GROUP_SIZES = { least: 4, most: 64 };
/** How often an unrelated image may match a group. A true match then seldom has two terms in one. */
const GROUP_CHANCE = 0.07;
const TYPICAL_FEATURES = 1200;
/** A larger image must make up for the mean of its chance matches, and for their spread. */
const CHANCE_MARGIN = 1.5;
/** No image is held back for having more features than this. */
const MANY_FEATURES = 2 ** 16;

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

/**
 * At most so many clauses, whose sum is an image's score. A faint match needs far more terms than a
 * query may have clauses, so most clauses are groups of terms, and give a vote for any one of them.
 */
export function votesFor(
  query: ShortlistQuery,
  { words, maxFeatures }: IndexSettings,
  clauses: number,
): object[] {
  const absent = Math.exp(-Math.min(maxFeatures, TYPICAL_FEATURES) / words);
  const chance = (1 - absent) / 16;
  const size = Math.max(GROUP_SIZES.least, Math.min(GROUP_SIZES.most, GROUP_CHANCE / chance));
  const singles = Math.min(SINGLE_TERMS, clauses >> 1);
  const most = Math.min(MOST_TERMS, singles + Math.floor(size) * (clauses - singles - 1));
  const terms = spell(query.postings, likeliest(query, most));

  const count = Math.ceil(Math.max(0, terms.length - singles) / Math.floor(size));
  const groups = Array.from({ length: count }, (): string[] => []);
  terms.slice(singles).forEach((term, i) => groups[i % count]?.push(term));
  const votes = [...terms.slice(0, singles).map((term) => [term]), ...groups];

  // A score cannot be lowered, so the smaller image gets what chance gives to the larger.
  const chancePerFeature = (terms.length * absent) / (16 * words);
  const headStart = {
    linear: { features: { origin: 0, scale: MANY_FEATURES / 2, decay: 0.5 } },
    weight: CHANCE_MARGIN * chancePerFeature * MANY_FEATURES,
  };
  return [
    ...votes.map((group) => ({ terms: { terms: group } })),
    { function_score: { query: IS_IMAGE, functions: [headStart] } },
  ];
}
