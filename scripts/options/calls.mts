// The public calls that take options, in the order of docs/options.md.
import { EVALUATION_OPTIONS } from '../../lib/classification/evaluate.js';
import { LOAD_OPTIONS } from '../../lib/classification/image-classifier.js';
import { METHOD, METHODS } from '../../lib/classification/methods.js';
import { REGION_SETTINGS } from '../../lib/classification/regions.js';
import { AGGREGATOR_SETTINGS, BARE_SETTINGS } from '../../lib/encoding/aggregators.js';
import { HISTOGRAM_OPTIONS, PYRAMID_OPTIONS } from '../../lib/encoding/histograms.js';
import { DENSE_SETTINGS } from '../../lib/features/dense-sift.js';
import { RETRIEVAL_SETTINGS, SIFT_IMAGE_OPTIONS, SIFT_SETTINGS } from '../../lib/features/sift.js';
import { LOAD_EMBEDDER_OPTIONS } from '../../lib/features/transformers/embedder.js';
import { IMAGE_OPTIONS } from '../../lib/image/options.js';
import { READ_OPTIONS } from '../../lib/image/picture.js';
import { DIMENSION_SETTINGS } from '../../lib/learning/dimension.js';
import { SUBSPACE_OPTIONS } from '../../lib/learning/subspace-classifier.js';
import { SVM_OPTIONS } from '../../lib/learning/svm.js';
import { GEOMETRY_OPTIONS } from '../../lib/matching/geometry.js';
import { LOCATE_OPTIONS } from '../../lib/matching/locate.js';
import { MATCH_OPTIONS } from '../../lib/matching/match.js';
import { WARP_OPTIONS } from '../../lib/matching/warp.js';
import { BUILD_OPTIONS } from '../../lib/retrieval/build.js';
import { COLMAP_OPTIONS } from '../../lib/retrieval/colmap/export.js';
import {
  DUPLICATE_OPTIONS,
  FIND_DUPLICATES_OPTIONS,
} from '../../lib/retrieval/duplicates/options.js';
import { EVALUATE_OPTIONS } from '../../lib/retrieval/evaluate.js';
import { ADD_ALL_OPTIONS, ADD_OPTIONS } from '../../lib/retrieval/image-index.js';
import { LOCATE_ITEMS_OPTIONS } from '../../lib/retrieval/locate.js';
import { OPEN_OPTIONS } from '../../lib/retrieval/open.js';
import { IDENTIFY_OPTIONS } from '../../lib/retrieval/identify.js';
import { SEARCH_OPTIONS } from '../../lib/retrieval/search.js';
import { CLUSTER_OPTIONS } from '../../lib/retrieval/store/opensearch/location.js';
import { SYNC_OPTIONS } from '../../lib/retrieval/sync/sync.js';
import { TRASH_OPTIONS } from '../../lib/retrieval/trash/trash.js';
import { JOB_OPTIONS } from '../../lib/runtime/jobs.js';
import { custom, type Schema } from '../../lib/runtime/options.js';
import { PROJECTION_SETTINGS, RECONSTRUCT_SETTINGS } from '../../lib/subspace/projection.js';
import { IMAGE_TOPIC_SETTINGS, PRIOR } from '../../lib/topics/settings.js';
import { FOREST_OPTIONS, NEIGHBOUR_OPTIONS } from '../../lib/vocabulary/kd-forest.js';
import { KMEANS_OPTIONS } from '../../lib/vocabulary/kmeans.js';
import {
  CENTROID_OPTIONS,
  QUANTIZE_OPTIONS,
  VOCABULARY_OPTIONS,
} from '../../lib/vocabulary/vocabulary.js';

export interface Call {
  title: string;
  /** The public type of its options. */
  type: string;
  /** Several, by name, where the defaults depend on a method or on the input. */
  schemas: Record<string, Schema>;
  /** The title of an earlier call, all of whose options it takes. Only the differences are listed. */
  like?: string;
}

const call = (title: string, type: string, schema: Schema, like?: string): Call => ({
  title,
  type,
  schemas: { '': schema },
  like,
});

const METHOD_SCHEMAS = Object.fromEntries(
  Object.entries(METHODS).map(([name, { schema }]) => [
    name,
    { method: METHOD, ...schema('dense') },
  ]),
);

/** An option that does nothing unless it is given. */
const UNSET = custom((value) => value);

/** Their options are listed once, and not for each call. */
export const SHARED: readonly Call[] = [
  call('Every long call', 'JobOptions', JOB_OPTIONS),
  call('Every call that reads images', 'ImageOptions', IMAGE_OPTIONS),
];

export const CALLS: readonly Call[] = [
  call('`ImageIndex.open`', 'OpenOptions', OPEN_OPTIONS),
  call('`index.add`', 'AddOptions', ADD_OPTIONS),
  call('`index.addAll`', 'AddAllOptions', ADD_ALL_OPTIONS),
  call('`index.sync`', 'SyncOptions', SYNC_OPTIONS),
  call('`index.search`', 'SearchOptions', SEARCH_OPTIONS),
  call('`index.identify`', 'IdentifyOptions', IDENTIFY_OPTIONS),
  call('`index.locate`', 'LocateItemsOptions', LOCATE_ITEMS_OPTIONS, '`index.identify`'),
  call('`evaluateRetrieval`', 'SearchOptions', EVALUATE_OPTIONS, '`index.search`'),
  call('`findDuplicates`', 'FindDuplicatesOptions', FIND_DUPLICATES_OPTIONS),
  call('`index.duplicates`', 'DuplicateOptions', DUPLICATE_OPTIONS, '`findDuplicates`'),
  call('`trashDuplicates`', 'TrashOptions', TRASH_OPTIONS),
  call('`openIndex`, `buildIndex`: the cluster', 'ClusterOptions', CLUSTER_OPTIONS),
  call('`loadEmbedder`', 'LoadEmbedderOptions', LOAD_EMBEDDER_OPTIONS),
  call('`readImage`', 'ReadImageOptions', READ_OPTIONS),
  call('`sift`, `extractFeatures`', 'SiftOptions', SIFT_SETTINGS),
  call('`sift` alone', 'SiftImageOptions', SIFT_IMAGE_OPTIONS, '`sift`, `extractFeatures`'),
  call('`denseSift`', 'DenseOptions', DENSE_SETTINGS),
  call('`matchImages`', 'MatchOptions', MATCH_OPTIONS, '`sift`, `extractFeatures`'),
  call('`estimateGeometry`', 'GeometryOptions', GEOMETRY_OPTIONS),
  call('`warpImage`', 'WarpOptions', WARP_OPTIONS),
  call('`exportColmap`', 'ColmapOptions', COLMAP_OPTIONS),
  call('`locate`', 'LocateOptions', LOCATE_OPTIONS),
  call('`kmeans`', 'KMeansOptions', KMEANS_OPTIONS),
  call('`KdForest.build`', 'KdForestOptions', FOREST_OPTIONS),
  call('`forest.search`', 'NeighbourOptions', NEIGHBOUR_OPTIONS),
  call('`Vocabulary.train`', 'VocabularyOptions', VOCABULARY_OPTIONS),
  call(
    '`ImageIndex.build`',
    'BuildOptions',
    { path: UNSET, ...BUILD_OPTIONS },
    '`Vocabulary.train`',
  ),
  call('`Vocabulary.fromCentroids`', 'CentroidOptions', CENTROID_OPTIONS),
  call('`vocabulary.quantize`', 'QuantizeOptions', QUANTIZE_OPTIONS),
  call('`bagOfWords`', 'HistogramOptions', HISTOGRAM_OPTIONS),
  call('`spatialPyramid`', 'PyramidOptions', PYRAMID_OPTIONS, '`bagOfWords`'),
  {
    title: '`FisherEncoder.train`, `VladEncoder.train`',
    type: 'AggregatorOptions',
    schemas: { features: AGGREGATOR_SETTINGS, descriptors: BARE_SETTINGS },
  },
  call('`Svm.train`', 'SvmOptions', SVM_OPTIONS),
  { title: '`ImageClassifier.train`', type: 'ClassifierOptions', schemas: METHOD_SCHEMAS },
  call(
    "`ImageClassifier.train`: with `features: 'keypoints'`, in place of the dense settings",
    'ClassifierOptions',
    RETRIEVAL_SETTINGS,
  ),
  call('`ImageClassifier.load`', 'LoadClassifierOptions', LOAD_OPTIONS),
  call('`evaluateClassifier`', 'EvaluationOptions', EVALUATION_OPTIONS),
  call('`TopicModel.train`', 'TopicOptions', { model: PRIOR, ...IMAGE_TOPIC_SETTINGS }),
  call('`RegionClassifier.train`', 'RegionOptions', REGION_SETTINGS, '`TopicModel.train`'),
  call('`RandomProjection2D.create`', 'ProjectionOptions', PROJECTION_SETTINGS),
  call('`projection.reconstruct`', 'ReconstructOptions', RECONSTRUCT_SETTINGS),
  call('`estimateIntrinsicDimension`', 'DimensionOptions', DIMENSION_SETTINGS),
  call(
    '`SubspaceClassifier.train`',
    'SubspaceOptions',
    SUBSPACE_OPTIONS,
    '`estimateIntrinsicDimension`',
  ),
];
