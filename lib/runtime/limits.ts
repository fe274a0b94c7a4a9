import { VisualWordsError } from './errors.js';

/** The largest inputs that are accepted. */
export const LIMITS = {
  imagePixels: 2 ** 28,
  imageSide: 2 ** 20,
  imageBytes: 2 ** 30,
  /** The memory that decoding may take: for any file, and for a small one. */
  decodeBytes: 2 ** 31,
  smallDecodeBytes: 384 * 2 ** 20,
  words: 2 ** 22,
  dims: 2 ** 16,
  vectorDims: 2 ** 22,
  classes: 10_000,
  neighbours: 1024,
  neighboursInAll: 2 ** 30,
  /** SQLite's own limit, less the endings of its other files. */
  indexPathBytes: process.platform === 'win32' ? 16_000 : 500,
  idBytes: 4096,
  metadataBytes: 2 ** 16,
} as const;

export function overLimit(
  what: string,
  size: number,
  limit: number,
  file?: string,
): VisualWordsError {
  const [shown, most] = [size.toLocaleString('en'), limit.toLocaleString('en')];
  return new VisualWordsError('LIMIT', `${shown} ${what} is over the limit of ${most}`, { file });
}
