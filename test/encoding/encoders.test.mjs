import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  bagOfWords,
  denseSift,
  FisherEncoder,
  sift,
  spatialPyramid,
  TfIdf,
  VladEncoder,
  Vocabulary,
  writeLibsvm,
  writeNpy,
} from 'visual-words';
import {
  blobs,
  cosine,
  descriptorsOf,
  keypointsOf,
  near,
  paint,
  photo,
  PHOTOS,
  rowsOf,
  scratch,
  squaredDistance,
  sum,
} from '../support/helpers.mjs';

const all = await Promise.all(PHOTOS.slice(0, 6).map((file) => denseSift(file, { step: 16 })));
const features = await denseSift(photo('rocket'), { step: 14 });
const vocabulary = await Vocabulary.train(all, { words: 20 });
const unit = (values) => values.map((value) => value / (Math.hypot(...values) || 1));
const roots = (values) => values.map((value) => Math.sign(value) * Math.sqrt(Math.abs(value)));
const project = ({ axes, offset }, row) =>
  [...offset].map(
    (start, j) => start + sum([...row].map((value, i) => value * axes[i * offset.length + j])),
  );

test('a pyramid counts the words of each cell, weighted ¼, ¼ and ½', async () => {
  const { words } = await vocabulary.quantize(features);
  const expected = [
    [1, 0.25],
    [2, 0.25],
    [4, 0.5],
  ].flatMap(([side, weight]) => {
    const bins = Array(side * side * 20).fill(0);
    keypointsOf(features).forEach(({ x, y }, i) => {
      bins[
        (Math.floor(((y + 0.5) / features.height) * side) * side +
          Math.floor(((x + 0.5) / features.width) * side)) *
          20 +
          words[i]
      ] += weight;
    });
    return bins;
  });
  assert.deepEqual(
    [...(await spatialPyramid(features, vocabulary, { normalize: 'none' }))],
    expected,
  );
  assert.deepEqual(
    [...(await bagOfWords(features, vocabulary, { normalize: 'none' }))],
    expected.slice(0, 20).map((value) => 4 * value),
  );
  const [l1, l2, root] = await Promise.all(
    [undefined, 'l2', 'root'].map((normalize) =>
      spatialPyramid(features, vocabulary, { normalize }),
    ),
  );
  expected.forEach((value, i) => {
    near(l1[i], value / features.count, 1e-6);
    near(l2[i], value / Math.hypot(...expected), 1e-6);
    near(root[i], Math.sqrt(value / features.count), 1e-6);
  });
});

test('an image with no features encodes as zeros', async () => {
  const blank = await sift(paint(40, 40, () => 9));
  const encoders = await Promise.all(
    [FisherEncoder, VladEncoder].map((Kind) => Kind.train(all, { words: 4, pcaDims: 8 })),
  );
  for (const vector of await Promise.all([
    bagOfWords(blank, vocabulary),
    spatialPyramid(blank, vocabulary),
    ...encoders.map((each) => each.encode(blank)),
  ])) {
    assert.ok(vector.length >= 20 && vector.every((value) => value === 0));
  }
});

test('TfIdf follows its formula', async () => {
  const model = await TfIdf.train([
    [1, 0, 2],
    [3, 0, 0],
    [1, 5, 0],
  ]);
  const expected = unit([0, 2 * Math.log(4 / 2), Math.log(4 / 2)]);
  (await model.encode(Float32Array.of(7, 2, 1))).forEach((value, i) =>
    near(value, expected[i], 1e-6),
  );
});

test('the axes are the principal ones, and the mixture is the planted one', async () => {
  const points = blobs({ count: 9000, dims: 6, clusters: 3, spread: 12, Type: Float32Array });
  const reduced = (await FisherEncoder.train(points, { words: 1, pcaDims: 2 })).parts;
  const projected = rowsOf(points).map((row) => project(reduced, row));
  const moment = (i, j) => sum(projected.map((row) => row[i] * row[j])) / 9000;
  near(moment(0, 1), 0, 1e-4);
  assert.ok(moment(0, 0) > moment(1, 1) && moment(0, 0) + moment(1, 1) > 0.98);

  const wide = blobs({ count: 9000, dims: 6, clusters: 3, spread: 39, Type: Float32Array });
  const parts = (await FisherEncoder.train(wide, { words: 3 })).parts;
  for (const centre of wide.centres)
    assert.ok(
      rowsOf({ data: parts.means, dims: 6 }).some(
        (mean) => squaredDistance(mean, project(parts, centre)) < 1e-3,
      ),
    );
  for (const weight of parts.weights) near(weight, 1 / 3, 0.01);
  for (const variance of parts.variances) near(variance / parts.axes[0] ** 2, 39 ** 2 / 6, 25);
});

/** The whole image and three bands, each encoded by `encode(points)`. */
function byRegions(parts, encode) {
  const places = keypointsOf(features).map(({ x, y }) => [
    Math.floor(((x + 0.5) / features.width) * 256),
    Math.floor(((y + 0.5) / features.height) * 256),
  ]);
  const points = descriptorsOf(features).map((row, i) => project(parts, [...row, ...places[i]]));
  const bands = [0, 1, 2].map((band) =>
    points.filter((_, i) => Math.floor(((places[i][1] + 0.5) * 3) / 256) === band),
  );
  return unit([points, ...bands].flatMap((own) => unit(encode(own))));
}

test('a Fisher vector equals the formula', async () => {
  const encoder = await FisherEncoder.train(all, { words: 7, pcaDims: 9 });
  const { weights, ...parts } = encoder.parts;
  const [means, variances] = [parts.means, parts.variances].map((data) =>
    rowsOf({ data, dims: 11 }),
  );
  const whiten = (point, k) =>
    point.map((value, i) => (value - means[k][i]) / Math.sqrt(variances[k][i]));
  const density = (point, k) =>
    weights[k] *
    Math.exp(-sum(whiten(point, k).map((z, i) => z * z + Math.log(variances[k][i]))) / 2);
  const expected = byRegions(parts, (points) =>
    roots(
      means.flatMap((_, k) => {
        const terms = points.map((point) => ({
          z: whiten(point, k),
          posterior: density(point, k) / sum(means.map((__, j) => density(point, j))),
        }));
        const total = (term) =>
          Array.from(
            { length: 11 },
            (__, i) =>
              sum(terms.map(({ z, posterior }) => posterior * term(z[i]))) / Math.sqrt(weights[k]),
          );
        return [...total((z) => z), ...total((z) => (z * z - 1) / Math.SQRT2)];
      }),
    ),
  );
  const vector = await encoder.encode(features);
  assert.equal(vector.length, encoder.dims);
  near(cosine([...vector], expected), 1, 1e-4);
  await assert.rejects(encoder.encode(await denseSift(photo('cat'), { rootSift: false })), {
    code: 'SETTINGS_MISMATCH',
  });
});

test('VLAD equals the formula', async () => {
  const encoder = await VladEncoder.train(all, { words: 7, pcaDims: 9 });
  const centres = rowsOf({ data: encoder.parts.means, dims: 11 });
  const nearest = (point) =>
    centres.reduce((best, centre) =>
      squaredDistance(point, centre) < squaredDistance(point, best) ? centre : best,
    );
  const expected = byRegions(encoder.parts, (points) =>
    centres.flatMap((centre) => {
      const own = points.filter((point) => nearest(point) === centre);
      return unit(roots([...centre].map((value, i) => sum(own.map((point) => point[i] - value)))));
    }),
  );
  near(cosine([...(await encoder.encode(features))], expected), 1, 1e-4);
});

test("matrices are written in NumPy's and LIBSVM's formats, and only over their own kind", async () => {
  const [npy, text, other] = ['a.npy', 'a.txt', 'notes.txt'].map((name) =>
    path.join(scratch(), name),
  );
  async function* batches() {
    yield [[0.1, 0, -3]];
    yield [[0, 0, 1e-20]];
  }
  assert.deepEqual(await writeNpy(npy, { data: Uint8Array.of(1, 2), dims: 1 }), [2, 1]);
  assert.match(readFileSync(npy, 'latin1'), /'descr': '\|u1'/);
  await writeNpy(npy, batches());
  const bytes = readFileSync(npy);
  assert.match(
    bytes.toString('latin1', 0, 10 + bytes.readUInt16LE(8)),
    /^\x93NUMPY.{4}\{'descr': '<f4', 'fortran_order': False, 'shape': \(2, 3\), \} *\n$/s,
  );
  assert.deepEqual(
    new Float32Array(new Uint8Array(bytes.subarray(128)).buffer),
    Float32Array.of(0.1, 0, -3, 0, 0, 1e-20),
  );

  await writeLibsvm(text, batches(), [-1, [2, 3]]);
  await assert.rejects(writeLibsvm(text, batches(), [1]), /labels\[1\]/);
  assert.equal(readFileSync(text, 'utf8'), '-1 1:0.100000001 3:-3\n2,3 3:9.99999968e-21\n');
  writeFileSync(other, 'my notes');
  await assert.rejects(writeLibsvm(other, [[1]], [1]), { code: 'WRONG_KIND' });
  await assert.rejects(writeNpy(other, [[1]]), { code: 'WRONG_KIND' });
});
