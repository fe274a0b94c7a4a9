import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { SubspaceClassifier, Svm, writeLibsvm } from 'visual-words';
import {
  near,
  needs,
  random,
  rowsOf,
  scratch,
  squaredDistance,
  sum,
  dot,
} from '../support/helpers.mjs';

/** Overlapping classes of positive numbers. */
function problem(count, dims, classes, seed = 1) {
  const next = random(seed);
  const labels = Array.from({ length: count }, (_, i) => i % classes);
  const rows = labels.map((label) =>
    Array.from({ length: dims }, (_, i) =>
      Math.fround(next() + next() + (i % classes === label ? 0.5 : 0)),
    ),
  );
  return { rows, labels };
}

const share = (a, b) => a.filter((value, i) => value === b[i]).length / a.length;
const KERNELS = {
  rbf: (a, b) => Math.exp(-0.3 * squaredDistance(a, b)),
  intersection: (a, b) => sum(a.map((x, i) => Math.min(x, b[i]))),
  chi2: (a, b) => sum(a.map((x, i) => (2 * x * b[i]) / (x + b[i]))),
  'exp-chi2': (a, b) => Math.exp(-0.3 * sum(a.map((x, i) => (x - b[i]) ** 2 / (x + b[i])))),
};

async function runPeer(tool, args, { rows, labels }) {
  const [data, model] = ['data', 'model'].map((name) => path.join(scratch(), name));
  await writeLibsvm(data, rows, labels);
  execFileSync(tool, ['-q', ...args.split(' '), data, model]);
  return readFileSync(model, 'utf8');
}

test(
  'decisions equal those of LIBSVM, with class weights, from the Gram matrix and from the cache',
  needs('svm-train'),
  async () => {
    const [training, testing] = [problem(300, 7, 2), problem(40, 7, 2, 2)];
    const model = await runPeer('svm-train', '-g 0.3 -c 2 -w1 3 -e 0.00001', training);
    const terms = model
      .split('SV\n')
      .at(-1)
      .trim()
      .split('\n')
      .map((line) =>
        line
          .trim()
          .split(' ')
          .map((cell) => Number(cell.split(':').at(-1))),
      );
    const theirs = (row) =>
      Number(/rho (\S+)/.exec(model)[1]) -
      sum(terms.map(([coefficient, ...vector]) => coefficient * KERNELS.rbf(vector, row)));
    for (const cacheMegabytes of [512, 0]) {
      const svm = await Svm.train(training.rows, training.labels, {
        kernel: 'rbf',
        gamma: 0.3,
        C: 2,
        classWeights: { 1: 3 },
        tolerance: 1e-5,
        cacheMegabytes,
      });
      rowsOf((await svm.predict(testing.rows)).decisions).forEach(([, decision], i) =>
        near(decision, theirs(testing.rows[i]), 2e-3),
      );
    }
  },
);

test(
  'decisions equal those of LIBLINEAR, for many samples and for many dimensions',
  needs('liblinear-train'),
  async () => {
    for (const [count, dims] of [
      [400, 9],
      [60, 150],
    ]) {
      const [training, testing] = [problem(count, dims, 3), problem(30, dims, 3, 2)];
      const weights = (await runPeer('liblinear-train', '-s 2 -B 1 -c 0.5 -e 0.000001', training))
        .split('w\n')
        .at(-1)
        .trim()
        .split('\n')
        .map((line) => line.trim().split(' ').map(Number));
      const svm = await Svm.train(training.rows, training.labels, { C: 0.5, tolerance: 1e-4 });
      rowsOf((await svm.predict(testing.rows)).decisions).forEach((decisions, i) =>
        decisions.forEach((decision, label) =>
          near(
            decision,
            dot(
              [...testing.rows[i], 1],
              weights.map((row) => row[label]),
            ),
            5e-3,
          ),
        ),
      );
    }
  },
);

test('each kernel gives what its precomputed values give, at any width', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.keys(KERNELS)),
      fc.integer({ min: 3, max: 40 }),
      fc.integer({ min: 9, max: 70 }),
      async (kernel, dims, count) => {
        const [{ rows, labels }, testing] = [problem(count, dims, 3), problem(5, dims, 3, 2).rows];
        const against = (some) => some.map((a) => rows.map((b) => KERNELS[kernel](a, b)));
        const options = { C: 1, tolerance: 1e-5 };
        const ours = await (
          await Svm.train(rows, labels, { kernel, gamma: 0.3, ...options })
        ).predict(testing);
        const given = await (
          await Svm.train(against(rows), labels, { kernel: 'precomputed', ...options })
        ).predict(against(testing));
        ours.decisions.data.forEach((decision, i) => near(decision, given.decisions.data[i], 5e-3));
      },
    ),
  );
});

test('probabilities are calibrated, and C and γ suit any scale and offset', async () => {
  for (const classes of [2, 4]) {
    const [training, testing] = [problem(800, 8, classes), problem(3000, 8, classes, 2)];
    const accuracies = [];
    for (const [kernel, change] of [
      ['linear', (x) => x],
      ['rbf', (x) => x],
      ['rbf', (x) => 1e3 * x + 1e6],
      ['intersection', (x) => 1e-4 * x],
    ]) {
      const [rows, others] = [training, testing].map((each) =>
        each.rows.map((row) => row.map(change)),
      );
      const { labels, scores } = await (
        await Svm.train(rows, training.labels, { kernel })
      ).predict(others);
      for (const row of rowsOf(scores)) near(sum(row), 1, 1e-5);
      accuracies.push(share(labels, testing.labels));
      near(
        sum(rowsOf(scores).map((row) => Math.max(...row))) / 3000,
        accuracies.at(-1),
        0.04,
        'mean confidence',
      );
    }
    assert.ok(
      accuracies[0] > 0.75 && Math.min(...accuracies) > accuracies[0] - 0.04,
      String(accuracies),
    );
  }
});

test('a sample may have several labels, or none', async () => {
  const next = random(1);
  const rows = Array.from({ length: 300 }, () => [next() - 0.5, next() - 0.5]);
  const svm = await Svm.train(
    rows,
    rows.map(([x, y]) => [...(x > 0 ? ['right'] : []), ...(y > 0.2 ? ['top'] : [])]),
  );
  assert.deepEqual(
    (
      await svm.predict([
        [0.3, 0.4],
        [-0.3, 0.4],
        [-0.3, 0],
      ])
    ).labelSets,
    [['right', 'top'], ['top'], []],
  );
});

test('a label means the same alone, in an array or repeated, and a bad one is named', async () => {
  const rows = [[1], [2], [8], [9]];
  const decide = async (labels) => {
    const svm = await Svm.train(rows, labels, { C: 1, classWeights: 'balanced' });
    return [svm.multiLabel, (await svm.predict(rows)).decisions];
  };
  assert.deepEqual(await decide([[1], [1, 1], 1, [2]]), await decide(Int32Array.of(1, 1, 1, 2)));
  for (const bad of [undefined, '', NaN, [1, null], [[1]]])
    await assert.rejects(decide([1, 2, bad, 2]), /labels\[2\]/);
  // As many labels as samples, but not one for each.
  const uneven = ['a', ['a', 'b'], [], 'b'];
  assert.equal((await decide(uneven))[0], true);
  await assert.rejects(SubspaceClassifier.train(rows, uneven), /exactly one for each sample/);
});

test('odd classes give a sound result or a clear error', async () => {
  await assert.rejects(Svm.train([[1], [2]], ['a', 'a']), {
    code: 'TOO_LITTLE_DATA',
    message: /two classes.*"a"/,
  });
  await assert.rejects(Svm.train([[1], [2]], ['a']), RangeError);
  await assert.rejects(Svm.train([[1], [NaN]], [1, 2]), /NaN/);
  await assert.rejects(Svm.train([[1], [-2]], [1, 2], { kernel: 'chi2' }), /negative/);
  await assert.rejects(Svm.train([[1], [2]], [1, 2], { classWeights: { 3: 2 } }), /classWeights/);
  for (const kernel of ['linear', 'rbf', 'intersection']) {
    const lonely = [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0, 1],
    ];
    assert.deepEqual(
      (await (await Svm.train(lonely, [7, 8, 9], { kernel })).predict(lonely)).labels,
      [7, 8, 9],
    );
    const torn = await Svm.train(Array(6).fill([1, 1]), [1, 2, 1, 2, 1, 2], { kernel });
    const { scores } = await torn.predict([[1, 1]]);
    assert.deepEqual(Array.from(scores.data, Number.isFinite), [true, true]);
  }
  const { rows, labels } = problem(2000, 4, 2);
  const kept = labels.map((label, i) => label === 0 || i < 40);
  const recall = async (classWeights) => {
    const svm = await Svm.train(
      rows.filter((_, i) => kept[i]),
      labels.filter((_, i) => kept[i]),
      { classWeights },
    );
    return sum((await svm.predict(rows.filter((_, i) => !kept[i]))).labels) / 980;
  };
  assert.ok((await recall('balanced')) > 0.65 && (await recall('none')) < 0.4);
});
