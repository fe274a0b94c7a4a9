import { checkClasses, indexOfLargest, type Label, Labelling } from './labels.js';
import type { Handle } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid, misuse } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import {
  download,
  type Matrix,
  type MatrixInput,
  rowCount,
  rowsOf,
  takeFloats,
  toMatrix,
  upload,
  withMatrix,
  withWidth,
} from '../runtime/matrix.js';
import {
  choice,
  derived,
  flag,
  pick,
  real,
  checkOptions,
  type Checked,
  whole,
} from '../runtime/options.js';
import { calls, type LabelledSamples } from '../subspace/calls.js';
import {
  DIMENSION_SETTINGS,
  type DimensionEstimate,
  type DimensionOptions,
  estimate,
} from './dimension.js';

export type SubspaceMethod = 'ncsc' | 'nn' | 'nfl' | 'ns' | 'src';

export interface SubspaceOptions extends DimensionOptions {
  /**
   * The distance to a class is that to its nearest:
   * - `'nn'`: sample.
   * - `'nfl'`: line through two samples.
   * - `'ncsc'`: flat through κ samples.
   * - `'ns'`: point in the span of all its samples.
   *
   * `'src'` codes the vector sparsely over all samples, and measures what each class leaves unexplained.
   */
  method?: SubspaceMethod;
  /** For `'ncsc'`: the samples in a flat. `Infinity` takes all of a class's samples. */
  kappa?: number;
  /** For `'ncsc'`: try every subset, not just each sample with its nearest class mates. */
  exact?: boolean;
  /** For `'src'`: the weight of the ℓ₁ norm, for vectors of unit length. */
  lambda?: number;
}

export interface SubspacePredictions<L extends Label = Label> {
  labels: L[];
  /** A column for each class. A stranger is far from all of them. */
  distances: Matrix<Float32Array>;
}

const METHOD = choice(['ncsc', 'nn', 'nfl', 'ns', 'src'], 'ncsc');

const ALL_SETTINGS = {
  kappa: derived(whole(undefined, 1, Infinity, 'samples in a flat'), 'cross-validated'),
  exact: flag(false, 'try every subset of κ samples'),
  lambda: real(0.005, 1e-6, 1, 'weight of the ℓ₁ norm'),
  ...DIMENSION_SETTINGS,
};

export const SUBSPACE_OPTIONS = { method: METHOD, ...ALL_SETTINGS, ...JOB_OPTIONS };

type Settings = Checked<typeof ALL_SETTINGS>;

/** The settings that apply to a method. */
export function subspaceSettings(method: SubspaceMethod): Partial<typeof ALL_SETTINGS> {
  const { lambda, ...flats } = ALL_SETTINGS;
  return method === 'ncsc'
    ? flats
    : method === 'src'
      ? { lambda, seed: flats.seed }
      : { seed: flats.seed };
}

const FIXED: Partial<Record<SubspaceMethod, Partial<Settings>>> = {
  nn: { kappa: 1 },
  nfl: { kappa: 2, exact: true },
  ns: { kappa: Infinity },
  src: { kappa: Infinity },
};

interface Summary<L> extends Pick<Settings, 'exact' | 'lambda'> {
  method: SubspaceMethod;
  kappa: number;
  classes: L[];
  curve: DimensionEstimate['curve'];
}

/**
 * Classifies any vectors by their distance to each class's subspaces. Immutable.
 *
 * @example
 * const model = await SubspaceClassifier.train({ data, dims }, labels);
 * const { labels: predicted, distances } = await model.predict(rows);
 */
export class SubspaceClassifier<L extends Label = Label> extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'subspace classifier';

  readonly method: SubspaceMethod;
  /** In ascending order, which is that of the columns of distances. */
  readonly classes: readonly L[];
  readonly dims: number;
  /** Samples in a flat; `Infinity` for all of a class's. */
  readonly kappa: number;
  /** The accuracy at each κ, if that was cross-validated. */
  readonly curve: Readonly<DimensionEstimate['curve']>;
  readonly #summary: Summary<L>;
  readonly #samples: LabelledSamples;
  readonly #classifier: Handle<'subspaces'>;

  private constructor(
    summary: Summary<L>,
    samples: LabelledSamples,
    classifier: Handle<'subspaces'>,
  ) {
    super();
    this.method = summary.method;
    this.classes = Object.freeze(summary.classes);
    this.dims = samples.samples.dims;
    this.kappa = summary.kappa;
    this.curve = Object.freeze(summary.curve);
    this.#summary = summary;
    this.#samples = samples;
    this.#classifier = classifier;
  }

  static async #create<L extends Label>(
    summary: Summary<L>,
    samples: LabelledSamples,
    job: JobOptions,
  ): Promise<SubspaceClassifier<L>> {
    const { method, kappa, exact, lambda } = summary;
    const args = {
      ...samples,
      kappa,
      exact,
      affine: method !== 'ns',
      lambda: method === 'src' ? lambda : 0,
    };
    return new SubspaceClassifier(
      summary,
      samples,
      await runJob(() => calls().createSubspaces(args), job, 'training'),
    );
  }

  static train<L extends Label>(
    data: MatrixInput,
    labels: ArrayLike<L>,
    options: SubspaceOptions = {},
  ): Promise<SubspaceClassifier<L>> {
    return SubspaceClassifier.fit(data, labels, options);
  }

  /** @internal Samples with the same number in `groups` stay in one fold. */
  static async fit<L extends Label>(
    data: MatrixInput,
    labels: ArrayLike<L>,
    options: SubspaceOptions,
    groups?: Int32Array,
  ): Promise<SubspaceClassifier<L>> {
    const { method, ...settings } = checkOptions(SUBSPACE_OPTIONS, options);
    const stray = Object.keys(pick(ALL_SETTINGS, options)).find(
      (name) => !(name in subspaceSettings(method)),
    );
    if (stray !== undefined)
      throw misuse(TypeError, `${stray} does not apply to the method '${method}'`);
    const matrix = toMatrix(data, 'data');
    const labelling = new Labelling(labels, rowCount(matrix));
    const samples = {
      labels: labelling.single(),
      classes: labelling.classes.length,
      samples: await upload(matrix),
    };
    const { kappa: given, exact, lambda } = { ...settings, ...FIXED[method] };
    const { kappa, curve } =
      given === undefined ? await estimate(samples, settings, groups) : { kappa: given, curve: [] };
    return SubspaceClassifier.#create(
      { method, kappa, exact, lambda, classes: labelling.classes, curve },
      samples,
      settings,
    );
  }

  static load<L extends Label = Label>(source: ModelSource): Promise<SubspaceClassifier<L>> {
    return loadSaved<SubspaceClassifier<L>>(SubspaceClassifier, source);
  }

  /** @internal */
  static async restore<L extends Label>({
    samples,
    labels,
    ...stored
  }: Stored): Promise<SubspaceClassifier<L>> {
    if (!(labels instanceof Int32Array)) throw invalid('labels', 'an Int32Array', labels);
    const summary = {
      ...(stored as unknown as Summary<L>),
      method: METHOD.check(stored.method, 'method'),
      classes: checkClasses<L>(stored.classes),
    };
    return SubspaceClassifier.#create(
      summary,
      {
        samples: await upload(toMatrix(samples, 'samples')),
        labels,
        classes: summary.classes.length,
      },
      {},
    );
  }

  /** @internal */
  async store(): Promise<Stored> {
    return {
      ...this.#summary,
      samples: await download(this.#samples.samples),
      labels: this.#samples.labels,
    };
  }

  async predict(data: MatrixInput, options?: JobOptions): Promise<SubspacePredictions<L>> {
    const job = checkOptions(JOB_OPTIONS, options);
    const distances = await withMatrix(
      withWidth(toMatrix(data, 'data'), this.dims, 'data'),
      async (vectors) =>
        takeFloats(
          await runJob(
            () => calls().subspaceDistances({ classifier: this.#classifier, vectors }),
            job,
            'predicting',
          ),
        ),
    );
    return {
      labels: rowsOf(distances).map((row) => this.classes[indexOfLargest(row, -1)] as L),
      distances,
    };
  }
}
