// Matrices in the formats of other tools.
import { invalid, onFile } from '../runtime/errors.js';
import { checkReplaceable, replaceFile } from './files.js';
import { checkLibsvmTarget } from './libsvm-file.js';
import {
  bytesOf,
  isBytes,
  type Matrix,
  type MatrixInput,
  rowCount,
  toMatrix,
  withWidth,
} from '../runtime/matrix.js';
import { toPath } from '../runtime/options.js';
import { type AnyIterable, isIterable } from '../runtime/streams.js';

const NPY_MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const NPY_HEADER_BYTES = 128;
const TEXT_PIECE = 1 << 16;

/** A matrix, or a stream of batches of its rows. */
export type RowSource = MatrixInput | AsyncIterable<MatrixInput>;

async function* batchesOf(source: RowSource): AsyncGenerator<Matrix, void, undefined> {
  let dims: number | undefined;
  for await (const batch of (isIterable(source) && !Array.isArray(source)
    ? source
    : [source]) as AnyIterable<unknown>) {
    const matrix = toMatrix(batch, 'the matrix', 2 ** 31);
    if (dims !== undefined || matrix.data.length > 0 || !Array.isArray(batch))
      yield withWidth(matrix, (dims ??= matrix.dims), 'each batch');
  }
}

const checkNpyTarget = (file: string): Promise<void> =>
  checkReplaceable(file, "in NumPy's format", /^\x93NUMPY/);

/** A stream of rows can take hours, in which something else may come to lie at the path. */
async function replaceChecked(
  file: string,
  check: (file: string) => Promise<void>,
  write: Parameters<typeof replaceFile>[1],
): Promise<void> {
  await check(file);
  await replaceFile(file, async (append, draft) => {
    await write(append, draft);
    await check(file);
  });
}

/** Writes a matrix for `numpy.load`, as uint8 or float32, and resolves with its shape. */
export async function writeNpy(
  location: string | URL,
  source: RowSource,
): Promise<[number, number]> {
  const file = toPath(location);
  const shape: [number, number] = [0, 0];
  await replaceChecked(file, checkNpyTarget, async (append, draft) => {
    const header = Buffer.alloc(NPY_HEADER_BYTES, ' ');
    await append(header);
    let bytes: boolean | undefined;
    for await (const batch of batchesOf(source)) {
      if (batch.data.length > 0 && (bytes ??= isBytes(batch.data)) !== isBytes(batch.data))
        throw invalid('each batch', 'of the same type as the first', batch);
      await append(bytesOf(batch.data));
      shape[0] += rowCount(batch);
      shape[1] = batch.dims;
    }
    header.set([...NPY_MAGIC, 1, 0, NPY_HEADER_BYTES - 10, 0]);
    header.write(
      `{'descr': '${bytes === true ? '|u1' : '<f4'}', 'fortran_order': False, 'shape': (${shape.join(', ')}), }`,
      10,
    );
    header.write('\n', NPY_HEADER_BYTES - 1);
    await onFile(file, draft.write(header, 0, header.length, 0));
  });
  return shape;
}

/**
 * Writes vectors in LIBSVM's text format. `labels` has a number, or several, for each row; it may
 * grow as a stream of rows is read.
 */
export async function writeLibsvm(
  location: string | URL,
  source: RowSource,
  labels: ArrayLike<number | readonly number[]>,
): Promise<void> {
  const file = toPath(location);
  await replaceChecked(file, checkLibsvmTarget, async (append) => {
    let [row, text] = [0, ''];
    for await (const { data, dims } of batchesOf(source)) {
      for (let at = 0; at < data.length; at += dims, row++) {
        const own = [labels[row]].flat();
        if (!own.every(Number.isFinite)) throw invalid(`labels[${row}]`, 'a number', labels[row]);
        let line = own.join();
        // Nine digits give a float back exactly.
        data
          .subarray(at, at + dims)
          .forEach(
            (value, i) =>
              value !== 0 &&
              (line += ` ${i + 1}:${Number.isInteger(value) ? value : Number(value.toPrecision(9))}`),
          );
        if ((text += `${line}\n`).length < TEXT_PIECE) continue;
        await append(text);
        text = '';
      }
    }
    await append(text);
    if (row !== labels.length)
      throw invalid('labels.length', `the number of rows, ${row}`, labels.length, RangeError);
  });
}
