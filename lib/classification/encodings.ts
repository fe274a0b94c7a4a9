import {
  AGGREGATOR_SETTINGS,
  FisherEncoder,
  learnAggregator,
  VladEncoder,
} from '../encoding/aggregators.js';
import type { Normalization } from '../encoding/calls.js';
import { countLabels, pyramidLength, spatialPyramid } from '../encoding/histograms.js';
import { DESCRIPTOR_DIMS } from '../features/features.js';
import { pick, type Checked } from '../runtime/options.js';
import { type ImageTopicSettings, type TopicPrior } from '../topics/settings.js';
import { TopicModel } from '../topics/topic-model.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import {
  extract,
  featureKinds,
  type FeatureSettings,
  learnWords,
  sampledFeatures,
  type WORDS,
  workingSize,
} from '../vocabulary/local-features.js';
import type { Encoder, Encoding } from './method.js';

type WordSettings = FeatureSettings &
  Checked<typeof WORDS> & { levels?: number; normalize?: Normalization; kernel: string };

function wordEncoder(vocabulary: Vocabulary, settings: WordSettings): Encoder {
  // The additive kernels are made for proportions. The others do better on their square roots.
  const {
    levels = 1,
    normalize = settings.kernel === 'linear' || settings.kernel === 'rbf' ? 'root' : 'l1',
  } = settings;
  return {
    dims: pyramidLength(vocabulary.size, levels),
    encode: async (image, job) =>
      spatialPyramid(await extract(image, settings, job), vocabulary, {
        levels,
        normalize,
        ...job,
      }),
    store: () => vocabulary.store(),
  };
}

export const wordEncoding: Encoding<WordSettings> = {
  length: ({ words, levels = 1 }) => pyramidLength(words, levels),
  featureKinds,
  workingSize,
  learn: async (images, settings, job) =>
    wordEncoder(await learnWords(images, settings, job), settings),
  restore: async (stored, settings) => wordEncoder(await Vocabulary.restore(stored), settings),
};

/** An image's descriptors overlap, so sampling more of them adds little but time. */
const MOST_PER_IMAGE = 1500;
const LEAST_PER_WORD = 20;

export function aggregatedEncoding(
  Kind: typeof FisherEncoder | typeof VladEncoder,
): Encoding<FeatureSettings & Checked<typeof AGGREGATOR_SETTINGS>> {
  const restore = (stored: object, settings: FeatureSettings): Encoder => {
    const aggregator = Kind.restore(stored);
    return {
      dims: aggregator.dims,
      encode: async (image, job) => aggregator.encode(await extract(image, settings, job), job),
      store: () => aggregator.store(),
    };
  };
  return {
    length: ({ words, pcaDims, bands }) =>
      2 * words * (Math.min(pcaDims, DESCRIPTOR_DIMS) + 2) * (bands + 1),
    featureKinds,
    workingSize,
    restore,
    async learn(images, settings, job) {
      const enough = Math.max(MOST_PER_IMAGE * images.length, LEAST_PER_WORD * settings.words);
      const sample = Math.min(settings.sample, enough);
      const { each, perImage } = sampledFeatures(images, { ...settings, sample }, job);
      return restore(
        await learnAggregator(
          each,
          { ...pick(AGGREGATOR_SETTINGS, settings), sample, ...job },
          Kind === FisherEncoder,
          perImage,
        ),
        settings,
      );
    },
  };
}

function topicEncoder(topicModel: TopicModel, levels: number): Encoder {
  return {
    dims: pyramidLength(topicModel.topics, levels),
    topicModel,
    async encode(image, job) {
      const { samples, features } = await topicModel.sampleImage(image, job);
      return countLabels(samples, features, {
        ...job,
        bins: topicModel.topics,
        levels,
        weighted: false,
        normalize: 'root',
      });
    },
    store: () => topicModel.store(),
  };
}

export function topicEncoding(
  model: TopicPrior,
): Encoding<ImageTopicSettings & { levels: number }> {
  return {
    length: ({ topics, levels }) => pyramidLength(topics, levels),
    featureKinds,
    workingSize,
    learn: async (images, settings, job) =>
      topicEncoder(
        await TopicModel.fromParked(images, { ...settings, model }, job),
        settings.levels,
      ),
    restore: async (stored, { levels }) => topicEncoder(await TopicModel.restore(stored), levels),
  };
}
