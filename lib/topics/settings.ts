import { WORDS } from '../vocabulary/local-features.js';
import { DENSE_SETTINGS, type DenseSettings } from '../features/dense-sift.js';
import type { ImageOptions } from '../image/options.js';
import { choice, real, SEED, type Checked, whole, withDefaults } from '../runtime/options.js';

export type TopicPrior = 'lda' | 'mrf' | 'mtrf';

/** The settings of dense features apply to images only. */
export interface TopicOptions extends Partial<Omit<DenseSettings, 'scales'>>, ImageOptions {
  /** The kind of topic model. Without it, plain lists of words get `'lda'`, which needs no grid. */
  model?: TopicPrior;
  /** The number of topics. */
  topics?: number;
  /** The prior count of each topic in a document. */
  alpha?: number;
  /** The prior count of each word in a topic. */
  beta?: number;
  /** How strongly neighbours agree. */
  sigma?: number;
  /** Sweeps of training. */
  sweeps?: number;
  /** Sweeps of a new document that are discarded. */
  burnIn?: number;
  /** Sweeps after the burn-in, which are averaged. */
  samples?: number;
  /** The size of the vocabulary. Without it, documents of words get their largest word + 1. */
  words?: number;
  /** Descriptors that the vocabulary is learned from. */
  sample?: number;
  /** The seed of the random choices. */
  seed?: number;
}

export const PRIOR = choice(['lda', 'mrf', 'mtrf'], 'mtrf', 'kind of topic model');

export const SAMPLER_SETTINGS = {
  topics: whole(50, 1, 4096, 'number of topics'),
  alpha: real(1, 1e-6, 1e6, 'prior count of a topic in an image'),
  beta: real(0.01, 1e-6, 1e6, 'prior count of a word in a topic'),
  sigma: real(1, 0, 10, 'how strongly neighbours agree'),
  sweeps: whole(100, 1, 1e7, 'sweeps of training'),
  burnIn: whole(20, 0, 1e6, 'sweeps of a new image that are discarded'),
  samples: whole(5, 1, 1e4, 'sweeps of a new image that are averaged'),
  seed: SEED,
};

const { patchSize, step, minContrast, rootSift, maxPixels } = DENSE_SETTINGS;

/** One grid, so one scale. */
export const GRID_SETTINGS = withDefaults(
  { patchSize, step, minContrast, rootSift, maxPixels },
  { patchSize: 10, step: 4, minContrast: 0.6, maxPixels: 75_000 },
);

export const IMAGE_TOPIC_SETTINGS = {
  ...SAMPLER_SETTINGS,
  ...withDefaults(WORDS, { words: 1000 }),
  ...GRID_SETTINGS,
};

export type SamplerSettings = Checked<typeof SAMPLER_SETTINGS> & {
  model: TopicPrior;
  words: number;
};
export type ImageTopicSettings = Checked<typeof IMAGE_TOPIC_SETTINGS>;
