import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { DatabaseSync } from '@photostructure/sqlite';
import * as fc from 'fast-check';
import { ImageIndex, sift, Vocabulary } from 'visual-words';
import {
  cosine,
  descriptorsOf,
  near,
  photo,
  PHOTOS,
  QUERY,
  rowsOf,
  sameOnAnyThreads,
  scratch,
} from '../support/helpers.mjs';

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

test('ASMK* scores equal the formula', async () => {
  const file = path.join(scratch(), 'index.vwi');
  const index = await ImageIndex.open(file, { vocabulary });
  await index.addAll(items);
  const found = await scores(index);
  await index.close();

  // The rotation, read as docs/file-formats.md describes.
  const database = new DatabaseSync(file);
  const model = Buffer.from(database.prepare('SELECT model FROM header').get().model);
  database.close();
  const end = 28 + model.readUInt32LE(12);
  const start =
    Math.ceil(end / 8) * 8 + JSON.parse(model.toString('utf8', 28, end)).model.axes.data.offset;
  const axes = rowsOf({
    data: Float32Array.from({ length: 128 * 128 }, (_, i) => model.readFloatLE(start + 4 * i)),
    dims: 128,
  });
  near(cosine([...axes[3]], [...axes[70]]), 0, 1e-5);

  const centres = rowsOf(vocabulary.centroids);
  const postingsOf = async (image, k) => {
    const [sums, descriptors] = [new Map(), descriptorsOf(image)];
    (await vocabulary.quantize(image, { k })).words.forEach((word, row) => {
      const sum = sums.get(word) ?? Array(128).fill(0);
      sums.set(
        word,
        sum.map((value, i) => value + descriptors[Math.floor(row / k)][i] - centres[word][i]),
      );
    });
    return new Map(
      [...sums].map(([word, sum]) => [
        word,
        axes.map((axis) => axis.reduce((total, value, i) => total + value * sum[i], 0) > 0),
      ]),
    );
  };
  const [asked, own] = [await postingsOf(query, 5), await postingsOf(query, 1)];
  for (const [i, image] of features.entries()) {
    const stored = await postingsOf(image, 1);
    let total = 0;
    for (const [word, bits] of stored) {
      if (asked.has(word))
        total +=
          Math.max(0, 1 - bits.filter((bit, at) => bit !== asked.get(word)[at]).length / 64) ** 3;
    }
    near(found[`photo ${i}`], total / Math.sqrt(own.size * stored.size), 1e-4);
  }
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
