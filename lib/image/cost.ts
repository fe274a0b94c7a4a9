// What decoding a file may cost. A small file can describe a picture that takes gigabytes or minutes.
import { VisualWordsError } from '../runtime/errors.js';
import { LIMITS, overLimit } from '../runtime/limits.js';
import type { Size } from './geometry.js';

/** An estimate from a file's header. */
export interface Cost {
  /** Bytes at the peak. */
  memory: number;
  /** Time, in units of one 8-bit sample that is inflated and shrunk: up to about 3 ns. */
  work: number;
}

const SMALL_FILE_WORK = 1.5e9;
/** A larger file is allowed more in proportion: it holds its pixels, and does not only declare them. */
const SMALL_FILE_BYTES = 3 * 2 ** 20;

const mebibytes = (bytes: number): string =>
  `${Math.ceil(bytes / 2 ** 20).toLocaleString('en')} MiB`;

/** Decoders pay for every row and column, however few pixels it has. */
export function checkShape({ width, height }: Size): void {
  const side = Math.max(width, height);
  if (side > LIMITS.imageSide)
    throw overLimit(`pixels on a side (${width}×${height})`, side, LIMITS.imageSide);
}

export function checkCost({ memory, work }: Cost, format: string, fileBytes: number): void {
  const scale = Math.max(1, fileBytes / SMALL_FILE_BYTES);
  const allowed = Math.min(LIMITS.decodeBytes, scale * LIMITS.smallDecodeBytes);
  const refuse = (need: string, limit: string): Error =>
    new VisualWordsError(
      'LIMIT',
      `decoding this ${format} image would take ${need}, over the limit${limit} for a file of ${fileBytes.toLocaleString('en')} bytes`,
    );
  if (memory > allowed) throw refuse(`about ${mebibytes(memory)}`, ` of ${mebibytes(allowed)}`);
  if (work > scale * SMALL_FILE_WORK) throw refuse('too long', '');
}
