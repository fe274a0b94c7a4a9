import { isImageFault } from '../image/faults.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { type GreyImage, readImage } from '../image/picture.js';
import { processItems, type Skipped } from '../image/source.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { isPath, SEED, checkOptions, whole } from '../runtime/options.js';
import { type AnyIterable, mapAll } from '../runtime/streams.js';
import { calls } from '../learning/calls.js';
import type { ClassifierOptions } from './classifier-options.js';
import { ImageClassifier } from './image-classifier.js';
import { type LabelledItem, type LabelledSource, readLabelled } from './labelled.js';
import {
  type ClassificationScores,
  isRight,
  type Judged,
  mean,
  scoreAll,
} from '../learning/metrics.js';

export interface EvaluationOptions extends ImageOptions {
  /** Train anew on this many random images of each class, and test on the rest. */
  trainPerClass?: number;
  /** How many such random splits. */
  splits?: number;
  /** The seed of the splits. */
  seed?: number;
}

export interface Mistake {
  id: string;
  truth: string[];
  predicted: string[];
  /** The score of the likeliest wrong class, less that of the least likely true one. */
  margin: number;
}

export interface Evaluation extends ClassificationScores {
  /** The most confident first. */
  mistakes: Mistake[];
  skipped: Skipped[];
  settings: Readonly<ClassifierOptions>;
  /** With random splits, the other figures are over all their tests together. */
  splits?: { meanClassAccuracies: number[]; standardDeviation: number };
}

export const EVALUATION_OPTIONS = {
  trainPerClass: whole(undefined, 1, 1e9, 'train anew on this many random images of each class'),
  splits: whole(5, 1, 1000, 'how many such random splits'),
  seed: SEED,
  ...IMAGE_OPTIONS,
};

interface Tested {
  items: (Judged & { id: string })[];
  skipped: Skipped[];
}

/** `classes` holds the model's, and perhaps more. */
async function test(
  model: ImageClassifier,
  classes: readonly string[],
  source: AnyIterable<LabelledItem>,
  job: ImageOptions,
): Promise<Tested> {
  const numbers = new Map(classes.map((label, i) => [label, i]));
  const numberOf = (label: string): number => {
    const number = numbers.get(label);
    if (number === undefined)
      throw new VisualWordsError(
        'UNKNOWN_LABEL',
        `the model has no class "${label}"; its classes are ${classes.slice(0, 20).join(', ')}`,
      );
    return number;
  };
  if (Array.isArray(source))
    for (const { labels } of source as LabelledItem[]) labels.forEach(numberOf);
  const tested: Tested = { items: [], skipped: [] };
  const outcomes = processItems(source, job, 'classifying', async ({ image, labels: truth }) => ({
    truth,
    ...(await model.predict(image as string, quietly(job))),
  }));
  for await (const { id, error, truth, labels, scores } of outcomes) {
    if (error) tested.skipped.push({ id, error });
    else
      tested.items.push({
        id,
        truth: truth.map(numberOf),
        predicted: labels.map(numberOf),
        scores: Float32Array.from(classes, (label) =>
          Object.hasOwn(scores, label) ? (scores[label] ?? 0) : 0,
        ),
      });
  }
  return tested;
}

async function summarise(
  classes: readonly string[],
  { items, skipped }: Tested,
  settings: Readonly<ClassifierOptions>,
): Promise<Evaluation> {
  if (items.length === 0)
    throw new VisualWordsError(
      'TOO_LITTLE_DATA',
      `there are no images to test on${skipped[0] ? `: ${skipped[0].error.message}` : ''}`,
    );
  const names = (numbers: number[]): string[] => numbers.map((number) => classes[number] ?? '');
  const mistakes = items
    .filter((item) => !isRight(item))
    .map(({ id, truth, predicted, scores }) => {
      const among = (inside: boolean): number[] =>
        Array.from(scores).filter((_, i) => truth.includes(i) === inside);
      return {
        id,
        truth: names(truth),
        predicted: names(predicted),
        margin: Math.max(0, ...among(false)) - Math.min(1, ...among(true)),
      };
    });
  return {
    ...(await scoreAll(classes, items)),
    mistakes: mistakes.sort((a, b) => b.margin - a.margin),
    skipped,
    settings,
  };
}

function split(
  items: readonly LabelledItem[],
  trainPerClass: number,
  seed: number,
  stream: number,
): [LabelledItem[], LabelledItem[]] {
  const taken = new Map<string | undefined, number>();
  const training = new Set<number>();
  for (const i of calls().shuffle({ count: items.length, seed, stream })) {
    const label = items[i]?.labels[0];
    const count = taken.get(label) ?? 0;
    taken.set(label, count + 1);
    if (count < trainPerClass) training.add(i);
  }
  const [short] = [...taken].find(([, count]) => count <= trainPerClass) ?? [];
  if (short !== undefined)
    throw invalid(
      'trainPerClass',
      `less than the ${taken.get(short) ?? 0} images of "${short}"`,
      trainPerClass,
      RangeError,
    );
  return [items.filter((_, i) => training.has(i)), items.filter((_, i) => !training.has(i))];
}

/** A stream can be read only once, so it is decoded now. */
async function reusable(item: LabelledItem, job: ImageOptions): Promise<LabelledItem> {
  if (isPath(item.image) || !(Symbol.asyncIterator in (Object(item.image) as object))) return item;
  return readImage(item.image as GreyImage, quietly(job)).then(
    (image) => ({ ...item, image }),
    (error: unknown) => {
      if (!isImageFault(error)) throw error;
      return { ...item, error };
    },
  );
}

/**
 * Scores a model on labelled images. With `trainPerClass` it scores a method: a model's settings,
 * or options for `ImageClassifier.train`, are trained and tested on random splits of the images.
 *
 * @example
 * const { meanClassAccuracy, confusion } = await evaluateClassifier(model, 'test/');
 * const { splits } = await evaluateClassifier({ method: 'pyramid' }, 'all/', { trainPerClass: 15 });
 */
export async function evaluateClassifier(
  model: ImageClassifier | ClassifierOptions,
  source: LabelledSource,
  options?: EvaluationOptions,
): Promise<Evaluation> {
  const { trainPerClass, splits, seed, ...job } = checkOptions(EVALUATION_OPTIONS, options);
  if (trainPerClass === undefined) {
    if (options?.splits !== undefined)
      throw invalid('trainPerClass', 'given with splits', trainPerClass);
    if (!(model instanceof ImageClassifier))
      throw invalid('model', 'an ImageClassifier, unless trainPerClass is given', model);
    return summarise(
      model.classes,
      await test(model, model.classes, await readLabelled(source), job),
      model.settings,
    );
  }

  const all = await mapAll(
    await readLabelled(source),
    1,
    (item) => reusable(item, job),
    job.signal,
  );
  const items = all.filter(({ error }) => error === undefined);
  const classes = [...new Set(items.flatMap(({ labels }) => labels))].sort();
  const skipped = new Map(all.flatMap(({ id, error }) => (error ? [[id, { id, error }]] : [])));
  const rounds: Tested['items'][] = [];
  let settings = model instanceof ImageClassifier ? model.settings : model;
  const embedder = model instanceof ImageClassifier ? model.usableEmbedder() : model.embedder;
  for (let round = 0; round < splits; round++) {
    const [training, testing] = split(items, trainPerClass, seed, round);
    const trained = await ImageClassifier.fromItems(training, {
      ...settings,
      ...(embedder && { embedder }),
      ...job,
    });
    const tested = await test(trained, classes, testing, job);
    for (const each of [...trained.training.skipped, ...tested.skipped]) skipped.set(each.id, each);
    rounds.push(tested.items);
    settings = trained.settings;
  }
  const meanClassAccuracies = await mapAll(
    rounds,
    1,
    async (round) => (await scoreAll(classes, round)).meanClassAccuracy,
  );
  const average = mean(meanClassAccuracies);
  const standardDeviation = Math.sqrt(
    meanClassAccuracies.reduce((sum, value) => sum + (value - average) ** 2, 0) /
      Math.max(1, splits - 1),
  );
  const pooled = await summarise(
    classes,
    { items: rounds.flat(), skipped: [...skipped.values()] },
    settings,
  );
  return { ...pooled, splits: { meanClassAccuracies, standardDeviation } };
}
