import type { Size } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { withParkedImages } from '../image/parked.js';
import {
  checkSource,
  type ImageSource,
  isStreamOfImages,
  listSource,
  type Outcome,
  processItems,
  type Skipped,
} from '../image/source.js';
import {
  checkSameEmbedder,
  describeEmbedder,
  EMBEDDER,
  type Embedder,
  type EmbedderInfo,
  infoOf,
} from '../features/embedder.js';
import type { LocalKindName } from '../features/features.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { VisualWordsError } from '../runtime/errors.js';
import { checkOptions } from '../runtime/options.js';
import type { AnyIterable } from '../runtime/streams.js';
import type { TopicModel } from '../topics/topic-model.js';
import type { ClassifierOptions } from './classifier-options.js';
import { type LabelledItem, type LabelledSource, readLabelled } from './labelled.js';
import { Familiarity } from '../learning/familiarity.js';
import { indexOfLargest, Labelling } from '../learning/labels.js';
import type { MethodSettings } from './method.js';
import { type MethodName, METHODS, checkMethod } from './methods.js';
import {
  checkMix,
  join,
  lengthOf,
  type Parts,
  readParts,
  weightsOf,
  WORDS_ALONE,
} from './parts.js';
import { joinSketches, type Trained, trainMethod } from './training.js';

export interface Prediction {
  /** The best class. */
  label: string;
  /** Every class that the image belongs to; just the best, unless the model is multi-label. */
  labels: string[];
  /** By class, from 0 to 1. Those of the SVM methods are calibrated probabilities. */
  scores: Record<string, number>;
  /**
   * False if it is unlike every training image, and so probably of none of the classes. About 95% of
   * the pictures of those classes pass. Models of version 0.1.0 do not say.
   */
  known?: boolean;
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

export interface LoadClassifierOptions {
  /** The one that it was trained with, if any. */
  embedder?: Embedder;
}

export const LOAD_OPTIONS = { embedder: EMBEDDER };

type Settings = MethodSettings & { method: MethodName };

const workingSizeOf =
  (settings: Settings) =>
  (original: Size): Size =>
    METHODS[settings.method].encoding.workingSize(original, settings);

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
  /** Every setting but the embedder, defaults included. Training with them again gives the same model. */
  readonly settings: Readonly<ClassifierOptions>;
  readonly training: ClassifierTraining;
  /** What made its embeddings, if it was trained with an embedder. */
  readonly embedder: EmbedderInfo | undefined;
  readonly #trained: Trained;
  #embedder: Embedder | undefined;

  private constructor(
    settings: Settings,
    trained: Trained,
    embedder: EmbedderInfo | undefined,
    { images, skipped }: Omit<ClassifierTraining, 'chosen'>,
  ) {
    super();
    const { encoder, predictor, mix } = trained;
    this.method = settings.method;
    this.classes = predictor.classes;
    this.multiLabel = predictor.multiLabel;
    this.dims = lengthOf(mix, encoder.dims, embedder?.dims);
    this.settings = Object.freeze(
      Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    );
    this.training = { images, chosen: { ...predictor.chosen, ...weightsOf(mix) }, skipped };
    this.embedder = embedder;
    this.#trained = trained;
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
    const { embedder: checked, ...settings } = checkMethod(given);
    const [embedder, job] = [checked as Embedder | undefined, { signal, onProgress }];
    const needs = { shape: settings.shape === true, colour: settings.colour === true, embedder };
    return withParkedImages(
      items,
      ({ image }) => readParts(image, workingSizeOf(settings), needs, { signal, pixelLimit }),
      job,
      async ({ images, kept, skipped }) => {
        const labels = kept.map((item) => item.labels);
        const labelling = new Labelling<string>(labels, labels.length);
        const examples = { images, labelling, parts: kept.map(({ parts }) => parts) };
        const trained = await trainMethod(METHODS[settings.method], examples, settings, job);
        const training = { images: images.length, skipped };
        const model = new ImageClassifier(
          settings,
          trained,
          embedder && infoOf(embedder),
          training,
        );
        return model.attach(embedder);
      },
    );
  }

  /** A model that was trained with an embedder needs the same one to classify. */
  static async load(
    source: ModelSource,
    options?: LoadClassifierOptions,
  ): Promise<ImageClassifier> {
    const { embedder } = checkOptions(LOAD_OPTIONS, options);
    return (await loadSaved(ImageClassifier, source)).attach(embedder);
  }

  /** @internal Only before it is handed to its user. */
  attach(embedder: Embedder | undefined): this {
    if (embedder === undefined) return this;
    if (this.embedder === undefined)
      throw new VisualWordsError('SETTINGS_MISMATCH', 'the model was trained without an embedder');
    checkSameEmbedder(this.embedder, embedder);
    this.#embedder = embedder;
    return this;
  }

  /** @internal Nothing if it needs none. */
  usableEmbedder(): Embedder | undefined {
    if (this.embedder === undefined || this.#embedder) return this.#embedder;
    throw new VisualWordsError(
      'UNAVAILABLE',
      `the model needs ${describeEmbedder(this.embedder)}; give it to load as { embedder }`,
    );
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
    // Version 0.1.0 had only the words, and stored no mix.
    if (stored.mix === undefined && 'colour' in settings)
      Object.assign(settings, { shape: false, colour: false });
    const mix = checkMix(stored.mix ?? WORDS_ALONE);
    const trained = {
      mix,
      encoder: await encoding.restore(stored.encoder as Stored, settings),
      predictor: await learner.restore(stored.predictor as Stored),
      familiarity:
        stored.familiarity === undefined
          ? undefined
          : await Familiarity.restore(stored.familiarity as Stored),
    };
    const embedder = mix.embedding > 0 ? infoOf(stored.embedder) : undefined;
    const training = { images: Number(stored.images), skipped: [] };
    return new ImageClassifier(settings, trained, embedder, training);
  }

  /** @internal */
  async store(): Promise<Stored> {
    const { encoder, predictor, mix, familiarity } = this.#trained;
    return {
      settings: this.settings,
      images: this.training.images,
      encoder: await encoder.store(),
      predictor: await predictor.store(),
      mix,
      embedder: this.embedder,
      familiarity: await familiarity?.store(),
    };
  }

  /** Of the topic methods. */
  get topicModel(): TopicModel | undefined {
    return this.#trained.encoder.topicModel;
  }

  async #partsOf(image: unknown, options: ImageOptions | undefined): Promise<Parts> {
    const job = quietly(checkOptions(IMAGE_OPTIONS, options));
    const { encoder, mix } = this.#trained;
    const needs = { shape: mix.shape > 0, colour: mix.colour > 0, embedder: this.usableEmbedder() };
    const size = workingSizeOf({ ...this.settings, method: this.method });
    const { grey, parts } = await readParts(image, size, needs, job);
    return {
      ...parts,
      words: mix.words > 0 ? await encoder.encode(grey, { signal: job.signal }) : undefined,
    };
  }

  /** The vector that the model classifies an image by. */
  async encode(image: ImageInput, options?: ImageOptions): Promise<Float32Array> {
    return join(await this.#partsOf(image, options), this.#trained.mix);
  }

  async #predictOne(image: unknown, options?: ImageOptions): Promise<Prediction> {
    const { predictor, mix, familiarity } = this.#trained;
    const [parts, job] = [await this.#partsOf(image, options), { signal: options?.signal }];
    const {
      scores: { data: scores },
      distances,
    } = await predictor.predict({ data: join(parts, mix), dims: this.dims }, job);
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
      ...(familiarity && { known: await familiarity.knows(joinSketches(parts, mix), job) }),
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
