// The way from an image to a stored record, shared by add, addAll, sync and learning.
import path from 'node:path';
import {
  describe,
  describeFocus,
  type Description,
  type EmbedOptions,
} from '../features/describe.js';
import { infoOf } from '../features/embedder.js';
import { type Features, isFeatures } from '../features/features.js';
import { type SiftSettings } from '../features/sift.js';
import { type Focus, focusOnMask, focusOnRegion } from '../features/focus.js';
import { revisionsOf } from '../features/vectors.js';
import { type PassedOver, resolveReal } from '../image/folder.js';
import { RECTANGLE, type Rectangle } from '../image/geometry.js';
import { EncodedImage, loadImage } from '../image/input.js';
import { type ImageOptions, quietly } from '../image/options.js';
import { type Outcome, processItems, type SourceItem } from '../image/source.js';
import { discard } from '../runtime/addon.js';
import { isUnsupported, misuse, onFile } from '../runtime/errors.js';
import { stat } from '../runtime/file-system.js';
import { abortable, type JobOptions } from '../runtime/jobs.js';
import { type AnyIterable, mapInOrder } from '../runtime/streams.js';
import { type Context, forIndex } from './context.js';
import { checkId, checkMetadata, type Metadata } from './store/metadata.js';
import { digestOf, stampOf } from './stamps.js';
import {
  type FileStamp,
  type ImageRecord,
  type PutOptions,
  Refusal,
  type Store,
} from './store/store.js';

/** An image that is ready to be encoded. */
export interface Prepared extends Omit<Description, 'view'> {
  focus?: Focus;
  metadata: Metadata;
  file?: FileStamp;
  digest?: string;
  /** Whether the features were extracted here, and so are nobody else's. */
  extracted: boolean;
}

/** What became of one image of `addAll`. */
export type AddResult = Outcome<{ features: number }>;

export interface AddCounts {
  added: number;
  /** Damaged, out of reach or refused. */
  failed: number;
  /** In a format that is not read. Each has an `error` with the code `UNSUPPORTED_FORMAT`. */
  unsupported: number;
  /** The files in folders that are not pictures by their names, as `{ '.txt': 2 }`. */
  passedOver: PassedOver;
}

/** What an image with this error is counted as. */
export function faultStatus(error: Error): 'failed' | 'unsupported' {
  return isUnsupported(error) ? 'unsupported' : 'failed';
}

/** Records on their way to the disk. They share commits, so many must be let through. */
const WRITES_IN_FLIGHT = 128;

/** Only an image whose id is its real path is followed by `sync`. */
async function stampIfNamed(
  { id, given }: SourceItem,
  { file, stats }: EncodedImage,
): Promise<FileStamp | undefined> {
  if (stats === undefined || file !== id) return undefined;
  if (given?.id !== undefined && (await resolveReal(id)) !== id) return undefined;
  return stampOf(stats, await onFile(id, stat(path.dirname(id))));
}

/** With `focus`, the part that an earlier `add` of it had chosen. */
export type IngestItem = SourceItem & { focus?: Focus };

async function learn(
  image: unknown,
  { given, focus }: IngestItem,
  settings: SiftSettings,
  job: EmbedOptions,
): Promise<Pick<Prepared, 'features' | 'vectors' | 'focus'>> {
  const { region, mask } = given ?? {};
  if ((region ?? mask ?? focus) === undefined) {
    const { features, vectors } = await describe(image, settings, job);
    return { features, vectors };
  }
  if (isFeatures(image))
    throw misuse(TypeError, 'a region or a mask needs the image, and not its features');
  if (region !== undefined && mask !== undefined)
    throw misuse(TypeError, 'give a region or a mask, but not both');
  const fixed = mask === undefined ? focus : await focusOnMask(mask, quietly(job));
  return describeFocus(
    image,
    settings,
    (size) => fixed ?? focusOnRegion(RECTANGLE.check(region, 'region') as Rectangle, size),
    job,
  );
}

export async function prepare(
  item: IngestItem,
  settings: SiftSettings,
  job: EmbedOptions,
): Promise<Prepared> {
  if (item.anonymous) throw misuse(TypeError, 'an image that is not a file needs an id');
  checkId(item.id);
  const metadata = checkMetadata(item.given?.metadata ?? {});
  const input = isFeatures(item.image) ? item.image : loadImage(item.image, job.signal);
  const image = input instanceof Promise ? await input : input;
  const common = { metadata, extracted: !isFeatures(image) };
  if (!(image instanceof EncodedImage))
    return { ...(await learn(image, item, settings, job)), ...common };

  const [description, digest, file] = await Promise.all([
    learn(image, item, settings, job),
    digestOf(image.bytes),
    stampIfNamed(item, image),
  ]);
  discard([image.bytes]);
  return { ...description, ...common, file, digest };
}

/** An image's features with its vectors, to be used in its place. */
export async function extractFor(
  context: Context,
  image: unknown,
  job: ImageOptions,
): Promise<Features<SiftSettings>> {
  const options = forIndex(context, job);
  const { features, vectors, view } = await describe(image, context.codec.features, options);
  return {
    ...(features as Features<SiftSettings>),
    vectors: { ...vectors, view },
    ...(options.embedder && { embedder: infoOf(options.embedder) }),
  };
}

export async function toRecord(
  { codec, embedding }: Context,
  id: string,
  { features, vectors, focus, metadata, file, digest, extracted }: Prepared,
  job: JobOptions,
): Promise<ImageRecord> {
  if (vectors.embedding) await embedding?.enter();
  const sketch = await codec.forStorage(features, job);
  if (extracted) discard([features.keypoints, features.descriptors]);
  return {
    id,
    metadata,
    file,
    digest,
    width: features.width,
    height: features.height,
    features: features.count,
    sketch,
    vectors,
    focus,
    revisions: revisionsOf(vectors),
  };
}

/** Stores a record, and uses up its arrays. */
export async function putRecord(
  store: Store,
  record: ImageRecord,
  options: PutOptions,
): Promise<boolean> {
  const stored = await store.put(record, options);
  discard([record.sketch]);
  return stored;
}

type Put = (record: ImageRecord) => Promise<unknown>;

/** Stores records in their order, and yields each once it is durable. A fault of the whole store ends it. */
export async function* storeAll(
  { store }: Context,
  records: AsyncIterable<Outcome<{ record: ImageRecord }>>,
  signal?: AbortSignal,
  put: Put = (record) => putRecord(store, record, { batched: true }),
): AsyncGenerator<AddResult, void, undefined> {
  async function* thenFlush(): typeof records {
    yield* records;
    // The last records need not wait for company. Each reports its own fault.
    setImmediate(() => void store.flush().catch(() => undefined));
  }
  yield* mapInOrder(
    thenFlush(),
    WRITES_IN_FLIGHT,
    async ({ id, record, error }): Promise<AddResult> => {
      if (error) return { id, error };
      try {
        await put(record);
        return { id, features: record.features };
      } catch (fault) {
        if (fault instanceof Refusal) return { id, error: fault };
        throw fault;
      }
    },
    signal,
  );
  await abortable(store.tidy(), signal);
}

/** Extracts, encodes and stores images. */
export function addItems(
  context: Context,
  items: AnyIterable<IngestItem>,
  job: ImageOptions,
  put?: Put,
): AsyncGenerator<AddResult, void, undefined> {
  const each = forIndex(context, quietly(job));
  const records = processItems(items, job, 'indexing', async (item) => ({
    record: await toRecord(
      context,
      item.id,
      await prepare(item, context.codec.features, each),
      each,
    ),
  }));
  return storeAll(context, records, job.signal, put);
}
