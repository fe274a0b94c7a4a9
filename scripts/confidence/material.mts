import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import { random } from '../../bench/support/maths.mjs';
import { fetchPhotos } from '../vocabulary/photos.mjs';
import { COLLECTIONS, type Material } from './collections.mjs';

async function sortMaterial(cache: string): Promise<Material> {
  const material: Material = { photos: [], cutOuts: [] };
  for (const file of await fetchPhotos(cache)) {
    const { width, height, hasAlpha } = await sharp(file).metadata();
    const isCutOut = hasAlpha && !(await sharp(file).stats()).isOpaque;
    if (Math.min(width, height) >= (isCutOut ? 110 : 300))
      material[isCutOut ? 'cutOuts' : 'photos'].push(file);
  }
  return material;
}

/** For each collection, the files of each item: its reference first. They are rendered once. */
export async function renderCollections(folder: string): Promise<Map<string, string[][]>> {
  const material = await sortMaterial('out/photos');
  const collections = new Map<string, string[][]>();
  for (const [seed, [name, [collection, count]]] of Object.entries(COLLECTIONS).entries()) {
    const [own, make] = [path.join(folder, name), collection(material, random(seed + 1))];
    const items = Array.from({ length: count }, (_, i) =>
      [0, 1, 2, 3].map((view) => path.join(own, `${i}-${view}.jpg`)),
    );
    collections.set(name, items);
    if (items.flat().every((file) => existsSync(file))) continue;
    mkdirSync(own, { recursive: true });
    for (const [i, files] of items.entries())
      for (const [view, image] of (await make(i)).entries())
        writeFileSync(files[view] ?? '', image);
  }
  return collections;
}
