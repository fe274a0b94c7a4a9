import { addon } from '../runtime/addon.js';
import { bytesOf, createMatrix, withMatrix } from '../runtime/matrix.js';
import type { AnyIterable } from '../runtime/streams.js';
import { calls, type Samples } from './calls.js';

export interface Vectors {
  count: number;
  dims: number;
  each: AnyIterable<Float32Array>;
  /** For each a number. Those with the same are near-copies, and stay in one fold. */
  groups?: Int32Array;
}

/** Gathers vectors in the native core as they come: as floats, or if `compact` as bytes. */
export function withSamples<T>(
  { count, dims, each, groups }: Vectors,
  compact: boolean,
  use: (samples: Samples) => Promise<T>,
): Promise<T> {
  return withMatrix(createMatrix(count, dims, !compact), async (matrix) => {
    const steps = new Float32Array(compact ? count : 0);
    let row = 0;
    for await (const values of each) {
      if (compact) steps[row] = calls().writeCompact({ matrix, row, values });
      else addon().writeMatrix({ matrix, offset: row * values.byteLength, piece: bytesOf(values) });
      row++;
    }
    return use({ samples: matrix, steps, groups });
  });
}

/** The same for vectors that are at hand, as bytes. */
export function withRows<T>(
  rows: readonly Float32Array[],
  use: (samples: Samples) => Promise<T>,
): Promise<T> {
  return withSamples({ count: rows.length, dims: rows[0]?.length ?? 1, each: rows }, true, use);
}
