import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { extractFeatures, kmeans } from 'visual-words';
import {
  blobs,
  collect,
  near,
  PHOTO_FOLDER,
  random,
  rowsOf,
  runScript,
  sameOnAnyThreads,
  squaredDistance,
} from '../support/helpers.mjs';

const nearest = (row, centres) =>
  centres.reduce(
    (best, centre, i) =>
      squaredDistance(row, centre) < squaredDistance(row, centres[best]) ? i : best,
    0,
  );

function lloyd(rows, centres, passes) {
  for (let pass = 0; pass < passes; pass++) {
    const labels = rows.map((row) => nearest(row, centres));
    centres = centres.map((centre, i) => {
      const own = rows.filter((_, at) => labels[at] === i);
      fc.pre(own.length > 0);
      return centre.map((_, dim) => own.reduce((sum, row) => sum + row[dim], 0) / own.length);
    });
  }
  return centres;
}

function* batchesOf({ data, dims }, rows) {
  for (let at = 0; at < data.length; at += rows * dims)
    yield { data: data.subarray(at, at + rows * dims), dims };
}

const descriptors = {
  data: Buffer.concat(
    (await collect(extractFeatures(PHOTO_FOLDER))).map(({ features }) => features.descriptors),
  ),
  dims: 128,
};

test('passes equal those of the plain algorithm, in memory and streamed', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 3, max: 70 }),
      fc.integer({ min: 1, max: 9 }),
      fc.constantFrom(Uint8Array, Float32Array),
      fc.nat(),
      async (dims, k, Type, seed) => {
        const points = blobs({ count: 200, dims, clusters: 4, spread: 39, seed, Type });
        const rows = rowsOf(points);
        const init = Array.from({ length: k }, (_, i) =>
          [...rows[21 * i]].map((value, dim) => value + Math.sin(i + dim)),
        );
        const expected = lloyd(rows, init, 3);
        const options = { k, init, iterations: 3, tolerance: 0 };
        const result = await kmeans(points, options);
        result.centroids.data.forEach((value, i) => near(value, expected.flat()[i], 1e-3));
        assert.deepEqual(
          [...result.assignments],
          rows.map((row) => nearest(row, expected)),
        );
        near(
          result.objective,
          rows.reduce(
            (sum, row) => sum + squaredDistance(row, expected[nearest(row, expected)]),
            0,
          ) / 200,
          1e-4 * result.objective,
        );
        const streamed = await kmeans(() => batchesOf(points, 7), options);
        assert.deepEqual(
          [streamed.centroids, streamed.objective, streamed.assignments],
          [result.centroids, result.objective, undefined],
        );
      },
    ),
  );
});

test('every form finds planted clusters, also from a stream that is sorted by class', async () => {
  const points = blobs({ count: 6000, dims: 20, clusters: 30 });
  for (const options of [
    {},
    { algorithm: 'lloyd' },
    { algorithm: 'mini-batch' },
    { algorithm: 'kd-forest' },
    { sample: 2000 },
  ]) {
    for (const data of [points, () => batchesOf(points, 100)]) {
      const result = await kmeans(data, { k: 30, ...options });
      for (const centre of points.centres)
        assert.ok(
          rowsOf(result.centroids).some((found) => squaredDistance(found, centre) < 20),
          JSON.stringify(options),
        );
      assert.equal(result.points, options.sample ?? 6000);
    }
  }
});

test('the quick forms stay close to full passes on real descriptors', async () => {
  const objective = async (options) =>
    (await kmeans(descriptors, { k: 500, ...options })).objective;
  const full = await objective({ algorithm: 'lloyd' });
  assert.ok((await objective({})) < 1.005 * full);
  assert.ok((await objective({ algorithm: 'kd-forest' })) < 1.03 * full);
  assert.ok((await objective({ algorithm: 'mini-batch', iterations: 3 })) < 1.03 * full);
  near((await kmeans(() => batchesOf(descriptors, 999), { k: 500 })).objective, full, 0.01 * full);
});

test('a few hundred centres come as close as full passes, whether or not points move far', async () => {
  const next = random(4);
  const noise = { data: Float32Array.from({ length: 32 * 8000 }, next), dims: 32 };
  for (const points of [descriptors, noise]) {
    const objective = async (algorithm) =>
      (await kmeans(points, { k: 300, iterations: 10, tolerance: 0, algorithm })).objective;
    assert.ok((await objective('auto')) < 1.002 * (await objective('lloyd')));
  }
});

test('cosine clusters by direction', async () => {
  const next = random(2);
  const rows = Array.from({ length: 300 }, (_, i) => {
    const [angle, length] = [(i % 3) * 2 + 0.1 * next(), 10 ** (4 * next())];
    return [length * Math.cos(angle), length * Math.sin(angle)];
  });
  const { assignments, centroids } = await kmeans(rows, { k: 3, metric: 'cosine' });
  assert.equal(new Set(assignments).size, 3);
  assert.ok(assignments.every((cluster, i) => cluster === assignments[i % 3]));
  for (const centre of rowsOf(centroids)) near(Math.hypot(...centre), 1, 1e-6);
});

test('a seed fixes the result on any threads, and beside another training', async () => {
  for (const algorithm of ['auto', 'mini-batch', 'kd-forest']) {
    const train = (seed) =>
      kmeans(descriptors, {
        k: 450,
        iterations: 4,
        algorithm,
        seed,
        init: algorithm === 'auto' ? 'k-means++' : 'random',
        checks: 32,
      });
    await sameOnAnyThreads(async () => {
      const [first, other, again] = await Promise.all([train(5), train(6), train(5)]);
      assert.deepEqual(again, first);
      assert.notDeepEqual(other.centroids, first.centroids);
      return first;
    });
  }
});

test('empty clusters are refilled', async () => {
  const points = blobs({ count: 300, dims: 5, clusters: 3 });
  const { assignments } = await kmeans(points, {
    k: 3,
    init: [0, 900, 999].map((value) => Array(5).fill(value)),
  });
  assert.equal(new Set(assignments).size, 3);
});

test('over 2²⁴ points in one cluster give the right centre', async () => {
  const data = new Uint8Array(2 ** 24 + 2 ** 20).fill(255).fill(0, 0, 2 ** 20);
  const { centroids } = await kmeans(() => [{ data, dims: 1 }], {
    k: 1,
    iterations: 1,
    init: [[9]],
  });
  near(centroids.data[0], (255 * 16) / 17, 1e-4);
});

test('identical points give that point; k > n and NaN are refused', async () => {
  const { centroids, objective } = await kmeans(Array(50).fill([3, 4]), { k: 4 });
  assert.deepEqual([[...centroids.data], objective], [[3, 4, 3, 4, 3, 4, 3, 4], 0]);
  for (const data of [[[1], [2]], () => [[[1], [2]]], [], () => []])
    await assert.rejects(kmeans(data, { k: 3 }), {
      name: 'RangeError',
      message: /k must be at most/,
    });
  for (const bad of [NaN, Infinity, 1e30])
    await assert.rejects(kmeans([[1], [bad]], { k: 1 }), { name: 'RangeError', message: /NaN/ });
  await assert.rejects(kmeans([[1]], {}), /k must be/);
  await assert.rejects(
    kmeans(() => [[[1]], [[1, 2]]], { k: 1 }),
    /each batch/,
  );
  await assert.rejects(
    kmeans(() => [[[1], [2]]], { k: 1, init: [[1, 2]] }),
    RangeError,
  );
});

test('a one-shot iterator is refused, unless one pass is enough', async () => {
  const points = blobs({ count: 100, dims: 2, clusters: 2 });
  await assert.rejects(kmeans(batchesOf(points, 10), { k: 2 }), /only once/);
  const spent = batchesOf(points, 10);
  await assert.rejects(
    kmeans(() => spent, { k: 2 }),
    /100 points in one pass and 0 in the next/,
  );
  assert.equal((await kmeans(batchesOf(points, 10), { k: 2, sample: 50 })).points, 50);
});

test('a sorted stream of 640 MB is clustered within 64 MB of the first pass', async () => {
  const { growth, objective } = await runScript(`
    const classes = Array.from({ length: 10 }, (_, c) => ({ dims: 128, data: Uint8Array.from({ length: 1 << 20 }, (_, i) => 20 * c + 2 * ((i >> 7) % 2)) }));
    await vw.kmeans(() => classes, { k: 10 });
    const before = process.memoryUsage.rss();
    let peak = before;
    function* batches() {
      for (const batch of classes) for (let i = 0; i < 64; i++) { yield batch; peak = Math.max(peak, process.memoryUsage.rss()); }
    }
    const { objective } = await vw.kmeans(batches, { k: 10, iterations: 1 });
    console.log(JSON.stringify({ growth: peak - before, objective }));`);
  near(objective, 128, 1.28);
  assert.ok(growth < 64 * 2 ** 20, `it grew by ${growth} bytes`);
});

test('it can be cancelled, and a throwing source or callback rejects', async () => {
  const controller = new AbortController();
  const onProgress = ({ done }) => done === 2 && controller.abort();
  await assert.rejects(
    kmeans(descriptors, { k: 100, tolerance: 0, signal: controller.signal, onProgress }),
    { name: 'AbortError' },
  );
  await assert.rejects(
    kmeans(descriptors, { k: 2, onProgress: () => assert.fail('callback') }),
    /callback/,
  );
  await assert.rejects(
    kmeans(() => assert.fail('source'), { k: 2 }),
    /source/,
  );
});
