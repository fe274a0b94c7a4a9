import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import * as fc from 'fast-check';
import { ImageIndex, runtimeInfo, sift, Vocabulary } from 'visual-words';
import {
  cosine,
  descriptorsOf,
  near,
  photo,
  PHOTOS,
  QUERY,
  random,
  rowsOf,
  sameOnAnyThreads,
  scratch,
} from '../support/helpers.mjs';
import { querySql } from '../support/sql.mjs';

const features = await Promise.all(PHOTOS.map((file) => sift(file, { maxFeatures: 200 })));
const query = await sift(QUERY, { maxFeatures: 200 });
const vocabulary = await Vocabulary.train(features, { words: 300 });
const items = features.map((image, i) => ({ id: `photo ${i}`, image }));
const scores = async (index) =>
  Object.fromEntries(
    (await index.search(query, { top: 99, verify: false })).map(({ id, score }) => [id, score]),
  );

test('TF-IDF scores equal the dense product', async () => {
  const count = async (image) =>
    (await vocabulary.quantize(image)).words.reduce(
      (counts, word) => counts.with(word, counts[word] + 1),
      Array(300).fill(0),
    );
  const documents = await Promise.all(features.map(count));
  const idf = documents[0].map((_, word) =>
    Math.log((documents.length + 1) / (documents.filter((counts) => counts[word] > 0).length + 1)),
  );
  const weigh = (counts) => counts.map((value, word) => value * idf[word]);

  const index = await ImageIndex.open({ vocabulary, scoring: 'tfidf' });
  await index.addAll(items);
  const [found, weights] = [await scores(index), weigh(await count(query))];
  documents.forEach((counts, i) => near(found[`photo ${i}`], cosine(weights, weigh(counts)), 1e-5));
  await index.close();
});

/** The signature's axes, read as docs/file-formats.md describes. */
function axesOf(file) {
  const model = Buffer.from(querySql(file, 'SELECT model FROM header')[0].model);
  const end = 28 + model.readUInt32LE(12);
  const start =
    Math.ceil(end / 8) * 8 + JSON.parse(model.toString('utf8', 28, end)).model.axes.data.offset;
  const data = Float32Array.from({ length: 128 * 128 }, (_, i) => model.readFloatLE(start + 4 * i));
  return rowsOf({ data, dims: 128 }).filter((axis) => axis.some((value) => value !== 0));
}

async function residualsByWord(image, k) {
  const [centres, descriptors] = [rowsOf(vocabulary.centroids), descriptorsOf(image)];
  const residuals = new Map();
  (await vocabulary.quantize(image, { k })).words.forEach((word, row) => {
    const residual = Array.from(descriptors[Math.floor(row / k)], (x, i) => x - centres[word][i]);
    residuals.set(word, [...(residuals.get(word) ?? []), residual]);
  });
  return residuals;
}

for (const signatureBits of [64, 80, 128]) {
  test(`ASMK* scores on ${signatureBits} bits equal the formula`, async () => {
    const file = path.join(scratch(), 'index.vwi');
    const index = await ImageIndex.open(file, { vocabulary, signatureBits });
    await index.addAll(items);
    const found = await scores(index);
    await index.close();
    const axes = axesOf(file);
    assert.equal(axes.length, signatureBits);

    const along = (axis, residual) => axis.reduce((sum, value, i) => sum + value * residual[i], 0);
    const signOfSum = (all, axis) => all.reduce((sum, each) => sum + along(axis, each), 0) > 0;
    const majority = (all, axis, bit) => {
      const signs = all.map((each) => Math.sign(along(axis, each)));
      return (signs.reduce((sum, sign) => sum + sign) || signs[bit % 2]) > 0;
    };
    const [asked, own] = [await residualsByWord(query, 5), await residualsByWord(query, 1)];
    for (const [i, image] of features.entries()) {
      const stored = await residualsByWord(image, 1);
      let total = 0;
      for (const [word, residuals] of stored) {
        if (!asked.has(word)) continue;
        const differing = axes.filter(
          (axis, bit) => majority(residuals, axis, bit) !== signOfSum(asked.get(word), axis),
        );
        total += Math.max(0, 1 - (2 * differing.length) / signatureBits) ** 3;
      }
      near(found[`photo ${i}`] ?? 0, total / Math.sqrt(own.size * stored.size), 1e-4);
    }
  });
}

test('a sketch reads as the manual says, and its checksum is that of zlib', async () => {
  const file = path.join(scratch(), 'index.vwi');
  const index = await ImageIndex.open(file, { vocabulary });
  await index.addAll(items);
  await index.close();
  const sql = 'SELECT key, id, data, sketches.checksum FROM sketches JOIN images USING (key)';
  for (const { key, id, data, checksum } of querySql(file, sql)) {
    assert.equal(checksum, crc32(data, key));
    const [bytes, image] = [Buffer.from(data), features[id.split(' ')[1]]];
    const [count, width, height, , mapWords] = [4, 8, 12, 16, 20].map((at) =>
      bytes.readUInt32LE(at),
    );
    const [pixel, [bits, low, xBits, yBits]] = [bytes.readFloatLE(16), bytes.subarray(24)];
    assert.deepEqual([count, width, height], [image.count, image.width, image.height]);
    let at = 8 * 28 + count * bits;
    const read = (length) =>
      Array.from({ length }, () => (bytes[at >> 3] >> (at++ & 7)) & 1).reduce(
        (sum, bit, i) => sum + bit * 2 ** i,
        0,
      );
    const ones = Array.from({ length: 64 * mapWords }, (_, i) => (read(1) ? i : [])).flat();
    const words = ones.map((place, i) => (place - i) * 2 ** low + read(low));
    at = 8 * Math.ceil(at / 8);

    const expected = [...(await vocabulary.quantize(image)).words.entries()].sort(
      (a, b) => a[1] - b[1],
    );
    assert.deepEqual(
      words,
      expected.map(([, word]) => word),
    );
    for (const [feature] of expected) {
      const [x, y, size, angle] = image.keypoints.subarray(5 * feature);
      near((read(xBits) * width) / (2 ** xBits - 1) - 0.5, x, 0.34 * pixel);
      near((read(yBits) * height) / (2 ** yBits - 1) - 0.5, y, 0.34 * pixel);
      near(read(7), 12 * Math.log2(size / pixel), 0.501);
      near((((read(7) * 360) / 128 - angle + 540) % 360) - 180, 0, 1.41);
    }
    assert.equal(bytes.length, Math.ceil(at / 8) + 8);
  }
});

test('the first pass keeps the best images, for one query and for many at once', async () => {
  // Each image is a run of one photo's features, so a query has few relatives among many strangers.
  const part = (image, from, count) => ({
    ...image,
    count,
    keypoints: image.keypoints.subarray(5 * from, 5 * (from + count)),
    descriptors: image.descriptors.subarray(128 * from, 128 * (from + count)),
  });
  const rich = features.filter(({ count }) => count === 200);
  const parts = rich.flatMap((image) => Array.from({ length: 170 }, (_, i) => part(image, i, 30)));
  assert.ok(parts.length > 1000);
  const index = await ImageIndex.open({ vocabulary });
  await index.addAll(parts.map((image, i) => ({ id: `${i}`, image })));
  const ask = (id, top) => index.search({ id }, { top, verify: false });
  const ids = parts.flatMap((_, i) => (i % 30 === 0 ? `${i}` : []));
  const together = await Promise.all(ids.map((id) => ask(id, 3)));
  for (const [i, id] of ids.entries()) {
    assert.deepEqual(await ask(id, 3), together[i]);
    assert.deepEqual((await ask(id, Infinity)).slice(0, 3), together[i]);
  }
  await index.close();
});

test('with few words, large strangers do not crowd out a small match', async () => {
  const next = random(9);
  const madeUp = (count) => ({
    ...query,
    count,
    keypoints: new Float32Array(5 * count).fill(2),
    descriptors: Uint8Array.from({ length: 128 * count }, () => 256 * next()),
  });
  const words = await Vocabulary.fromCentroids({ data: madeUp(1024).descriptors, dims: 128 });
  const index = await ImageIndex.open({ vocabulary: words });
  await index.addAll(Array.from({ length: 400 }, (_, i) => ({ id: `${i}`, image: madeUp(1000) })));
  const [whole, icon] = [madeUp(400), madeUp(15)];
  whole.descriptors.set(icon.descriptors);
  await index.add(icon, { id: 'icon' });
  const [all, [best]] = await Promise.all(
    [Infinity, 1].map((top) => index.search(whole, { top, verify: false })),
  );
  assert.deepEqual([all[0].id, best.id], ['icon', 'icon']);
  await index.close();
});

test('a search is answered before the adds that were waiting', async () => {
  const index = await ImageIndex.open({ vocabulary });
  await index.add(photo('astronaut'));
  const bytes = readFileSync(photo('cat'));
  let added = 0;
  const adding = Array.from({ length: 40 + 8 * runtimeInfo().threads }, (_, i) =>
    index.add(bytes, { id: `${i}` }).then(() => added++),
  );
  await Promise.race(adding);
  assert.equal((await index.search(QUERY))[0].id, photo('astronaut'));
  assert.ok(added < adding.length - 5, `${added} of ${adding.length}`);
  await Promise.all(adding);
  await index.close();
});

for (const scoring of ['asmk', 'tfidf']) {
  test(`${scoring}: after any adds, replacements and removals, scores equal a fresh build's`, async () => {
    const step = fc.record({
      id: fc.nat(7),
      image: fc.option(fc.nat(features.length - 1), { freq: 3 }),
      search: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 40 }), async (steps) => {
        const [live, fresh] = await Promise.all(
          [1, 2].map(() => ImageIndex.open({ vocabulary, scoring })),
        );
        const expected = new Map();
        for (const { id, image, search } of steps) {
          if (image === null)
            assert.equal(await live.remove(`${id}`), Number(expected.delete(`${id}`)));
          else await live.add(expected.set(`${id}`, features[image]).get(`${id}`), { id: `${id}` });
          if (search) await scores(live);
        }
        await fresh.addAll([...expected].map(([id, image]) => ({ id, image })));
        assert.deepEqual(await scores(live), await scores(fresh));
        assert.equal(Object.keys(await scores(live)).length, expected.size);
        await Promise.all([live.close(), fresh.close()]);
      }),
      { numRuns: 4 },
    );
  });

  test(`${scoring}: an index of no image, one image, none, and one again`, async () => {
    const index = await ImageIndex.open({ vocabulary, scoring });
    for (let round = 0; round < 2; round++) {
      assert.deepEqual(await index.search(QUERY), []);
      await index.add(photo('astronaut'));
      const [hit, ...rest] = await index.search(QUERY);
      assert.deepEqual([hit.id, hit.verified, rest], [photo('astronaut'), true, []]);
      assert.ok(scoring === 'tfidf' ? hit.score === 0 : hit.score > 0 && hit.score <= 1);
      await index.remove(photo('astronaut'));
    }
    await index.close();
  });
}

test('when every idf is 0, raw counts break the tie', async () => {
  const index = await ImageIndex.open({
    vocabulary: await Vocabulary.train(features, { words: 3 }),
    scoring: 'tfidf',
  });
  await index.addAll(items.slice(0, 4));
  const hits = await index.search(features[2], { verify: false });
  assert.deepEqual([hits[0].id, hits.map(({ score }) => score)], ['photo 2', [0, 0, 0, 0]]);
  await index.close();
});

test('hits do not depend on the number of threads', async () => {
  await sameOnAnyThreads(async () => {
    const { index } = await ImageIndex.build(items, { words: 100 });
    return index.search(query).finally(() => index.close());
  });
});
