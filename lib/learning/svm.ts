import type { Handle } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import {
  download,
  type Matrix,
  type MatrixInput,
  rowCount,
  rowsOf,
  toMatrix,
  upload,
  withMatrix,
  withWidth,
} from '../runtime/matrix.js';
import {
  choice,
  derived,
  flag,
  numbers,
  real,
  SEED,
  checkOptions,
  type Checked,
  whole,
} from '../runtime/options.js';
import { calls, type KernelName, type Samples, type SvmParts, type Trial } from './calls.js';
import {
  checkClasses,
  CLASS_WEIGHTS,
  type ClassWeights,
  indexOfLargest,
  type Label,
  Labelling,
} from './labels.js';

export interface SvmOptions extends JobOptions {
  /**
   * `'chi2'` is Σ 2xy / (x + y), and `'exp-chi2'` is exp(−γ Σ (x − y)² / (x + y)). With
   * `'precomputed'`, a row holds its kernel values against every training sample.
   */
  kernel?: KernelName;
  /** One value, or candidates for cross-validation. */
  C?: number | readonly number[];
  /** γ of the exponential kernels. */
  gamma?: number;
  /** `'none'`, `'balanced'` for classes that count alike, or a weight for each class. */
  classWeights?: ClassWeights;
  /** Calibrate scores by cross-validation. */
  probabilities?: boolean;
  /** Folds of cross-validation. */
  folds?: number;
  /** When to stop. */
  tolerance?: number;
  /** The most memory for kernel values. */
  cacheMegabytes?: number;
  /** The seed of the random choices. */
  seed?: number;
}

export interface SvmPredictions<L extends Label = Label> {
  /** The best class of each row. */
  labels: L[];
  /** Every class that a row belongs to; just the best, unless the model is multi-label. */
  labelSets: L[][];
  /** A column for each class: probabilities if the model is calibrated, and otherwise the decisions. */
  scores: Matrix<Float32Array>;
  decisions: Matrix<Float32Array>;
}

const KERNEL = choice(
  ['linear', 'rbf', 'intersection', 'chi2', 'exp-chi2', 'precomputed'],
  'linear',
  'kernel of the SVM',
);

export const SVM_SETTINGS = {
  kernel: KERNEL,
  C: derived(
    numbers(undefined, real(1, 1e-12, 1e12), "the SVM's C, or candidates to cross-validate"),
    "six that suit the data's scale",
  ),
  gamma: derived(
    real(undefined, 1e-30, 1e30, 'γ of the rbf and exp-chi2 kernels'),
    'the inverse of the mean distance between samples',
  ),
  classWeights: CLASS_WEIGHTS,
  folds: whole(5, 2, 100, 'folds of cross-validation'),
  seed: SEED,
};

/** As in LIBLINEAR and LIBSVM. */
const TOLERANCE = { linear: 0.1, other: 0.001 };

export const SVM_OPTIONS = {
  ...SVM_SETTINGS,
  probabilities: derived(flag(true), 'true, unless C is one value'),
  tolerance: derived(
    real(undefined, 1e-8, 1),
    `${TOLERANCE.linear} for the linear kernel, and ${TOLERANCE.other} for the others`,
  ),
  cacheMegabytes: whole(512, 0, 2 ** 20),
  ...JOB_OPTIONS,
};

interface Summary<L> {
  kernel: KernelName;
  classes: L[];
  exclusive: boolean;
  C: number;
  trials: Trial[];
}

/**
 * Support vector machines, one class against the rest. The linear kernel has LIBLINEAR's squared
 * hinge loss, and the others LIBSVM's hinge loss. Immutable.
 *
 * @example
 * const svm = await Svm.train({ data, dims }, labels, { kernel: 'rbf' });
 * const { labels: predicted, scores } = await svm.predict(rows);
 */
export class Svm<L extends Label = Label> extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'svm';

  /** In ascending order, which is that of the columns of scores. */
  readonly classes: readonly L[];
  readonly kernel: KernelName;
  readonly dims: number;
  /** Whether a sample may have several classes, or none. */
  readonly multiLabel: boolean;
  /** Whether scores are probabilities. */
  readonly calibrated: boolean;
  readonly C: number;
  readonly gamma: number;
  /** What cross-validation found, if it ran. */
  readonly trials: readonly Trial[];
  readonly #parts: SvmParts;
  readonly #predictor: Handle<'svm'>;

  private constructor(summary: Summary<L>, parts: SvmParts, predictor: Handle<'svm'>) {
    super();
    this.classes = Object.freeze(summary.classes);
    this.kernel = summary.kernel;
    this.dims = parts.vectors.dims;
    this.multiLabel = !summary.exclusive;
    this.calibrated = parts.slopes.length > 0;
    this.C = summary.C;
    this.gamma = parts.gamma;
    this.trials = Object.freeze(summary.trials);
    this.#parts = parts;
    this.#predictor = predictor;
  }

  static async #create<L extends Label>(summary: Summary<L>, parts: SvmParts): Promise<Svm<L>> {
    return new Svm(
      summary,
      parts,
      await runJob(() =>
        calls().createSvm({ ...parts, ...summary, classes: summary.classes.length }),
      ),
    );
  }

  /** @param labels - For each row its class, or an array of its classes. */
  static async train<L extends Label>(
    data: MatrixInput,
    labels: ArrayLike<L | readonly L[]>,
    options?: SvmOptions,
  ): Promise<Svm<L>> {
    checkOptions(SVM_OPTIONS, options);
    const matrix = toMatrix(data, 'data', LIMITS.vectorDims);
    const labelling = new Labelling(labels, rowCount(matrix));
    return withMatrix(matrix, (samples) =>
      Svm.fit({ samples, steps: new Float32Array() }, labelling, options),
    );
  }

  /** @internal */
  static async fit<L extends Label>(
    samples: Samples,
    labelling: Labelling<L>,
    options?: SvmOptions,
  ): Promise<Svm<L>> {
    const settings: Checked<typeof SVM_OPTIONS> = checkOptions(SVM_OPTIONS, options);
    const {
      kernel,
      C = [],
      gamma = 0,
      folds,
      seed,
      probabilities = C.length !== 1,
      tolerance = kernel === 'linear' ? TOLERANCE.linear : TOLERANCE.other,
    } = settings;
    const args = {
      kernel,
      costs: Float32Array.from(C).sort(),
      gamma,
      folds,
      seed,
      calibrate: probabilities,
      tolerance,
      cacheBytes: settings.cacheMegabytes * 2 ** 20,
    };
    const {
      C: chosen,
      trials,
      ...parts
    } = await runJob(
      () => calls().trainSvm({ ...samples, ...labelling.targets(settings.classWeights), ...args }),
      settings,
      'training',
    );
    return Svm.#create(
      {
        kernel,
        classes: labelling.classes,
        exclusive: labelling.exclusive,
        C: Number(chosen.toPrecision(6)),
        trials,
      },
      parts,
    );
  }

  static load<L extends Label = Label>(source: ModelSource): Promise<Svm<L>> {
    return loadSaved<Svm<L>>(Svm, source);
  }

  /** @internal */
  static async restore<L extends Label>({
    kernel,
    classes,
    exclusive,
    C,
    trials,
    vectors,
    coefficients,
    ...rest
  }: Stored): Promise<Svm<L>> {
    const summary = {
      kernel: KERNEL.check(kernel, 'kernel'),
      classes: checkClasses<L>(classes),
      exclusive: exclusive === true,
      C: Number(C),
      trials: trials as Trial[],
    };
    const [first, second] = [
      toMatrix(vectors, 'vectors', LIMITS.vectorDims),
      toMatrix(coefficients, 'coefficients'),
    ];
    return Svm.#create(summary, {
      ...(rest as unknown as SvmParts),
      vectors: await upload(first),
      coefficients: await upload(second),
    });
  }

  /** @internal */
  async store(): Promise<Stored> {
    const { kernel, classes, C, trials } = this;
    const parts = this.#parts;
    return {
      ...parts,
      kernel,
      classes,
      exclusive: !this.multiLabel,
      C,
      trials,
      vectors: await download(parts.vectors),
      coefficients: await download(parts.coefficients),
    };
  }

  async predict(data: MatrixInput, options?: JobOptions): Promise<SvmPredictions<L>> {
    const job = checkOptions(JOB_OPTIONS, options);
    const matrix = withWidth(toMatrix(data, 'data', LIMITS.vectorDims), this.dims, 'data');
    const found = await withMatrix(matrix, (samples) =>
      runJob(() => calls().predictSvm({ predictor: this.#predictor, samples }), job, 'predicting'),
    );
    const dims = this.classes.length;
    const scores = { data: found.scores, dims };
    const labels = rowsOf(scores).map((row) => this.classes[indexOfLargest(row)] as L);
    const threshold = this.calibrated ? 0.5 : 0;
    const labelSets = this.multiLabel
      ? rowsOf(scores).map((row) => this.classes.filter((_, i) => (row[i] ?? 0) > threshold))
      : labels.map((label) => [label]);
    return { labels, labelSets, scores, decisions: { data: found.decisions, dims } };
  }
}
