// The way from an image to a stored record, shared by add, addAll, sync and learning.
import { subtle } from 'node:crypto';
import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import path from 'node:path';
import { type Features, isFeatures } from '../features/features.js';
import { featuresOf, type SiftSettings } from '../features/sift.js';
import { type EncodedImage, loadImage } from '../image/input.js';
import type { Outcome, SourceItem } from '../image/source.js';
import { discard } from '../runtime/addon.js';
import { misuse, onFile } from '../runtime/errors.js';
import { abortable, type JobOptions } from '../runtime/jobs.js';
import { mapInOrder } from '../runtime/streams.js';
import type { Context } from './context.js';
import { checkId, checkMetadata, type Metadata } from './metadata.js';
import { type FileStamp, type ImageRecord, Refusal, type Store } from './store.js';

/** An image that is ready to be encoded. */
export interface Prepared {
  features: Features;
  metadata: Metadata;
  file?: FileStamp;
  /** Whether the features were extracted here, and so are nobody else's. */
  extracted: boolean;
}

/** What became of one image of `addAll`. */
export type AddResult = Outcome<{ features: number }>;

/** Records on their way to the disk. They share commits, so many must be let through. */
const WRITES_IN_FLIGHT = 128;

export function stampOf(stats: Stats, folder: Stats, hash: string): FileStamp {
  return { size: stats.size, modified: stats.mtimeMs, hash, device: stats.dev, folder: folder.ino };
}

export async function hashOf({ bytes }: EncodedImage): Promise<string> {
  return Buffer.from(await subtle.digest('SHA-256', bytes)).toString('base64');
}

export async function prepare(
  item: SourceItem,
  settings: SiftSettings,
  job: JobOptions,
): Promise<Prepared> {
  if (item.anonymous) throw misuse(TypeError, 'an image that is not a file needs an id');
  checkId(item.id);
  const metadata = checkMetadata(item.given?.metadata ?? {});
  if (item.image !== item.id || !path.isAbsolute(item.id))
    return {
      features: await featuresOf(item.image, settings, job),
      metadata,
      extracted: !isFeatures(item.image),
    };

  const image = (await loadImage(item.id)) as Required<EncodedImage>;
  const [features, hash, folder] = await Promise.all([
    featuresOf(image, settings, job),
    hashOf(image),
    onFile(item.id, stat(path.dirname(item.id))),
  ]);
  discard([image.bytes]);
  return { features, metadata, file: stampOf(image.stats, folder, hash), extracted: true };
}

export async function toRecord(
  { codec }: Context,
  id: string,
  { features, metadata, file, extracted }: Prepared,
  job: JobOptions,
): Promise<ImageRecord> {
  const { entries, sketch } = await codec.forStorage(features, job);
  if (extracted) discard([features.keypoints, features.descriptors]);
  return {
    id,
    metadata,
    file,
    width: features.width,
    height: features.height,
    features: features.count,
    entries,
    sketch,
  };
}

/** Stores a record, and uses up its arrays. */
export async function putRecord(
  store: Store,
  record: ImageRecord,
  options: Parameters<Store['put']>[1],
): Promise<void> {
  await store.put(record, options);
  discard([record.entries, record.sketch]);
}

/** Stores records in their order, and yields each once it is durable. A fault of the whole store ends it. */
export async function* storeAll(
  { store }: Context,
  records: AsyncIterable<Outcome<{ record: ImageRecord }>>,
  keepMetadata: boolean,
  signal?: AbortSignal,
): AsyncGenerator<AddResult, void, undefined> {
  let settled = Promise.resolve();
  async function* untilSettled(): typeof records {
    yield* records;
    // The last records need not wait for company. Each reports its own fault.
    settled = store.settle().catch(() => undefined);
  }
  yield* mapInOrder(
    untilSettled(),
    WRITES_IN_FLIGHT,
    async ({ id, record, error }): Promise<AddResult> => {
      if (error) return { id, error };
      try {
        await putRecord(store, record, { keepMetadata, patient: true });
        return { id, features: record.features };
      } catch (fault) {
        if (fault instanceof Refusal) return { id, error: fault };
        throw fault;
      }
    },
    signal,
  );
  await abortable(settled, signal);
}
