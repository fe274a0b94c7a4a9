// The user's own model: what it must offer, how it is told from another, and how it is called.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { invalid, toError, VisualWordsError } from '../runtime/errors.js';
import { abortable } from '../runtime/jobs.js';
import { custom, type Setting, whole } from '../runtime/options.js';

/** An upright picture in sRGB, by rows, with red first. It is an `ImageInput` too. */
export interface RgbImage {
  data: Uint8Array;
  width: number;
  height: number;
  channels: 3;
}

/** What an index or a classifier stores of its embedder. */
export interface EmbedderInfo {
  /** Give it a new one whenever its vectors change. */
  readonly name: string;
  /** The numbers in a vector. */
  readonly dims: number;
  /** Of the model's files. Where two embedders both have one, it decides in place of their names. */
  readonly digest?: string;
}

/**
 * Any model that turns a picture into a vector, such that alike pictures have a high cosine.
 *
 * @example
 * const embedder = { name: 'mine-1', dims: 512, embed: (pictures) => model.run(pictures) };
 */
export interface Embedder extends EmbedderInfo {
  /** A vector for each of up to 16 pictures, in their order. Calls never overlap. */
  embed(pictures: RgbImage[]): Promise<readonly ArrayLike<number>[]> | readonly ArrayLike<number>[];
}

const MOST_PICTURES = 16;
const MOST_NAME_LENGTH = 4096;
const DIMS = whole(1, 1, 2 ** 16);

/** Checks an embedder, or what was stored of one, and gives just what is stored. */
export function infoOf(value: unknown, option = 'embedder'): EmbedderInfo {
  const { name, dims, digest } = Object(value) as Record<string, unknown>;
  const text = (given: unknown, field: string): string => {
    if (typeof given === 'string' && given !== '' && given.length <= MOST_NAME_LENGTH) return given;
    throw invalid(`${option}.${field}`, `text of 1 to ${MOST_NAME_LENGTH} characters`, given);
  };
  return {
    name: text(name, 'name'),
    dims: DIMS.check(dims, `${option}.dims`),
    ...(digest !== undefined && { digest: text(digest, 'digest') }),
  };
}

export const EMBEDDER: Setting<Embedder | undefined> = custom((value, name) => {
  if (typeof (Object(value) as Partial<Embedder>).embed !== 'function')
    throw invalid(name, "{ name, dims, embed }, as 'visual-words/transformers' makes", value);
  infoOf(value, name);
  return value as Embedder;
});

export const describeEmbedder = ({ name, dims }: EmbedderInfo): string =>
  `the embedder ${JSON.stringify(name)} of ${dims} numbers`;

/** Refuses an embedder whose vectors cannot be compared with those of the `stored` one. */
export function checkSameEmbedder(stored: EmbedderInfo, given: EmbedderInfo, file?: string): void {
  const byDigest = stored.digest !== undefined && given.digest !== undefined;
  const field = byDigest ? 'digest' : 'name';
  if (stored.dims === given.dims && stored[field] === given[field]) return;
  const isRenewed = stored.dims === given.dims && stored.name === given.name;
  throw new VisualWordsError(
    'SETTINGS_MISMATCH',
    `it was made with ${describeEmbedder(stored)}, ${isRenewed ? 'whose files have changed since' : `and not with ${describeEmbedder(given)}`}`,
    { file },
  );
}

/** A vector from an embedder, at unit length. Zeros stay zeros. */
function toUnitVector(vector: unknown, { name, dims }: Embedder): Float32Array {
  const fits = (Object(vector) as ArrayLike<unknown>).length === dims;
  const values = fits ? Array.from(vector as ArrayLike<number>) : [];
  if (!fits || !values.every(Number.isFinite))
    throw invalid(
      `each vector of the embedder ${JSON.stringify(name)}`,
      `${dims} finite numbers`,
      vector,
    );
  // Dividing by the largest first keeps the squares within range.
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const norm = Math.sqrt(values.reduce((sum, value) => sum + (value / largest) ** 2, 0)) || 1;
  return Float32Array.from(values, (value) => value / largest / norm);
}

interface Request {
  picture: RgbImage;
  signal: AbortSignal | undefined;
  resolve: (vector: Float32Array) => void;
  reject: (error: unknown) => void;
}

/** An embedder is in here for as long as it has work. */
const queues = new WeakMap<Embedder, Request[]>();

async function embedBatch(embedder: Embedder, batch: readonly Request[]): Promise<void> {
  let vectors: readonly unknown[];
  try {
    vectors = await embedder.embed(batch.map(({ picture }) => picture));
    if (!Array.isArray(vectors) || vectors.length !== batch.length)
      throw invalid('its answer', `an array of ${batch.length} vectors`, vectors);
  } catch (cause) {
    const reason = `${describeEmbedder(embedder)} failed: ${toError(cause).message}`;
    throw new VisualWordsError('UNAVAILABLE', reason, { cause });
  }
  for (const [i, { resolve, reject }] of batch.entries()) {
    try {
      resolve(toUnitVector(vectors[i], embedder));
    } catch (error) {
      reject(error);
    }
  }
}

async function drain(embedder: Embedder, queue: Request[]): Promise<void> {
  while (queue.length > 0) {
    await nextTurn();
    const batch = queue.splice(0, MOST_PICTURES).filter(({ signal }) => signal?.aborted !== true);
    if (batch.length === 0) continue;
    await embedBatch(embedder, batch).catch((error: unknown) => {
      for (const { reject } of batch) reject(error);
    });
  }
  queues.delete(embedder);
}

/**
 * A picture's vector, at unit length. The pictures that arrive while the embedder is busy make up its
 * next batch. A bad vector is the fault of its picture alone, but a failed call stops work on many.
 */
export function embed(
  embedder: Embedder,
  picture: RgbImage,
  signal: AbortSignal | undefined,
): Promise<Float32Array> {
  const vector = new Promise<Float32Array>((resolve, reject) => {
    const queue = queues.get(embedder) ?? [];
    queue.push({ picture, signal, resolve, reject });
    if (queues.has(embedder)) return;
    queues.set(embedder, queue);
    void drain(embedder, queue);
  });
  return abortable(vector, signal);
}
