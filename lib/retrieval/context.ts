import { resolveReal } from '../image/folder.js';
import { VisualWordsError } from '../runtime/errors.js';
import { toPath } from '../runtime/options.js';
import type { Codec } from './codec.js';
import { checkId } from './metadata.js';
import type { Encoded, ImageRecord, Store, StoredEntry } from './store.js';

/** The two halves of an open index. */
export interface Context {
  store: Store;
  codec: Codec;
}

/** The entry with this id, or else that of the file which it names by another path. */
export async function findEntry(
  { store }: Context,
  given: unknown,
): Promise<StoredEntry | undefined> {
  const id = given instanceof URL ? toPath(given, 'id') : checkId(given);
  const [exact] = await store.get([id]);
  if (exact) return exact;
  const [byPath] = await store.get([await resolveReal(id)]);
  return byPath?.file && byPath;
}

export function notIndexed(id: unknown): VisualWordsError {
  return new VisualWordsError(
    'NOT_FOUND',
    `the index has no image with the id ${JSON.stringify(id)}`,
  );
}

export async function loadRecord(context: Context, id: unknown): Promise<ImageRecord & Encoded> {
  const entry = await findEntry(context, id);
  const record = entry && (await context.store.load(entry.id));
  if (record === undefined) throw notIndexed(id);
  return record;
}
