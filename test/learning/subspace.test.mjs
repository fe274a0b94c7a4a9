import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { estimateIntrinsicDimension, SubspaceClassifier } from 'visual-words';
import { near, random, rowsOf, squaredDistance, dot } from '../support/helpers.mjs';

const minus = (a, b, scale = 1) => a.map((value, i) => value - scale * b[i]);
const cloud = (count, dims, next) =>
  Array.from({ length: count }, () =>
    Array.from({ length: dims }, () => Math.fround(next() + next())),
  );
const subsets = (items, size) =>
  size === 0
    ? [[]]
    : items.flatMap((item, i) =>
        subsets(items.slice(i + 1), size - 1).map((rest) => [item, ...rest]),
      );

function distanceToSpan(point, directions) {
  const basis = [];
  const off = (vector) =>
    basis.reduce((rest, axis) => minus(rest, axis, dot(rest, axis) / dot(axis, axis)), vector);
  for (const direction of directions)
    if (Math.hypot(...off(direction)) > 1e-5) basis.push(off(direction));
  return Math.hypot(...off(point));
}

const distanceToFlat = (point, [base, ...rest]) =>
  distanceToSpan(
    minus(point, base),
    rest.map((sample) => minus(sample, base)),
  );

const problems = fc
  .record({ dims: fc.integer({ min: 8, max: 37 }), seed: fc.nat() })
  .map(({ dims, seed }) => {
    const next = random(seed);
    const [rows, [query]] = [cloud(13, dims, next), cloud(1, dims, next)];
    const labels = rows.map((_, i) => i % 2);
    const measure = async (options) =>
      (await (await SubspaceClassifier.train(rows, labels, options)).predict([query])).distances
        .data[0];
    return { own: rows.filter((_, i) => labels[i] === 0), query, measure };
  });

test('κ = 1 is nearest neighbour, and κ = 2 the closed-form distance to a line', async () => {
  await fc.assert(
    fc.asyncProperty(problems, async ({ own, query, measure }) => {
      const nearest = Math.sqrt(Math.min(...own.map((sample) => squaredDistance(sample, query))));
      for (const options of [{ method: 'nn' }, { kappa: 1 }, { kappa: 1, exact: true }])
        near(await measure(options), nearest, 1e-5);
      const toLine = ([a, b]) =>
        Math.sqrt(
          squaredDistance(query, a) -
            dot(minus(query, a), minus(b, a)) ** 2 / squaredDistance(a, b),
        );
      for (const options of [{ method: 'nfl' }, { kappa: 2, exact: true }])
        near(await measure(options), Math.min(...subsets(own, 2).map(toLine)), 1e-5);
      near(await measure({ method: 'ns' }), distanceToSpan(query, own), 1e-5);
    }),
  );
});

test('both forms equal brute force; the exact one never rises with κ, nor exceeds the fast one', async () => {
  await fc.assert(
    fc.asyncProperty(problems, async ({ own, query, measure }) => {
      let previous = Infinity;
      for (let kappa = 1; kappa <= 8; kappa++) {
        const [exact, fast] = [await measure({ kappa, exact: true }), await measure({ kappa })];
        const withMates = own.map((base) =>
          own
            .toSorted((a, b) => squaredDistance(a, base) - squaredDistance(b, base))
            .slice(0, kappa),
        );
        near(
          exact,
          Math.min(
            ...subsets(own, Math.min(7, kappa)).map((subset) => distanceToFlat(query, subset)),
          ),
          1e-5,
        );
        near(fast, Math.min(...withMates.map((subset) => distanceToFlat(query, subset))), 1e-5);
        assert.ok(exact <= previous + 1e-6 && exact <= fast + 1e-6);
        previous = exact;
      }
    }),
    { numRuns: 15 },
  );
});

test('repeated and collinear samples change nothing', async () => {
  const line = [0, 1, 1, 2, 3, 3].map((t) => [0.1 * t + 1, 0.7 * t, -0.3 * t, 5]);
  const [rows, labels] = [
    [...line, [9, 9, 9, 9], [9, 9, 9, 9]],
    [0, 0, 0, 0, 0, 0, 1, 1],
  ];
  const query = [1, 2, 3, 4];
  for (const options of [
    { kappa: 3 },
    { kappa: 4, exact: true },
    { kappa: Infinity },
    { method: 'nfl' },
  ]) {
    const { data } = (
      await (await SubspaceClassifier.train(rows, labels, options)).predict([query])
    ).distances;
    near(data[0], distanceToFlat(query, line.slice(0, 2)), 1e-4);
    near(data[1], Math.sqrt(squaredDistance(query, [9, 9, 9, 9])), 1e-4);
  }
  for (const method of ['ncsc', 'ns', 'src'])
    assert.deepEqual(
      (await (await SubspaceClassifier.train(rows, labels, { method })).predict([line[3]])).labels,
      [0],
    );
});

/** Classes on flats of one dimension that all pass close to one point. */
function manifolds(dimension, perClass, dims, seed) {
  const next = random(seed);
  const centred = (count, scale) =>
    cloud(count, dims, next).map((row) => row.map((value) => scale * (value - 1)));
  const shared = centred(dimension, 10);
  const rows = centred(6, 0.05).flatMap((offset) =>
    Array.from({ length: perClass }, () =>
      shared.reduce((point, axis) => minus(point, axis, next() - 0.5), offset),
    ),
  );
  return { rows, labels: rows.map((_, i) => Math.floor(i / perClass)) };
}

test('the dimension of planted manifolds is recovered', async () => {
  for (const planted of [1, 2, 4, 7]) {
    const { rows, labels } = manifolds(planted, 25, 30, planted);
    const { dimension, kappa, curve } = await estimateIntrinsicDimension(rows, labels);
    assert.deepEqual([dimension, kappa, curve.at(-1).kappa], [planted, planted + 1, Infinity]);
    assert.ok(curve[planted].accuracy > 0.999 && curve[planted - 1].accuracy < 0.9);
    assert.equal((await SubspaceClassifier.train(rows, labels)).kappa, kappa);
  }
});

test('SRC explains a vector by the class that it is made of, with few or many samples', async () => {
  for (const dims of [25, 90]) {
    const next = random(1);
    const rows = cloud(60, dims, next).map((row) => row.map((value) => value - 1));
    const model = await SubspaceClassifier.train(
      rows,
      rows.map((_, i) => i % 6),
      { method: 'src' },
    );
    const [made, stranger] = rowsOf(
      (await model.predict([minus(rows[2], rows[8], -0.7), cloud(1, dims, next)[0]])).distances,
    );
    assert.ok(
      made[2] < 0.03 &&
        made.every((distance, label) => label === 2 || distance > 0.97) &&
        Math.min(...stranger) > 0.4,
    );
  }
});

test('the exact form refuses at the start where there are too many subsets', async () => {
  const rows = cloud(200, 20, random(1));
  await assert.rejects(
    SubspaceClassifier.train(
      rows,
      rows.map((_, i) => i % 2),
      { kappa: 10, exact: true },
    ),
    /over 2 million subsets/,
  );
  await assert.rejects(
    SubspaceClassifier.train(
      rows,
      rows.map((_, i) => i % 2),
      { method: 'nn', kappa: 3 },
    ),
    /kappa does not apply/,
  );
});
