import path from 'node:path';
import sharp from 'sharp';
import { ImageIndex } from 'visual-words';
import type { Data } from '../support/data.mjs';
import { recombined } from '../support/distractors.mjs';
import { mean } from '../support/maths.mjs';
import type { Check, Figure } from './check.mjs';

const grouped = (files: string[], keyOf: (file: string, i: number) => unknown): string[][] => {
  const groups = new Map<unknown, string[]>();
  files.forEach((file, i) =>
    groups.set(keyOf(file, i), [...(groups.get(keyOf(file, i)) ?? []), file]),
  );
  return [...groups.values()];
};

function catalogue(data: Data, name: string): string[][] {
  const queries = data.files(name, 'query');
  const itemOf = (file: string): string =>
    path.relative(data.path(name, 'query'), file).split(path.sep)[0] ?? '';
  return data
    .files(name, 'reference')
    .map((reference) => [
      reference,
      ...queries.filter((query) => path.parse(itemOf(query)).name === path.parse(reference).name),
    ]);
}

/** The pictures of each item, the first of which is its reference. */
export const SETS = {
  ukbench: (data: Data): string[][] => grouped(data.files('ukbench'), (_, i) => i >> 2),
  holidays: (data: Data): string[][] =>
    grouped(data.files('holidays'), (file) => path.basename(file).slice(0, 4)),
  books: (data: Data): string[][] => catalogue(data, 'books'),
  grocery: (data: Data): string[][] => catalogue(data, 'grocery'),
};

/** The least share that must be named, the share that is aimed for, and the most that may be wrong. */
const BOUNDS: Record<keyof typeof SETS, [floor: number, goal: number, ceiling: number]> = {
  ukbench: [0.85, 0.95, 0.015],
  holidays: [0.6, 0.7, 0.01],
  books: [0.94, 0.96, 0.01],
  grocery: [0.38, 0.65, 0.02],
};

export interface Answer {
  isKnown: boolean;
  isMatch: boolean;
  isRight: boolean;
  confidence: number;
}

/** Asks about all later pictures of `items`, of which the even ones are in the index. */
export async function ask(index: ImageIndex, items: string[][]): Promise<Answer[]> {
  const questions = items.flatMap(([reference, ...queries], i) =>
    queries.map((query) => ({ reference, query, isKnown: i % 2 === 0 })),
  );
  return Promise.all(
    questions.map(async ({ reference, query, isKnown }) => {
      const { status, confidence, candidates } = await index.identify(query);
      return {
        isKnown,
        isMatch: status === 'match',
        isRight: candidates[0]?.id === reference,
        confidence,
      };
    }),
  );
}

export const evenReferences = (items: string[][]): string[] =>
  items.flatMap(([reference = ''], i) => (i % 2 === 0 ? reference : []));

export function* rates(
  name: string,
  answers: Answer[],
  [floor, goal, ceiling]: (number | undefined)[] = [],
): Generator<Figure> {
  const named = mean(
    answers
      .filter(({ isKnown }) => isKnown)
      .map(({ isMatch, isRight }) => Number(isMatch && isRight)),
  );
  yield { name: `${name}, named`, value: named, floor, goal };
  yield {
    name: `${name}, wrong`,
    value: mean(answers.map(({ isMatch, isRight }) => Number(isMatch && !isRight))),
    ceiling,
  };
}

export function* reliability(name: string, answers: Answer[]): Generator<Figure> {
  for (const [low, high] of [
    [0.1, 0.3],
    [0.3, 0.5],
    [0.5, 0.7],
    [0.7, 0.9],
    [0.9, 0.99],
    [0.99, 1.01],
  ] as const) {
    const within = answers.filter(({ confidence }) => confidence >= low && confidence < high);
    const value = mean(within.map(({ isRight }) => Number(isRight)));
    yield {
      name: `${name}, right of ${within.length} answers from ${low}`,
      value,
      floor: low >= 0.9 ? 0.9 : undefined,
    };
  }
}

async function* openSets(data: Data): AsyncGenerator<Figure> {
  const [all, inTens] = [[] as Answer[], [] as Answer[]];
  for (const [name, itemsOf] of Object.entries(SETS)) {
    const items = itemsOf(data);
    await using index = await ImageIndex.open();
    await index.addAll(evenReferences(items));
    const answers = await ask(index, items);
    all.push(...answers);
    yield* rates(name, answers, BOUNDS[name as keyof typeof SETS]);
    for (let first = 0; first + 20 <= items.length; first += 20) {
      await using small = await ImageIndex.open();
      await small.addAll(evenReferences(items.slice(first, first + 20)));
      inTens.push(...(await ask(small, items.slice(first, first + 20))));
    }
  }
  yield* reliability('all four', all);
  yield* reliability('indexes of 10', inTens);
}

async function* rankings(data: Data): AsyncGenerator<Figure> {
  const scoresOf = async (
    items: string[][],
    isQuery: (place: number) => boolean,
  ): Promise<{ map: number; top1: number }> => {
    const truth = items.flatMap((files, group) =>
      files.map((image, place) => ({ image, group, asks: isQuery(place) })),
    );
    await using index = await ImageIndex.open();
    await index.addAll(truth.flatMap(({ image, asks }) => (asks ? [] : image)));
    const precisions = await Promise.all(
      truth
        .filter(({ asks }) => asks)
        .map(async ({ image, group }) => {
          const answers = truth
            .filter((each) => each.group === group && !each.asks)
            .map((each) => each.image);
          const ranks = (await index.search(image, { top: 1000 })).flatMap(({ id }, rank) =>
            answers.includes(id) ? rank + 1 : [],
          );
          return {
            precision: ranks.reduce((sum, rank, i) => sum + (i + 1) / rank, 0) / answers.length,
            isFirst: ranks[0] === 1,
          };
        }),
    );
    return {
      map: mean(precisions.map(({ precision }) => precision)),
      top1: mean(precisions.map(({ isFirst }) => Number(isFirst))),
    };
  };
  yield {
    name: 'holidays, mAP',
    value: (await scoresOf(SETS.holidays(data), (place) => place === 0)).map,
    floor: 0.92,
    goal: 0.935,
  };
  yield {
    name: 'grocery, top-1',
    value: (await scoresOf(SETS.grocery(data), (place) => place > 0)).top1,
    floor: 0.8,
    goal: 0.84,
  };

  await using index = await ImageIndex.open();
  await index.addAll(data.path('gardens', 'day'));
  const frameOf = (file = ''): number => parseInt(path.basename(file));
  const near = await Promise.all(
    data
      .files('gardens', 'night')
      .map(async (file) =>
        Number(Math.abs(frameOf((await index.search(file))[0]?.id) - frameOf(file)) <= 3),
      ),
  );
  yield { name: 'gardens, night against day', value: mean(near), floor: 0.6 };
}

const SHELF = { across: 4, down: 3, width: 800, height: 800 };

/** Twelve phone photos of books side by side, of which the index knows all, or every other one. */
async function* shelves(data: Data): AsyncGenerator<Figure> {
  const [books, size] = [SETS.books(data), SHELF.across * SHELF.down];
  for (const step of [1, 2]) {
    await using index = await ImageIndex.open();
    await index.addAll(books.flatMap(([reference = ''], i) => (i % step === 0 ? reference : [])));
    const counts = { known: 0, found: 0, wrong: 0, places: 0 };
    for (let first = 0; first + size <= books.length; first += size) {
      const shown = books.slice(first, first + size);
      const tiles = shown.map(([, photo]) =>
        sharp(photo)
          .resize(SHELF.width, SHELF.height, { fit: 'contain' })
          .png({ compressionLevel: 0 })
          .toBuffer(),
      );
      const shelf = await sharp(await Promise.all(tiles), { join: { across: SHELF.across } })
        .jpeg({ quality: 90 })
        .toBuffer();
      const right = new Set<string>();
      for (const { id, region } of await index.locate(shelf)) {
        const [x, y] = [0, 1].map((axis) => mean(region.map((corner) => corner[axis] ?? 0))) as [
          number,
          number,
        ];
        const there =
          shown[Math.floor(y / SHELF.height) * SHELF.across + Math.floor(x / SHELF.width)]?.[0];
        counts.places++;
        if (id === there && !right.has(id)) right.add(id);
        else counts.wrong++;
      }
      counts.known += size / step;
      counts.found += right.size;
    }
    const which = step === 1 ? 'all known' : 'half known';
    yield { name: `${which}, found`, value: counts.found / counts.known, floor: 0.9 };
    yield { name: `${which}, wrong`, value: counts.wrong / counts.places, ceiling: 0.01 };
  }
}

/** Among made-up images of real features, and among real photos of other things. */
async function* inLargeIndex(data: Data): AsyncGenerator<Figure> {
  await using index = await ImageIndex.open();
  await index.addAll(
    recombined(data, Number(process.env.DISTRACTORS ?? 20_000), 1, [
      'caltech34',
      'actions',
      'msrc/images',
    ]),
  );
  await index.addAll(['caltech34', 'actions', 'vegetables'].map((name) => data.path(name)));
  const sets = Object.values(SETS).map((itemsOf) => itemsOf(data));
  await index.addAll(sets.flatMap(evenReferences));
  const answers: Answer[] = [];
  for (const items of sets) answers.push(...(await ask(index, items)));
  const name = `${(await index.info()).images} images`;
  yield* rates(name, answers);
  yield* reliability(name, answers);
}

export const recognitionChecks: Check[] = [
  { name: 'recognition open set', run: openSets },
  { name: 'recognition ranking', run: rankings },
  { name: 'recognition shelves', run: shelves },
  { name: 'recognition large index', run: inLargeIndex },
];
