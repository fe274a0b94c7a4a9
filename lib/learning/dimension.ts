import { type Label, Labelling } from './labels.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { type MatrixInput, rowCount, toMatrix, withMatrix } from '../runtime/matrix.js';
import { SEED, checkOptions, type Checked, whole } from '../runtime/options.js';
import { calls, type LabelledSamples } from '../subspace/calls.js';

export interface DimensionOptions extends JobOptions {
  /** The largest κ that is tried, besides all samples. */
  maxKappa?: number;
  /** Folds of cross-validation. */
  folds?: number;
  /** The seed of the random choices. */
  seed?: number;
}

export interface DimensionEstimate {
  /** κ − 1. */
  dimension: number;
  /** The smallest κ of the best accuracy. `Infinity` stands for all of a class's samples. */
  kappa: number;
  /** The cross-validated mean accuracy over the classes, for each κ. */
  curve: { kappa: number; accuracy: number }[];
}

export const DIMENSION_SETTINGS = {
  maxKappa: whole(32, 1, 1024, 'largest κ that is cross-validated'),
  folds: whole(5, 2, 100, 'folds of cross-validation'),
  seed: SEED,
};

export async function estimate(
  samples: LabelledSamples,
  settings: Checked<typeof DIMENSION_SETTINGS> & JobOptions,
  groups: Int32Array = new Int32Array(),
): Promise<DimensionEstimate> {
  const accuracies = await runJob(
    () => calls().accuracyByKappa({ ...settings, ...samples, groups }),
    settings,
    'validating',
  );
  const curve = Array.from(accuracies, (accuracy, i) => ({
    kappa: i + 1 < accuracies.length ? i + 1 : Infinity,
    accuracy,
  }));
  const best = Math.max(...accuracies);
  const kappa = curve.find(({ accuracy }) => accuracy > best - 1e-9)?.kappa ?? Infinity;
  return { dimension: kappa - 1, kappa, curve };
}

/** Estimates the dimension of the classes' manifolds, as that of the flats which classify them best. */
export async function estimateIntrinsicDimension(
  data: MatrixInput,
  labels: ArrayLike<Label>,
  options?: DimensionOptions,
): Promise<DimensionEstimate> {
  const settings = checkOptions({ ...DIMENSION_SETTINGS, ...JOB_OPTIONS }, options);
  const matrix = toMatrix(data, 'data', LIMITS.dims);
  const labelling = new Labelling(labels, rowCount(matrix));
  return withMatrix(matrix, (samples) =>
    estimate({ samples, labels: labelling.single(), classes: labelling.classes.length }, settings),
  );
}
