import path from 'node:path';
import { locate } from 'visual-words';
import { buttonScene, countFound, pictureScene, reportedMaterial } from '../support/scenes.mjs';
import type { Check } from './check.mjs';

const SETS = [
  ['buttons and icons', buttonScene, 100],
  ['pictures', pictureScene, 60],
] as const;

export const locatingChecks: Check[] = [
  {
    name: 'locate',
    async *run(data) {
      const material = reportedMaterial(data);
      for (const [kind, makeScene, count] of SETS) {
        let [planted, given, found] = [0, 0, 0];
        for (let i = 0; i < count; i++) {
          const each = await makeScene(material, i);
          const places = await locate(each.template, each.scene);
          planted += each.instances.length;
          given += places.length;
          found += countFound(each, places);
        }
        yield { name: `${kind}, recall of ${planted}`, value: found / planted, floor: 0.95 };
        yield { name: `${kind}, precision of ${given}`, value: found / given, floor: 0.97 };
      }
    },
  },
  {
    name: 'locate in photos',
    async *run(data) {
      // The other half is what the allowances for photographs were chosen on.
      const photos = data.files('books', 'query').filter((_, i) => i % 2 === 1);
      let [found, wrong] = [0, 0];
      for (const [i, photo] of photos.entries()) {
        const cover = data.path('books', 'reference', path.basename(photo));
        found += Math.min(1, (await locate(cover, photo)).length);
        wrong += (await locate(cover, photos.at(i - 1) ?? photo)).length;
      }
      yield { name: `share of ${photos.length} covers`, value: found / photos.length, floor: 0.7 };
      yield { name: 'places in photos of other books', value: wrong, ceiling: 0 };
    },
  },
];
