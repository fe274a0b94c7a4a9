import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { KdForest, sift, Vocabulary } from 'visual-words';
import {
  near,
  photo,
  random,
  rowsOf,
  sameOnAnyThreads,
  squaredDistance,
} from '../support/helpers.mjs';

const KINDS = {
  bytes: (next) => Math.floor(256 * next()),
  extremes: (next) => (next() < 0.5 ? 0 : 255),
  ties: (next) => Math.floor(2 * next()),
  floats: (next) => next() - 0.5,
  tiny: (next) => 1e-9 * next(),
  'far from zero': (next) => 1e4 + next(),
  'heavy tails': (next) => Math.tan(3.14 * (next() - 0.5)),
};

function matrix(kind, count, dims, next) {
  const Type = ['bytes', 'extremes', 'ties'].includes(kind) ? Uint8Array : Float32Array;
  return { data: Type.from({ length: count * dims }, () => KINDS[kind](next)), dims };
}

function assertExact({ indices, distances, k }, points, queries) {
  const rows = rowsOf(points);
  rowsOf(queries).forEach((query, q) => {
    const all = rows.map((row) => squaredDistance(query, row));
    const best = all.toSorted((a, b) => a - b);
    assert.equal(new Set(indices.subarray(q * k, (q + 1) * k)).size, k);
    for (let rank = 0; rank < k; rank++) {
      near(
        all[indices[q * k + rank]],
        best[rank],
        2e-6 * best[rank],
        'the distance of the neighbour',
      );
      near(distances[q * k + rank], best[rank], 1e-5 * best[rank], 'the reported distance');
    }
  });
}

test('unlimited search equals brute force, for any type, scale and ragged shape', async () => {
  const kind = fc.constantFrom(...Object.keys(KINDS));
  await fc.assert(
    fc.asyncProperty(
      kind,
      fc.option(kind),
      fc.integer({ min: 1, max: 1300 }),
      fc.integer({ min: 1, max: 140 }),
      fc.integer({ min: 1, max: 40 }),
      fc.nat(),
      async (pointKind, queryKind, count, dims, k, seed) => {
        const next = random(seed);
        const [points, queries] = [
          matrix(pointKind, count, dims, next),
          matrix(queryKind ?? pointKind, 13, dims, next),
        ];
        assertExact(
          await (await KdForest.build(points)).search(queries, { k: Math.min(k, count) }),
          points,
          queries,
        );
      },
    ),
    { numRuns: 150 },
  );
});

test('the largest bytes overflow no sum, wherever a centre has its weight', async () => {
  for (const dims of [16, 22, 128]) {
    const rowOf = (from, to) => Array.from({ length: dims }, (_, i) => 255 * (i >= from && i < to));
    const rows = Array.from({ length: 600 }, (_, i) => rowOf(i % dims, (i % dims) + 1 + i / dims));
    const [points, queries] = [rows, [rowOf(0, dims), rowOf(0, 16), rowOf(5, 21)]].map((each) => ({
      data: Uint8Array.from(each.flat()),
      dims,
    }));
    assertExact(await (await KdForest.build(points)).search(queries, { k: 3 }), points, queries);
  }
});

test('the tree search of few dimensions is exact too, and ties go to the lower index', async () => {
  for (const kind of ['floats', 'ties', 'heavy tails']) {
    const next = random(3);
    const [points, queries] = [matrix(kind, 5000, 3, next), matrix(kind, 50, 3, next)];
    const found = await (await KdForest.build(points)).search(queries, { k: 7 });
    assertExact(found, points, queries);
    assert.equal(
      found.indices[0],
      rowsOf(points).findIndex(
        (row) => squaredDistance(row, rowsOf(queries)[0]) <= found.distances[0] * 1.00001,
      ),
    );
  }
});

test('approximate search gets better with more checks, on real descriptors', async () => {
  const vocabulary = await Vocabulary.builtin();
  const features = await sift(photo('coffee'));
  const truth = (await vocabulary.quantize(features, { method: 'exact' })).words;
  const recall = async (options) =>
    (await vocabulary.quantize(features, options)).words.filter((word, i) => word === truth[i])
      .length / truth.length;
  for (const method of ['auto', 'kd-forest']) {
    const [few, usual, many] = [
      await recall({ method, checks: 100 }),
      await recall({ method }),
      await recall({ method, checks: 20_000 }),
    ];
    assert.ok(few < usual && usual > 0.8 && many > 0.99, `${method}: ${few}, ${usual}, ${many}`);
    await sameOnAnyThreads(() => vocabulary.quantize(features, { method, k: 5 }));
    const { words, distances } = await vocabulary.quantize(
      [features.descriptors.subarray(0, 128)],
      { method, k: 300, checks: 1 },
    );
    assert.equal(new Set(words).size, 300);
    assert.deepEqual(distances, distances.toSorted());
  }
});

test('bad shapes and values are refused', async () => {
  const forest = await KdForest.build([
    [0, 0],
    [1, 1],
  ]);
  await assert.rejects(forest.search([[0, 0, 0]]), { name: 'RangeError', message: /width.*2.*3/ });
  await assert.rejects(forest.search([[0, 0]], { k: 3 }), RangeError);
  await assert.rejects(forest.search([[0, NaN]]), /NaN/);
  await assert.rejects(KdForest.build([]), RangeError);
  await assert.rejects(KdForest.build([[1, 2], [3]]), /points\[1\]/);
  assert.equal((await forest.search([])).indices.length, 0);
});

test('the nearest of a few centres equals brute force, and of equal ones it is the first', async () => {
  const kind = fc.constantFrom(...Object.keys(KINDS));
  const [counts, widths] = [
    fc.integer({ min: 1, max: 70 }),
    fc.constantFrom(1, 2, 3, 17, 128, 1024),
  ];
  await fc.assert(
    fc.asyncProperty(
      kind,
      kind,
      counts,
      widths,
      fc.nat(),
      async (centreKind, queryKind, count, dims, seed) => {
        const next = random(seed);
        const [centres, queries] = [
          matrix(centreKind, count, dims, next),
          matrix(queryKind, 21, dims, next),
        ];
        const twice = {
          data: centres.data.constructor.from([...centres.data, ...centres.data]),
          dims,
        };
        for (const words of [centres, twice]) {
          const found = await (await Vocabulary.fromCentroids(words)).quantize(queries);
          assertExact({ indices: found.words, distances: found.distances, k: 1 }, centres, queries);
        }
      },
    ),
    { numRuns: 100 },
  );
});

test('queries too many to be copied at once are all answered, in order', async () => {
  const [dims, count, next] = [40, 70_001, random(3)];
  const data = Float32Array.from({ length: dims * count }, () => next());
  const forest = await KdForest.build({ data: data.subarray(0, 9 * dims), dims });
  const shares = [];
  const onProgress = ({ done, total }) => shares.push(done / total);
  const all = await forest.search({ data, dims }, { k: 2, onProgress });
  for (let first = 0; first < count; first += 30_000) {
    const part = data.subarray(first * dims, (first + 30_000) * dims);
    const { indices, distances } = await forest.search({ data: part, dims }, { k: 2 });
    assert.deepEqual(all.indices.subarray(2 * first, 2 * first + indices.length), indices);
    assert.deepEqual(all.distances.subarray(2 * first, 2 * first + indices.length), distances);
  }
  assert.deepEqual(
    shares,
    shares.toSorted((a, b) => a - b),
  );
  assert.equal(shares.indexOf(1), shares.length - 1);

  let reports = 0;
  const stopSoon = () => {
    if (++reports > 1) throw new Error('enough');
  };
  await assert.rejects(forest.search({ data, dims }, { onProgress: stopSoon }), /enough/);
  await forest.search({ data, dims });
  assert.equal(reports, 2, 'the other blocks have stopped too');

  data[data.length - 1] = NaN;
  await assert.rejects(forest.search({ data, dims }), /NaN/);
  const pending = forest.search({ data, dims });
  structuredClone([], { transfer: [data.buffer] });
  await assert.rejects(pending, /transferred/);
});

test('more neighbours than memory would hold are refused at the start', async () => {
  const forest = await KdForest.build({ data: new Uint8Array(1024), dims: 1 });
  const data = new Uint8Array(5e6);
  await assert.rejects(forest.search({ data, dims: 1 }, { k: 1024 }), { code: 'LIMIT' });
  await assert.rejects(forest.search({ data, dims: 2 }, { k: 1024 }), /width/);
});
