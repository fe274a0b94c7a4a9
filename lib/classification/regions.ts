import { type Rectangle, withinArea } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import { mapParked, withParkedImages } from '../image/parked.js';
import { type GreyImage, readGrey } from '../image/picture.js';
import { processItems, type Skipped, type SourceItem } from '../image/source.js';
import type { LocalKindName } from '../features/features.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { type Matrix, rowsOf, takeFloats } from '../runtime/matrix.js';
import {
  custom,
  flag,
  isPlainObject,
  pick,
  checkOptions,
  type Checked,
  whole,
  withDefaults,
} from '../runtime/options.js';
import { calls } from '../topics/calls.js';
import { IMAGE_TOPIC_SETTINGS, PRIOR, type TopicOptions } from '../topics/settings.js';
import { TopicModel } from '../topics/topic-model.js';
import { indexOfLargest, Labelling } from '../learning/labels.js';
import { labelWindows, type MaskedSource, readMasked } from './masks.js';
import type { Predictor } from './method.js';
import { type ClassificationScores, type Judged, scoreAll } from '../learning/metrics.js';
import { HISTOGRAM_SVM, svmLearner } from './svm-learner.js';
import type { SvmOptions } from '../learning/svm.js';

export type { MaskedImage, MaskedSource } from './masks.js';

export interface RegionOptions
  extends TopicOptions, Pick<SvmOptions, 'kernel' | 'C' | 'gamma' | 'classWeights' | 'folds'> {
  /** The side of a window, in pixels at the working size. */
  window?: number;
  /** Also judge a window by the topics around it and by those of its whole image. */
  context?: boolean;
  /** Names for the masks' values: a grey value's number, or a colour as `#rrggbb`. */
  classNames?: Readonly<Record<string, string>>;
}

/** A window in pixels of the original, and its class. */
export interface RegionWindow extends Rectangle {
  label: string;
  scores: Record<string, number>;
}

export const REGION_SETTINGS = {
  model: PRIOR,
  window: whole(24, 1, 4096, 'side of a window, with --masks'),
  context: flag(true, "a window's surroundings as evidence, with --masks"),
  classNames: custom((value, name) => {
    if (!isPlainObject(value) || !Object.values(value).every((each) => typeof each === 'string'))
      throw invalid(name, 'names by value', value);
    return { ...value } as Record<string, string>;
  }),
  ...IMAGE_TOPIC_SETTINGS,
  ...withDefaults(HISTOGRAM_SVM, { kernel: 'linear', C: [0.1] }),
};

type Settings = Checked<typeof REGION_SETTINGS>;

/** The class of each window, if it has one. */
interface Truth {
  truth: (string | undefined)[];
}

const LEARNER = svmLearner(false);
const sideOf = ({ window, step }: Settings): number => Math.max(1, Math.round(window / step));

async function truthOf(
  { given }: SourceItem,
  image: GreyImage,
  settings: Settings,
  job: ImageOptions,
): Promise<Truth> {
  const values = await labelWindows(given?.mask, image, settings, sideOf(settings), job);
  return { truth: values.map((value) => value && (settings.classNames?.[value] ?? value)) };
}

async function windowsOf(
  topics: TopicModel,
  image: GreyImage,
  settings: Settings,
  job: JobOptions,
): Promise<{ vectors: Matrix<Float32Array>; boxes: Rectangle[] }> {
  const { samples: labels, columns, rows, area } = await topics.sampleImage(image, job);
  const side = sideOf(settings);
  const vectors = await takeFloats(
    await runJob(
      () =>
        calls().windowHistograms({
          labels,
          columns,
          rows,
          bins: topics.topics,
          side,
          context: settings.context,
        }),
      { signal: job.signal },
    ),
  );
  const [across, down] = [area.width / columns, area.height / rows];
  const boxes: Rectangle[] = [];
  for (let top = 0; top < rows; top += side) {
    for (let left = 0; left < columns; left += side) {
      boxes.push({
        x: area.x + left * across,
        y: area.y + top * down,
        width: Math.min(side, columns - left) * across,
        height: Math.min(side, rows - top) * down,
      });
    }
  }
  return { vectors, boxes };
}

/**
 * Labels the windows of an image by their topics. Immutable.
 *
 * @example
 * const model = await RegionClassifier.train({ images: 'photos/', masks: 'masks/' });
 * for (const { x, y, label } of await model.predict('new.jpg')) console.log(x, y, label);
 */
export class RegionClassifier extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'region classifier';

  readonly classes: readonly string[];
  readonly settings: Readonly<RegionOptions>;
  readonly topicModel: TopicModel;
  /** Present if it was trained in this process. */
  readonly training: { images: number; windows: number; skipped: Skipped[] } | undefined;
  readonly #settings: Settings;
  readonly #predictor: Predictor;

  private constructor(
    settings: Settings,
    topicModel: TopicModel,
    predictor: Predictor,
    training?: RegionClassifier['training'],
  ) {
    super();
    this.classes = predictor.classes;
    this.settings = this.#settings = Object.freeze(settings);
    this.topicModel = topicModel;
    this.training = training;
    this.#predictor = predictor;
  }

  static async train(source: MaskedSource, options?: RegionOptions): Promise<RegionClassifier> {
    const { signal, onProgress, pixelLimit, ...settings } = checkOptions(
      { ...REGION_SETTINGS, ...IMAGE_OPTIONS },
      options,
    );
    const job = { signal, onProgress };
    return withParkedImages<SourceItem, RegionClassifier, Truth>(
      await readMasked(source),
      async (item) => {
        const each = { signal, pixelLimit };
        const grey = await readGrey(
          item.image,
          (size) => withinArea(size, settings.maxPixels),
          each,
        );
        return { grey, ...(await truthOf(item, grey, settings, each)) };
      },
      job,
      async ({ images, kept, skipped }) => {
        const labels = kept.flatMap(({ truth }) => truth.filter((label) => label !== undefined));
        const labelling = new Labelling<string>(labels, labels.length);
        const topics = await TopicModel.fromParked(images, settings, job);
        async function* each(): AsyncGenerator<Float32Array, void, undefined> {
          let at = 0;
          for await (const { vectors } of mapParked(images, job, 'encoding', (image) =>
            windowsOf(topics, image, settings, job),
          )) {
            const truth = kept[at++]?.truth;
            yield* rowsOf(vectors).filter((_, i) => truth?.[i] !== undefined);
          }
        }
        const predictor = await LEARNER.learn(
          {
            count: labels.length,
            dims: settings.topics * (settings.context ? 3 : 1),
            each: each(),
          },
          labelling,
          settings,
          job,
        );
        return new RegionClassifier(settings, topics, predictor, {
          images: kept.length,
          windows: labels.length,
          skipped,
        });
      },
    );
  }

  static load(source: ModelSource): Promise<RegionClassifier> {
    return loadSaved(RegionClassifier, source);
  }

  /** @internal */
  static featureKinds({ topics }: Stored): LocalKindName[] {
    return TopicModel.featureKinds(topics as Stored);
  }

  /** @internal */
  static async restore({ settings, topics, predictor }: Stored): Promise<RegionClassifier> {
    return new RegionClassifier(
      checkOptions(REGION_SETTINGS, settings),
      await TopicModel.restore(topics as Stored),
      await LEARNER.restore(predictor as Stored),
    );
  }

  /** @internal */
  async store(): Promise<Stored> {
    return {
      settings: pick(REGION_SETTINGS, this.#settings),
      topics: await this.topicModel.store(),
      predictor: await this.#predictor.store(),
    };
  }

  async #score(
    image: GreyImage,
    job: JobOptions,
  ): Promise<{ boxes: Rectangle[]; scores: Float32Array[] }> {
    const { vectors, boxes } = await windowsOf(this.topicModel, image, this.#settings, job);
    return {
      boxes,
      scores: rowsOf((await this.#predictor.predict(vectors, { signal: job.signal })).scores),
    };
  }

  /** The windows that tile an image, row by row. */
  async predict(image: ImageInput, options?: ImageOptions): Promise<RegionWindow[]> {
    const job = checkOptions(IMAGE_OPTIONS, options);
    const { boxes, scores } = await this.#score(await this.topicModel.read(image, job), job);
    return scores.map((own, i) => ({
      ...(boxes[i] as Rectangle),
      label: this.classes[indexOfLargest(own)] ?? '',
      scores: Object.fromEntries(this.classes.map((label, at) => [label, own[at] ?? 0])),
    }));
  }

  /** Scores the labelled windows of some images. Those of a class that it never saw are only counted. */
  async evaluate(
    source: MaskedSource,
    options?: ImageOptions,
  ): Promise<ClassificationScores & { unknown: number; skipped: Skipped[] }> {
    const job = checkOptions(IMAGE_OPTIONS, options);
    const outcomes = processItems(await readMasked(source), job, 'classifying', async (item) => {
      const image = await this.topicModel.read(item.image, job);
      return {
        ...(await truthOf(item, image, this.#settings, job)),
        ...(await this.#score(image, job)),
      };
    });
    const [judged, skipped]: [Judged[], Skipped[]] = [[], []];
    let unknown = 0;
    for await (const { id, error, truth = [], scores = [] } of outcomes) {
      if (error) skipped.push({ id, error });
      scores.forEach((own, i) => {
        const label = this.classes.indexOf(truth[i] ?? '');
        if (label >= 0)
          judged.push({ truth: [label], predicted: [indexOfLargest(own)], scores: own });
        else unknown += Number(truth[i] !== undefined);
      });
    }
    if (judged.length === 0)
      throw new VisualWordsError(
        'TOO_LITTLE_DATA',
        `there are no labelled windows to test on${skipped[0] ? `: ${skipped[0].error.message}` : ''}`,
      );
    return { ...(await scoreAll(this.classes, judged)), unknown, skipped };
  }
}
