import { WORDS } from '../vocabulary/local-features.js';
import { DENSE_SETTINGS, type DenseSettings } from '../features/dense-sift.js';
import type { ImageOptions } from '../image/options.js';
import { choice, real, SEED, type Checked, whole, withDefaults } from '../runtime/options.js';

export type TopicPrior = 'lda' | 'mrf' | 'mtrf';

/** For images, patches are 10 pixels wide and 4 apart, at up to 75,000 pixels. */
export interface TopicOptions extends Partial<Omit<DenseSettings, 'scales'>>, ImageOptions {
  /** @defaultValue 'mtrf', or 'lda' for plain lists of words */
  model?: TopicPrior;
  /** @defaultValue 50, and 128 for `ImageClassifier` */
  topics?: number;
  /** The prior count of each topic in a document. @defaultValue 1 */
  alpha?: number;
  /** The prior count of each word in a topic. @defaultValue 0.01 */
  beta?: number;
  /** How strongly neighbours agree. @defaultValue 1 */
  sigma?: number;
  /** Of training. @defaultValue 100 */
  sweeps?: number;
  /** Sweeps of a new document that are discarded. @defaultValue 20 */
  burnIn?: number;
  /** Sweeps after those, which are averaged. @defaultValue 5 */
  samples?: number;
  /** The size of the vocabulary. @defaultValue 1000 for images, and otherwise the largest word + 1 */
  words?: number;
  /** Descriptors that the vocabulary is learned from. @defaultValue 200000 */
  sample?: number;
  /** @defaultValue 1 */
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
