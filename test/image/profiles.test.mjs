import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { ImageIndex } from 'visual-words';
import { viewOf } from '../../dist/features/colour.js';
import { withPicture } from '../../dist/image/picture.js';
import { be16, be32, join } from '../support/bytes.mjs';
import { folderOf } from '../support/copies.mjs';
import { heifGrid } from '../support/flat-images.mjs';
import { MAGICK, mean, needs, photo, PHOTO_FOLDER } from '../support/helpers.mjs';
import { jxl } from '../support/jpeg-xl.mjs';
import { sample } from '../support/likeness.mjs';

/** The primaries and the gamma of Adobe RGB (1998), adapted to D50. */
function adobeRgb() {
  const xyz = (...values) =>
    join('XYZ ', be32(0, ...values.map((each) => Math.round(65536 * each))));
  const [white, curve] = [xyz(0.9642, 1, 0.8249), join('curv', be32(0, 1), be16(563, 0))];
  const tags = Object.entries({
    wtpt: white,
    rXYZ: xyz(0.60974, 0.31111, 0.01947),
    gXYZ: xyz(0.20528, 0.62567, 0.06087),
    bXYZ: xyz(0.14919, 0.06322, 0.74457),
    rTRC: curve,
    gTRC: curve,
    bTRC: curve,
  });
  let end = 132 + 12 * tags.length;
  const table = tags.map(([name, { length }]) =>
    join(name, be32((end += length) - length, length)),
  );
  const header = join(
    be32(end, 0, 0x02100000),
    'mntrRGB XYZ ',
    Buffer.alloc(12),
    'acsp',
    Buffer.alloc(28),
    white.subarray(8),
  );
  return join(
    Buffer.concat([header], 128),
    be32(tags.length),
    ...table,
    ...tags.map(([, body]) => body),
  );
}

const ADOBE = path.join(await folderOf({ 'adobe.icc': adobeRgb() }), 'adobe.icc');
const SIDE = 256;
const original = await sample('coffee', SIDE, SIDE);
const under = (profile) => sharp(original).withIccProfile(profile);
const fine = { quality: 95, chromaSubsampling: '4:4:4' };

/** The colours that every colour feature is made from. */
const coloursOf = (image) =>
  withPicture(image, { workingSize: (size) => size, colour: true }, (picture) =>
    viewOf(picture, {}),
  );

async function gapBetween(a, b) {
  const [first, second] = [await coloursOf(a), await coloursOf(b)];
  return mean(Array.from(first, (value, i) => Math.abs(value - second[i])));
}

const CONTAINERS = {
  JPEG: (image) => image.jpeg(fine).toBuffer(),
  PNG: (image) => image.png().toBuffer(),
  TIFF: (image) => image.tiff({ compression: 'lzw' }).toBuffer(),
  WebP: (image) => image.webp({ lossless: true }).toBuffer(),
  AVIF: (image) => image.avif({ effort: 0, quality: 90 }).toBuffer(),
  'JPEG XL': async (image) => jxl(await image.png().toBuffer()),
  'lossy JPEG XL': async (image) => jxl(await image.png().toBuffer(), { quality: 95 }),
  async HEIC(image) {
    const input = await image.png().toBuffer();
    const tile = execFileSync(MAGICK, ['-', '-quality', '90', 'heic:-'], { input });
    return heifGrid(tile, SIDE, 1, 1, undefined, (await sharp(input).metadata()).icc);
  },
};

for (const [name, profile] of Object.entries({ 'Display P3': 'p3', 'Adobe RGB': ADOBE })) {
  for (const [format, save] of Object.entries(CONTAINERS)) {
    test(
      `${format} in ${name} has the colours of sRGB`,
      format === 'HEIC' ? needs(MAGICK) : {},
      async () => {
        const [file, plain] = [await save(under(profile)), await save(sharp(original))];
        const stripped = await save(
          sharp(await under(profile).png().toBuffer(), { ignoreIcc: true }),
        );
        const [gap, ignored] = [await gapBetween(file, plain), await gapBetween(stripped, plain)];
        assert.ok(gap < 1.5 && ignored > 3, `${gap} with the profile, and ${ignored} without`);
      },
    );
  }
}

test('CMYK has the colours of its sRGB export', needs(MAGICK), async () => {
  const { icc } = await sharp(await under('srgb').toBuffer()).metadata();
  const root = await folderOf({
    'srgb.icc': icc,
    'inks.jpg': CONTAINERS.JPEG(under('cmyk')),
    'inks.tif': CONTAINERS.TIFF(under('cmyk')),
  });
  const [profile, exported] = ['srgb.icc', 'export.png'].map((name) => path.join(root, name));
  for (const file of ['inks.jpg', 'inks.tif'].map((name) => path.join(root, name))) {
    assert.equal((await sharp(file).metadata()).space, 'cmyk');
    execFileSync(MAGICK, [file, '-profile', profile, '-strip', exported]);
    const gap = await gapBetween(file, exported);
    assert.ok(gap < 1.5, `${file} differs by ${gap}`);
  }
});

test('a photo finds the same hit under any profile', async () => {
  const index = await ImageIndex.open();
  await index.addAll(PHOTO_FOLDER);
  for (const image of [under('srgb'), under('p3'), under(ADOBE), under('cmyk')])
    assert.equal((await index.identify(await CONTAINERS.JPEG(image))).hit?.id, photo('coffee'));
  await index.close();
});
