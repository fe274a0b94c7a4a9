// Training reads its images several times. They are decoded once, and wait on disk at the working size.
import { tmpdir } from 'node:os';
import { VisualWordsError } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { Spill } from '../runtime/spill.js';
import { type AnyIterable, mapInOrder } from '../runtime/streams.js';
import { pipelineWidth } from '../runtime/threads.js';
import type { GreyImage } from './picture.js';
import { processItems, type Skipped, type SourceItem } from './source.js';

export interface Parked<Item> {
  images: Spill<GreyImage>;
  /** The item of each image, without its pixels. */
  kept: Item[];
  skipped: Skipped[];
}

/** `read` gives an item's picture, and may add to the item what else it learns, or refuse it. */
export async function withParkedImages<Item extends SourceItem, T, Extra>(
  items: AnyIterable<Item>,
  read: (item: Item) => Promise<Extra & { grey: GreyImage }>,
  job: JobOptions,
  use: (parked: Parked<Item & Extra>) => Promise<T>,
): Promise<T> {
  const parked: Parked<Item & Extra> = {
    images: await Spill.create<GreyImage>(tmpdir()),
    kept: [],
    skipped: [],
  };
  try {
    const outcomes = processItems(items, job, 'reading', async (item) => {
      const { grey, ...extra } = await read(item);
      return {
        grey,
        item: {
          ...item,
          ...extra,
          image: undefined,
          given: undefined,
        } as Item & Extra,
      };
    });
    for await (const outcome of outcomes) {
      if (outcome.error) {
        parked.skipped.push({ id: outcome.id, error: outcome.error });
      } else {
        parked.kept.push(outcome.item);
        await parked.images.add(outcome.grey);
      }
    }
    const [first] = parked.skipped;
    if (parked.kept.length > 0) return await use(parked);
    throw new VisualWordsError(
      'TOO_LITTLE_DATA',
      `there are no images to train on${first ? `: ${parked.skipped.length} were skipped; the first: ${first.error.message}` : ''}`,
    );
  } finally {
    await parked.images.close();
  }
}

/** Works on all of the images, or on `total` of them that are evenly spread. */
export async function* mapParked<T>(
  images: Spill<GreyImage>,
  { signal, onProgress }: JobOptions,
  stage: string,
  work: (image: GreyImage) => Promise<T>,
  total = images.length,
): AsyncGenerator<T, void, undefined> {
  let done = 0;
  for await (const result of mapInOrder(images.spread(total), pipelineWidth(), work, signal)) {
    onProgress?.({ stage, done: ++done, total });
    yield result;
  }
}
