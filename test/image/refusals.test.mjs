import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import * as vw from 'visual-words';
import { processItems } from '../../dist/image/source.js';
import { makeThumbnails } from '../../dist/report/pictures.js';
import { bmp, png } from '../support/flat-images.mjs';
import {
  LIMITS_MEMORY,
  MAGICK,
  collect,
  needs,
  paint,
  photo,
  PHOTOS,
  runScript,
  scratch,
} from '../support/helpers.mjs';

const OVER = { code: 'LIMIT', message: /pixels .* over the limit of 9,999/ };

test('pixelLimit refuses from the header, in every form of image', async () => {
  const file = await png(100, 100);
  for (const image of [file, bmp(100, 100), paint(100, 100, () => 0)]) {
    assert.equal((await vw.readImage(image, { pixelLimit: 10_000 })).width, 100);
    await assert.rejects(vw.readImage(image, { pixelLimit: 9999 }), OVER);
  }
  const cut = file.subarray(0, -30);
  await assert.rejects(vw.readImage(cut), { code: 'INVALID_IMAGE' });
  await assert.rejects(vw.readImage(cut, { pixelLimit: 9999 }), OVER);
  await assert.rejects(vw.readImage(file, { pixelLimit: 0 }), RangeError);
});

test('pixelLimit holds for HEIC', needs(MAGICK), async () => {
  const file = execFileSync(MAGICK, ['-size', '100x100', 'xc:gray', 'heic:-']);
  await assert.rejects(vw.readImage(file, { pixelLimit: 9999 }), OVER);
});

test('every call that reads images takes pixelLimit, and no model keeps it', async () => {
  const [large, limit] = [photo('cat'), { pixelLimit: 9999 }];
  const small = await Promise.all(
    PHOTOS.slice(0, 6).map((file) => sharp(file).resize(90, 90).png().toBuffer()),
  );
  const images = [...small, large];
  const labelled = images.map((image, i) => ({ image, label: `class ${i % 2}` }));
  const masked = images.map((image, i) => ({ image, mask: paint(90, 90, () => 1 + (i % 2)) }));
  const few = { words: 8, topics: 2, sweeps: 2, ...limit };
  const classifier = await vw.ImageClassifier.train(labelled, { method: 'nn', ...limit });
  const topics = await vw.TopicModel.train(images, { model: 'lda', ...few });
  const regions = await vw.RegionClassifier.train(masked, few);
  const vocabulary = await vw.Vocabulary.train(images, { words: 8, ...limit });
  const projection = await vw.RandomProjection2D.create({
    width: 8,
    height: 8,
    columns: 2,
    rows: 2,
  });
  for (const model of [classifier, topics]) assert.ok(!('pixelLimit' in model.settings));
  assert.deepEqual(await vw.sift(small[0], limit), await vw.sift(small[0]));

  for (const call of [
    () => vw.sift(large, limit),
    () => vw.denseSift(large, limit),
    () => classifier.predict(large, limit),
    () => classifier.encode(large, limit),
    () => topics.infer(large, limit),
    () => topics.perplexity([large], limit),
    () => regions.predict(large, limit),
    () => projection.project(large, limit),
  ])
    await assert.rejects(call, OVER, String(call));

  const lists = [
    ...[classifier, topics, regions, vocabulary].map(({ training }) => training.skipped),
    (await vw.evaluateClassifier(classifier, labelled, limit)).skipped,
    (await vw.evaluateClassifier(classifier, labelled, { trainPerClass: 2, splits: 1, ...limit }))
      .skipped,
    (await regions.evaluate(masked, limit)).skipped,
    await collect(vw.extractFeatures([large], limit)),
    await collect(classifier.predictAll([large], limit)),
    await collect(projection.projectAll([large], limit)),
  ];
  assert.deepEqual(
    lists.map((list) => list.map(({ error }) => error?.code)),
    lists.map(() => ['LIMIT']),
  );
});

test('an SVG is never rendered, whatever it starts like', async () => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>';
  assert.equal((await sharp(Buffer.from(`<!--ftypavif-->${svg}`)).metadata()).format, 'svg');
  for (const start of [
    '<!--ftypavif-->',
    '<!--ftypheic-->',
    '<!--ftypmif1    avif-->',
    '<?a ftypavis?>',
    'RIFF<!--WEBP-->',
    'GIF8',
    '\x89PNG',
    '\0\0\0\x10ftypisomavif',
  ]) {
    const bytes = Buffer.from(start + svg, 'latin1');
    await assert.rejects(
      vw.readImage(bytes),
      { code: 'UNSUPPORTED_FORMAT', message: /known format/ },
      start,
    );
  }
});

test('dense features train a vocabulary, but are refused where keypoints are needed', async () => {
  const dense = await vw.denseSift(photo('cat'), { step: 16 });
  const index = await vw.ImageIndex.open();
  const mismatch = { code: 'SETTINGS_MISMATCH', message: /'dense'/ };
  await assert.rejects(index.add(dense, { id: 'dense' }), mismatch);
  await assert.rejects(index.search(dense), mismatch);
  await index.close();
  assert.equal((await vw.Vocabulary.train([dense], { words: 4 })).training.images, 1);
});

test("a fault that is not an image's own ends the work, and a stream's error does not", async () => {
  for (const fault of [
    new vw.VisualWordsError('NO_BINARY', 'no binary'),
    new vw.VisualWordsError('OUT_OF_MEMORY', 'no memory'),
    new TypeError('a bug'),
  ]) {
    const outcomes = processItems([{ id: 'a' }], {}, 'reading', () => Promise.reject(fault));
    await assert.rejects(collect(outcomes), (error) => error === fault);
  }
  const outcomes = await collect(
    vw.extractFeatures([createReadStream(photo('absent')), 42, readFileSync(photo('cat'))]),
  );
  assert.deepEqual(
    outcomes.map(({ error }) => error?.code),
    ['ENOENT', 'INVALID_ARGUMENT', undefined],
  );
});

test(
  'a decoder that runs out of memory does not call the image damaged',
  LIMITS_MEMORY,
  async () => {
    const code = await runScript(
      `import { execFileSync } from 'node:child_process';
       import { readFileSync } from 'node:fs';
       import { jpeg } from './test/support/flat-images.mjs';
       const file = jpeg(7500, 7500, { layout: 'progressive' });
       await vw.readImage(input);
       const used = 1024 * /VmData:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
       execFileSync('prlimit', ['--pid', String(process.pid), '--data=' + (used + 150e6)]);
       console.log(JSON.stringify(await vw.readImage(file, { maxPixels: 1e5 }).then(() => 'read', (error) => error.code)));`,
      photo('cat'),
    );
    assert.equal(code, 'OUT_OF_MEMORY');
  },
);

test('a very long picture has a thumbnail, and an id that is no file has none', async () => {
  const file = path.join(scratch(), 'long.png');
  writeFileSync(file, await png(80_000, 1));
  const thumbnails = await makeThumbnails([file, 'just an id']);
  assert.deepEqual(
    [file, 'just an id'].map((id) => thumbnails.get(id)?.width),
    [80_000, undefined],
  );
});
