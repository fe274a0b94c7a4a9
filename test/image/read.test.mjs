import assert from 'node:assert/strict';
import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { readImage, sift } from 'visual-words';
import { near, paint, photo, random, scratch } from '../support/helpers.mjs';

const meanGap = (a, b) =>
  a.data.reduce((sum, value, i) => sum + Math.abs(value - b.data[i]), 0) / a.data.length;

test('every form of input gives the same pixels', async () => {
  const file = photo('coffee');
  const bytes = readFileSync(file);
  const raw = await sharp(file).raw().toBuffer({ resolveWithObject: true });
  const rgba = await sharp(file).ensureAlpha().raw().toBuffer();
  const { width, height } = raw.info;
  const expected = await readImage(file);
  const forms = [
    pathToFileURL(file),
    bytes,
    new Uint8Array(bytes).buffer,
    new Blob([bytes]),
    createReadStream(file),
    new Blob([bytes]).stream(),
    { data: raw.data, width, height, channels: 3 },
    { data: new Uint8ClampedArray(rgba), width, height },
    expected,
  ];
  for (const form of forms) assert.deepEqual(await readImage(form), expected);
});

test('grey is the luma of the colours, at any width', async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 100 }), fc.nat(), async (width, seed) => {
      const next = random(seed);
      const data = Uint8Array.from({ length: width * 2 * 3 }, () => 256 * next());
      const grey = await readImage({ data, width, height: 2, channels: 3 });
      grey.data.forEach((value, i) =>
        near(value, 0.299 * data[3 * i] + 0.587 * data[3 * i + 1] + 0.114 * data[3 * i + 2], 1.1),
      );
    }),
  );
});

test('shrinking keeps to the area and the picture', async () => {
  const [fromFile, fromPixels] = await Promise.all(
    [photo('cat'), await readImage(photo('cat'))].map((input) =>
      readImage(input, { maxPixels: 10_000 }),
    ),
  );
  assert.ok(fromFile.width * fromFile.height <= 10_000 && fromFile.width * fromFile.height > 9700);
  assert.deepEqual({ ...fromPixels, data: 0 }, { ...fromFile, data: 0 });
  assert.ok(meanGap(fromFile, fromPixels) < 1);
  const line = await readImage(
    paint(5000, 1, () => 77),
    { maxPixels: 100 },
  );
  assert.deepEqual([line.width, line.height, new Set(line.data)], [100, 1, new Set([77])]);
});

test('all eight EXIF orientations give the upright image', async () => {
  const upright = await readImage(photo('rocket'));
  const { data, width, height } = upright;
  // By the EXIF standard: where the stored pixel (x, y) belongs in the upright image.
  const places = [
    (x, y) => [x, y],
    (x, y) => [width - 1 - x, y],
    (x, y) => [width - 1 - x, height - 1 - y],
    (x, y) => [x, height - 1 - y],
    (x, y) => [y, x],
    (x, y) => [width - 1 - y, x],
    (x, y) => [width - 1 - y, height - 1 - x],
    (x, y) => [y, height - 1 - x],
  ];
  for (const [i, place] of places.entries()) {
    const stored = paint(
      ...(i < 4 ? [width, height] : [height, width]),
      (x, y) => data[place(x, y)[1] * width + place(x, y)[0]],
    );
    const jpeg = await sharp(stored.data, { raw: stored })
      .withMetadata({ orientation: i + 1 })
      .jpeg({ quality: 98 })
      .toBuffer();
    const read = await readImage(jpeg);
    assert.deepEqual([read.width, read.height], [width, height]);
    assert.ok(meanGap(read, upright) < 1, `orientation ${i + 1}`);
    assert.ok(
      meanGap(
        await readImage(jpeg, { maxPixels: 5000 }),
        await readImage(photo('rocket'), { maxPixels: 5000 }),
      ) < 2,
    );
  }
});

test('an image with damaged EXIF is still read', async () => {
  const jpeg = await sharp(photo('cat'))
    .withMetadata({ orientation: 1 })
    .jpeg({ quality: 98 })
    .toBuffer();
  const exif = jpeg.indexOf('Exif');
  jpeg.fill(0xfe, exif + 10, exif + 60);
  assert.ok(meanGap(await readImage(jpeg), await readImage(photo('cat'))) < 1);
});

test('a logo on a transparent background, and 16-bit data in a narrow range, have features', async () => {
  const { data, width, height } = await readImage(photo('astronaut'));
  for (const ink of [0, 255]) {
    const rgba = Uint8Array.from({ length: 4 * data.length }, (_, i) =>
      i % 4 === 3 ? (data[i >> 2] > 128 ? 255 : 0) : ink,
    );
    assert.ok(
      (
        await sift(
          await sharp(rgba, { raw: { width, height, channels: 4 } })
            .png()
            .toBuffer(),
        )
      ).count > 300,
    );
  }
  const narrow = await sharp(
    Uint16Array.from(data, (value) => 1000 + 2 * value),
    { raw: { width, height, channels: 1 } },
  )
    .toColourspace('grey16')
    .png()
    .toBuffer();
  assert.ok((await sift(narrow)).count > 0.9 * (await sift(photo('astronaut'))).count);
});

test('what is not an image is refused by name', async () => {
  const folder = scratch();
  const cases = {
    'empty.jpg': ['', 'INVALID_IMAGE'],
    'text.jpg': ['just some words', 'UNSUPPORTED_FORMAT'],
    'drawing.png': [
      '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
      'UNSUPPORTED_FORMAT',
    ],
    'cut.jpg': [readFileSync(photo('cat')).subarray(0, 9000), 'INVALID_IMAGE'],
  };
  for (const [name, [content, code]] of Object.entries(cases)) {
    const file = path.join(folder, name);
    writeFileSync(file, content);
    await assert.rejects(readImage(file), { name: 'VisualWordsError', code, file });
  }
  await assert.rejects(readImage(path.join(folder, 'none.jpg')), { code: 'NOT_FOUND' });
  await assert.rejects(readImage(folder), /it is a folder/);
  await assert.rejects(readImage('https://example.com/a.jpg'), /nothing is downloaded/);
  await assert.rejects(
    readImage({ data: new Uint8Array(11), width: 2, height: 2, channels: 3 }),
    RangeError,
  );
});

test('changing or transferring the input after the call changes nothing', async () => {
  const expected = await readImage(photo('cat'));
  const [bytes, pixels] = [new Uint8Array(readFileSync(photo('cat'))), structuredClone(expected)];
  const reading = [readImage(bytes), readImage(pixels)];
  structuredClone([], { transfer: [bytes.buffer, pixels.data.buffer] });
  assert.deepEqual(await Promise.all(reading), [expected, expected]);
});
