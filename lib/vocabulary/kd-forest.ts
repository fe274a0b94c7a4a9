import type { Handle, NativeMatrix } from '../runtime/addon.js';
import { invalid } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, type Progress, runJob } from '../runtime/jobs.js';
import { LIMITS, overLimit } from '../runtime/limits.js';
import {
  type Matrix,
  type MatrixInput,
  rowCount,
  toMatrix,
  withBlocks,
  withMatrix,
  withWidth,
} from '../runtime/matrix.js';
import { SEED, checkOptions, whole } from '../runtime/options.js';
import { calls, type SearchMethod } from './calls.js';

export interface KdForestOptions extends JobOptions {
  /** More trees find better neighbours for the same `checks`. */
  trees?: number;
  /** The seed of the random choices. */
  seed?: number;
}

export interface NeighbourOptions extends JobOptions {
  /** Neighbours of each query. */
  k?: number;
  /** About how many points each query is compared with. `Infinity` is exact. */
  checks?: number;
}

/** `k` neighbours for each query, nearest first. */
export interface Neighbours {
  indices: Int32Array;
  /** Squared. */
  distances: Float32Array;
  k: number;
}

export const FOREST_SETTINGS = { trees: whole(4, 1, 64, 'trees of a k-d forest') };

export const FOREST_OPTIONS = { ...FOREST_SETTINGS, seed: SEED, ...JOB_OPTIONS };

export const NEIGHBOUR_OPTIONS = {
  k: whole(1, 1, LIMITS.neighbours),
  checks: whole(Infinity, 1, Infinity),
  ...JOB_OPTIONS,
};

/** Searches a quantizer whose centres have the given shape. */
export async function findNearest(
  quantizer: Handle<'quantizer'>,
  { count, dims }: Pick<NativeMatrix, 'count' | 'dims'>,
  queries: Matrix,
  {
    method,
    k,
    checks = 0,
    signal,
    onProgress,
  }: JobOptions & { method: SearchMethod; k: number; checks?: number },
): Promise<Neighbours> {
  if (k > count) throw invalid('k', `at most ${count}`, k, RangeError);
  const source = withWidth(queries, dims, 'the queries');
  const total = rowCount(source);
  if (total * k > LIMITS.neighboursInAll)
    throw overLimit('neighbours in one call', total * k, LIMITS.neighboursInAll);
  const found = { indices: new Int32Array(total * k), distances: new Float32Array(total * k), k };
  let searched = 0;
  const search = async (points: NativeMatrix, first: number, stop?: AbortSignal): Promise<void> => {
    let counted = 0;
    const report = (progress: Progress): void => {
      const rows = Math.floor(progress.done * points.count);
      searched += rows - counted;
      counted = rows;
      onProgress?.({ ...progress, done: total === 0 ? 1 : searched / total });
    };
    const { indices, distances } = await runJob(
      () => calls().findNearest({ quantizer, points, method, k, checks }),
      { signal: stop, onProgress: onProgress && report },
      'searching',
    );
    found.indices.set(indices, first * k);
    found.distances.set(distances, first * k);
  };
  await withBlocks(source, search, signal);
  return found;
}

/**
 * Exact or approximate nearest neighbours by Euclidean distance.
 *
 * @example
 * const forest = await KdForest.build({ data, dims: 128 });
 * const { indices, distances } = await forest.search(queries, { k: 2, checks: 256 });
 */
export class KdForest {
  /** The number of points. */
  readonly size: number;
  readonly dims: number;
  readonly #quantizer: Handle<'quantizer'>;

  private constructor(quantizer: Handle<'quantizer'>, points: NativeMatrix) {
    this.#quantizer = quantizer;
    this.size = points.count;
    this.dims = points.dims;
  }

  static async build(points: MatrixInput, options?: KdForestOptions): Promise<KdForest> {
    const { trees, seed, ...job } = checkOptions(FOREST_OPTIONS, options);
    return withMatrix(toMatrix(points, 'points'), async (centres) => {
      const { quantizer } = await runJob(
        () => calls().createQuantizer({ centres, forest: true, trees, seed }),
        job,
        'building',
      );
      return new KdForest(quantizer, centres);
    });
  }

  async search(queries: MatrixInput, options?: NeighbourOptions): Promise<Neighbours> {
    const settings = checkOptions(NEIGHBOUR_OPTIONS, options);
    const shape = { count: this.size, dims: this.dims };
    return findNearest(this.#quantizer, shape, toMatrix(queries, 'queries'), {
      ...settings,
      method: 'kd-forest',
    });
  }
}
