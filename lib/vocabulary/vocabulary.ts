import {
  DESCRIPTOR_DIMS,
  type Features,
  isFeatures,
  type LocalKindName,
} from '../features/features.js';
import { checkFeatures } from '../features/kinds.js';
import { detect, RETRIEVAL_SETTINGS, type SiftSettings } from '../features/sift.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { type ImageSource, listSource, processItems } from '../image/source.js';
import type { Handle, NativeMatrix } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { checkKinds, loadSaved, SavedModel } from './saved-model.js';
import { invalid } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import {
  bytesOf,
  download,
  downloadSync,
  type Matrix,
  type MatrixInput,
  rowCount,
  toMatrix,
  upload,
} from '../runtime/matrix.js';
import { choice, derived, flag, pick, SEED, checkOptions, whole } from '../runtime/options.js';
import { packagePath } from '../runtime/package-root.js';
import { calls, type SearchMethod } from './calls.js';
import { findNearest, FOREST_SETTINGS, NEIGHBOUR_OPTIONS } from './kd-forest.js';
import { CLUSTERING_SETTINGS, type ClusteringOptions } from './kmeans.js';
import {
  type Learned,
  learnFromDescriptors,
  learnFromImages,
  SAMPLE_RULE,
  type TrainingSummary,
} from './learn.js';
import type { BatchSource } from './points.js';

export interface VocabularyOptions extends ClusteringOptions, ImageOptions, Partial<SiftSettings> {
  /** The size of the vocabulary. */
  words?: number;
}

export interface CentroidOptions extends JobOptions {
  /** Whether the centres are of RootSIFT. If it is given, features of the other kind are refused. */
  rootSift?: boolean;
  /** Follow each centre, which must be 128 bytes, by its mirror image. */
  addMirrored?: boolean;
  /** The seed of the random choices. */
  seed?: number;
}

export interface QuantizeOptions extends JobOptions {
  /** Words for each descriptor. */
  k?: number;
  /** `'auto'` is exact below 8,192 words, and a two-level search from there on. */
  method?: SearchMethod;
  /** About how many words the approximate methods compare. */
  checks?: number;
}

/** `k` words for each descriptor, nearest first. */
export interface Quantized {
  words: Int32Array;
  /** Squared. */
  distances: Float32Array;
  k: number;
}

export const QUANTIZER = choice(
  ['auto', 'exact', 'kd-forest'],
  'auto',
  'how descriptors find their words',
);

export const WORD_SETTINGS = {
  words: whole(1000, 1, LIMITS.words, 'learn a vocabulary of this many words'),
  ...CLUSTERING_SETTINGS,
  sample: derived(CLUSTERING_SETTINGS.sample, SAMPLE_RULE),
};

export const VOCABULARY_OPTIONS = { ...WORD_SETTINGS, ...RETRIEVAL_SETTINGS, ...IMAGE_OPTIONS };

export const QUANTIZE_OPTIONS = {
  method: QUANTIZER,
  ...NEIGHBOUR_OPTIONS,
  checks: derived(NEIGHBOUR_OPTIONS.checks, 'grows with the number of words'),
};

export const CENTROID_OPTIONS = {
  rootSift: derived(flag(true), 'either kind'),
  addMirrored: flag(false),
  seed: SEED,
  ...JOB_OPTIONS,
};

interface Parts {
  /** With `mirrored`, only every other centre. */
  centres: NativeMatrix;
  mirrored?: boolean;
  cells?: Int32Array;
  features: Partial<SiftSettings>;
  /** Of the features that it was learned from; none for bare descriptors. */
  kinds: LocalKindName[];
  seed: number;
  training?: TrainingSummary;
}

export function isDescriptors(source: unknown): boolean {
  if (!Array.isArray(source))
    return typeof source === 'function' || 'dims' in (Object(source) as object);
  return Array.isArray(source[0]) || source[0] instanceof Float32Array;
}

let builtin: Promise<Vocabulary> | undefined;

/** Visual words: the centres that descriptors are rounded to. Immutable. */
export class Vocabulary extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'vocabulary';

  /** The number of words. */
  readonly size: number;
  readonly dims: number;
  /** What is known of the features that it was learned from. */
  readonly features: Readonly<Partial<SiftSettings>>;
  /** Present if it was trained in this process. */
  readonly training: TrainingSummary | undefined;
  /** @internal */
  readonly quantizer: Handle<'quantizer'>;
  readonly #parts: Parts;
  readonly #centres: NativeMatrix;
  #centroids: Matrix<Float32Array> | undefined;

  private constructor(parts: Parts, centres: NativeMatrix, quantizer: Handle<'quantizer'>) {
    super();
    this.#parts = parts;
    this.#centres = centres;
    this.quantizer = quantizer;
    this.size = centres.count;
    this.dims = centres.dims;
    this.features = Object.freeze(parts.features);
    this.training = parts.training;
  }

  static async #create(parts: Parts, job: JobOptions = {}): Promise<Vocabulary> {
    const centres = parts.mirrored
      ? await runJob(() => calls().pairWithMirrors({ rows: parts.centres }), job)
      : parts.centres;
    const options = {
      centres,
      cells: parts.cells,
      partition: true,
      trees: FOREST_SETTINGS.trees.fallback,
      seed: parts.seed,
    };
    const { quantizer, cells } = await runJob(() => calls().createQuantizer(options), job);
    return new Vocabulary({ ...parts, cells }, centres, quantizer);
  }

  /** @internal */
  static fromLearned(
    learned: Learned,
    features: Partial<SiftSettings>,
    { seed, signal }: JobOptions & { seed: number },
    kinds: LocalKindName[] = ['sift'],
  ): Promise<Vocabulary> {
    return Vocabulary.#create({ ...learned, features, kinds, seed }, { signal });
  }

  /**
   * Learns words by k-means, from images or from descriptors in any form that `kmeans` takes.
   * Images are decoded once; their descriptors wait on disk, and a `sample` of them is used.
   * Centres of bytes are rounded to bytes.
   */
  static async train(
    source: ImageSource<ImageInput | Features> | Features | MatrixInput | BatchSource,
    options?: VocabularyOptions,
  ): Promise<Vocabulary> {
    const all = checkOptions(VOCABULARY_OPTIONS, options);
    const settings = { ...all, k: all.words };
    if (isDescriptors(source)) {
      return Vocabulary.fromLearned(
        await learnFromDescriptors(source, settings),
        pick(RETRIEVAL_SETTINGS, options ?? {}),
        all,
        [],
      );
    }
    const features = pick(RETRIEVAL_SETTINGS, all);
    const items = await listSource(isFeatures(source) ? [source] : source, all.signal);
    const kinds = new Set<LocalKindName>();
    const outcomes = processItems(items, all, 'extracting', async ({ image }) => {
      // Words can be learned from dense features too.
      const found = isFeatures(image)
        ? checkFeatures(image, { rootSift: features.rootSift })
        : await detect(image, features, quietly(all));
      if (found.kind) kinds.add(found.kind);
      return { features: found };
    });
    return learnFromImages(outcomes, settings, undefined, (learned) =>
      Vocabulary.fromLearned(learned, features, all, [...kinds].sort()),
    );
  }

  /** Takes centres that were made elsewhere, as they are. For SIFT they are on the scale of 512. */
  static async fromCentroids(
    centroids: MatrixInput,
    options?: CentroidOptions,
  ): Promise<Vocabulary> {
    const { rootSift, addMirrored, seed, ...job } = checkOptions(CENTROID_OPTIONS, options);
    const matrix = toMatrix(centroids, 'centroids');
    whole(1, 1, LIMITS.words).check(
      rowCount(matrix) * (addMirrored ? 2 : 1),
      'the number of centroids',
    );
    const features = rootSift === undefined ? {} : { rootSift };
    return Vocabulary.#create(
      { centres: await upload(matrix), mirrored: addMirrored, features, kinds: [], seed },
      job,
    );
  }

  /** The 65,536 RootSIFT words that come with the package. */
  static builtin(): Promise<Vocabulary> {
    builtin ??= Vocabulary.load(packagePath('assets', 'vocabulary.vwv')).catch((error: unknown) => {
      builtin = undefined;
      throw error;
    });
    return builtin;
  }

  static load(source: ModelSource): Promise<Vocabulary> {
    return loadSaved(Vocabulary, source);
  }

  /** @internal */
  static featureKinds({ kinds, features }: Stored): LocalKindName[] {
    // Where no kinds are listed, a detector's settings show that it was learned from images.
    return checkKinds(kinds ?? ('maxFeatures' in (Object(features) as object) ? ['sift'] : []));
  }

  /** @internal */
  static async restore(stored: Stored): Promise<Vocabulary> {
    const { centres, mirrored, cells, features, seed } = stored;
    if (!(cells instanceof Int32Array)) throw invalid('cells', 'an Int32Array', cells);
    checkOptions(RETRIEVAL_SETTINGS, features);
    return Vocabulary.#create({
      centres: await upload(toMatrix(centres, 'centres')),
      mirrored: mirrored === true,
      cells: cells.slice(),
      features: features as Partial<SiftSettings>,
      kinds: Vocabulary.featureKinds(stored),
      seed: SEED.check(seed, 'seed'),
    });
  }

  /** @internal */
  async store(): Promise<Stored> {
    const { centres, mirrored = false, cells, features, kinds, seed } = this.#parts;
    return { centres: await download(centres), mirrored, cells, features, kinds, seed };
  }

  /** Whether another vocabulary has the same centres. */
  async equals(other: Vocabulary): Promise<boolean> {
    const [mine, theirs] = [await download(this.#centres), await download(other.#centres)];
    return (
      mine.dims === theirs.dims && Buffer.compare(bytesOf(mine.data), bytesOf(theirs.data)) === 0
    );
  }

  /** A copy of the centres. */
  get centroids(): Matrix<Float32Array> {
    return (this.#centroids ??= {
      data: new Float32Array(downloadSync(this.#centres).data),
      dims: this.dims,
    });
  }

  /** The nearest word or words of each descriptor. */
  async quantize(
    descriptors: Features | MatrixInput,
    options?: QuantizeOptions,
  ): Promise<Quantized> {
    const settings = checkOptions(QUANTIZE_OPTIONS, options);
    const points = isFeatures(descriptors)
      ? {
          data: checkFeatures(descriptors, { rootSift: this.features.rootSift }).descriptors,
          dims: DESCRIPTOR_DIMS,
        }
      : toMatrix(descriptors, 'descriptors');
    const { indices, distances, k } = await findNearest(
      this.quantizer,
      this.#centres,
      points,
      settings,
    );
    return { words: indices, distances, k };
  }
}
