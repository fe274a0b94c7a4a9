// Scores images by their entries, for every store.
import { addon, type NativeMatrix, release } from '../runtime/addon.js';
import { runJob } from '../runtime/jobs.js';
import { createMatrix } from '../runtime/matrix.js';
import { calls, type InvertedFile } from './calls.js';
import type { IndexSettings, ShortlistQuery } from './store.js';

export interface Ranked {
  key: number;
  score: number;
}

export function entryBytes({ scoring }: Pick<IndexSettings, 'scoring'>): number {
  return scoring === 'asmk' ? 20 : 8;
}

/** Lays the images' entries end to end in a matrix, and gives where each one's end. */
export function stageEntries<Image>(
  matrix: NativeMatrix,
  images: readonly Image[],
  entriesOf: (image: Image) => Uint8Array,
): Uint32Array {
  let offset = 0;
  return Uint32Array.from(images, (image) => {
    const piece = entriesOf(image);
    addon().writeMatrix({ matrix, offset, piece });
    return (offset += piece.length);
  });
}

export async function rankIn(
  file: InvertedFile,
  { entries, words, top, minScore = 0 }: ShortlistQuery,
  allowed?: Float64Array,
): Promise<Ranked[]> {
  const ranking = await runJob(() =>
    calls().searchInvertedFile({ file: file.handle, entries, words, top, allowed }),
  );
  return ranking.filter(({ score }) => score >= minScore);
}

/** Ranks a few images that are in no inverted file. Their positions are their keys. */
export async function rankAmong(
  settings: IndexSettings,
  images: readonly Uint8Array[],
  query: ShortlistQuery,
): Promise<Ranked[]> {
  const bytes = images.reduce((sum, { length }) => sum + length, 0);
  const [empty, rows] = [calls().createInvertedFile(settings), createMatrix(bytes, 1, false)];
  let file = empty;
  try {
    file = await runJob(() =>
      calls().changeInvertedFile({
        file: empty.handle,
        removed: new Float64Array(),
        added: Float64Array.from(images.keys()),
        rows,
        ends: stageEntries(rows, images, (entries) => entries),
      }),
    );
    return await rankIn(file, query);
  } finally {
    new Set([empty.handle, rows.handle, file.handle]).forEach(release);
  }
}
