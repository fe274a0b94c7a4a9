// Inverted lists in the native core, for every store.
import { addon, discard, release } from '../../runtime/addon.js';
import { runJob } from '../../runtime/jobs.js';
import { createMatrix } from '../../runtime/matrix.js';
import { calls, type InvertedFile, type Lists, type ListsKind } from '../calls.js';
export function postingBytes({ scoring }: Pick<ListsKind, 'scoring'>): number {
  return scoring === 'asmk' ? 20 : 8;
}

/**
 * Builds the lists of images that have at most `postings` in all. Every image's postings have been
 * read by the time that the call returns.
 */
export function buildLists<Image extends { key: number }>(
  kind: ListsKind,
  images: readonly Image[],
  postings: number,
  postingsOf: (image: Image) => Uint8Array,
): Promise<Lists> {
  const rows = createMatrix(postings, postingBytes(kind), false);
  try {
    let offset = 0;
    const ends = Uint32Array.from(images, (image) => {
      const piece = postingsOf(image);
      addon().writeMatrix({ matrix: rows, offset, piece });
      offset += piece.length;
      discard([piece]);
      return offset;
    });
    return runJob(() => calls().buildLists({ ...kind, keys: keysOf(images), rows, ends }));
  } finally {
    release(rows.handle);
  }
}

export function keysOf(images: readonly { key: number }[]): Float64Array {
  return Float64Array.from(images, ({ key }) => key);
}

/** The next state of an inverted file. Both `file` and `added` are used up. */
export async function changed(
  file: InvertedFile,
  removed: readonly number[],
  added: Lists | undefined,
): Promise<InvertedFile> {
  try {
    const next = await runJob(() =>
      calls().changeInvertedFile({ file: file.handle, removed: Float64Array.from(removed), added }),
    );
    release(file.handle);
    return next;
  } finally {
    if (added) release(added);
  }
}
