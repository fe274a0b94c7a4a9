// Files for the tests of duplicates.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import { loadEdits, scratch } from './helpers.mjs';

const { lettering } = await loadEdits();

/** Writes the files, each given as bytes or as a pipeline of sharp, into a new folder. */
export async function folderOf(files) {
  const root = scratch();
  for (const [name, source] of Object.entries(files)) {
    const [file, content] = [path.join(root, name), await source];
    mkdirSync(path.dirname(file), { recursive: true });
    if (Buffer.isBuffer(content)) writeFileSync(file, content);
    else await content.toFile(file);
  }
  return root;
}

/** Each group as the names of its files, in its own order. */
export const namesOf = (groups) => groups.map(({ ids }) => ids.map((id) => path.basename(id)));

/** A page of text of which only the last letter depends on `total`. */
export function receipt(total) {
  const lines = Array.from({ length: 20 }, (_, i) =>
    lettering(i + 1, 30, 30 + 28 * i, 400, 15, '#000'),
  );
  const last = `<path d="M400 ${620 + 4 * total}h10M${398 + 3 * total} 620v16" stroke="#000" stroke-width="2"/>`;
  const page = `<rect width="480" height="680" fill="#fff"/>${lines.join('')}${last}`;
  return sharp(
    Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg" width="480" height="680">${page}</svg>`),
  ).removeAlpha();
}

export const takenAt = (time, fraction) => ({
  IFD0: { Make: 'Maker', Model: 'Model 1' },
  IFD2: {
    DateTimeOriginal: `2024:05:31 ${time}`,
    ...(fraction && { SubSecTimeOriginal: fraction }),
  },
});
