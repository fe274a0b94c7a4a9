import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import sharp from 'sharp';
import { findDuplicates, readImage } from 'visual-words';
import { withinCost } from '../../dist/image/confine.js';
import { loadingFault } from '../../dist/image/faults.js';
import { loadPixels } from '../../dist/image/picture.js';
import { folderOf, namesOf, takenAt } from '../support/copies.mjs';
import { jxl } from '../support/jpeg-xl.mjs';
import { assertShows, sample, upright } from '../support/likeness.mjs';

const picture = await sample();

test('JPEG XL is read: lossy, lossless, grey, deep and transparent', async () => {
  await assertShows(jxl(picture, { quality: 90 }), picture);
  await assertShows(jxl(picture, { depth: 16 }), picture);
  for (const image of [
    sharp(picture),
    sharp(picture).toColourspace('b-w'),
    sharp(picture).ensureAlpha(0.5),
  ]) {
    const png = await image.toBuffer();
    await assertShows(jxl(png), png, { tolerance: 0 });
  }
});

test('JPEG XL is turned upright, and a region is of the upright picture', async () => {
  const region = { x: 20, y: 30, width: 200, height: 180 };
  for (const orientation of [3, 5, 6]) {
    const [file, expected] = [jxl(picture, { orientation }), await upright(picture, orientation)];
    await assertShows(file, expected, { tolerance: 0 });
    const [ours, theirs] = await Promise.all(
      [file, expected].map((image) => loadPixels(image, { region, workingSize: (size) => size })),
    );
    assert.deepEqual(Buffer.from(ours.pixels.data), theirs.pixels.data);
  }
});

test('JPEG XL that is cut short is damaged, and one that is too large is refused from its header', async () => {
  const file = jxl(picture, { quality: 90 });
  const cut = file.subarray(0, file.length >> 1);
  await assert.rejects(readImage(cut), { code: 'INVALID_IMAGE', message: /JPEG XL/ });
  await assert.rejects(readImage(cut, { pixelLimit: 9999 }), { code: 'LIMIT' });
  // By bits: a height of 16,000 in 18 of them, a square shape, and defaults for all the rest.
  const header = Buffer.alloc(10_000);
  header.writeUInt16BE(0xff0a);
  header.writeUInt32LE((2 << 1) | (15_999 << 3) | (1 << 21) | (3 << 24), 2);
  header[6] = 1;
  await assert.rejects(readImage(header), { code: 'LIMIT', message: /decoding this JPEG XL/ });
});

test('a decoder cannot take far more memory than was expected', () => {
  const memory = new WebAssembly.Memory({ initial: 1 });
  const grow = (pages) =>
    withinCost('JPEG XL', { memory: 2 ** 20, work: 0 }, () => memory.grow(pages));
  assert.equal(grow(15), 1);
  assert.throws(() => grow(100), { code: 'LIMIT', message: /more memory/ });
  assert.equal(memory.grow(100), 16);
});

test('a missing package is named', () => {
  assert.throws(
    () => createRequire(import.meta.url)('./absent'),
    (cause) => {
      const { code, message } = loadingFault('RAW', 'absent', cause);
      return code === 'UNSUPPORTED_FORMAT' && /RAW needs the optional package absent/.test(message);
    },
  );
});

test('among copies, JPEG XL is kept before its export, and an animation stays apart', async () => {
  const other = await sample('coffee');
  const frames = await sharp([other, picture], { join: { animated: true } })
    .webp({ lossless: true })
    .toBuffer();
  await assertShows(jxl(frames), other, { tolerance: 0 });
  const root = await folderOf({
    'master.png': jxl(picture),
    'export.jpg': sharp(picture).jpeg({ quality: 85 }),
    'animation.png': jxl(frames),
    'still.png': other,
  });
  assert.deepEqual(namesOf(await findDuplicates(root)), [['master.png', 'export.jpg']]);
});

test('JPEG XL keeps apart shots that were taken at different times', async () => {
  const shot = async (time) => jxl(await sharp(picture).withExif(takenAt(time)).jpeg().toBuffer());
  const files = { 'a.png': await shot('18:02:09'), 'b.png': await shot('18:02:10') };
  assert.deepEqual(await findDuplicates(await folderOf(files)), []);
});
