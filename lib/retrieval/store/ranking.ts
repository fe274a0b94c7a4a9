// Scores images by their postings, for every store.
import { release } from '../../runtime/addon.js';
import { runJob } from '../../runtime/jobs.js';
import { calls, type InvertedFile, type ListsKind } from '../calls.js';
import { buildLists, changed, postingBytes } from './lists.js';
import type { Encoded, ImageRecord, ShortlistQuery } from './store.js';

export interface Ranked {
  key: number;
  score: number;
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
