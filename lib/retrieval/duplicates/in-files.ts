import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { EncodedImage, loadImage } from '../../image/input.js';
import { type ImageOptions, quietly } from '../../image/options.js';
import { type ImageSource, listSource, processItems, type SourceItem } from '../../image/source.js';
import { onFile, VisualWordsError } from '../../runtime/errors.js';
import { checkOptions, isPath, toPath } from '../../runtime/options.js';
import { collect } from '../../runtime/streams.js';
import { addItems } from '../ingest.js';
import { openContext } from '../open.js';
import { checkMetadata } from '../store/metadata.js';
import { sqliteLocation } from '../store/sqlite/client.js';
import type { DuplicateGroup } from './groups.js';
import {
  DUPLICATE_OPTIONS,
  FIND_DUPLICATES_OPTIONS,
  type FindDuplicatesOptions,
} from './options.js';
import { searchForDuplicates, type WithKeypoints } from './search.js';
import { glancer, type Subject } from './subject.js';

/** A file is read whenever it is needed. Any other input is held, since it may not be read twice. */
async function toSubject(
  { id, image, given }: SourceItem,
  { signal }: ImageOptions,
): Promise<Subject> {
  const file = isPath(image) ? toPath(image, 'image') : undefined;
  const held = file ?? (await loadImage(image, signal));
  return {
    image: { id, metadata: checkMetadata(given?.metadata ?? {}), width: 0, height: 0 },
    isFile: file !== undefined,
    path: file ?? (held instanceof EncodedImage ? held.file : undefined),
    load: async () => loadImage(held, signal),
  };
}

/** An index of its own, on disk since it may be large. */
function temporaryIndex(job: ImageOptions): WithKeypoints {
  return async (subjects, use) => {
    const folder = await onFile(tmpdir(), mkdtemp(path.join(tmpdir(), 'visual-words-')));
    try {
      const location = sqliteLocation(path.join(folder, 'index.vwi'), { storesLists: false });
      const context = await openContext(location, { signal: job.signal });
      try {
        const readable = subjects.filter(({ load }) => load);
        const items = await Promise.all(
          readable.map(async ({ image: { id }, path: file, load }) => ({
            id,
            image: file ?? (await load?.()),
          })),
        );
        await collect(addItems(context, items, job));
        await use(context);
      } finally {
        context.codec.close();
        await context.store.close();
      }
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };
}

/**
 * Finds the images that are copies of one picture, and says which copy to keep. It needs no index,
 * and deletes nothing. An image that cannot be read is left out, and `onSkipped` hears of it.
 *
 * @example
 * for (const { keep, remove } of await findDuplicates('photos/')) console.log(keep, remove);
 */
export async function findDuplicates(
  source: ImageSource,
  options?: FindDuplicatesOptions,
): Promise<DuplicateGroup[]> {
  const all = checkOptions(DUPLICATE_OPTIONS, checkOptions(FIND_DUPLICATES_OPTIONS, options));
  const look = glancer(quietly(all));
  const outcomes = processItems(
    await listSource(source, all.signal),
    all,
    'reading',
    async (item) => ({
      subject: await look(await toSubject(item, all)),
    }),
  );
  const subjects = new Map<string, Subject>();
  for await (const { id, subject, error } of outcomes) {
    const earlier = subjects.get(id);
    if (error) {
      all.onSkipped?.({ id, error });
    } else if (earlier === undefined) {
      subjects.set(id, subject);
    } else if (earlier.path === undefined || earlier.path !== subject.path) {
      throw new VisualWordsError('ID_EXISTS', `two images have the id ${JSON.stringify(id)}`);
    }
  }
  return searchForDuplicates([...subjects.values()], temporaryIndex(all), all);
}
