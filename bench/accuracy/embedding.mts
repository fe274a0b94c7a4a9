// Words alone, DINOv2-small alone, and both joined.
import path from 'node:path';
import {
  evaluateClassifier,
  type Features,
  ImageClassifier,
  ImageIndex,
  type RgbImage,
  runtimeInfo,
  setThreads,
  Svm,
} from 'visual-words';
import { type Data, scratch } from '../support/data.mjs';
import { cachedDinov2, dinov2 } from '../support/embedder.mjs';
import { mean } from '../support/maths.mjs';
import type { Check, Figure } from './check.mjs';
import { SEEDS } from './classification.mjs';
import { type Answer, ask, evenReferences, rates, reliability, SETS } from './recognition.mjs';

const WAYS = ['words', 'embedding', 'joined'] as const;

type Way = (typeof WAYS)[number];

interface Ranking {
  indexed: string[];
  queries: string[];
  isRight: (query: string, id: string) => boolean;
  /** Of one query, from which of its hits are right and how many images are. */
  score: (rights: boolean[], answers: number) => number;
  goal: number;
  /** What one point in a hundred is. */
  point: number;
}

const top1 = ([first]: boolean[]): number => 100 * Number(first === true);

function averagePrecision(rights: boolean[], answers: number): number {
  const ranks = rights.flatMap((isRight, rank) => (isRight ? rank + 1 : []));
  return (100 * ranks.reduce((sum, rank, i) => sum + (i + 1) / rank, 0)) / answers;
}

function ofItems(
  items: string[][],
): Pick<Ranking, 'isRight' | 'point'> & Record<'firsts' | 'others', string[]> {
  const itemOf = new Map(items.flatMap((files, i) => files.map((file) => [file, i] as const)));
  return {
    firsts: items.flatMap((files) => files.slice(0, 1)),
    others: items.flatMap((files) => files.slice(1)),
    isRight: (query, id) => itemOf.get(query) === itemOf.get(id),
    point: 1,
  };
}

function catalogue(items: string[][], goal: number): Ranking {
  const { firsts, others, ...rest } = ofItems(items);
  return { ...rest, indexed: firsts, queries: others, score: top1, goal };
}

const frameOf = (file: string): number => parseInt(path.basename(file));

const RANKINGS: Record<string, (data: Data) => Ranking> = {
  'gardens top-1': (data) => ({
    indexed: data.files('gardens', 'day'),
    queries: data.files('gardens', 'night'),
    isRight: (query, id) => Math.abs(frameOf(query) - frameOf(id)) <= 3,
    score: top1,
    goal: 85,
    point: 1,
  }),
  'grocery top-1': (data) => catalogue(SETS.grocery(data), 84),
  'books top-1': (data) => catalogue(SETS.books(data), 99),
  'holidays mAP': (data) => {
    const { firsts, others, ...rest } = ofItems(SETS.holidays(data));
    return { ...rest, indexed: others, queries: firsts, score: averagePrecision, goal: 96 };
  },
  'ukbench N-S': (data) => ({
    ...ofItems(SETS.ukbench(data)),
    indexed: data.files('ukbench'),
    queries: data.files('ukbench'),
    score: (rights) => rights.slice(0, 4).filter(Boolean).length,
    goal: 3.98,
    point: 0.04,
  }),
};

function embeddingIn({ vectors }: Features): Float32Array {
  const values = Float32Array.from(new Int8Array(vectors?.embedding ?? []));
  const norm = Math.hypot(...values);
  return values.map((value) => value / norm);
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] ?? 0) * (b[i] ?? 0);
  return sum;
}

async function* rank({
  indexed,
  queries,
  isRight,
  score,
  goal,
  point,
}: Ranking): AsyncGenerator<Figure> {
  await using index = await ImageIndex.open({ embedder: await cachedDinov2() });
  const known = new Map<string, Features>();
  for (const id of indexed) known.set(id, await index.extract(id));
  await index.addAll(Array.from(known, ([id, image]) => ({ id, image })));
  const vectors = Array.from(known, ([id, features]) => ({ id, vector: embeddingIn(features) }));
  const scores: Record<Way, number[]> = { words: [], embedding: [], joined: [] };
  for (const query of queries) {
    const features = known.get(query) ?? (await index.extract(query));
    const own = embeddingIn(features);
    const hits = {
      words: await index.search({ ...features, embedder: undefined }, { top: 100 }),
      embedding: vectors
        .map(({ id, vector }) => ({ id, cosine: dot(own, vector) }))
        .sort((a, b) => b.cosine - a.cosine)
        .slice(0, 100),
      joined: await index.search(features, { top: 100 }),
    };
    const answers = indexed.filter((id) => isRight(query, id)).length;
    for (const way of WAYS)
      scores[way].push(
        score(
          hits[way].map(({ id }) => isRight(query, id)),
          answers,
        ),
      );
  }
  const [words, embedding] = [mean(scores.words), mean(scores.embedding)];
  yield { name: 'words', value: words };
  yield { name: 'embedding', value: embedding };
  yield {
    name: 'joined',
    value: mean(scores.joined),
    floor: Math.max(words, embedding) - point,
    goal,
  };
}

async function* openSets(data: Data): AsyncGenerator<Figure> {
  const all: Answer[] = [];
  for (const [name, itemsOf] of Object.entries(SETS)) {
    await using index = await ImageIndex.open({ embedder: await cachedDinov2() });
    await index.addAll(evenReferences(itemsOf(data)));
    const answers = await ask(index, itemsOf(data));
    all.push(...answers);
    yield* rates(name, answers, [undefined, undefined, name === 'grocery' ? 0.02 : 0.015]);
  }
  yield* reliability('all four', all);
}

/** Mean class accuracy in per cent, of a linear SVM on the embeddings. */
async function byEmbedding(data: Data, set: string): Promise<number> {
  // It only describes the images, which it decodes as the classifier does.
  const settings = { maxPixels: 120_000, maxFeatures: 1, minFeatures: 0 };
  await using index = await ImageIndex.open({ ...settings, embedder: await cachedDinov2() });
  const read = async (part: string): Promise<[Float32Array[], string[]]> => {
    const [files, vectors] = [data.files(set, part), [] as Float32Array[]];
    for (const file of files) vectors.push(embeddingIn(await index.extract(file)));
    return [vectors, files.map((file) => path.basename(path.dirname(file)))];
  };
  const [training, [vectors, truth]] = [await read('train'), await read('test')];
  const accuracies = [];
  for (const seed of SEEDS) {
    const svm = await Svm.train(...training, { seed, classWeights: 'balanced' });
    const { labels } = await svm.predict(vectors);
    const recall = (label: string): number =>
      mean(truth.flatMap((own, i) => (own === label ? Number(labels[i] === label) : [])));
    accuracies.push(100 * mean(svm.classes.map(recall)));
  }
  return mean(accuracies);
}

async function* classify(
  data: Data,
  set: string,
  goal: number,
  joins: boolean,
): AsyncGenerator<Figure> {
  const embedder = joins ? await cachedDinov2() : undefined;
  const shareKnown = async (model: ImageClassifier, ...folder: string[]): Promise<number> => {
    const answers: number[] = [];
    for await (const { known } of model.predictAll(data.path(...folder)))
      answers.push(Number(known));
    return 100 * mean(answers);
  };
  const runs: Record<'accuracy' | 'validated' | 'known' | 'unknown', number>[] = [];
  for (const seed of SEEDS) {
    const model = await ImageClassifier.train(data.path(set, 'train'), { seed, embedder });
    runs.push({
      accuracy: 100 * (await evaluateClassifier(model, data.path(set, 'test'))).meanClassAccuracy,
      validated: 100 * (model.training.chosen.validationAccuracy ?? NaN),
      known: await shareKnown(model, set, 'test'),
      unknown: 100 - (await shareKnown(model, 'library', 'camera')),
    });
  }
  const over = (name: keyof (typeof runs)[number]): number => mean(runs.map((run) => run[name]));
  const alone = joins ? await byEmbedding(data, set) : undefined;
  if (alone !== undefined) yield { name: 'embedding alone', value: alone };
  yield {
    name: 'accuracy',
    value: over('accuracy'),
    floor: (alone ?? goal) - 1,
    goal: alone ?? goal,
  };
  yield { name: 'cross-validated', value: over('validated') };
  yield { name: 'test images known', value: over('known'), floor: 90, goal: 95 };
  const floor = set === 'vegetables' ? (joins ? 95 : 80) : undefined;
  yield { name: "library's photos unknown", value: over('unknown'), floor };
}

const TIMED = 12;

/** Milliseconds of the whole process's CPU time for each file, after a first call to warm up. */
async function cost(files: string[], work: (file: string) => Promise<unknown>): Promise<number> {
  await work(files.at(-1) ?? '');
  const before = process.cpuUsage();
  for (const file of files) await work(file);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / files.length;
}

async function* times(data: Data): AsyncGenerator<Figure> {
  const { threads } = runtimeInfo();
  setThreads(1);
  try {
    const [model, cached] = [await dinov2(), await cachedDinov2()];
    let current = cached;
    const embedder = {
      ...model,
      embed: (pictures) => current.embed(pictures),
    } satisfies typeof model;
    for (const [name, rankingOf] of Object.entries(RANKINGS)) {
      const { indexed, queries } = rankingOf(data);
      const file = scratch(`${name}.vwi`);
      await using joined = await ImageIndex.open(file, { embedder });
      await using words = await ImageIndex.open(file);
      current = cached;
      await joined.addAll(indexed);
      const pictures = new Map<string, RgbImage[]>();
      for (const query of queries.slice(0, TIMED)) {
        current = {
          ...cached,
          embed: (given) => (pictures.set(query, given), cached.embed(given)),
        };
        await joined.extract(query);
      }
      current = model;
      const asked = [...pictures.keys()];
      const works: Record<Way, (query: string) => Promise<unknown>> = {
        words: (query) => words.search(query),
        embedding: async (query) => model.embed(pictures.get(query) ?? []),
        joined: (query) => joined.search(query),
      };
      for (const way of WAYS)
        yield {
          name: `${name.split(' ')[0] ?? ''}, ms a search, ${way}`,
          value: await cost(asked, works[way]),
        };
    }
  } finally {
    setThreads(threads);
  }
}

const CLASSES = { vegetables: 77, caltech34: 79, scene15: 85.5 };

export const embeddingChecks: Check[] = [
  ...Object.entries(RANKINGS).map(([name, rankingOf]) => ({
    name: `embedder ranking ${name}`,
    run: (data: Data) => rank(rankingOf(data)),
  })),
  { name: 'embedder open set', run: openSets },
  { name: 'embedder times', run: times },
  ...Object.entries(CLASSES).flatMap(([set, goal]) =>
    [false, true].map((joins) => ({
      name: `${joins ? 'embedder' : 'default'} classes ${set}`,
      run: (data: Data) => classify(data, set, goal, joins),
    })),
  ),
];
