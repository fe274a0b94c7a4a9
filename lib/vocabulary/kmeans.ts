import { type Handle, type NativeMatrix, release } from '../runtime/addon.js';
import { invalid, misuse } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import {
  isBytes,
  type Matrix,
  type MatrixInput,
  rowCount,
  takeFloats,
  toMatrix,
  withWidth,
} from '../runtime/matrix.js';
import {
  choice,
  derived,
  custom,
  real,
  SEED,
  checkOptions,
  type Checked,
  whole,
} from '../runtime/options.js';
import { type AnyIterable, isIterable } from '../runtime/streams.js';
import { calls } from './calls.js';
import { FOREST_SETTINGS } from './kd-forest.js';
import { admit, type BatchSource, PointStream, sampleOf } from './points.js';

/** How k-means goes about its work. */
export interface ClusteringOptions extends JobOptions {
  /**
   * - `'auto'`: Lloyd's passes, in which a point is mostly compared with nearby centres only.
   * - `'lloyd'`: every point with every centre, in every pass.
   * - `'mini-batch'`: centres move after every `batchSize` points.
   * - `'kd-forest'`: approximate k-means, through a forest of `trees` with `checks`.
   */
  algorithm?: 'auto' | 'lloyd' | 'mini-batch' | 'kd-forest';
  /** The most passes over the data. */
  iterations?: number;
  /** Stop when a pass lowers the objective by less than this share of it. */
  tolerance?: number;
  /** Train on a uniform sample of this many points. */
  sample?: number;
  /** Points in a mini-batch. */
  batchSize?: number;
  /** Trees of the k-d forest. */
  trees?: number;
  /** Centres compared with each point by the approximate searches. */
  checks?: number;
  /** The seed of the random choices. */
  seed?: number;
}

export interface KMeansOptions extends ClusteringOptions {
  /** The number of centres. */
  k: number;
  /** With `'cosine'`, points and centres are scaled to unit length. */
  metric?: 'euclidean' | 'cosine';
  /** A way to choose the first centres, or those centres. */
  init?: 'k-means++' | 'random' | MatrixInput;
}

export interface KMeansResult {
  centroids: Matrix<Float32Array>;
  /** Each point's nearest centroid. Absent for a stream. */
  assignments?: Int32Array;
  /** The mean squared distance to the nearest centroid; over the sample, if a stream was sampled. */
  objective: number;
  /** Passes made. */
  iterations: number;
  /** Points trained on. */
  points: number;
}

const PASSES = { full: 20, miniBatch: 2 };
const BATCH = { perCentre: 4, least: 1024 };
const INIT = choice(['k-means++', 'random'], 'k-means++');

export const CLUSTERING_SETTINGS = {
  algorithm: choice(['auto', 'lloyd', 'mini-batch', 'kd-forest'], 'auto', 'form of k-means'),
  iterations: derived(
    whole(undefined, 0, 1e6, 'most passes of k-means'),
    `${PASSES.full}, or ${PASSES.miniBatch} for mini-batch`,
  ),
  tolerance: real(1e-4, 0, 1, 'stop k-means when a pass gains less than this share'),
  sample: whole(undefined, 1, Infinity, 'cluster a sample of this many descriptors'),
  batchSize: derived(
    whole(undefined, 1, 2 ** 31, 'points in a mini-batch'),
    `${BATCH.perCentre} for each centre, and at least ${BATCH.least}`,
  ),
  ...FOREST_SETTINGS,
  checks: derived(
    whole(undefined, 1, Infinity, 'centres compared with each point by approximate k-means'),
    'grows with the number of centres',
  ),
  seed: SEED,
};

export const KMEANS_OPTIONS = {
  k: whole(undefined, 1, LIMITS.words),
  metric: choice(['euclidean', 'cosine'], 'euclidean'),
  init: {
    ...custom((value, name) =>
      typeof value === 'string' ? INIT.check(value, name) : toMatrix(value, name),
    ),
    fallback: INIT.fallback as typeof INIT.fallback | Matrix,
  },
  ...CLUSTERING_SETTINGS,
  ...JOB_OPTIONS,
};

export type Clustering = Checked<typeof CLUSTERING_SETTINGS> &
  JobOptions &
  Partial<Pick<Checked<typeof KMEANS_OPTIONS>, 'metric' | 'init'>> & { k: number };

/** All the points at once, or a stream of them. */
type Points = NativeMatrix | PointStream;

const blocksOf = (points: Points): AnyIterable<NativeMatrix> =>
  points instanceof PointStream ? points.pass() : [points];

function checkEnough(count: number, k: number): void {
  if (count < k) throw invalid('k', `at most the number of points, ${count}`, k, RangeError);
}

/** One run of k-means, and the native objects that it holds. */
export class KMeansRun {
  iterations = 0;
  #training!: Points;
  #all!: Points;
  #trainer!: Handle<'kmeans'>;
  #bytes = false;
  readonly #held: Handle[] = [];
  readonly #settings: Clustering;
  readonly #job: JobOptions;

  private constructor(settings: Clustering) {
    this.#settings = settings;
    this.#job = { signal: settings.signal };
  }

  /** Trains, lets `use` take what it needs, and frees the rest. */
  static async train<T>(
    data: unknown,
    settings: Clustering,
    use: (run: KMeansRun) => Promise<T>,
  ): Promise<T> {
    const run = new KMeansRun(settings);
    try {
      await run.#read(data);
      await run.#start();
      await run.#iterate();
      return await use(run);
    } finally {
      run.#held.forEach(release);
    }
  }

  /** How many points it trained on. */
  get points(): number {
    return this.#training.count ?? 0;
  }

  #hold(matrix: NativeMatrix | undefined): NativeMatrix {
    if (matrix) this.#held.push(matrix.handle);
    checkEnough(matrix?.count ?? 0, this.#settings.k);
    return matrix as NativeMatrix;
  }

  async #read(data: unknown): Promise<void> {
    const { k, sample = Infinity, seed, metric } = this.#settings;
    if (sample < k) throw invalid('sample', `at least k, ${k}`, sample, RangeError);
    const unit = metric === 'cosine';
    const oneShot = isIterable(data) && !Array.isArray(data) && !ArrayBuffer.isView(data);
    if (oneShot && sample === Infinity) {
      throw misuse(
        TypeError,
        'k-means reads its data once for each pass, but an iterator can be read only once: pass a function that returns a fresh one, or set sample',
      );
    }
    if (oneShot || typeof data === 'function') {
      const stream = new PointStream(
        oneShot ? (): unknown => data : (data as () => unknown),
        unit,
        this.#job,
      );
      this.#all = this.#training =
        sample === Infinity
          ? stream
          : this.#hold(await sampleOf(stream.pass(), () => sample, seed, this.#job));
      this.#bytes = stream.bytes;
      return;
    }
    const matrix = toMatrix(data, 'data');
    checkEnough(rowCount(matrix), k);
    this.#bytes = isBytes(matrix.data);
    const all = this.#hold(await admit(matrix, unit, this.#job));
    this.#all = all;
    this.#training =
      sample >= all.count ? all : this.#hold(await sampleOf([all], () => sample, seed, this.#job));
  }

  async #start(): Promise<void> {
    const {
      k,
      init,
      seed,
      metric,
      algorithm,
      trees,
      tolerance,
      checks = 0,
      batchSize = Math.max(BATCH.least, BATCH.perCentre * k),
    } = this.#settings;
    const points = this.#training;
    const given = typeof init === 'object';
    let rows: NativeMatrix;
    if (given) {
      if (rowCount(init) !== k)
        throw invalid('the number of rows in init', `k, ${k}`, rowCount(init), RangeError);
      rows = this.#hold(
        await admit(
          points instanceof PointStream ? init : withWidth(init, points.dims, 'init'),
          false,
          this.#job,
        ),
      );
    } else if (points instanceof PointStream) {
      const size = ({ dims, floats }: NativeMatrix): number =>
        calls().seedingSize({ k, rowBytes: dims * (floats ? 4 : 1) });
      rows = this.#hold(await sampleOf(points.pass(), size, seed, this.#job));
    } else {
      rows = points;
    }
    const options = {
      k,
      algorithm,
      seed,
      batchSize,
      trees,
      checks,
      tolerance,
      spherical: metric === 'cosine',
      randomStart: init === 'random',
    };
    this.#trainer = await runJob(
      () => calls().createKMeans({ ...options, rows, given }),
      this.#job,
    );
    this.#held.push(this.#trainer);
  }

  async #iterate(): Promise<void> {
    const { k, algorithm, onProgress } = this.#settings;
    const total =
      this.#settings.iterations ?? (algorithm === 'mini-batch' ? PASSES.miniBatch : PASSES.full);
    const [trainer, points] = [this.#trainer, this.#training];
    const all = points instanceof PointStream ? undefined : points;
    onProgress?.({ stage: 'clustering', done: 0, total });
    while (this.iterations < total) {
      if (points instanceof PointStream) {
        for await (const rows of points.pass())
          await runJob(() => calls().addToKMeans({ trainer, rows }), this.#job);
      }
      checkEnough(this.points, k);
      const most = all === undefined || onProgress ? 1 : total - this.iterations;
      const { passes, converged } = await runJob(
        () => calls().finishKMeansPasses({ trainer, all, most }),
        this.#job,
      );
      this.iterations += passes;
      onProgress?.({ stage: 'clustering', done: this.iterations, total });
      if (converged) break;
    }
  }

  /** Measures the final centres against the data, in one more pass. */
  async assess(): Promise<Pick<KMeansResult, 'assignments' | 'objective'>> {
    let total = 0;
    let assignments: Int32Array | undefined;
    for await (const rows of blocksOf(this.#all)) {
      const block = await runJob(
        () => calls().assignToKMeans({ trainer: this.#trainer, rows }),
        this.#job,
      );
      total += block.totalDistance;
      assignments = block.assignments;
    }
    return { assignments, objective: total / (this.#all.count ?? 1) };
  }

  /** With `compact`, the centres of byte data are rounded to bytes. */
  centres(compact: boolean): Promise<NativeMatrix> {
    const asBytes =
      compact && (this.#training instanceof PointStream ? this.#training.bytes : this.#bytes);
    return runJob(() => calls().kMeansCentres({ trainer: this.#trainer, asBytes }), this.#job);
  }
}

/**
 * Clusters points of any width. A stream is read once for each pass, in bounded memory.
 * An iterator that can be read only once is accepted together with `sample`.
 *
 * @example
 * const { centroids, assignments } = await kmeans({ data: descriptors, dims: 128 }, { k: 1000 });
 */
export async function kmeans(
  data: MatrixInput | BatchSource | AsyncIterable<MatrixInput>,
  options: KMeansOptions,
): Promise<KMeansResult> {
  const settings = checkOptions(KMEANS_OPTIONS, options);
  const k = whole(1, 1, LIMITS.words).check(settings.k, 'k');
  const inMemory = Array.isArray(data) || 'data' in (Object(data) as object);
  return KMeansRun.train(data, { ...settings, k }, async (run) => {
    const { assignments, objective } = await run.assess();
    const centroids = await takeFloats(await run.centres(false));
    return {
      centroids,
      ...(inMemory && { assignments }),
      objective,
      iterations: run.iterations,
      points: run.points,
    };
  });
}
