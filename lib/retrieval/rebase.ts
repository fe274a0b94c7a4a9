import path from 'node:path';
import { isInside, resolveReal } from '../image/folder.js';
import { chunks, collect } from '../runtime/streams.js';
import { checkId } from './store/metadata.js';
import { allEntries, allSetAside, type Move, setAsideKey, type Store } from './store/store.js';

/** Gives new ids to the images below a folder, and to what is set aside there. Counts the images. */
export async function rebase(store: Store, from: string, to: string): Promise<number> {
  // The old place may be gone, or may by now be a link to the new one.
  const olds = [path.resolve(from), await resolveReal(from)];
  const base = await resolveReal(to);
  const newId = (id: string): string | undefined => {
    const old = olds.find((folder) => folder !== base && isInside(id, folder));
    return old === undefined ? old : checkId(path.join(base, id.slice(old.length)));
  };
  const moves: Move[] = [];
  for await (const { id } of allEntries(store)) {
    const target = newId(id);
    if (target !== undefined) moves.push({ from: id, to: target });
  }
  const setAside = (await collect(allSetAside(store))).flatMap((old) => {
    const id = newId(old.id);
    return id === undefined ? [] : { old, id };
  });
  if (moves.length > 0) await store.move(moves, false);
  for (const some of chunks(setAside, 1000)) {
    await store.changeSetAside(
      some.map(({ old, id }) => ({ ...old, id, key: setAsideKey() })),
      some.map(({ old }) => old.key),
    );
  }
  return moves.length;
}
