// Removing forgets an image, and also the metadata that a sync has set aside of it.
import { resolveReal } from '../image/folder.js';
import { chunks, mapAll } from '../runtime/streams.js';
import { type Context, findEntry, toId } from './context.js';
import { type Condition, toFilter } from './store/metadata.js';
import { allSetAside, type SetAside, type Store } from './store/store.js';

const PER_COMMIT = 1000;

/** Resolves with how many records it has dropped. */
export async function forgetSetAside(
  store: Store,
  test: (record: SetAside) => boolean,
): Promise<number> {
  const keys: string[] = [];
  for await (const record of allSetAside(store)) if (test(record)) keys.push(record.key);
  for (const some of chunks(keys, PER_COMMIT)) await store.changeSetAside([], some);
  return keys.length;
}

// Both remove entries first. A sync that sets one aside meanwhile has then either done so, or fails to.

export async function removeWhere({ store }: Context, where: Condition[]): Promise<number> {
  const passes = toFilter(where);
  const removed = await store.removeWhere(where);
  return removed + (await forgetSetAside(store, ({ metadata }) => passes(metadata)));
}

export async function removeIds(context: Context, given: readonly unknown[]): Promise<number> {
  const { store } = context;
  const targets = await mapAll(given, 16, async (id) => {
    const entry = await findEntry(context, id);
    return entry ? { entry, ids: [entry.id] } : { ids: [toId(id), await resolveReal(toId(id))] };
  });
  const indexed = new Set(targets.flatMap(({ entry }) => entry?.id ?? []));
  const removed = indexed.size > 0 ? await store.remove([...indexed]) : 0;
  const forgotten = new Set<string>();
  for (const ids of chunks(
    targets.flatMap(({ ids }) => ids),
    PER_COMMIT,
  )) {
    const records = await store.setAsideAt(ids);
    if (records.length > 0)
      await store.changeSetAside(
        [],
        records.map(({ key }) => key),
      );
    for (const { id } of records) if (!indexed.has(id)) forgotten.add(id);
  }
  return removed + forgotten.size;
}
