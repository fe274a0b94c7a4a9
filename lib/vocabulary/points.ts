import { type Handle, type NativeMatrix, release } from '../runtime/addon.js';
import { invalid, misuse } from '../runtime/errors.js';
import { interruptible } from '../runtime/interruptible.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import {
  BLOCK_BYTES,
  isBytes,
  type Matrix,
  type MatrixInput,
  toMatrix,
  upload,
} from '../runtime/matrix.js';
import { type AnyIterable, isIterable } from '../runtime/streams.js';
import { calls } from './calls.js';

/** Data too large for memory: a function that is called once for each pass, and gives the same batches. */
export type BatchSource = () => AnyIterable<MatrixInput>;

/** Points in the native core, one block at a time. A block is freed when the next is asked for. */
export type Blocks = AsyncGenerator<NativeMatrix, void, undefined>;

/** Uploads and checks points, and scales them to unit length if asked. */
export async function admit(
  matrix: Matrix,
  unit: boolean,
  { signal }: JobOptions,
): Promise<NativeMatrix> {
  const rows = await upload(matrix);
  if (rows.floats || unit) await runJob(() => calls().checkRows({ rows, unit }), { signal });
  return { ...rows, floats: rows.floats || unit };
}

/** Cuts batches into equal blocks, so that results do not depend on how the caller cut them. */
async function* reblock(batches: AnyIterable<unknown>): AsyncGenerator<Matrix, void, undefined> {
  let block: Matrix | undefined;
  let filled = 0;
  for await (const batch of batches) {
    const { data, dims } = toMatrix(batch, 'each batch');
    if (data.length === 0) continue;
    const rows = Math.ceil(BLOCK_BYTES / data.BYTES_PER_ELEMENT / dims);
    block ??= { data: new (isBytes(data) ? Uint8Array : Float32Array)(rows * dims), dims };
    if (dims !== block.dims || isBytes(data) !== isBytes(block.data)) {
      throw invalid(
        'each batch',
        `${block.dims} wide and a ${block.data.constructor.name}, like the first`,
        batch,
        RangeError,
      );
    }
    for (let taken = 0; taken < data.length;) {
      const piece = data.subarray(taken, taken + block.data.length - filled);
      block.data.set(piece, filled);
      taken += piece.length;
      filled += piece.length;
      if (filled < block.data.length) continue;
      yield block;
      filled = 0;
    }
  }
  if (block !== undefined && filled > 0)
    yield { data: block.data.subarray(0, filled), dims: block.dims };
}

/** Reads a source pass after pass, and refuses one that changes. */
export class PointStream {
  /** Known after the first pass. */
  count: number | undefined;
  /** Whether the source gave bytes. */
  bytes = false;
  readonly #source: () => unknown;
  readonly #unit: boolean;
  readonly #job: JobOptions;

  constructor(source: () => unknown, unit: boolean, job: JobOptions) {
    this.#source = source;
    this.#unit = unit;
    this.#job = job;
  }

  async *pass(): Blocks {
    const batches = await this.#source();
    if (!isIterable(batches))
      throw invalid("the data function's result", 'an iterable of batches', batches);
    let count = 0;
    for await (const block of reblock(interruptible(batches, this.#job.signal))) {
      this.bytes = isBytes(block.data);
      const rows = await admit(block, this.#unit, this.#job);
      count += rows.count;
      try {
        yield rows;
      } finally {
        release(rows.handle);
      }
    }
    if ((this.count ??= count) !== count) {
      throw misuse(
        TypeError,
        `the data function gave ${this.count} points in one pass and ${count} in the next; it must start afresh each time that it is called`,
      );
    }
  }
}

/** A uniform sample of at most `capacity(block)` points. */
export async function sampleOf(
  blocks: AnyIterable<NativeMatrix>,
  capacity: (first: NativeMatrix) => number,
  seed: number,
  { signal }: JobOptions,
): Promise<NativeMatrix | undefined> {
  let reservoir: Handle<'reservoir'> | undefined;
  try {
    for await (const rows of blocks) {
      const into = (reservoir ??= calls().createReservoir({ capacity: capacity(rows), seed }));
      await runJob(() => calls().addToReservoir({ reservoir: into, rows }), { signal });
    }
    const from = reservoir;
    return from && (await runJob(() => calls().takeReservoir({ reservoir: from }), { signal }));
  } finally {
    if (reservoir) release(reservoir);
  }
}
