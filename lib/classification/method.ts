// What a classification method is made of. The table of them is in methods.ts.
import type { LocalKindName } from '../features/features.js';
import type { Size } from '../image/geometry.js';
import type { GreyImage } from '../image/picture.js';
import type { Stored } from '../formats/container.js';
import type { JobOptions } from '../runtime/jobs.js';
import type { Matrix } from '../runtime/matrix.js';
import type { Schema, Checked } from '../runtime/options.js';
import type { Spill } from '../runtime/spill.js';
import type { TopicModel } from '../topics/topic-model.js';
import type { Vectors } from '../learning/samples.js';
import type { Labelling } from '../learning/labels.js';

/** Turns an image at the working size into a vector. */
export interface Encoder {
  dims: number;
  topicModel?: TopicModel;
  encode(image: GreyImage, job: JobOptions): Promise<Float32Array>;
  store(): Stored | Promise<Stored>;
}

/** Turns a vector into a score for each class. */
export interface Predictor {
  classes: readonly string[];
  multiLabel: boolean;
  /** What training chose and measured. */
  chosen: Record<string, number>;
  /** Of its cross-validation. Of two that learned from the same images, the lower is the better. */
  loss?: number;
  predict(
    vectors: Matrix,
    job: JobOptions,
  ): Promise<{ scores: Matrix<Float32Array>; distances?: Matrix<Float32Array> }>;
  store(): Promise<Stored>;
}

export interface Encoding<Settings> {
  /** At most how long a vector will be. */
  length(settings: Settings): number;
  /** The kinds of local features that it extracts. */
  featureKinds(settings: Settings): LocalKindName[];
  workingSize(size: Size, settings: Settings): Size;
  learn(images: Spill<GreyImage>, settings: Settings, job: JobOptions): Promise<Encoder>;
  restore(stored: Stored, settings: Settings): Encoder | Promise<Encoder>;
}

export interface Learner<Settings> {
  learn(
    vectors: Vectors,
    labelling: Labelling<string>,
    settings: Settings,
    job: JobOptions,
  ): Promise<Predictor>;
  restore(stored: Stored): Promise<Predictor>;
}

export type MethodSettings = Record<string, unknown>;

export interface Method {
  /** Its settings, which for the methods on local features depend on the kind of those. */
  schema: (features: unknown) => Schema;
  encoding: Encoding<MethodSettings>;
  learner: Learner<MethodSettings>;
}

/** Checks that a schema has all that the two halves read, and then forgets its type. */
export function defineMethod<S extends Schema>(
  schema: (features: unknown) => S,
  encoding: Encoding<Checked<NoInfer<S>>>,
  learner: Learner<Checked<NoInfer<S>>>,
): Method {
  return { schema, encoding, learner };
}
