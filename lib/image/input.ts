import type { Stats } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { types } from 'node:util';
import { invalid, onFile, VisualWordsError } from '../runtime/errors.js';
import { readFile, stat } from '../runtime/file-system.js';
import { interruptible } from '../runtime/interruptible.js';
import { abortable } from '../runtime/jobs.js';
import { LIMITS, overLimit } from '../runtime/limits.js';
import { bytesOf, isBytes } from '../runtime/matrix.js';
import { isPath, toPath, whole } from '../runtime/options.js';
import { blameInput } from './faults.js';
import type { Rectangle, Size } from './geometry.js';

/** Pixels by rows, a byte a channel. A canvas's `ImageData` is one. */
export interface RawImage {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
  /** Grey, grey and alpha, RGB or RGBA. By default, what the length of `data` implies. */
  channels?: 1 | 2 | 3 | 4;
}

/** What is used of an opencv4nodejs `Mat`. Its colours are BGR. */
export interface MatLike {
  rows: number;
  cols: number;
  channels: number;
  depth: number;
  step: number;
  getData(): Uint8Array;
  copy(): MatLike;
}

/** A path, a file URL, the bytes of an image file in any form, or raw pixels. */
export type ImageInput =
  string | URL | Uint8Array | ArrayBuffer | Blob | AsyncIterable<Uint8Array> | RawImage | MatLike;

/** The bytes of an image file. They are the library's own, so nothing else can change them. */
export class EncodedImage {
  constructor(
    readonly bytes: Buffer,
    readonly file?: string,
    readonly stats?: Stats,
  ) {}
}

/** Pixels in any of the layouts that the native core converts. */
export class Pixels {
  constructor(
    readonly data: Uint8Array,
    readonly layout: {
      width: number;
      height: number;
      channels: number;
      rowBytes: number;
      wide?: boolean;
      blueFirst?: boolean;
    },
  ) {}

  cropped({ x, y, width, height }: Rectangle): Pixels {
    const { channels, wide, rowBytes } = this.layout;
    const pixelBytes = channels * (wide ? 2 : 1);
    const start = y * rowBytes + x * pixelBytes;
    return new Pixels(
      this.data.subarray(start, start + (height - 1) * rowBytes + width * pixelBytes),
      { ...this.layout, width, height },
    );
  }
}

export type LoadedImage = EncodedImage | Pixels;

export function checkPixelCount({ width, height }: Size, pixelLimit = LIMITS.imagePixels): void {
  if (width * height > pixelLimit)
    throw overLimit(`pixels (${width}×${height})`, width * height, pixelLimit);
}

function checkByteCount(bytes: number, file?: string): void {
  if (bytes > LIMITS.imageBytes) throw overLimit('bytes', bytes, LIMITS.imageBytes, file);
}

function fromRaw(image: Partial<Record<keyof RawImage, unknown>>): Pixels {
  const { data } = image;
  if (!isBytes(data)) throw invalid('image.data', 'a Uint8Array or a Uint8ClampedArray', data);
  const side = whole(1, 1, LIMITS.imagePixels);
  const width = side.check(image.width, 'image.width');
  const height = side.check(image.height, 'image.height');
  checkPixelCount({ width, height });
  const implied = Math.min(4, Math.ceil(data.length / (width * height)) || 1);
  const channels = whole(1, 1, 4).check(image.channels ?? implied, 'image.channels');
  if (data.length !== width * height * channels) {
    throw invalid(
      'image.data.length',
      `${width} × ${height} × ${channels} channels`,
      data.length,
      RangeError,
    );
  }
  return new Pixels(data, { width, height, channels, rowBytes: width * channels });
}

const MAT_DEPTHS = { CV_8U: 0, CV_16U: 2 };

function fromMat(mat: MatLike): Pixels {
  const { cols: width, rows: height, channels, depth } = mat;
  if (!(
    width > 0 &&
    height > 0 &&
    channels >= 1 &&
    channels <= 4 &&
    Object.values(MAT_DEPTHS).includes(depth)
  )) {
    throw invalid('a Mat', 'CV_8U or CV_16U with 1 to 4 channels, and not empty', {
      rows: height,
      cols: width,
      channels,
      depth,
    });
  }
  checkPixelCount({ width, height });
  const wide = depth === MAT_DEPTHS.CV_16U;
  const rowBytes = width * channels * (wide ? 2 : 1);
  // getData() copies a region's bytes as if its rows had no padding, so such a Mat is compacted first.
  const data = (mat.step === rowBytes ? mat : mat.copy()).getData();
  if (data.length !== height * rowBytes)
    throw invalid("a Mat's data", `${height * rowBytes} bytes`, data.length, RangeError);
  return new Pixels(data, { width, height, channels, rowBytes, wide, blueFirst: true });
}

async function fromFile(file: string, signal?: AbortSignal): Promise<EncodedImage> {
  const stats = await onFile(file, stat(file));
  if (!stats.isFile()) {
    throw new VisualWordsError(
      'INVALID_IMAGE',
      stats.isDirectory() ? 'it is a folder, not an image' : 'it is not an ordinary file',
      { file },
    );
  }
  checkByteCount(stats.size, file);
  return new EncodedImage(await onFile(file, readFile(file, { signal })), file, stats);
}

/** A stream that always has a chunk ready would otherwise keep an abort from ever being heard. */
const CHUNKS_PER_TURN = 256;

async function fromStream(
  stream: AsyncIterable<unknown>,
  signal?: AbortSignal,
): Promise<EncodedImage> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of interruptible(stream, signal)) {
    if (!isBytes(piece)) throw invalid("each chunk of an image's stream", 'bytes', piece);
    checkByteCount((size += piece.length));
    if (pieces.push(Buffer.from(piece)) % CHUNKS_PER_TURN === 0) await nextTurn();
  }
  return new EncodedImage(Buffer.concat(pieces));
}

function take(input: unknown, signal?: AbortSignal): LoadedImage | Promise<LoadedImage> {
  // A stream is released even if the signal has already aborted.
  if (typeof input === 'object' && input !== null && Symbol.asyncIterator in input)
    return fromStream(input as AsyncIterable<unknown>, signal);
  signal?.throwIfAborted();
  if (input instanceof EncodedImage || input instanceof Pixels) return input;
  if (isPath(input)) return fromFile(toPath(input, 'image'), signal);
  if (isBytes(input) || types.isAnyArrayBuffer(input)) {
    checkByteCount(input.byteLength);
    return new EncodedImage(Buffer.from(isBytes(input) ? bytesOf(input) : new Uint8Array(input)));
  }
  if (input instanceof Blob) {
    checkByteCount(input.size);
    return input.arrayBuffer().then((bytes) => new EncodedImage(Buffer.from(bytes)));
  }
  if (typeof input === 'object' && input !== null) {
    if ('getData' in input) return fromMat(input as MatLike);
    if ('data' in input) return fromRaw(input);
  }
  throw invalid(
    'image',
    'a path, file URL, bytes, Blob, stream or { data, width, height, channels }',
    input,
  );
}

/**
 * Takes in any form of image. Whatever is already in memory is taken at once. An abort rejects at
 * once, and stops and releases a stream.
 */
export function loadImage(
  input: unknown,
  signal?: AbortSignal,
): LoadedImage | Promise<LoadedImage> {
  const fail = (error: unknown): never => {
    signal?.throwIfAborted();
    throw blameInput(error);
  };
  try {
    const image = take(input, signal);
    return image instanceof Promise ? abortable(image, signal).catch(fail) : image;
  } catch (error) {
    return fail(error);
  }
}

/** `loadImage` for pixels that are used later, by when the caller may have reused their memory. */
export async function takeImage(input: unknown, signal?: AbortSignal): Promise<LoadedImage> {
  const image = loadImage(input, signal);
  return image instanceof Pixels ? new Pixels(new Uint8Array(image.data), image.layout) : image;
}
