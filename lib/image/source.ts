import { invalid } from '../runtime/errors.js';
import { derived, interruptible } from '../runtime/interruptible.js';
import type { JobOptions } from '../runtime/jobs.js';
import { isBytes } from '../runtime/matrix.js';
import { isPath, toPath } from '../runtime/options.js';
import { type AnyIterable, isIterable, mapInOrder } from '../runtime/streams.js';
import { pipelineWidth } from '../runtime/threads.js';
import { blameInput, isImageFault } from './faults.js';
import { findImages, type Survey } from './folder.js';
import type { ImageInput } from './input.js';

/** An image with the name that its result is to carry. */
export interface NamedImage<Image = ImageInput> {
  id?: string;
  image: Image;
}

/** A folder, or any iterable, async iterable or object stream of images. Paths may be folders. */
export type ImageSource<Image = ImageInput, Extra = unknown> =
  string | URL | AnyIterable<Image | (NamedImage<Image> & Extra)>;

/** An image that was left out, and why. */
export interface Skipped {
  id: string;
  error: Error;
}

/** One image of a source. */
export interface SourceItem {
  /** The id that came with it, else a file's real path, else its position in the source. */
  id: string;
  /** Whether the id is only its position. */
  anonymous?: boolean;
  image?: unknown;
  /** The `{ id, image }` object that it came in, for its other fields. */
  given?: Record<string, unknown>;
  error?: Error;
}

/** What became of one image of a source. A bad image has an `error` and stops nothing. */
export type Outcome<Result> = { id: string } & (
  (Result & { error?: undefined }) | ({ [K in keyof Result]?: undefined } & { error: Error })
);

async function* filesAt(
  location: string | URL,
  survey?: Survey,
  given?: Record<string, unknown>,
): AsyncGenerator<SourceItem, void, undefined> {
  for await (const { file, error } of findImages(toPath(location, 'image'), survey))
    yield { id: file, image: file, given, error };
}

async function* itemsOf(
  value: unknown,
  position: number,
  survey?: Survey,
): AsyncGenerator<SourceItem, void, undefined> {
  const given =
    typeof value === 'object' && value !== null && 'image' in value
      ? (value as Record<string, unknown>)
      : undefined;
  const image = given ? given.image : value;
  const id = given?.id;
  if (typeof id === 'string') {
    yield { id, image, given };
  } else if (id !== undefined) {
    yield { id: String(position), error: invalid('id', 'a string', id) };
  } else if (isPath(image)) {
    try {
      yield* filesAt(image, survey, given);
    } catch (error) {
      yield { id: String(image), given, error: blameInput(error) };
    }
  } else {
    yield { id: String(position), anonymous: true, image, given };
  }
}

/** Tells many images from one, which may itself be a stream of bytes. */
export function isStreamOfImages(input: unknown): boolean {
  const ofBytes =
    isBytes(input) ||
    input instanceof ReadableStream ||
    (input as { readableObjectMode?: boolean } | undefined)?.readableObjectMode === false;
  return isIterable(input) && !ofBytes;
}

export function checkSource(source: unknown): void {
  if (isPath(source) || (isIterable(source) && !isBytes(source))) return;
  throw invalid('source', 'a folder or an iterable of images', source);
}

export function readSource(source: unknown, survey?: Survey): AsyncIterable<SourceItem> {
  checkSource(source);
  if (isPath(source)) return filesAt(source, survey);
  return derived(interruptible(source as AnyIterable<unknown>), async function* (values) {
    let position = 0;
    for await (const value of values) yield* itemsOf(value, position++, survey);
  });
}

/**
 * Works on several images at a time, with backpressure, and yields their outcomes in order.
 * A fault that is not an image's own ends the work.
 */
export async function* processItems<Item extends SourceItem, Result extends object>(
  items: AnyIterable<Item>,
  { signal, onProgress }: JobOptions,
  stage: string,
  work: (item: Item) => Promise<Result>,
): AsyncGenerator<Outcome<Result>, void, undefined> {
  const attempt = async (item: Item): Promise<Outcome<Result>> => {
    if (item.error) return { id: item.id, error: item.error };
    try {
      return { id: item.id, ...(await work(item)) };
    } catch (error) {
      signal?.throwIfAborted();
      if (!isImageFault(error)) throw error;
      return { id: item.id, error };
    }
  };
  const total = Array.isArray(items) ? items.length : undefined;
  let done = 0;
  for await (const outcome of mapInOrder(items, pipelineWidth(), attempt, signal)) {
    onProgress?.({ stage, done: ++done, total });
    yield outcome;
  }
}

/** The items of a source. A folder is listed first, so that progress has a total. */
export async function listSource(
  source: unknown,
  signal?: AbortSignal,
  survey?: Survey,
): Promise<AnyIterable<SourceItem>> {
  if (!isPath(source) && !(Array.isArray(source) && source.every(isPath)))
    return readSource(source, survey);
  const items: SourceItem[] = [];
  for await (const item of readSource(source, survey)) {
    signal?.throwIfAborted();
    items.push(item);
  }
  return items;
}
