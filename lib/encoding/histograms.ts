import { type Features, isFeatures } from '../features/features.js';
import { checkFeatures } from '../features/kinds.js';
import { invalid } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import type { MatrixInput } from '../runtime/matrix.js';
import { choice, flag, checkOptions, whole } from '../runtime/options.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { calls, type Normalization } from './calls.js';

export interface HistogramOptions extends JobOptions {
  /** `'l1'` sums to 1, `'l2'` has unit length, `'root'` is the square root of `'l1'`. */
  normalize?: Normalization;
}

export interface PyramidOptions extends HistogramOptions {
  /** Grids of 1×1, 2×2, 4×4 and so on. */
  levels?: number;
  /** Weigh the levels as Lazebnik, Schmid and Ponce do: ¼, ¼ and ½ for three. */
  weighted?: boolean;
}

export const NORMALIZE = choice(
  ['none', 'l1', 'l2', 'root'],
  'l1',
  'how histograms are normalised',
);
export const LEVELS = whole(3, 1, 6, 'levels of the spatial pyramid');

export const HISTOGRAM_OPTIONS = { normalize: NORMALIZE, ...JOB_OPTIONS };
export const PYRAMID_OPTIONS = {
  normalize: NORMALIZE,
  levels: LEVELS,
  weighted: flag(true),
  ...JOB_OPTIONS,
};

export function pyramidLength(bins: number, levels: number): number {
  return (bins * (4 ** levels - 1)) / 3;
}

/** The labels go round the features' keypoints, once or several times. */
export function countLabels(
  labels: Int32Array,
  { keypoints, width, height }: Pick<Features, 'keypoints' | 'width' | 'height'>,
  {
    signal,
    ...shape
  }: {
    bins: number;
    levels: number;
    weighted: boolean;
    normalize: Normalization;
    signal?: AbortSignal;
  },
): Promise<Float32Array> {
  return runJob(() => calls().histograms({ ...shape, labels, keypoints, width, height }), {
    signal,
  });
}

async function wordsOf(
  descriptors: Features | MatrixInput,
  vocabulary: Vocabulary,
  { signal, onProgress }: JobOptions,
): Promise<Int32Array> {
  if (!(vocabulary instanceof Vocabulary)) throw invalid('vocabulary', 'a Vocabulary', vocabulary);
  return (await vocabulary.quantize(descriptors, { signal, onProgress })).words;
}

/** How often each word occurs. */
export async function bagOfWords(
  descriptors: Features | MatrixInput,
  vocabulary: Vocabulary,
  options?: HistogramOptions,
): Promise<Float32Array> {
  const settings = checkOptions(HISTOGRAM_OPTIONS, options);
  const words = await wordsOf(descriptors, vocabulary, settings);
  return countLabels(
    words,
    { keypoints: new Float32Array(), width: 1, height: 1 },
    { ...settings, bins: vocabulary.size, levels: 1, weighted: false },
  );
}

/** The histograms of words in ever finer cells: level by level, and within a level row by row. */
export async function spatialPyramid(
  features: Features,
  vocabulary: Vocabulary,
  options?: PyramidOptions,
): Promise<Float32Array> {
  const settings = checkOptions(PYRAMID_OPTIONS, options);
  if (!isFeatures(features)) throw invalid('features', 'the result of sift or denseSift', features);
  return countLabels(await wordsOf(checkFeatures(features), vocabulary, settings), features, {
    ...settings,
    bins: vocabulary.size,
  });
}
