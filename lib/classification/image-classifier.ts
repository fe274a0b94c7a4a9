import type { Size } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { mapParked, withParkedImages } from '../image/parked.js';
import { readGrey } from '../image/picture.js';
import {
  checkSource,
  type ImageSource,
  isStreamOfImages,
  listSource,
  type Outcome,
  processItems,
  type Skipped,
} from '../image/source.js';
import type { LocalKindName } from '../features/features.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { checkOptions } from '../runtime/options.js';
import type { AnyIterable } from '../runtime/streams.js';
import type { TopicModel } from '../topics/topic-model.js';
import type { ClassifierOptions } from './classifier-options.js';
import { type LabelledItem, type LabelledSource, readLabelled } from './labelled.js';
import { indexOfLargest, Labelling } from '../learning/labels.js';
import type { Encoder, MethodSettings, Predictor } from './method.js';
import { type MethodName, METHODS, checkMethod } from './methods.js';

export interface Prediction {
  /** The best class. */
  label: string;
  /** Every class that the image belongs to; just the best, unless the model is multi-label. */
  labels: string[];
  /** By class, from 0 to 1. Those of the SVM methods are calibrated probabilities. */
  scores: Record<string, number>;
  /** From the subspace methods: the distance to each class. A stranger is far from all. */
  distances?: Record<string, number>;
}

export type Predictions = AsyncGenerator<Outcome<Prediction>, void, undefined>;

/** What a model was trained on, and what training found. */
export interface ClassifierTraining {
  images: number;
  /** Such as `C` and `validationAccuracy`, the cross-validated mean accuracy over the classes. */
  chosen: Record<string, number>;
  /** Images that could not be read. They are not saved with the model. */
  skipped: Skipped[];
}

type Settings = MethodSettings & { method: MethodName };

/**
 * Tells images apart by class. Immutable; one file holds all of it.
 *
 * @example
 * const model = await ImageClassifier.train('train/'); // a folder for each class
 * const { label, scores } = await model.predict('new.jpg');
 */
export class ImageClassifier extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'classifier';

  readonly method: MethodName;
  readonly classes: readonly string[];
  /** Whether an image may have several classes, or none. */
  readonly multiLabel: boolean;
  /** The length of an encoded image. */
  readonly dims: number;
  /** Every setting, defaults included. Training with them again gives the same model. */
  readonly settings: Readonly<ClassifierOptions>;
  readonly training: ClassifierTraining;
  readonly #encoder: Encoder;
  readonly #predictor: Predictor;

  private constructor(
    settings: Settings,
    encoder: Encoder,
    predictor: Predictor,
    images: number,
    skipped: Skipped[],
  ) {
    super();
    this.method = settings.method;
    this.classes = predictor.classes;
    this.multiLabel = predictor.multiLabel;
    this.dims = encoder.dims;
    this.settings = Object.freeze(
      Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    );
    this.training = { images, chosen: predictor.chosen, skipped };
    this.#encoder = encoder;
    this.#predictor = predictor;
  }

  /** Each image is decoded once, and waits on disk at its working size. No image's descriptors are kept. */
  static async train(
    source: LabelledSource,
    options?: ClassifierOptions,
  ): Promise<ImageClassifier> {
    checkMethod(options, IMAGE_OPTIONS);
    return ImageClassifier.fromItems(await readLabelled(source), options);
  }

  /** @internal */
  static async fromItems(
    items: AnyIterable<LabelledItem>,
    options: ClassifierOptions = {},
  ): Promise<ImageClassifier> {
    const { signal, onProgress, pixelLimit, ...given } = options;
    const [settings, job] = [checkMethod(given), { signal, onProgress }];
    const { encoding, learner } = METHODS[settings.method];
    const size = (original: Size): Size => encoding.workingSize(original, settings);
    return withParkedImages(
      items,
      size,
      { ...job, pixelLimit },
      async ({ images, kept, skipped }) => {
        const labels = kept.map((item) => item.labels);
        const labelling = new Labelling<string>(labels, labels.length);
        const encoder = await encoding.learn(images, settings, job);
        const each = mapParked(images, job, 'encoding', (image) =>
          encoder.encode(image, { signal }),
        );
        const predictor = await learner.learn(
          { count: images.length, dims: encoder.dims, each },
          labelling,
          settings,
          job,
        );
        return new ImageClassifier(settings, encoder, predictor, images.length, skipped);
      },
    );
  }

  static load(source: ModelSource): Promise<ImageClassifier> {
    return loadSaved(ImageClassifier, source);
  }

  /** @internal */
  static featureKinds(stored: Stored): LocalKindName[] {
    const settings = checkMethod(stored.settings);
    return METHODS[settings.method].encoding.featureKinds(settings);
  }

  /** @internal */
  static async restore(stored: Stored): Promise<ImageClassifier> {
    const settings = checkMethod(stored.settings);
    const { encoding, learner } = METHODS[settings.method];
    return new ImageClassifier(
      settings,
      await encoding.restore(stored.encoder as Stored, settings),
      await learner.restore(stored.predictor as Stored),
      Number(stored.images),
      [],
    );
  }

  /** @internal */
  async store(): Promise<Stored> {
    return {
      settings: this.settings,
      images: this.training.images,
      encoder: await this.#encoder.store(),
      predictor: await this.#predictor.store(),
    };
  }

  /** Of the topic methods. */
  get topicModel(): TopicModel | undefined {
    return this.#encoder.topicModel;
  }

  /** The vector that the model classifies an image by. */
  async encode(image: ImageInput, options?: ImageOptions): Promise<Float32Array> {
    const { signal, pixelLimit } = checkOptions(IMAGE_OPTIONS, options);
    const size = (original: Size): Size =>
      METHODS[this.method].encoding.workingSize(original, this.settings);
    return this.#encoder.encode(await readGrey(image, size, { signal, pixelLimit }), { signal });
  }

  async #predictOne(image: unknown, options?: ImageOptions): Promise<Prediction> {
    const vector = { data: await this.encode(image as ImageInput, options), dims: this.dims };
    const {
      scores: { data: scores },
      distances,
    } = await this.#predictor.predict(vector, { signal: options?.signal });
    const byClass = (values: Float32Array): Record<string, number> =>
      Object.fromEntries(this.classes.map((name, i) => [name, values[i] ?? 0]));
    const label = this.classes[indexOfLargest(scores)] ?? '';
    const labels = this.multiLabel
      ? this.classes.filter((_, i) => (scores[i] ?? 0) > 0.5)
      : [label];
    return {
      label,
      labels,
      scores: byClass(scores),
      ...(distances && { distances: byClass(distances.data) }),
    };
  }

  /** Classifies one image, or each of an array or stream of them, as `predictAll` does. */
  predict(
    image: Exclude<ImageInput, AsyncIterable<Uint8Array>> | NodeJS.ReadableStream,
    options?: ImageOptions,
  ): Promise<Prediction>;
  predict(images: Exclude<ImageSource, string | URL>, options?: ImageOptions): Predictions;
  predict(input: unknown, options?: ImageOptions): Promise<Prediction> | Predictions {
    return isStreamOfImages(input)
      ? this.predictAll(input as ImageSource, options)
      : this.#predictOne(input, options);
  }

  /** Classifies a folder or a stream, in order. A bad image gives its own error. */
  async *predictAll(source: ImageSource, options?: ImageOptions): Predictions {
    const job = checkOptions(IMAGE_OPTIONS, options);
    checkSource(source);
    yield* processItems(await listSource(source, job.signal), job, 'classifying', ({ image }) =>
      this.#predictOne(image, quietly(job)),
    );
  }
}
