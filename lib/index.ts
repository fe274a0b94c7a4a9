export { VisualWordsError, type ErrorCode } from './runtime/errors.js';
export type { RuntimeInfo } from './runtime/addon.js';
export type { Batch } from './runtime/batch.js';
export type { JobOptions, Progress } from './runtime/jobs.js';
export { LIMITS } from './runtime/limits.js';
export type { Matrix, MatrixInput } from './runtime/matrix.js';
export { runtimeInfo, setThreads } from './runtime/threads.js';

export type { Rectangle, Size } from './image/geometry.js';
export type { ImageInput, MatLike, RawImage } from './image/input.js';
export type { ImageOptions } from './image/options.js';
export { readImage, type GreyImage, type ReadImageOptions } from './image/picture.js';
export type { ImageSource, NamedImage, Outcome, Skipped } from './image/source.js';

export { extractFeatures, type ExtractedImage, type Extraction } from './features/extract.js';
export type { Embedder, EmbedderInfo, RgbImage } from './features/embedder.js';
export type { DescriptorSettings, Features } from './features/features.js';
export {
  type Keypoint,
  sift,
  type SiftImageOptions,
  type SiftOptions,
  type SiftSettings,
} from './features/sift.js';

export type { SearchMethod } from './vocabulary/calls.js';
export {
  KdForest,
  type KdForestOptions,
  type NeighbourOptions,
  type Neighbours,
} from './vocabulary/kd-forest.js';
export {
  kmeans,
  type ClusteringOptions,
  type KMeansOptions,
  type KMeansResult,
} from './vocabulary/kmeans.js';
export type { TrainingSummary } from './vocabulary/learn.js';
export type { BatchSource } from './vocabulary/points.js';
export {
  Vocabulary,
  type CentroidOptions,
  type Quantized,
  type QuantizeOptions,
  type VocabularyOptions,
} from './vocabulary/vocabulary.js';

export type { BuildOptions } from './retrieval/build.js';
export type {
  DuplicateGroup,
  DuplicateImage,
  DuplicatePair,
  Relation,
} from './retrieval/duplicates/groups.js';
export { findDuplicates } from './retrieval/duplicates/in-files.js';
export type { DuplicateOptions, FindDuplicatesOptions } from './retrieval/duplicates/options.js';
export { evaluateRetrieval, type RetrievalScores, type TruthItem } from './retrieval/evaluate.js';
export {
  ImageIndex,
  type AddAllOptions,
  type AddOptions,
  type BuiltIndex,
  type IndexInfo,
  type IndexSource,
} from './retrieval/image-index.js';
export type { AddCounts, AddResult } from './retrieval/ingest.js';
export { locate, type LocateOptions, type Place } from './matching/locate.js';
export { matchImages, type MatchOptions, type MatchResult } from './matching/match.js';
export type { Camera } from './matching/cameras.js';
export {
  estimateGeometry,
  type Geometry,
  type GeometryEstimate,
  type GeometryOptions,
  type PointPairs,
  type Pose,
} from './matching/geometry.js';
export type { OwnFeatures } from './matching/own-features.js';
export { type WarpedImage, warpImage, type WarpOptions } from './matching/warp.js';
export { type ColmapOptions, type ColmapSummary, exportColmap } from './retrieval/colmap/export.js';
export type { Metadata, Scalar, Where } from './retrieval/store/metadata.js';
export type { OpenOptions } from './retrieval/open.js';
export type { Identification, IdentifyOptions, Possibility } from './retrieval/identify.js';
export type { LocatedItem, LocateItemsOptions } from './retrieval/locate.js';
export type { OpenSetScores } from './retrieval/open-set.js';
export type { Item } from './retrieval/items.js';
export type { RankingScores } from './retrieval/ranking-scores.js';
export type { Hit, Query, QueryOptions, SearchOptions } from './retrieval/search.js';
export type { Entry, IndexSettings, Scoring, StoreStatistics } from './retrieval/store/store.js';
export type { ModelSource } from './formats/container.js';
export type { FolderFilter } from './image/exclude.js';
export type { PassedOver } from './image/folder.js';
export type { SyncCounts, SyncOptions, SyncResult } from './retrieval/sync/sync.js';
export type { Move, TrashResult } from './retrieval/trash/outcome.js';
export { restoreTrash } from './retrieval/trash/restore.js';
export { trashDuplicates, type TrashOptions } from './retrieval/trash/trash.js';
export type { Polygon, Transform, Verdict, VerifySettings } from './matching/verdict.js';

export { writeLibsvm, writeNpy, type RowSource } from './formats/export.js';
export {
  denseSift,
  type DenseFeatures,
  type DenseOptions,
  type DenseSettings,
} from './features/dense-sift.js';

export {
  FisherEncoder,
  VladEncoder,
  type AggregatorOptions,
  type AggregatorSource,
} from './encoding/aggregators.js';
export type { AggregatorParts, Normalization } from './encoding/calls.js';
export {
  bagOfWords,
  spatialPyramid,
  type HistogramOptions,
  type PyramidOptions,
} from './encoding/histograms.js';
export { TfIdf } from './encoding/tf-idf.js';

export type { KernelName, Trial } from './learning/calls.js';
export type { ClassifierOptions } from './classification/classifier-options.js';
export {
  evaluateClassifier,
  type Evaluation,
  type EvaluationOptions,
  type Mistake,
} from './classification/evaluate.js';
export {
  ImageClassifier,
  type ClassifierTraining,
  type LoadClassifierOptions,
  type Prediction,
  type Predictions,
} from './classification/image-classifier.js';
export type { LabelledImage, LabelledSource } from './classification/labelled.js';
export type { ClassWeights, Label } from './learning/labels.js';
export type { MethodName } from './classification/methods.js';
export type { ClassificationScores, ClassScores } from './learning/metrics.js';
export { Svm, type SvmOptions, type SvmPredictions } from './learning/svm.js';

export {
  RegionClassifier,
  type MaskedImage,
  type MaskedSource,
  type RegionOptions,
  type RegionWindow,
} from './classification/regions.js';
export type { TopicMap, TopicTraining, WordDocument } from './topics/documents.js';
export type { TopicOptions, TopicPrior } from './topics/settings.js';
export { TopicModel } from './topics/topic-model.js';

export {
  estimateIntrinsicDimension,
  type DimensionEstimate,
  type DimensionOptions,
} from './learning/dimension.js';
export {
  RandomProjection2D,
  type ProjectionOptions,
  type Projections,
  type ReconstructOptions,
} from './subspace/projection.js';
export {
  SubspaceClassifier,
  type SubspaceMethod,
  type SubspaceOptions,
  type SubspacePredictions,
} from './learning/subspace-classifier.js';
export { toOpenCv, type OpenCvLike } from './features/opencv.js';
