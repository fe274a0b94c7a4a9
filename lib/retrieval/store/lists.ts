// Inverted lists in the native core, for every store.
import { discard, release } from '../../runtime/addon.js';
import { type JobOptions, runJob, runNow, URGENT } from '../../runtime/jobs.js';
import { calls, type InvertedFile, type Lists, type ListsKind } from '../calls.js';
import type { Encoded, ImageRecord } from './store.js';

/** A stored image's postings, in the layout of a query's. */
export function postingsOf(
  { sketch, postings = sketch }: Pick<ImageRecord, 'sketch' | 'postings'>,
  { scoring, words }: ListsKind,
): Pick<Encoded, 'postings' | 'words'> {
  return runNow(() => calls().plainPostings({ scoring, words, record: postings }));
}

/**
 * Builds the lists of images that have at most `postings` in all. Every image's record has been
 * read, and used up, by the time that the call returns.
 */
export function buildLists<Image extends { key: number }>(
  kind: ListsKind,
  images: readonly Image[],
  postings: number,
  recordOf: (image: Image) => Uint8Array,
  job: JobOptions,
): Promise<Lists> {
  const builder = runNow(() => calls().startLists({ ...kind, postings }));
  try {
    for (const image of images) {
      const record = recordOf(image);
      runNow(() => {
        calls().addToLists({ builder, key: image.key, record });
      });
      discard([record]);
    }
    return runJob(() => calls().buildLists({ builder }), job);
  } finally {
    release(builder);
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
    const next = await runJob(
      () =>
        calls().changeInvertedFile({
          file: file.handle,
          removed: Float64Array.from(removed),
          added,
        }),
      URGENT,
    );
    release(file.handle);
    return next;
  } finally {
    if (added) release(added);
  }
}
