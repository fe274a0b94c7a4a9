import { type Features, isFeatures, type LocalKindName } from '../features/features.js';
import { checkFeatures, LOCAL_KINDS } from '../features/kinds.js';
import type { Handle } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { checkKinds, loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid } from '../runtime/errors.js';
import { interruptible } from '../runtime/interruptible.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { type MatrixInput, toMatrix, withMatrix, withWidth } from '../runtime/matrix.js';
import {
  flag,
  pick,
  SEED,
  checkOptions,
  type Checked,
  whole,
  withDefaults,
} from '../runtime/options.js';
import { type AnyIterable, isIterable } from '../runtime/streams.js';
import { type BatchSource, PointStream, sampleOf } from '../vocabulary/points.js';
import { isDescriptors } from '../vocabulary/vocabulary.js';
import { type AggregatorParts, calls } from './calls.js';
import { checkSample, pickFeatures, sampleDescriptors } from '../vocabulary/sampling.js';

export interface AggregatorOptions extends JobOptions {
  /** Gaussians, or VLAD's centres. */
  words?: number;
  /** Principal components that descriptors are reduced to. */
  pcaDims?: number;
  /** Append each feature's place in the image. It needs features, not bare descriptors. */
  spatial?: boolean;
  /** Horizontal bands that are encoded after the whole image. They need features too. */
  bands?: number;
  /** Descriptors to learn from. */
  sample?: number;
  /** The most passes over the sample. */
  iterations?: number;
  /** The seed of the random choices. */
  seed?: number;
}

/** The features of many images, or descriptors of any width in a form that `kmeans` takes. */
export type AggregatorSource = AnyIterable<Features> | MatrixInput | BatchSource;

export const AGGREGATOR_SETTINGS = {
  words: whole(64, 1, 4096, 'Gaussians, centres or words'),
  pcaDims: whole(80, 1, 1024, 'principal components of a descriptor'),
  spatial: flag(true, "each feature's place as two more dimensions"),
  bands: whole(3, 0, 16, 'horizontal bands that are encoded too'),
  sample: whole(200_000, 1, 2 ** 24, 'descriptors to learn from'),
  iterations: whole(30, 1, 1e6, 'most passes over them'),
  seed: SEED,
};

/** For descriptors without positions. */
export const BARE_SETTINGS = withDefaults(AGGREGATOR_SETTINGS, { spatial: false, bands: 0 });

type Settings = Checked<typeof AGGREGATOR_SETTINGS>;

interface State extends AggregatorParts {
  settings: Settings;
  /** Set if it was trained on features, whose rows end in their positions. */
  rootSift?: boolean;
  /** Of those features. */
  kinds?: LocalKindName[];
}

export async function learnAggregator(
  source: unknown,
  options: unknown,
  fisher: boolean,
  perImage = Infinity,
): Promise<State> {
  const bare = isDescriptors(source);
  const schema = bare ? BARE_SETTINGS : AGGREGATOR_SETTINGS;
  const all = checkOptions({ ...schema, ...JOB_OPTIONS }, options);
  if (bare && (all.spatial || all.bands > 0))
    throw invalid('source', 'features, since spatial and bands need positions', source);
  if (!bare && !isIterable(source))
    throw invalid('source', 'an iterable of features, or descriptors', source);

  let rootSift: boolean | undefined;
  const kinds = new Set<LocalKindName>();
  async function* checked(): AsyncGenerator<Features, void, undefined> {
    for await (const features of interruptible(source as AnyIterable<unknown>, all.signal)) {
      if (!isFeatures(features))
        throw invalid('each item of source', 'the result of sift or denseSift', features);
      rootSift = checkFeatures(features, { rootSift }).settings.rootSift;
      if (features.kind) kinds.add(features.kind);
      yield features;
    }
  }
  const batches =
    typeof source === 'function' ? (source as () => unknown) : (): unknown => [source];
  const found = await (bare
    ? sampleOf(new PointStream(batches, false, all).pass(), () => all.sample, all.seed, all)
    : sampleDescriptors(checked(), { ...all, perImage, positions: true }));
  const parts = await withMatrix(checkSample(found, all.words), (sample) =>
    runJob(
      () =>
        calls().learnAggregator({
          ...all,
          components: all.words,
          sample,
          positions: !bare,
          fisher,
        }),
      all,
      'fitting',
    ),
  );
  return { ...parts, settings: pick(AGGREGATOR_SETTINGS, all), rootSift, kinds: [...kinds].sort() };
}

/** What Fisher vectors and VLAD share: a PCA, some centres, and a sum around each. Immutable. */
abstract class Aggregator extends SavedModel {
  /** The length of an encoded vector. */
  readonly dims: number;
  readonly settings: Readonly<Settings>;
  readonly #state: State;
  readonly #handle: Handle<'aggregator'>;

  /** @internal */
  protected constructor(stored: object) {
    super();
    const state = (this.#state = stored as State);
    this.settings = Object.freeze(checkOptions(AGGREGATOR_SETTINGS, state.settings));
    this.#handle = calls().createAggregator({ ...state, bands: this.settings.bands });
    this.dims = (1 + this.settings.bands) * (state.means.length + state.variances.length);
  }

  /** @internal */
  static featureKinds({ kinds, rootSift }: Stored): LocalKindName[] {
    // Where no kinds are listed, its features may have been of any.
    return checkKinds(kinds ?? (rootSift === undefined ? [] : Object.keys(LOCAL_KINDS)));
  }

  /** Copies of what was learned. A descriptor x becomes x × axes + offset. */
  get parts(): AggregatorParts {
    const { axes, offset, weights, means, variances } = this.#state;
    return {
      axes: axes.slice(),
      offset: offset.slice(),
      weights: weights.slice(),
      means: means.slice(),
      variances: variances.slice(),
    };
  }

  /** One image as a vector of unit length. It takes features or descriptors, as training did. */
  async encode(input: Features | MatrixInput, options?: JobOptions): Promise<Float32Array> {
    const job = checkOptions(JOB_OPTIONS, options);
    const { rootSift, axes, offset } = this.#state;
    if (rootSift !== undefined && !isFeatures(input))
      throw invalid('input', 'features, as the encoder was trained on', input);
    const source = isFeatures(input)
      ? await pickFeatures(checkFeatures(input, { rootSift }), {
          perImage: Infinity,
          positions: rootSift !== undefined,
          seed: 0,
          ...job,
        })
      : withWidth(toMatrix(input, 'descriptors'), axes.length / offset.length, 'the descriptors');
    return withMatrix(source, (rows) =>
      runJob(() => calls().aggregate({ aggregator: this.#handle, rows }), job, 'encoding'),
    );
  }

  /** @internal */
  store(): Stored {
    return { ...this.#state };
  }
}

/**
 * Improved Fisher vectors over a mixture of diagonal Gaussians: the gradients by each mean and each
 * deviation, square-rooted and scaled to unit length.
 *
 * @example
 * const encoder = await FisherEncoder.train(featuresOfManyImages, { words: 64 });
 * const vector = await encoder.encode(await denseSift('scene.jpg'));
 */
export class FisherEncoder extends Aggregator {
  /** @internal */
  static readonly KIND: string = 'fisher encoder';

  static async train(
    source: AggregatorSource,
    options?: AggregatorOptions,
  ): Promise<FisherEncoder> {
    return FisherEncoder.restore(await learnAggregator(source, options, true));
  }

  /** @internal */
  static restore(stored: object): FisherEncoder {
    return new FisherEncoder(stored);
  }

  static load(source: ModelSource): Promise<FisherEncoder> {
    return loadSaved(FisherEncoder, source);
  }
}

/** VLAD: for each centre, the sum of the residuals of its descriptors, square-rooted and scaled to unit length. */
export class VladEncoder extends Aggregator {
  /** @internal */
  static readonly KIND: string = 'vlad encoder';

  static async train(source: AggregatorSource, options?: AggregatorOptions): Promise<VladEncoder> {
    return VladEncoder.restore(await learnAggregator(source, options, false));
  }

  /** @internal */
  static restore(stored: object): VladEncoder {
    return new VladEncoder(stored);
  }

  static load(source: ModelSource): Promise<VladEncoder> {
    return loadSaved(VladEncoder, source);
  }
}
