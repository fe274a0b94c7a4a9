// Scores images by their postings, for every store.
import { calls as featureCalls } from '../../features/calls.js';
import { release } from '../../runtime/addon.js';
import { runJob } from '../../runtime/jobs.js';
import { calls, type InvertedFile, type ListsKind } from '../calls.js';
import { buildLists, changed, postingBytes } from './lists.js';
import type { Encoded, ImageRecord, ShortlistQuery } from './store.js';

export interface Ranked {
  key: number;
  score: number;
  colour?: number;
}

/** Colour can lift an image from this far down the ranking by words. */
const COLOUR_DEPTH = 100;
/** From this similarity on colour counts, and the same colours make a weak score five times as high. */
const [LEAST_SIMILARITY, GAIN] = [0.6, 10];
/** So that colour still orders the images that share next to no words. */
const LEAST_SCORE = 0.0001;

/** The query to rank by words, before `byColour`. */
export function deepened(query: ShortlistQuery): ShortlistQuery {
  return query.histogram ? { ...query, top: Math.max(query.top, COLOUR_DEPTH) } : query;
}

/** Colour rewards and never punishes, since light and background change it while the subject stays. */
export function byColour(
  { scoring }: ListsKind,
  { histogram, top }: ShortlistQuery,
  ranking: Ranked[],
  histogramOf: (key: number) => Uint8Array | undefined,
): Ranked[] {
  if (histogram === undefined) return ranking;
  const rescored = ranking.map(({ key, score }) => {
    const other = histogramOf(key);
    const colour = other ? featureCalls().colourSimilarity({ a: histogram, b: other }) : 0;
    const gain = scoring === 'asmk' ? GAIN * (colour - LEAST_SIMILARITY) : 0;
    // It multiplies a low score, and never passes 1.
    return {
      key,
      colour,
      score: gain > 0 ? 1 - (1 - score) * ((1 - score) * (1 - LEAST_SCORE)) ** gain : score,
    };
  });
  return rescored.sort((a, b) => b.score - a.score).slice(0, top);
}

/** An image's record as a query. */
export function asQuery(record: ImageRecord, kind: ListsKind): ImageRecord & Encoded {
  return { ...record, words: record.postings.length / postingBytes(kind) };
}

export async function rankIn(
  file: InvertedFile,
  { postings, words, top, minScore = 0 }: ShortlistQuery,
  allowed?: Float64Array,
): Promise<Ranked[]> {
  const ranking = await runJob(() =>
    calls().searchInvertedFile({ file: file.handle, postings, words, top, allowed }),
  );
  return ranking.filter(({ score }) => score >= minScore);
}

/** Ranks a few images that are in no inverted file, and uses up their postings. Their positions are their keys. */
export async function rankAmong(
  kind: ListsKind,
  images: readonly Uint8Array[],
  query: ShortlistQuery,
): Promise<Ranked[]> {
  const lists = await buildLists(
    kind,
    images.map((postings, key) => ({ key, postings })),
    Math.ceil(images.reduce((sum, { length }) => sum + length, 0) / postingBytes(kind)),
    ({ postings }) => postings,
  );
  const file = await changed(calls().createInvertedFile(kind), [], lists);
  try {
    return await rankIn(file, query);
  } finally {
    release(file.handle);
  }
}
