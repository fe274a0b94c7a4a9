import type { AggregatorOptions } from '../encoding/aggregators.js';
import type { PyramidOptions } from '../encoding/histograms.js';
import type { DenseSettings } from '../features/dense-sift.js';
import type { Embedder } from '../features/embedder.js';
import type { SiftSettings } from '../features/sift.js';
import type { SubspaceOptions } from '../learning/subspace-classifier.js';
import type { TopicOptions } from '../topics/settings.js';
import type { MethodName } from './methods.js';
import type { SvmOptions } from '../learning/svm.js';

/** Each method takes the settings of its own parts, and has its own defaults; see docs/options.md. */
export interface ClassifierOptions
  extends
    Partial<DenseSettings>,
    Partial<SiftSettings>,
    AggregatorOptions,
    Omit<SubspaceOptions, 'method'>,
    Omit<TopicOptions, 'model'>,
    Omit<PyramidOptions, 'weighted'>,
    Pick<SvmOptions, 'kernel' | 'C' | 'gamma' | 'classWeights' | 'folds'> {
  /** How images are encoded and told apart. */
  method?: MethodName;
  /** For `fisher` and `vlad`: join a coarse map of the image's edges to its vector. */
  shape?: boolean;
  /** For `fisher` and `vlad`: join the image's colours to its vector. */
  colour?: boolean;
  /** For `fisher` and `vlad`: a model whose embedding is used, alone or joined with the rest. */
  embedder?: Embedder;
  /** SIFT on a grid, or at keypoints. */
  features?: 'dense' | 'keypoints';
  /** Smaller images are enlarged to this area. */
  minPixels?: number;
  /** For the subspace methods: the side of the square that every image is brought to. */
  imageSize?: number;
  /** For the subspace methods: the side of its projection. */
  projectionSize?: number;
  /** For the subspace methods: grey values are raised to this power, which evens out light and shade. */
  power?: number;
}
