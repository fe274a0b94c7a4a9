import { mkdirSync } from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import { readImage } from 'visual-words';
import { paint, photo, random } from './helpers.mjs';

export const TEXTURES = ['brick', 'galaxies', 'gravel'];
const sources = Object.fromEntries(
  await Promise.all(TEXTURES.map(async (name) => [name, await readImage(photo(name))])),
);

/** A pixel of a texture, from the top half of its photo for training and the bottom for testing. */
export function texel(label, half, left, top, x, y) {
  const { data, width, height } = sources[label];
  return data[(half * (height >> 1) + top + y) * width + left + x];
}

/** Crops of three real textures. */
export function crops(perClass, half = 0, size = 80) {
  const next = random(1 + half);
  return TEXTURES.flatMap((label) =>
    Array.from({ length: perClass }, () => {
      const [left, top] = [Math.floor(400 * next()), Math.floor(140 * next())];
      return { image: paint(size, size, (x, y) => texel(label, half, left, top, x, y)), label };
    }),
  );
}

export async function savePng({ data, width, height }, file) {
  mkdirSync(path.dirname(file), { recursive: true });
  await sharp(data, { raw: { width, height, channels: 1 } })
    .toColourspace('b-w')
    .png()
    .toFile(file);
  return file;
}

/** Writes a folder for each class, and resolves with the files. */
export function saveAsFolders(items, folder) {
  return Promise.all(
    items.map(({ image, label }, i) =>
      savePng(image, path.join(folder, label, `${String(i).padStart(3, '0')}.png`)),
    ),
  );
}
