import { AGGREGATOR_SETTINGS, FisherEncoder, VladEncoder } from '../encoding/aggregators.js';
import { LEVELS, NORMALIZE } from '../encoding/histograms.js';
import { EMBEDDER } from '../features/embedder.js';
import { LIMITS, overLimit } from '../runtime/limits.js';
import {
  choice,
  derived,
  flag,
  isPlainObject,
  type Schema,
  checkOptions,
  withDefaults,
} from '../runtime/options.js';
import { IMAGE_TOPIC_SETTINGS, type TopicPrior } from '../topics/settings.js';
import { aggregatedEncoding, topicEncoding, wordEncoding } from './encodings.js';
import { featureSchema, WORDS } from '../vocabulary/local-features.js';
import { defineMethod, type Method, type MethodSettings } from './method.js';
import { subspaceMethod } from './subspace-method.js';
import { HISTOGRAM_SVM, SIGNED_SVM, svmLearner } from './svm-learner.js';

const FOR_AGGREGATES = { step: 4, scales: [0.75, 1.25, 2, 3, 4.5], maxPixels: 120_000 };
const FOR_WORDS = { step: 4, scales: [0.75, 1.5, 3], minContrast: 0.4, maxPixels: 120_000 };
/** The methods whose vectors have unit length can be joined with other such vectors. */
const JOINED = {
  shape: flag(true, "the use of the whole picture's shape"),
  colour: flag(true, 'the use of colour'),
  embedder: EMBEDDER,
};
const HISTOGRAM = {
  normalize: derived(NORMALIZE, "'root' for the linear and rbf kernels, and 'l1' for the others"),
  ...HISTOGRAM_SVM,
};

function topicMethod(model: TopicPrior): Method {
  const schema = {
    ...withDefaults(IMAGE_TOPIC_SETTINGS, { topics: 128 }),
    levels: LEVELS,
    ...withDefaults(HISTOGRAM_SVM, { kernel: 'linear' }),
  };
  return defineMethod(() => schema, topicEncoding(model), svmLearner(false));
}

export const METHODS = {
  fisher: defineMethod(
    (features: unknown) => ({
      ...featureSchema(features, FOR_AGGREGATES),
      ...withDefaults(AGGREGATOR_SETTINGS, { words: 512, bands: 0 }),
      ...JOINED,
      ...SIGNED_SVM,
    }),
    aggregatedEncoding(FisherEncoder),
    svmLearner(true),
  ),
  vlad: defineMethod(
    (features: unknown) => ({
      ...featureSchema(features, FOR_AGGREGATES),
      ...withDefaults(AGGREGATOR_SETTINGS, { words: 256 }),
      ...JOINED,
      ...SIGNED_SVM,
    }),
    aggregatedEncoding(VladEncoder),
    svmLearner(true),
  ),
  pyramid: defineMethod(
    (features: unknown) => ({
      ...featureSchema(features, FOR_WORDS),
      ...WORDS,
      levels: LEVELS,
      ...HISTOGRAM,
    }),
    wordEncoding,
    svmLearner(false),
  ),
  bow: defineMethod(
    (features: unknown) => ({
      ...featureSchema(features, FOR_WORDS),
      ...withDefaults(WORDS, { words: 1000 }),
      ...HISTOGRAM,
    }),
    wordEncoding,
    svmLearner(false),
  ),
  lda: topicMethod('lda'),
  mrf: topicMethod('mrf'),
  mtrf: topicMethod('mtrf'),
  ncsc: subspaceMethod('ncsc'),
  nn: subspaceMethod('nn'),
  nfl: subspaceMethod('nfl'),
  ns: subspaceMethod('ns'),
  src: subspaceMethod('src'),
} satisfies Record<string, Method>;

export type MethodName = keyof typeof METHODS;

export const METHOD = choice(
  Object.keys(METHODS) as MethodName[],
  'fisher' as const,
  'how images are encoded and told apart',
);

/** Checks options against the method that they name, and fills in its defaults. */
export function checkMethod(
  options: unknown = {},
  extra: Schema = {},
): MethodSettings & { method: MethodName } {
  const { method = METHOD.fallback, features } = isPlainObject(options) ? options : {};
  const name = METHOD.check(method, 'method');
  const settings = {
    ...checkOptions({ method: METHOD, ...METHODS[name].schema(features), ...extra }, options),
    method: name,
  };
  const length = METHODS[name].encoding.length(settings);
  if (length > LIMITS.vectorDims)
    throw overLimit('numbers for an image', length, LIMITS.vectorDims);
  return settings;
}
