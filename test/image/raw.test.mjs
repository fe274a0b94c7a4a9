import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { findDuplicates, readImage } from 'visual-words';
import { folderOf, namesOf } from '../support/copies.mjs';
import { jpeg } from '../support/flat-images.mjs';
import { assertResembles, assertShows, sample, upright } from '../support/likeness.mjs';
import { RAW_KINDS, rawFile } from '../support/raw-files.mjs';

const picture = await sample('astronaut', 800, 600);

for (const kind of RAW_KINDS) {
  test(`${kind} is read through its largest preview, upright`, async () => {
    const preview = await sharp(picture).resize(640).toBuffer();
    for (const orientation of [1, 6]) {
      const file = await rawFile(kind, picture, { orientation, previewWidth: 640 });
      await assertShows(file, await upright(preview, orientation));
    }
  });
}

test('a preview is turned in each of the eight ways', async () => {
  for (let orientation = 1; orientation <= 8; orientation++)
    await assertShows(
      await rawFile('dng', picture, { orientation }),
      await upright(picture, orientation),
    );
});

test('a RAW file with only a thumbnail is developed at its full size', async () => {
  for (const [previewWidth, orientation] of [
    [0, 1],
    [160, 6],
    [0, 2],
    [0, 3],
    [0, 4],
    [0, 5],
  ]) {
    const file = await rawFile('dng', picture, { previewWidth, orientation });
    await assertResembles(file, await upright(picture, orientation));
  }
});

test('the limits hold for a preview, and for a file that has none', async () => {
  for (const previewWidth of [800, 0]) {
    const file = await rawFile('dng', picture, { previewWidth });
    await assert.rejects(readImage(file, { pixelLimit: 479_999 }), { code: 'LIMIT' });
  }
  const preview = jpeg(16_000, 16_000, { layout: 'progressive' });
  await assert.rejects(readImage(await rawFile('raf', picture, { preview })), {
    code: 'LIMIT',
    message: /decoding this RAW image/,
  });
});

test('a damaged RAW file is read or refused', async () => {
  const small = await sample();
  const files = await Promise.all(RAW_KINDS.map((kind) => rawFile(kind, small)));
  const isRefusal = ({ code }) => ['INVALID_IMAGE', 'UNSUPPORTED_FORMAT', 'LIMIT'].includes(code);
  for (const file of files) await assert.rejects(readImage(file.subarray(0, 3000)), isRefusal);
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...files),
      fc.array(fc.tuple(fc.integer({ min: -300, max: 300 }), fc.nat(255)), { minLength: 3 }),
      async (bytes, changes) => {
        const damaged = Buffer.from(bytes);
        for (const [at, value] of changes) damaged[at < 0 ? damaged.length + at : at] = value;
        await readImage(damaged).catch((error) => assert.ok(isRefusal(error), error));
      },
    ),
  );
});

test('a RAW file is a copy of nothing but its own bytes, whatever it is called', async () => {
  const best = await sharp(picture).jpeg({ quality: 92 }).toBuffer();
  const files = { 'export.jpg': best, 'small.jpg': sharp(best).resize(400).jpeg() };
  for (const kind of RAW_KINDS) files[`${kind}.tif`] = await rawFile(kind, picture);
  files['nef copy.tif'] = files['nef.tif'];
  const groups = namesOf(await findDuplicates(await folderOf(files)));
  assert.deepEqual(groups.sort(), [
    ['export.jpg', 'small.jpg'],
    ['nef.tif', 'nef copy.tif'],
  ]);
});
