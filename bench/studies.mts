// Prints the tables of docs/topics.md and docs/subspaces.md.
// Usage: npm run studies -- <data folder> topics|subspaces
import { readFileSync } from 'node:fs';
import path from 'node:path';
import {
  type ClassifierOptions,
  RandomProjection2D,
  readImage,
  RegionClassifier,
  type RegionOptions,
} from 'visual-words';
import { trainAndTest } from './accuracy/classification.mjs';
import { Data } from './support/data.mjs';
import { mean, median, random } from './support/maths.mjs';

const [folder = '', study = ''] = process.argv.slice(2);
const data = new Data(folder);

const percent = (share: number): string => (100 * share).toFixed(1);

async function table<T>(
  head: readonly string[],
  items: readonly T[],
  cells: (item: T) => Promise<(string | number)[]>,
): Promise<void> {
  console.log(`\n| ${head.join(' | ')} |\n|${'---|'.repeat(head.length)}`);
  for (const item of items) console.log(`| ${(await cells(item)).join(' | ')} |`);
}

async function regionAuc(options: RegionOptions): Promise<string> {
  const next = random(1);
  const pairs = data.files('msrc', 'images').map((image) => ({
    image,
    mask: data.path('msrc', 'labels', `${path.parse(image).name}.png`),
    rank: next(),
  }));
  const shuffled = pairs.sort((a, b) => a.rank - b.rank);
  const cut = Math.round(0.7 * pairs.length);
  const model = await RegionClassifier.train(shuffled.slice(0, cut), options);
  return (await model.evaluate(shuffled.slice(cut))).meanAuc.toFixed(3);
}

async function topics(): Promise<void> {
  const words = {
    method: 'pyramid',
    words: 1000,
    patchSize: 10,
    minContrast: 0.6,
    scales: [1],
    maxPixels: 75_000,
    kernel: 'linear',
  } as const;
  const methods: [string, ClassifierOptions][] = [
    ['words, square-rooted', words],
    ['words, plain counts', { ...words, normalize: 'l2' }],
    ...(['lda', 'mrf', 'mtrf'] as const).map((method): [string, ClassifierOptions] => [
      method.toUpperCase(),
      { method, topics: 50 },
    ]),
  ];
  await table(
    ['features', 'length', '`scene15` accuracy', 'AUC', '`caltech34` accuracy', 'AUC'],
    methods,
    async ([name, options]) => {
      const results = [
        await trainAndTest(data, 'scene15', options),
        await trainAndTest(data, 'caltech34', options),
      ];
      return [
        name,
        results[0]?.dims.toLocaleString('en') ?? '',
        ...results.flatMap((result) => [
          percent(result.meanClassAccuracy),
          result.meanAuc.toFixed(3),
        ]),
      ];
    },
  );
  await table(
    ['model', 'region AUC', 'of the window alone'],
    ['lda', 'mrf', 'mtrf'] as const,
    async (model) => [
      model.toUpperCase(),
      await regionAuc({ model }),
      await regionAuc({ model, context: false }),
    ],
  );
  const changes = [
    { topics: 10 },
    { topics: 25 },
    {},
    { topics: 100 },
    { alpha: 0.1 },
    { alpha: 10 },
    { beta: 0.001 },
    { beta: 1 },
  ];
  await table(['MTRF with', '`caltech34` accuracy', 'region AUC'], changes, async (change) => [
    Object.entries(change).flat().join(' ') || 'topics 50',
    percent(
      (await trainAndTest(data, 'caltech34', { method: 'mtrf', topics: 50, ...change }))
        .meanClassAccuracy,
    ),
    await regionAuc(change),
  ]);
}

async function subspaces(): Promise<void> {
  const methods = ['nn', 'nfl', 'ns', 'ncsc', 'src'] as const;
  const settings = ['orl', 'yaleb'].flatMap((set) =>
    [6, 10, 14, 20].map((side) => ({ set, side })),
  );
  await table(
    ['set', 'projection', ...methods.map((method) => `\`${method}\``)],
    settings,
    async ({ set, side }) => {
      const cells = [`\`${set}\``, `${side}×${side}`];
      for (const method of methods)
        cells.push(
          percent(
            (await trainAndTest(data, set, { method, projectionSize: side })).meanClassAccuracy,
          ),
        );
      return cells;
    },
  );

  const shapes = [
    [24, 20],
    [112, 20],
    [256, 32],
  ].flatMap(([side = 0, to = 0]) => (['2d', '1d'] as const).map((form) => ({ side, to, form })));
  await table(
    ['image', 'measurements', 'form', 'matrices, kB', 'ms an image'],
    shapes,
    async ({ side, to, form }) => {
      const projection = await RandomProjection2D.create({
        width: side,
        height: side,
        columns: to,
        rows: to,
        form,
      });
      const [signal, times] = [
        { data: Float32Array.from({ length: side * side }, random(1)), dims: side },
        [] as number[],
      ];
      for (let i = 0; i < 31; i++) {
        const start = performance.now();
        await projection.project(signal);
        times.push(performance.now() - start);
      }
      const { left, right } = projection.matrices;
      return [
        `${side}×${side}`,
        `${to}×${to}`,
        form,
        Math.round((left.data.byteLength + right.data.byteLength) / 1000).toLocaleString('en'),
        median(times).toFixed(2),
      ];
    },
  );

  const photos = await Promise.all(
    ['astronaut', 'camera', 'cat', 'coffee'].map((name) =>
      readImage(readFileSync(new URL(`../test/fixtures/photos/${name}.jpg`, import.meta.url)), {
        maxPixels: 256 * 256,
      }),
    ),
  );
  const forms = ['least-squares', 'two-step-tv', 'joint-tv'] as const;
  await table(
    ['sampling rate', ...forms.map((form) => `\`${form}\``)],
    [0.1, 0.25, 0.5, 0.75],
    async (rate) => {
      const psnr = async (
        method: (typeof forms)[number],
        image: (typeof photos)[number],
      ): Promise<number> => {
        const { width, height } = image;
        const projection = await RandomProjection2D.create({
          width,
          height,
          columns: Math.round(width * Math.sqrt(rate)),
          rows: Math.round(height * Math.sqrt(rate)),
        });
        const found = new Uint8ClampedArray(
          (await projection.reconstruct(await projection.project(image), { method })).data,
        );
        return (
          10 *
          Math.log10(
            255 ** 2 / mean(Array.from(found, (value, i) => (value - (image.data[i] ?? 0)) ** 2)),
          )
        );
      };
      return [
        rate,
        ...(await Promise.all(
          forms.map(async (form) =>
            mean(await Promise.all(photos.map((image) => psnr(form, image)))).toFixed(1),
          ),
        )),
      ];
    },
  );
}

const run = { topics, subspaces }[study];
if (run === undefined) throw new Error('usage: npm run studies -- <data folder> topics|subspaces');
await run();
