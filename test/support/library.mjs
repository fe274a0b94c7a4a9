import { cpSync } from 'node:fs';
import path from 'node:path';
import { Vocabulary } from 'visual-words';
import { newLocation, openAt } from './backend.mjs';
import { collect, photo, PHOTOS, scratch } from './helpers.mjs';

export const within = (root, id) => path.relative(root, id).replaceAll(path.sep, '/');

export const vocabulary = await Vocabulary.train(PHOTOS.slice(0, 3), { words: 100, iterations: 2 });

/** An indexed folder whose files carry their first name as metadata. */
export async function library(t, files) {
  const root = path.join(scratch(), 'photos');
  const at = (name) => path.join(root, name);
  const location = newLocation();
  const index = await openAt(location, { vocabulary });
  t.after(() => index.close());
  for (const [name, source] of Object.entries(files)) {
    cpSync(photo(source), at(name));
    await index.add(at(name), { metadata: { name } });
  }
  const sync = async (folder = root, options = {}) =>
    Object.fromEntries(
      Object.entries(await index.sync(folder, options)).filter(([, count]) => count > 0),
    );
  const state = async () =>
    Object.fromEntries(
      (await collect(index.entries())).map(({ id, metadata }) => [within(root, id), metadata.name]),
    );
  return { root, at, location, index, sync, state };
}
