// Files of kinds and sizes that the data sets lack, made of their photos.
import sharp, { type Sharp } from 'sharp';
import { type Data, scratch } from './data.mjs';
import { lettering } from './edits.mjs';

async function mosaic(
  photos: string[],
  across: number,
  width: number,
  height: number,
): Promise<Sharp> {
  const tiles = photos.map((photo) =>
    sharp(photo).resize(width, height).png({ compressionLevel: 0 }).toBuffer(),
  );
  return sharp(await Promise.all(tiles), { join: { across } }).removeAlpha();
}

async function screenshot(seed: number, photo: string): Promise<Sharp> {
  const lines = Array.from({ length: 52 }, (_, line) =>
    lettering(100 * seed + line, 340, 90 + 25 * line, 1400, 12, '#222'),
  );
  const bars =
    '<rect width="2560" height="1440" fill="#fff"/><rect width="300" height="1440" fill="#234"/>';
  const page = `<svg xmlns="http://www.w3.org/2000/svg" width="2560" height="1440">${bars}${lines.join('')}</svg>`;
  return sharp(Buffer.from(page)).composite([
    { input: await sharp(photo).resize(640, 480).toBuffer(), left: 1850, top: 90 },
  ]);
}

interface Kind {
  count: number;
  extension: string;
  make: (data: Data, i: number) => Sharp | Promise<Sharp>;
}

const some = (files: string[], from: number, count: number): string[] =>
  Array.from({ length: count }, (_, i) => files[(from + i) % files.length] ?? '');

const KINDS = {
  '64 px icons': {
    count: 300,
    extension: 'png',
    make: (data, i) =>
      sharp(data.files('caltech34')[3 * i])
        .resize(64, 64)
        .ensureAlpha(),
  },
  '12 MP JPEGs': {
    count: 6,
    extension: 'jpg',
    make: async (data, i) =>
      (await mosaic(some(data.files('books', 'query'), 16 * i, 16), 4, 1008, 756)).jpeg({
        quality: 92,
      }),
  },
  '2560×1440 screenshots': {
    count: 6,
    extension: 'png',
    make: (data, i) => screenshot(i, data.files('actions')[i] ?? ''),
  },
  '1 MP of foliage': {
    count: 6,
    extension: 'jpg',
    make: (data, i) => {
      const forests = data.files('scene15').filter((file) => /forest/i.test(file));
      return mosaic(some(forests, 16 * i, 16), 4, 256, 256);
    },
  },
} satisfies Record<string, Kind>;

export const PICTURE_KINDS = Object.keys(KINDS) as (keyof typeof KINDS)[];

export async function makePictures(
  data: Data,
  name: keyof typeof KINDS,
  count: number = KINDS[name].count,
): Promise<string[]> {
  const { extension, make }: Kind = KINDS[name];
  const files = Array.from({ length: count }, (_, i) => scratch(`${name} ${i}.${extension}`));
  for (const [i, file] of files.entries()) await (await make(data, i)).toFile(file);
  return files;
}
