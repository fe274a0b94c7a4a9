import assert from 'node:assert/strict';
import { createReadStream, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { evaluateClassifier, ImageClassifier } from 'visual-words';
import { scoreAll } from '../../dist/learning/metrics.js';
import { collect, near, paint, scratch } from '../support/helpers.mjs';
import { crops, saveAsFolders, texel, TEXTURES } from '../support/textures.mjs';

const [training, testing] = [crops(8), crops(5, 1)];
const SMALL = { words: 12, sample: 3000 };
const model = await ImageClassifier.train(training, SMALL);

for (const options of [
  { method: 'fisher' },
  { method: 'vlad', kernel: 'rbf' },
  { method: 'pyramid' },
  { method: 'bow', kernel: 'chi2' },
  { method: 'bow', features: 'keypoints' },
]) {
  test(`${JSON.stringify(options)} tells textures apart`, async () => {
    const trained = await ImageClassifier.train(training, { ...SMALL, ...options });
    const { accuracy, meanAuc } = await evaluateClassifier(trained, testing);
    assert.ok(accuracy > 0.9 && meanAuc > 0.97, `${accuracy}, ${meanAuc}`);
    assert.equal((await trained.encode(paint(3, 3, () => 0))).length, trained.dims);
  });
}

test('folders, a CSV file and a stream give the same model, and bad images are named', async () => {
  const folder = scratch();
  const files = await saveAsFolders(training, folder);
  const table = path.join(folder, 'labels.csv');
  writeFileSync(
    table,
    `\ufeffLabel;Path\r\n${files.map((file, i) => `${training[i].label};${path.relative(folder, file)}\r\n`).join('')}brick;missing.png\r\n`,
  );
  writeFileSync(path.join(folder, 'brick', 'broken.png'), 'junk');
  writeFileSync(path.join(folder, 'stray.png'), 'junk');
  const expected = await model.predict(testing[0].image);
  for (const [source, skipped] of [
    [folder, ['broken.png', 'stray.png']],
    [table, ['missing.png']],
    [Readable.from(training), []],
  ]) {
    const trained = await ImageClassifier.train(source, model.settings);
    assert.deepEqual(await trained.predict(testing[0].image), expected);
    assert.deepEqual(
      trained.training.skipped.map(({ id }) => path.basename(id)),
      skipped,
    );
  }
  assert.equal((await model.predict(createReadStream(files[0]))).label, 'brick');
  writeFileSync(table, 'a.png,cat\nb.png,Cat\n');
  await assert.rejects(ImageClassifier.train(table), /line 2: .*differ only in case/);
});

test('a stream is predicted in order, as each image is alone', async () => {
  const results = await collect(
    model.predict(Readable.from([...testing, { image: Buffer.from('junk') }])),
  );
  assert.equal(results.pop().error.code, 'UNSUPPORTED_FORMAT');
  for (const [i, result] of results.entries())
    assert.deepEqual(result, { id: `${i}`, ...(await model.predict(testing[i].image)) });
});

test('an image may have several labels', async () => {
  const mixed = (half, top) =>
    TEXTURES.flatMap((a, i) =>
      TEXTURES.slice(i).map((b) => ({
        image: paint(120, 70, (x, y) => texel(x < 60 ? a : b, half, 3 * top, top, x, y)),
        label: [a, b],
      })),
    );
  const trained = await ImageClassifier.train(
    [0, 25, 50, 75, 100].flatMap((top) => mixed(0, top)),
    { ...SMALL, spatial: false, bands: 0 },
  );
  assert.deepEqual((await trained.predict(mixed(1, 40)[2].image)).labels, ['brick', 'gravel']);
  assert.ok((await evaluateClassifier(trained, mixed(1, 40))).meanAveragePrecision > 0.95);
});

test('one class, a class of one image, very unequal classes and an unknown label', async () => {
  await assert.rejects(ImageClassifier.train(training.slice(0, 8), SMALL), {
    code: 'TOO_LITTLE_DATA',
    message: /only "brick"/,
  });
  const unequal = await ImageClassifier.train(
    [...crops(60).slice(0, 60), training[8], ...training.slice(16, 19)],
    SMALL,
  );
  assert.ok((await evaluateClassifier(unequal, testing)).meanClassAccuracy > 0.85);
  await assert.rejects(evaluateClassifier(model, [{ ...testing[0], label: 'moss' }]), {
    code: 'UNKNOWN_LABEL',
    message: /"moss"/,
  });
  const partial = await evaluateClassifier(model, testing.slice(0, 10));
  assert.deepEqual([partial.meanClassAccuracy, partial.perClass[2].auc], [1, null]);
  await assert.rejects(
    ImageClassifier.train(training, { method: 'bow', pcaDims: 8 }),
    /unknown option pcaDims/,
  );
  await assert.rejects(
    ImageClassifier.train(training, { kernel: 'chi2' }),
    /kernel must be one of 'linear', 'rbf'/,
  );
});

test('random splits train anew, and never test on a training image', async () => {
  const next = [0, 1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0];
  const meaningless = crops(24)
    .slice(0, 24)
    .map(({ image }, i) => ({ image, label: next[i % 12] }));
  const { splits, count, accuracy } = await evaluateClassifier({ ...SMALL, C: 100 }, meaningless, {
    trainPerClass: 8,
    splits: 4,
  });
  assert.deepEqual([count, splits.meanClassAccuracies.length], [32, 4]);
  assert.ok(accuracy < 0.8 && splits.standardDeviation > 0);
  await assert.rejects(
    evaluateClassifier(model, training, { trainPerClass: 8 }),
    /less than the 8 images/,
  );
});

test('AUC and average precision equal their definitions, ties included', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.nat(1), fc.nat(6)), { maxLength: 40 }), async (more) => {
      const pairs = [[0, 3], [1, 3], ...more];
      const { perClass, confusion } = await scoreAll(
        ['no', 'yes'],
        pairs.map(([label, score]) => ({
          truth: [label],
          predicted: [Number(score > 3)],
          scores: [-score, score],
        })),
      );
      const [negatives, positives] = [0, 1].map((wanted) =>
        pairs.filter(([label]) => label === wanted).map(([, score]) => score),
      );
      const mean = (values) => values.reduce((a, b) => a + b) / values.length;
      const from = (scores, least) => scores.filter((score) => score >= least).length;
      const precision = (least) =>
        from(positives, least) / (from(positives, least) + from(negatives, least));
      near(
        perClass[1].auc,
        mean(positives.flatMap((p) => negatives.map((n) => (Math.sign(p - n) + 1) / 2))),
        1e-9,
      );
      near(perClass[1].averagePrecision, mean(positives.map(precision)), 1e-9);
      const best = (tenths) =>
        Math.max(
          ...positives
            .filter((least) => 10 * from(positives, least) >= tenths * positives.length)
            .map(precision),
        );
      near(
        perClass[1].averagePrecision11,
        mean(Array.from({ length: 11 }, (_, tenths) => best(tenths))),
        1e-9,
      );
      assert.deepEqual(
        confusion,
        [negatives, positives].map((scores) => [scores.length - from(scores, 4), from(scores, 4)]),
      );
    }),
  );
});
