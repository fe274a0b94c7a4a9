// Scores images by their postings, for every store.
import { calls as featureCalls } from '../../features/calls.js';
import { release } from '../../runtime/addon.js';
import { runJob } from '../../runtime/jobs.js';
import { calls, type InvertedFile, type ListsKind } from '../calls.js';
import { byBoth, LEAST_SCORE } from './fusion.js';
import { buildLists, changed, postingBytes } from './lists.js';
import type { Encoded, ImageRecord, Ranked, ShortlistQuery } from './store.js';

/** An image can be lifted from this far down the ranking by words, or that by embeddings. */
const DEPTH = 100;
/** From this similarity on colour counts, and the same colours make a weak score five times as high. */
const [LEAST_SIMILARITY, GAIN] = [0.6, 10];

/** The query to rank by words, before `rescored`. */
export function deepened(query: ShortlistQuery): ShortlistQuery {
  return (query.histogram ?? query.embedding)
    ? { ...query, top: Math.max(query.top, DEPTH) }
    : query;
}

/** Colour rewards and never punishes, since light and background change it while the subject stays. */
function byColour(
  { scoring }: ListsKind,
  { histogram }: ShortlistQuery,
  ranking: Ranked[],
  histogramOf: (key: number) => Uint8Array | undefined,
): Ranked[] {
  if (histogram === undefined) return ranking;
  const scores = ranking.map(({ key, score }) => {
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
  return scores.sort((a, b) => b.score - a.score);
}

/** The shortlist, from the ranking by words and, if the query has an embedding, the cosines. */
export function rescored(
  kind: ListsKind,
  query: ShortlistQuery,
  { byWords, cosines }: { byWords: Ranked[]; cosines?: Ranked[] },
  histogramOf: (key: number) => Uint8Array | undefined,
): Ranked[] {
  if (cosines === undefined) return byColour(kind, query, byWords, histogramOf).slice(0, query.top);
  const known = new Set(byWords.map(({ key }) => key));
  const wordless = cosines.flatMap(({ key }) => (known.has(key) ? [] : { key, score: 0 }));
  return byBoth(query, byColour(kind, query, [...byWords, ...wordless], histogramOf), cosines);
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
