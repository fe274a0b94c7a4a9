// The table of all trained models. Each needs a case in test/learning/conformance.test.mjs.
import { FisherEncoder, VladEncoder } from '../encoding/aggregators.js';
import { TfIdf } from '../encoding/tf-idf.js';
import { defineModel, type ModelType } from '../learning/model.js';
import { SubspaceClassifier } from '../learning/subspace-classifier.js';
import { Svm } from '../learning/svm.js';
import { pick } from '../runtime/options.js';
import { RandomProjection2D } from '../subspace/projection.js';
import { TopicModel } from '../topics/topic-model.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { ImageClassifier } from './image-classifier.js';
import { REGION_SETTINGS, RegionClassifier } from './regions.js';

const ENCODER = { train: 'train', predict: 'encode' } as const;
const CLASSIFIER = { train: 'train', predict: 'predict' } as const;

export const MODELS: readonly ModelType[] = [
  defineModel(Vocabulary, { train: 'train', predict: 'quantize' }, ({ size, dims, features }) => ({
    words: size,
    dims,
    ...features,
  })),
  defineModel(TfIdf, ENCODER),
  defineModel(FisherEncoder, ENCODER),
  defineModel(VladEncoder, ENCODER),
  defineModel(TopicModel, { train: 'train', predict: 'infer' }, ({ settings }) => settings),
  defineModel(RandomProjection2D, { train: 'create', predict: 'project' }),
  defineModel(Svm, CLASSIFIER),
  defineModel(SubspaceClassifier, CLASSIFIER),
  defineModel(ImageClassifier, CLASSIFIER, ({ classes, dims, training, settings, embedder }) => ({
    classes,
    dims,
    ...(embedder && { embedder }),
    images: training.images,
    ...settings,
    ...training.chosen,
  })),
  defineModel(RegionClassifier, CLASSIFIER, ({ classes, settings }) => ({
    classes,
    ...pick(REGION_SETTINGS, settings),
  })),
];
