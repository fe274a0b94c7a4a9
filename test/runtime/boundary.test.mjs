// Files whose checksums are right but whose contents are not, and nonsense given to the core itself.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import * as vw from 'visual-words';
import { addon } from '../../dist/runtime/addon.js';
import { packModel, unpackModel } from '../../dist/formats/container.js';
import { blobs, scratch } from '../support/helpers.mjs';
import { crops } from '../support/textures.mjs';

const numRuns = Number(process.env.FUZZ_RUNS ?? 60);
const points = blobs({ count: 40, dims: 6, clusters: 3 });
const [images, { image }] = [crops(3, 0, 40), crops(1, 1, 40)[0]];

/** Every place in a stored model, as its container and key. */
const placesOf = (holder) =>
  Object.keys(holder).flatMap((key) => [
    [holder, key],
    ...(holder[key] && typeof holder[key] === 'object' && !ArrayBuffer.isView(holder[key])
      ? placesOf(holder[key])
      : []),
  ]);

const CHANGES = [
  () => undefined,
  () => 0,
  () => -1,
  () => 'text',
  () => [],
  (old) => (typeof old === 'number' ? old + 1 : !old),
  (old) => old?.slice?.(1),
  (old) => old?.slice?.(0, 0),
  (old) => old?.slice?.(0, old.length >> 1),
  ...[NaN, -1, 0, 3e38, 2 ** 31 - 1].map(
    (value) => (old) => (ArrayBuffer.isView(old) ? old.slice().fill(value, 0, 7) : old),
  ),
  (old) => (ArrayBuffer.isView(old) ? Uint8Array.from(old) : old),
];

const MODELS = [
  [
    vw.Vocabulary,
    await vw.Vocabulary.fromCentroids(blobs({ count: 8200, dims: 9, clusters: 3 })),
    (model) => model.quantize([Array(9).fill(1)]),
  ],
  [
    vw.Svm,
    await vw.Svm.train(points, points.labels, { kernel: 'rbf' }),
    (model) => model.predict(points),
  ],
  [
    vw.SubspaceClassifier,
    await vw.SubspaceClassifier.train(points, points.labels, { kappa: 3 }),
    (model) => model.predict(points),
  ],
  [
    vw.RandomProjection2D,
    await vw.RandomProjection2D.create({ width: 6, height: 40, columns: 3, rows: 9 }),
    async (model) => model.reconstruct(await model.project(points), { iterations: 2 }),
  ],
  ...(await Promise.all(
    [
      { words: 4, pcaDims: 4 },
      { method: 'vlad', words: 4, pcaDims: 4 },
      { method: 'mtrf', words: 6, topics: 3, sweeps: 2 },
      { method: 'src' },
    ].map(async (options) => [
      vw.ImageClassifier,
      await vw.ImageClassifier.train(images, options),
      (model) => model.predict(image),
    ]),
  )),
];

for (const [Kind, model, use] of MODELS) {
  test(`a forged ${Kind.name} ${model.method ?? ''} is refused or harmless`, async () => {
    const file = path.join(scratch(), 'model');
    await model.save(file);
    const good = readFileSync(file);
    let refused = 0;
    await fc.assert(
      fc.asyncProperty(fc.nat(), fc.constantFrom(...CHANGES), async (at, change) => {
        const { kind, model: stored } = await unpackModel(good, file);
        const places = placesOf(stored);
        const [holder, key] = places[at % places.length];
        holder[key] = change(holder[key]);
        writeFileSync(file, await packModel(kind, stored));
        const codes = holder === stored.revisions ? ['DAMAGED', 'NEWER_VERSION'] : ['DAMAGED'];
        const loaded = await Kind.load(file).catch(({ code }) =>
          assert.ok(codes.includes(code), code),
        );
        if (loaded) await use(loaded).catch((error) => assert.ok(error instanceof Error));
        else refused++;
      }),
      { numRuns },
    );
    assert.ok(refused > 0);
  });
}

test('every native call throws or rejects when it is given nonsense', async () => {
  const native = addon();
  // Some of it is a good name for a database.
  process.chdir(scratch());
  const matrix = native.createMatrix({ count: 0, dims: 3, floats: true });
  const values = [
    undefined,
    null,
    0,
    1,
    3,
    -1,
    0.5,
    NaN,
    'auto',
    true,
    {},
    [],
    new Uint8Array(7),
    new Float32Array(10),
    matrix,
    matrix.handle,
  ];
  const names = Object.keys(native).filter(
    (name) => !/^(configure|setThreads|release|acquireDecodeSlot|releaseDecodeSlot)$/.test(name),
  );
  let refused = 0;
  for (const name of names) {
    for (const value of values) {
      const args = new Proxy({}, { get: () => value });
      await (async () => native[name](args)?.promise)().catch(
        (error) => (refused += Number(error instanceof Error)),
      );
    }
    assert.throws(() => native[name](), RangeError);
  }
  assert.ok(refused > 0.8 * names.length * values.length);
});
