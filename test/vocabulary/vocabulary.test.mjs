import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import * as fc from 'fast-check';
import { sift, Vocabulary } from 'visual-words';
import { blobs, photo, PHOTOS, scratch } from '../support/helpers.mjs';

test('it learns from a one-shot stream of images, and names the bad ones', async () => {
  const vocabulary = await Vocabulary.train([...PHOTOS.slice(0, 4), Buffer.from('junk')].values(), {
    words: 50,
    rootSift: false,
  });
  assert.deepEqual([vocabulary.size, vocabulary.dims, vocabulary.training.images], [50, 128, 4]);
  assert.deepEqual(
    vocabulary.training.skipped.map(({ id }) => id),
    ['4'],
  );
  const { words } = await vocabulary.quantize(await sift(PHOTOS[0], { rootSift: false }));
  assert.ok(new Set(words).size > 40);
  await assert.rejects(vocabulary.quantize(await sift(PHOTOS[0])), { code: 'SETTINGS_MISMATCH' });
  await assert.rejects(Vocabulary.train([photo('cat')], { words: 50_000 }), {
    code: 'TOO_LITTLE_DATA',
  });
});

test('it learns from descriptors of any width', async () => {
  const points = blobs({ count: 500, dims: 7, clusters: 5, Type: Float32Array });
  const { words } = await (await Vocabulary.train(points, { words: 5 })).quantize(points);
  assert.equal(new Set(words).size, 5);
  assert.ok(words.every((word, i) => word === words[100 * points.labels[i]]));
});

test('given centres are kept as they are, through saving and loading', async () => {
  for (const count of [3, 9000]) {
    const { data, dims } = blobs({ count, dims: 16, clusters: 3, spread: 30, Type: Float32Array });
    const vocabulary = await Vocabulary.fromCentroids({ data, dims });
    const file = path.join(scratch(), 'words.vwv');
    await vocabulary.save(file);
    const loaded = await Vocabulary.load(file);
    assert.deepEqual(loaded.centroids, { data, dims });
    assert.deepEqual(
      await loaded.quantize({ data, dims }, { k: 2 }),
      await vocabulary.quantize({ data, dims }, { k: 2 }),
    );
    assert.deepEqual(readdirSync(path.dirname(file)), ['words.vwv']);
  }
});

test('lifted caps survive saving', async () => {
  const file = path.join(scratch(), 'words.vwv');
  await (await Vocabulary.train([photo('cat')], { words: 4, maxPixels: Infinity })).save(file);
  assert.equal((await Vocabulary.load(file)).features.maxPixels, Infinity);
});

test('a bad model file says what is wrong with it', async () => {
  const file = path.join(scratch(), 'words.vwv');
  await (
    await Vocabulary.fromCentroids([
      [1, 2],
      [3, 4],
    ])
  ).save(file);
  const good = readFileSync(file);
  const refused = (bytes, expected) => {
    writeFileSync(file, bytes);
    return assert.rejects(Vocabulary.load(file), { file, ...expected });
  };
  const resealed = (bytes) => {
    bytes.writeUInt32LE(crc32(bytes.subarray(0, 24)), 24);
    bytes.writeUInt32LE(crc32(bytes.subarray(0, -4)), bytes.length - 4);
    return bytes;
  };
  await fc.assert(
    fc.asyncProperty(fc.nat(good.length - 1), (length) =>
      refused(good.subarray(0, length), { code: 'DAMAGED', message: /truncated/ }),
    ),
  );
  for (let at = 0; at < good.length; at++)
    await refused(
      good.map((byte, i) => (i === at ? byte ^ (1 << (at % 8)) : byte)),
      { code: 'DAMAGED', message: /checksum/ },
    );
  await refused(readFileSync(photo('cat')), {
    code: 'WRONG_KIND',
    message: /not a visual-words model/,
  });
  await refused(
    resealed(Buffer.from(good.toString('latin1').replace('vocabulary', 'classifier'), 'latin1')),
    { code: 'WRONG_KIND', message: /"classifier", not "vocabulary"/ },
  );
  await refused(resealed(Buffer.from(good).fill(99, 8, 9)), {
    code: 'NEWER_VERSION',
    message: /version 99/,
  });
  await refused(
    resealed(Buffer.from(good.toString('latin1').replace('"dims":2', '"dims":3'), 'latin1')),
    { code: 'DAMAGED' },
  );
});

test('saving does not overwrite what is not a model', async () => {
  const file = path.join(scratch(), 'cat.jpg');
  copyFileSync(photo('cat'), file);
  await assert.rejects((await Vocabulary.fromCentroids([[1]])).save(file), { code: 'WRONG_KIND' });
  assert.deepEqual(readFileSync(file), readFileSync(photo('cat')));
});
