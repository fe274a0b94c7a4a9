import { setImmediate as nextTurn } from 'node:timers/promises';
import { types } from 'node:util';
import { addon, type NativeMatrix, release } from './addon.js';
import { codeOf, invalid, misuse, VisualWordsError } from './errors.js';
import { onAbort } from './jobs.js';
import { LIMITS } from './limits.js';
import { whole } from './options.js';
import { mapAll } from './streams.js';

/** Rows of `dims` numbers, end to end. */
export interface Matrix<Data extends Uint8Array | Float32Array = Uint8Array | Float32Array> {
  data: Data;
  dims: number;
}

/** A matrix, or an array of equally long rows. */
export type MatrixInput = Matrix | readonly ArrayLike<number>[];

/** The most that is copied or summed without letting the event loop run. */
const PIECE_BYTES = 8 << 20;
/** Of rows that pass through the core in turn. Blocks this small use the same memory again. */
export const BLOCK_BYTES = 4 << 20;
/** Enough to share among many threads. */
const LEAST_BLOCK_ROWS = 16_384;
const BLOCKS_IN_FLIGHT = 3;

export function rowsOf<Data extends Uint8Array | Float32Array>({
  data,
  dims,
}: Matrix<Data>): Data[] {
  return Array.from(
    { length: data.length / dims },
    (_, i) => data.subarray(i * dims, (i + 1) * dims) as Data,
  );
}

export function isBytes(value: unknown): value is Uint8Array {
  return types.isUint8Array(value) || types.isUint8ClampedArray(value);
}

export function rowCount({ data, dims }: Matrix): number {
  return data.length / dims;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  if (view.byteLength === 0) return new Uint8Array();
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

function fromRows(rows: readonly unknown[], name: string, mostDims: number): Matrix {
  const dims = whole(1, 1, mostDims).check(
    rows.length === 0 ? 1 : (rows[0] as ArrayLike<unknown> | null)?.length,
    `the length of ${name}[0]`,
  );
  const data = new (rows.every(isBytes) ? Uint8Array : Float32Array)(rows.length * dims);
  for (const [i, row] of rows.entries()) {
    const numbers = Array.isArray(row)
      ? row.every((value) => typeof value === 'number')
      : types.isTypedArray(row);
    if (!numbers || (row as number[]).length !== dims)
      throw invalid(`${name}[${i}]`, `a row of ${dims} numbers`, row);
    data.set(row as number[], i * dims);
  }
  return { data, dims };
}

/** Checks a matrix from the caller. */
export function toMatrix(input: unknown, name: string, mostDims = LIMITS.dims): Matrix {
  if (Array.isArray(input)) return fromRows(input, name, mostDims);
  const { data, dims } = (input ?? {}) as Partial<Record<keyof Matrix, unknown>>;
  if (!isBytes(data) && !types.isFloat32Array(data)) {
    throw invalid(name, '{ data: Uint8Array | Float32Array, dims } or an array of rows', input);
  }
  const width = whole(1, 1, mostDims).check(dims, `${name}.dims`);
  if (data.length % width !== 0)
    throw invalid(`${name}.data.length`, `a multiple of ${width}`, data.length, RangeError);
  return { data, dims: width };
}

/** Refuses rows that are not as wide as a model's. No rows at all fit any model. */
export function withWidth(matrix: Matrix, dims: number, name: string): Matrix {
  if (matrix.data.length > 0 && matrix.dims !== dims)
    throw invalid(`the width of ${name}`, String(dims), matrix.dims, RangeError);
  return { data: matrix.data, dims };
}

function checkUnmoved(array: ArrayLike<number>, length: number): void {
  if (array.length !== length)
    throw misuse(TypeError, 'an array was transferred or resized while it was being read');
}

/** Visits an array in pieces, and lets the event loop run between them. */
export async function eachPiece(
  view: ArrayBufferView,
  visit: (piece: Uint8Array, offset: number) => void,
): Promise<void> {
  const bytes = bytesOf(view);
  const { length } = bytes;
  for (let offset = 0; offset < length; offset += PIECE_BYTES) {
    if (offset > 0) await nextTurn();
    checkUnmoved(bytes, length);
    visit(bytes.subarray(offset, offset + PIECE_BYTES), offset);
  }
}

export function createMatrix(count: number, dims: number, floats: boolean): NativeMatrix {
  try {
    return addon().createMatrix({ count, dims, floats });
  } catch (cause) {
    if (codeOf(cause) !== 'OUT_OF_MEMORY') throw cause;
    throw new VisualWordsError('OUT_OF_MEMORY', `there is no room for ${count} rows of ${dims}`, {
      cause,
    });
  }
}

/** Copies a matrix into the native core. The last row may be short if `count` is given. */
export async function upload(
  source: Matrix,
  count: number = rowCount(source),
): Promise<NativeMatrix> {
  const matrix = createMatrix(count, source.dims, !isBytes(source.data));
  await eachPiece(source.data, (piece, offset) => {
    addon().writeMatrix({ matrix, offset, piece });
  });
  return matrix;
}

/** Runs `work` on a native matrix, and then frees it. */
export async function withMatrix<T>(
  source: Matrix | NativeMatrix,
  work: (matrix: NativeMatrix) => Promise<T>,
): Promise<T> {
  const matrix = 'handle' in source ? source : await upload(source);
  try {
    return await work(matrix);
  } finally {
    release(matrix.handle);
  }
}

/**
 * Runs `work` on a block of rows at a time, and copies the next ones meanwhile. `first` is the number
 * of a block's first row. The signal that `work` gets also aborts when another block fails.
 */
export async function withBlocks(
  source: Matrix,
  work: (block: NativeMatrix, first: number, signal?: AbortSignal) => Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  const { data, dims } = source;
  const count = rowCount(source);
  const run = async (first: number, size: number, stop = signal): Promise<void> => {
    checkUnmoved(data, count * dims);
    const block = { data: data.subarray(first * dims, (first + size) * dims), dims };
    await withMatrix(block, (rows) => work(rows, first, stop));
  };
  if (data.byteLength <= PIECE_BYTES) return run(0, count);
  const size = Math.max(LEAST_BLOCK_ROWS, Math.ceil((BLOCK_BYTES * count) / data.byteLength));
  // One row goes ahead, so that what the work builds on first use is built only once.
  await run(0, 1);
  const firsts = Array.from({ length: Math.ceil((count - 1) / size) }, (_, i) => 1 + i * size);
  const others = new AbortController();
  const fail = (reason: unknown): void => {
    others.abort(reason);
  };
  const unwatch = onAbort(signal, () => {
    fail(signal?.reason);
  });
  const runOrFail = (first: number): Promise<void> => run(first, size, others.signal).catch(fail);
  await mapAll(firsts, BLOCKS_IN_FLIGHT, runOrFail, others.signal).finally(unwatch);
}

function emptyLike({ count, dims, floats }: NativeMatrix): Matrix {
  return { data: new (floats ? Float32Array : Uint8Array)(count * dims), dims };
}

export async function download(matrix: NativeMatrix): Promise<Matrix> {
  const copy = emptyLike(matrix);
  await eachPiece(copy.data, (piece, offset) => {
    addon().readMatrix({ matrix, offset, piece });
  });
  return copy;
}

export function downloadSync(matrix: NativeMatrix): Matrix {
  const copy = emptyLike(matrix);
  addon().readMatrix({ matrix, offset: 0, piece: bytesOf(copy.data) });
  return copy;
}

/** Downloads a job's matrix of floats, and frees the native copy. */
export async function takeFloats(matrix: NativeMatrix): Promise<Matrix<Float32Array>> {
  return (await withMatrix(matrix, download)) as Matrix<Float32Array>;
}
