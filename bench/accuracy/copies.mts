import sharp from 'sharp';
import { ImageIndex } from 'visual-words';
import type { Data } from '../support/data.mjs';
import { applyEdit, COPIES, OVERLAYS } from '../support/edits.mjs';
import type { Check } from './check.mjs';

const every = <T,>(items: readonly T[], step: number, start = 0): T[] =>
  items.filter((_, i) => i % step === start);

/** Photos of different things: one view of each ukbench object, outdoor scenes and small pictures. */
function originals(data: Data): string[] {
  return [
    ...every(data.files('ukbench'), 8),
    ...every(data.files('msrc', 'images'), 8),
    ...every(data.files('scene15', 'train'), 20),
  ];
}

async function share<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<number> {
  let count = 0;
  for (const item of items) count += Number(await test(item));
  return count / items.length;
}

/** Unrelated photos at one size, so that an overlay is the very same on all of them. */
async function withOverlay(
  files: readonly string[],
  name: string,
): Promise<{ id: string; image: Buffer }[]> {
  const edit = OVERLAYS[name];
  if (edit === undefined) throw new Error(`there is no overlay ${name}`);
  return Promise.all(
    files.map(async (file) => ({
      id: `${file}#${name}`,
      image: await applyEdit(await sharp(file).resize(640, 480).toBuffer(), edit),
    })),
  );
}

const sourceOf = (id: string): string => id.split('#')[0] ?? id;

export const copyChecks: Check[] = [
  {
    name: 'copies',
    async *run(data) {
      const files = originals(data);
      await using index = await ImageIndex.open();
      await index.addAll(files);
      for (const [name, edit] of Object.entries(COPIES)) {
        const value = await share(files, async (file) => {
          const [hit] = await index.search(await applyEdit(file, edit), {
            mirror: name === 'mirrored',
          });
          return hit?.id === file && hit.verified;
        });
        yield { name: `${name}, found and verified`, value, floor: 0.95 };
      }
    },
  },
  {
    name: 'unrelated',
    async *run(data) {
      await using index = await ImageIndex.open();
      await index.addAll(data.path('ukbench'));
      // ukbench has a stop sign too, so those are not unrelated.
      const queries = ['scene15', 'caltech34', 'actions']
        .flatMap((name) => data.files(name))
        .filter((file) => !file.includes('stop_sign'));
      const value = await share(
        queries,
        async (query) => (await index.identify(query)).hit !== undefined,
      );
      yield {
        name: `names given per 1,000 of ${queries.length} queries`,
        value: 1000 * value,
        ceiling: 1,
      };
    },
  },
  {
    name: 'overlays',
    async *run(data) {
      const files = every(originals(data), 3);
      for (const name of Object.keys(OVERLAYS)) {
        const images = await withOverlay(files, name);
        await using index = await ImageIndex.open();
        await index.addAll(images);
        let verified = 0;
        for (const { id, image } of images) {
          const hits = await index.search(image, { top: files.length, shortlist: files.length });
          verified += hits.filter((hit) => hit.verified && hit.id !== id).length;
        }
        yield {
          name: `${name}, share of unrelated pairs verified`,
          value: verified / (files.length * (files.length - 1)),
          ceiling: 0.01,
        };
      }
    },
  },
  {
    name: 'related',
    async *run(data) {
      const files = originals(data);
      const edits = Object.entries(COPIES);
      await using index = await ImageIndex.open();
      await index.addAll(files);
      const pixels = new Map<string, Buffer>();
      const add = async (images: { id: string; image: Buffer }[]): Promise<void> => {
        for (const { id, image } of images) pixels.set(id, image);
        await index.addAll(images);
      };
      for (const [name, edit] of edits) {
        await add(
          await Promise.all(
            files.map(async (file) => ({
              id: `${file}#${name}`,
              image: await applyEdit(file, edit),
            })),
          ),
        );
      }
      const others = [
        ...every(data.files('ukbench'), 8, 4),
        ...every(data.files('scene15', 'test'), 5),
      ];
      for (const [i, name] of Object.keys(OVERLAYS).entries())
        await add(await withOverlay(every(others, 5, i), name));

      const groups = await index.duplicates({ related: true, read: (id) => pixels.get(id) });
      const together = groups.flatMap(({ ids }) =>
        ids.flatMap((a, i) => ids.slice(0, i).map((b) => sourceOf(a) === sourceOf(b))),
      );
      yield {
        name: 'precision over all pairs within groups',
        value: together.filter(Boolean).length / together.length,
        floor: 0.99,
      };
      for (const [name] of edits) {
        const found = files.filter((file) =>
          groups.some(({ ids }) => ids.includes(file) && ids.includes(`${file}#${name}`)),
        );
        yield {
          name: `${name}, grouped with its original`,
          value: found.length / files.length,
          floor: 0.95,
        };
      }
    },
  },
];
