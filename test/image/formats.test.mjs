import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { ImageIndex, readImage } from 'visual-words';
import { makeThumbnails } from '../../dist/report/pictures.js';
import { MAGICK, needs, photo, PHOTO_FOLDER, scratch } from '../support/helpers.mjs';
import { correlation } from '../support/likeness.mjs';

const magick = (...args) =>
  execFileSync(MAGICK, args, { maxBuffer: 2 ** 28, stdio: ['ignore', 'pipe', 'ignore'] });

/** Our pixels and ImageMagick's, both upright, grey and over white. */
async function readBoth(file, ...steps) {
  const ours = await readImage(file);
  const theirs = await readImage(
    magick(
      `${file}[0]`,
      ...steps,
      '-auto-orient',
      '-background',
      'white',
      '-alpha',
      'remove',
      '-depth',
      '8',
      'ppm:-',
    ),
  );
  assert.deepEqual([ours.width, ours.height], [theirs.width, theirs.height], file);
  return [ours.data, theirs.data];
}

async function gapFromMagick(file, ...steps) {
  const [ours, theirs] = await readBoth(file, ...steps);
  return ours.reduce((sum, value, i) => sum + Math.abs(value - theirs[i]), 0) / ours.length;
}

/** A name, ImageMagick's options and format, and how far a lossy decoder may differ. */
const KINDS = [
  ['progressive.jpg', '-interlace plane'],
  ['cmyk.jpg', '-colorspace CMYK', '', 14],
  ['palette.png', '', 'png8:'],
  ['deep.png', '', 'png48:'],
  ['alpha.png', '-alpha set -channel A -evaluate set 80% +channel'],
  ['picture.webp', ''],
  ['picture.gif', ''],
  ['picture.tif', '-compress lzw'],
  ['deep.tif', '-depth 16 -colorspace gray'],
  ['picture.avif', '', '', 3],
  ['picture.heic', '', '', 3],
  ['plain.bmp', '', 'bmp3:'],
  ['os2.bmp', '-colors 200', 'bmp2:'],
  ['runs.bmp', '-colors 200 -compress RLE', 'bmp3:'],
  ['nibbles.bmp', '-colors 16 -compress none', 'bmp3:'],
  ['bits.bmp', '-threshold 50% -type bilevel', 'bmp3:'],
  ['fields.bmp', '-define bmp:subtype=RGB565'],
  ['alpha.bmp', '-alpha set -channel A -evaluate set 80% +channel'],
  ['picture.ppm', ''],
  ['text.ppm', '-compress none'],
  ['deep.pgm', '-depth 16'],
  ['shallow.pgm', '-depth 5'],
  ['bits.pbm', '-threshold 50%'],
  ['text.pbm', '-threshold 50% -compress none'],
];

const folder = scratch();
const make = ([name, options, format = ''], ...more) => {
  const file = path.join(folder, name);
  magick(
    photo('astronaut'),
    '-resize',
    '301x277!',
    ...more,
    ...options.split(' ').filter(Boolean),
    format + file,
  );
  return file;
};

test(
  'every format is read as ImageMagick reads it, finds the same hit, and has a thumbnail',
  needs(MAGICK),
  async (t) => {
    const index = await ImageIndex.open();
    await index.addAll(PHOTO_FOLDER);
    for (const kind of KINDS) {
      await t.test(kind[0], async () => {
        const file = make(kind);
        const gap = await gapFromMagick(
          file,
          ...(kind[0] === 'cmyk.jpg' ? ['-colorspace', 'sRGB'] : []),
        );
        assert.ok(gap < (kind[3] ?? 1), `they differ by ${gap}`);
        // Black and white alone make another picture.
        if (!kind[1].includes('threshold'))
          assert.equal((await index.identify(readFileSync(file))).hit?.id, photo('astronaut'));
        assert.equal((await makeThumbnails([file])).get(file).width, 301);
      });
    }
    await index.close();
  },
);

test(
  'a damaged file of any format is read or refused, and a truncated one refused',
  needs(MAGICK),
  async () => {
    const files = KINDS.map((kind) => readFileSync(make(kind, '-resize', '64x64!')));
    const isRefusal = ({ code }) => ['INVALID_IMAGE', 'UNSUPPORTED_FORMAT', 'LIMIT'].includes(code);
    for (const [i, bytes] of files.entries())
      await assert.rejects(
        readImage(bytes.subarray(0, Math.floor(0.7 * bytes.length))),
        isRefusal,
        KINDS[i][0],
      );
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...files.filter((_, i) => !/heic|gif/.test(KINDS[i][0]))),
        fc.array(fc.tuple(fc.nat(70), fc.nat(255)), { minLength: 1, maxLength: 3 }),
        async (bytes, changes) => {
          const damaged = Buffer.from(bytes);
          for (const [at, value] of changes) damaged[at] = value;
          await readImage(damaged).then(
            ({ data, width, height }) => assert.equal(data.length, width * height),
            (error) => assert.ok(isRefusal(error), error),
          );
        },
      ),
      { numRuns: 300 },
    );
  },
);

test('Netpbm headers may hold comments and any white space', async () => {
  const { data, width } = await readImage(Buffer.from('P2#a\r\n 3\t# b\n1\r\n\r\n4\n0 2\r\n4'));
  assert.deepEqual([width, [...data]], [3, [0, 128, 255]]);
  assert.deepEqual([...(await readImage(Buffer.from('P5 2 1 255\n\n '))).data], [10, 32]);
});

const collection = path.join(process.env.VISUAL_WORDS_DATA ?? '', 'formats');

test(
  'a collection of awkward files is read as ImageMagick reads it',
  { ...needs(MAGICK), ...(!existsSync(collection) && { skip: 'VISUAL_WORDS_DATA is not set' }) },
  async () => {
    const names = readdirSync(collection, { recursive: true }).filter(
      (name) => /\.\w+$/.test(name) && !/\.(txt|md)$/.test(name),
    );
    assert.ok(names.length > 0);
    for (const name of names) {
      const file = path.join(collection, name);
      if (name.endsWith('testorig12.jpg')) {
        await assert.rejects(readImage(file), {
          code: 'UNSUPPORTED_FORMAT',
          message: /12-bit JPEG/,
        });
        continue;
      }
      // CMYK has no one conversion, floats no one curve, and narrow 16-bit data is stretched on purpose.
      if (/cmyk|cymk|four_components|32f|16bit\..*tif/.test(name)) {
        const [ours, theirs] = await readBoth(file, '-colorspace', 'sRGB', '-auto-level');
        const likeness = correlation(ours, theirs);
        assert.ok(likeness > 0.9, `${name} correlates by ${likeness}`);
      } else {
        // Gamma is left alone, as sharp leaves it.
        const gap = await gapFromMagick(
          file,
          ...(name.endsWith('.png') ? ['-set', 'colorspace', 'sRGB'] : []),
          ...(name.endsWith('.gif') ? ['-background', 'none', '-coalesce'] : []),
        );
        assert.ok(gap < 1.5, `${name} differs by ${gap}`);
      }
    }
  },
);
