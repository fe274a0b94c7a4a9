// Files as cameras, phones, scanners and editors leave them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { parse } from 'csv-parse/sync';
import sharp from 'sharp';
import { findDuplicates, readImage } from 'visual-words';
import { be32, box, join, pictureTags, pngChunk, tiffOf } from '../support/bytes.mjs';
import { folderOf } from '../support/copies.mjs';
import { jpeg } from '../support/flat-images.mjs';
import { MAGICK, needs } from '../support/helpers.mjs';
import { assertResembles, assertShows, sample, upright } from '../support/likeness.mjs';

const [WIDTH, HEIGHT] = [320, 240];
const picture = await sample('astronaut', WIDTH, HEIGHT);
const convert = (input, ...args) => execFileSync(MAGICK, ['-', ...args], { input });

test(
  'of a HEIC or AVIF with several pictures, the primary one is read',
  needs(MAGICK),
  async () => {
    const second = await sample('coffee', 256, 320);
    const root = await folderOf({ 'second.png': second });
    for (const format of ['heic', 'avif']) {
      const file = path.join(root, `both.${format}`);
      convert(picture, path.join(root, 'second.png'), '-quality', '90', file);
      const bytes = readFileSync(file);
      await assertShows(bytes, picture, { tolerance: 6 });
      const lastEntry = bytes.lastIndexOf('infe', bytes.indexOf('iprp'));
      bytes.writeUInt16BE(bytes.readUInt16BE(lastEntry + 8), bytes.indexOf('pitm') + 8);
      await assertShows(bytes, second, { tolerance: 6 });
    }
  },
);

test('an AVIF that is branded as animated is read', async () => {
  const file = await sharp(picture).avif({ effort: 0, quality: 90 }).toBuffer();
  file.write('avis', 8);
  await assertShows(file, picture);
});

test("a PNG's orientation counts after its pixels too", async () => {
  for (const orientation of [3, 6]) {
    const exif = pngChunk('eXIf', tiffOf({ 274: orientation }));
    const file = join(picture.subarray(0, -12), exif, picture.subarray(-12));
    await assertShows(file, await upright(picture, orientation), { tolerance: 0 });
  }
});

const SAMPLES = [
  [Int8Array, -128, 127],
  [Int16Array, 144, 472],
  [Int16Array, -3000, -1000],
  [Uint32Array, 1000, 4e9],
  [Int32Array, -2e9, 2e9],
  [Float32Array, 0, 1],
  [Float32Array, 1e-7, 2e-7],
  [Float32Array, 300, 12_300],
  [Float32Array, -5, 5],
];

const inks = {
  grey: await sharp(picture).greyscale().raw().toBuffer(),
  colour: await sharp(picture).raw().toBuffer(),
};

for (const [Type, black, white] of SAMPLES) {
  test(`a TIFF of ${Type.name} samples from ${black} to ${white} is not flat`, async () => {
    for (const data of Object.values(inks)) {
      const samples = Type.from(data, (value) => black + (value / 255) * (white - black));
      const expected = { data, width: WIDTH, height: HEIGHT };
      await assertShows(tiffOf(pictureTags(samples, WIDTH, HEIGHT)), expected);
    }
  });
}

test('values that are missing from a TIFF of floats do not flatten the rest', async () => {
  const samples = Float32Array.from(inks.grey, (value) => 500 + value);
  samples.set([NaN, Infinity, -3.4e38]);
  const expected = { data: inks.grey, width: WIDTH, height: HEIGHT };
  await assertShows(tiffOf(pictureTags(samples, WIDTH, HEIGHT)), expected);
});

/** The fourth channel is empty in the left half. */
async function withFourthChannel(png, meaning) {
  const { data, info } = await sharp(png).ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  const { width, height } = info;
  for (let i = 0; i < width * height; i++) if (i % width < width / 2) data[4 * i + 3] = 0;
  return tiffOf({ ...pictureTags(new Uint8Array(data), width, height), 338: meaning });
}

test("a TIFF's saved selection hides nothing, while its alpha does", async () => {
  const large = await sample('astronaut', 1400, 1000);
  await assertShows(await withFourthChannel(picture, 0), picture, { tolerance: 0 });
  await assertShows(await withFourthChannel(large, 0), large, { maxPixels: 1e5 });
  assert.equal((await readImage(await withFourthChannel(picture, 2))).data[0], 255);
});

test('a TIFF with a selection or with measurements is no copy of what it looks like', async () => {
  const heights = (offset) =>
    tiffOf(
      pictureTags(
        Float32Array.from(inks.grey, (value) => offset + value),
        WIDTH,
        HEIGHT,
      ),
    );
  const root = await folderOf({
    'flat.png': picture,
    'selection.tif': await withFourthChannel(picture, 0),
    'low.tif': heights(100),
    'high.tif': heights(900),
  });
  assert.deepEqual(await findDuplicates(root), []);
});

const DAMAGED = { code: 'INVALID_IMAGE' };

for (const progressive of [false, true]) {
  test(`a ${progressive ? 'progressive' : 'baseline'} JPEG may lack its end marker, but no more`, async () => {
    const large = await sample('astronaut', 1600, 1200);
    for (const [source, options] of [[picture], [large, { maxPixels: 1e4 }]]) {
      const file = await sharp(source).jpeg({ progressive }).toBuffer();
      for (const lost of [1, 2])
        await assertShows(file.subarray(0, -lost), file, { tolerance: 0, ...options });
      for (const lost of [progressive ? 4 : 20, 100, 1000, file.length >> 1])
        await assert.rejects(readImage(file.subarray(0, -lost), options), DAMAGED, `${lost} bytes`);
    }
  });
}

test('a JPEG that ends between two scans is damaged', async () => {
  const files = [
    await sharp(picture).jpeg({ progressive: true }).toBuffer(),
    jpeg(64, 64, { layout: 'planar' }),
  ];
  for (const file of files) {
    const lastScan = file.lastIndexOf(Buffer.of(0xff, 0xda));
    await assert.rejects(readImage(file.subarray(0, lastScan)), DAMAGED);
  }
});

test(
  'a picture in a format that is not read is named, and not called damaged',
  needs(MAGICK),
  async () => {
    const scan = await sharp(picture).jpeg().toBuffer();
    const tags = pictureTags(new Uint8Array(inks.colour), WIDTH, HEIGHT);
    const apple = pngChunk('CgBI', be32(0x50002006));
    for (const [file, message] of [
      [convert(picture, 'psd:-'), /PSD/],
      [convert(picture, 'jp2:-'), /JPEG 2000/],
      [convert(picture, 'j2k:-'), /JPEG 2000/],
      [tiffOf({ ...tags, 259: 6, 262: 6, 513: { at: scan }, 514: scan.length }), /old-style JPEG/],
      [tiffOf(pictureTags(new Float64Array(64), 8, 8)), /64-bit/],
      [tiffOf({ ...tags, 259: 34925 }), /LZMA/],
      [join(picture.subarray(0, 8), apple, picture.subarray(8)), /CgBI/],
      [join(box('ftyp', 'avis', be32(0), 'msf1'), box('moov')), /sequence/],
    ])
      await assert.rejects(readImage(file), { code: 'UNSUPPORTED_FORMAT', message });
  },
);

const collection = path.join(process.env.VISUAL_WORDS_DATA ?? '', 'ordinary');

test(
  'a collection of everyday files shows what it should',
  { skip: !existsSync(collection) && 'VISUAL_WORDS_DATA is not set' },
  async (t) => {
    const rows = parse(readFileSync(path.join(collection, 'truth.csv')), { columns: true });
    assert.ok(rows.length > 0);
    for (const { file, shows } of rows) {
      const [image, expected] = [file, shows].map((name) => path.join(collection, name));
      await t.test(file, () =>
        /^(psd|jp2|oldjpeg|cgbi)/.test(file)
          ? assert.rejects(readImage(image), { code: 'UNSUPPORTED_FORMAT' })
          : assertResembles(image, expected),
      );
    }
  },
);
