import { learnWords } from '../vocabulary/local-features.js';
import type { Features, LocalKindName } from '../features/features.js';
import { withinArea } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { mapParked, withParkedImages } from '../image/parked.js';
import { type GreyImage, readGrey } from '../image/picture.js';
import { type ImageSource, listSource } from '../image/source.js';
import type { Handle } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid, misuse } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { type Matrix, toMatrix, withMatrix } from '../runtime/matrix.js';
import { pick, checkOptions, whole } from '../runtime/options.js';
import type { Spill } from '../runtime/spill.js';
import { type AnyIterable, isIterable, mapInOrder, peek } from '../runtime/streams.js';
import { pipelineWidth } from '../runtime/threads.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { calls, type Sampled } from './calls.js';
import {
  type Grid,
  isWordDocument,
  shapeOf,
  toGrid,
  type TopicMap,
  type TopicTraining,
  type WordDocument,
} from './documents.js';
import { type Trained, trainSampler } from './sampler.js';
import {
  GRID_SETTINGS,
  IMAGE_TOPIC_SETTINGS,
  type ImageTopicSettings,
  PRIOR,
  SAMPLER_SETTINGS,
  type SamplerSettings,
  type TopicOptions,
  type TopicPrior,
} from './settings.js';
import { type GridSettings, toWordGrid } from './word-grid.js';

const SAMPLER = { model: PRIOR, words: whole(1, 1, LIMITS.words), ...SAMPLER_SETTINGS };

/** How a model of images turns them into words. */
interface Vision {
  vocabulary: Vocabulary;
  grid: GridSettings;
}

/**
 * LDA, MRF or MTRF over visual words, by collapsed Gibbs sampling. Immutable.
 *
 * @example
 * const model = await TopicModel.train('photos/', { model: 'mtrf', topics: 20 });
 * const { theta, topics, columns, rows } = await model.infer('new.jpg');
 */
export class TopicModel extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'topic model';

  readonly model: TopicPrior;
  /** How many topics there are. */
  readonly topics: number;
  readonly settings: Readonly<SamplerSettings & Partial<GridSettings>>;
  /** Present if it was trained on images. */
  readonly vocabulary: Vocabulary | undefined;
  /** Present if it was trained in this process. */
  readonly training: TopicTraining | undefined;
  readonly #phi: Matrix;
  readonly #vision: Vision | undefined;
  readonly #inferrer: Handle<'inferrer'>;

  private constructor(
    settings: SamplerSettings,
    phi: Matrix,
    inferrer: Handle<'inferrer'>,
    vision?: Vision,
    training?: TopicTraining,
  ) {
    super();
    this.model = settings.model;
    this.topics = settings.topics;
    this.settings = Object.freeze({ ...settings, ...vision?.grid });
    this.vocabulary = vision?.vocabulary;
    this.training = training;
    this.#phi = phi;
    this.#vision = vision;
    this.#inferrer = inferrer;
  }

  static async #create(
    { settings, phi }: { settings: SamplerSettings; phi: Matrix },
    vision?: Vision,
    training?: TopicTraining,
  ): Promise<TopicModel> {
    const inferrer = await withMatrix(phi, (matrix) =>
      runJob(() => calls().createInferrer({ ...settings, phi: matrix })),
    );
    return new TopicModel(settings, phi, inferrer, vision, training);
  }

  static #fromTrained(
    trained: Trained,
    vision?: Vision,
    { ids = [], skipped = [] }: Partial<TopicTraining> = {},
  ): Promise<TopicModel> {
    return TopicModel.#create(trained, vision, {
      documents: trained.documents,
      logLikelihood: trained.logLikelihood,
      ids,
      skipped,
    });
  }

  /** Trains on images, or on documents of words. `onProgress` gets the log-likelihood as it goes. */
  static async train(
    source: ImageSource | AnyIterable<WordDocument>,
    options?: TopicOptions,
  ): Promise<TopicModel> {
    const job = checkOptions(IMAGE_OPTIONS, pick(IMAGE_OPTIONS, options ?? {}));
    const [first, all] = isIterable(source)
      ? await peek<unknown>(source, job.signal)
      : [undefined, source];
    if (isWordDocument(first))
      return TopicModel.#fromWords(all as AnyIterable<unknown>, 'columns' in first, options);
    const schema = { model: PRIOR, ...IMAGE_TOPIC_SETTINGS };
    const settings = pick(schema, checkOptions({ ...schema, ...IMAGE_OPTIONS }, options));
    return withParkedImages(
      await listSource(all, job.signal),
      async ({ image }) => ({
        grey: await readGrey(image, (size) => withinArea(size, settings.maxPixels), quietly(job)),
      }),
      job,
      ({ images, kept, skipped }) =>
        TopicModel.fromParked(images, settings, job, { ids: kept.map(({ id }) => id), skipped }),
    );
  }

  static async #fromWords(
    documents: AnyIterable<unknown>,
    areGrids: boolean,
    options?: TopicOptions,
  ): Promise<TopicModel> {
    const { signal, onProgress, ...settings } = checkOptions(
      { ...SAMPLER, ...IMAGE_OPTIONS },
      options,
    );
    const model = options?.model ?? (areGrids ? settings.model : 'lda');
    let words = 0;
    async function* grids(): AsyncGenerator<Grid, void, undefined> {
      for await (const document of documents) {
        const grid = toGrid(document, model !== 'lda');
        words = Math.max(words, grid.largest + 1);
        yield grid;
      }
    }
    return TopicModel.#fromTrained(
      await trainSampler(grids(), () => ({ ...settings, model, words: options?.words ?? words }), {
        signal,
        onProgress,
      }),
    );
  }

  /** @internal */
  static async fromParked(
    images: Spill<GreyImage>,
    settings: ImageTopicSettings & { model: TopicPrior },
    job: JobOptions,
    origin?: Partial<TopicTraining>,
  ): Promise<TopicModel> {
    const grid = pick(GRID_SETTINGS, settings);
    const dense = { ...settings, scales: [1] };
    const vocabulary = await learnWords(images, dense, job);
    const grids = mapParked(images, job, 'quantizing', (image) =>
      toWordGrid(image, vocabulary, grid, job),
    );
    const trained = await trainSampler(grids, () => pick(SAMPLER, settings), job);
    return origin
      ? TopicModel.#fromTrained(trained, { vocabulary, grid }, origin)
      : TopicModel.#create(trained, { vocabulary, grid });
  }

  static load(source: ModelSource): Promise<TopicModel> {
    return loadSaved(TopicModel, source);
  }

  /** @internal */
  static featureKinds({ vocabulary }: Stored): LocalKindName[] {
    return vocabulary === undefined ? [] : ['dense'];
  }

  /** @internal */
  static async restore({ settings, phi, vocabulary, grid }: Stored): Promise<TopicModel> {
    const vision =
      vocabulary === undefined
        ? undefined
        : {
            vocabulary: await Vocabulary.restore(vocabulary as Stored),
            grid: checkOptions(GRID_SETTINGS, grid),
          };
    return TopicModel.#create(
      { settings: checkOptions(SAMPLER, settings), phi: toMatrix(phi, 'phi', LIMITS.words) },
      vision,
    );
  }

  /** @internal */
  async store(): Promise<Stored> {
    return {
      settings: pick(SAMPLER, this.settings),
      phi: this.#phi,
      vocabulary: await this.vocabulary?.store(),
      grid: this.#vision?.grid,
    };
  }

  /** A copy of φ: a row for each topic, with the share of each word. */
  get phi(): Matrix<Float32Array> {
    return { data: new Float32Array(this.#phi.data), dims: this.#phi.dims };
  }

  #needVision(): Vision {
    if (this.#vision) return this.#vision;
    throw misuse(TypeError, 'this model was trained on words, so it takes words and not images');
  }

  #arguments({ words, columns }: Grid): Parameters<ReturnType<typeof calls>['inferTopics']>[0] {
    return {
      words,
      columns,
      inferrer: this.#inferrer,
      burnIn: this.settings.burnIn,
      samples: this.settings.samples,
    };
  }

  /** @internal Decodes an image at the model's working size. */
  read(image: unknown, job: ImageOptions): Promise<GreyImage> {
    const { maxPixels } = this.#needVision().grid;
    return readGrey(image, (size) => withinArea(size, maxPixels), quietly(job));
  }

  /** @internal The image is at the working size. */
  async sampleImage(
    image: GreyImage,
    { signal }: JobOptions,
  ): Promise<Sampled & Required<TopicMap> & { features: Features }> {
    const { vocabulary, grid: settings } = this.#needVision();
    const grid = await toWordGrid(image, vocabulary, settings, { signal });
    return {
      ...(await runJob(() => calls().inferTopics(this.#arguments(grid)), { signal })),
      ...shapeOf(grid),
      area: grid.area,
      features: grid.features,
    };
  }

  /** The topics of a new image or document, with φ fixed. The same input always gives the same result. */
  async infer(input: ImageInput | WordDocument, options?: ImageOptions): Promise<TopicMap> {
    const job = checkOptions(IMAGE_OPTIONS, options);
    if (!isWordDocument(input)) {
      const { theta, topics, columns, rows, area } = await this.sampleImage(
        await this.read(input, job),
        job,
      );
      return { theta, topics, columns, rows, area };
    }
    const grid = toGrid(input, this.model !== 'lda');
    const { theta, topics } = await runJob(
      () => calls().inferTopics(this.#arguments(grid)),
      job,
      'inferring',
    );
    return { theta, topics, ...shapeOf(grid) };
  }

  /**
   * LDA's perplexity on images or documents that it has not seen, by document completion: θ comes
   * from every other word, and the rest are scored. The other models have no likelihood to score.
   */
  async perplexity(
    source: ImageSource | AnyIterable<WordDocument>,
    options?: ImageOptions,
  ): Promise<number> {
    const { signal, onProgress, pixelLimit } = checkOptions(IMAGE_OPTIONS, options);
    if (this.model !== 'lda') throw invalid('the model', "'lda' to have a perplexity", this.model);
    const gridOf = async (input: unknown): Promise<Grid> => {
      if (isWordDocument(input)) return toGrid(input, false);
      const { vocabulary, grid } = this.#needVision();
      return toWordGrid(await this.read(input, { signal, pixelLimit }), vocabulary, grid, {
        signal,
      });
    };
    const scored = mapInOrder(
      await listSource(source, signal),
      pipelineWidth(),
      async ({ image, error }) => {
        if (error) throw error;
        const grid = await gridOf(image);
        return {
          words: grid.words.length >> 1,
          score: await runJob(() => calls().completeDocument(this.#arguments(grid)), { signal }),
        };
      },
      signal,
    );
    const total = { words: 0, score: 0, done: 0 };
    for await (const { words, score } of scored) {
      total.words += words;
      total.score += score;
      onProgress?.({ stage: 'scoring', done: ++total.done });
    }
    if (total.words === 0)
      throw invalid('source', 'documents of at least two words', source, RangeError);
    return Math.exp(-total.score / total.words);
  }
}
