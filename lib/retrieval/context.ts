import type { EmbedOptions } from '../features/describe.js';
import { resolveReal } from '../image/folder.js';
import { isImageName } from '../image/names.js';
import type { ImageOptions } from '../image/options.js';
import { onFile } from '../runtime/errors.js';
import { readFile, stat } from '../runtime/file-system.js';
import { LIMITS } from '../runtime/limits.js';
import { toPath } from '../runtime/options.js';
import type { Codec } from './codec.js';
import type { IndexEmbedder } from './embedding.js';
import { checkId } from './store/metadata.js';
import { digestOf, identityOf } from './stamps.js';
import { type ImageRecord, notIndexed, type Store, type StoredEntry } from './store/store.js';

/** The two halves of an open index. */
export interface Context {
  store: Store;
  codec: Codec;
  /** Only if it was opened with an embedder. */
  embedding?: IndexEmbedder;
}

/** The options with which an image is described for this index. */
export function forIndex({ embedding }: Context, job: ImageOptions): EmbedOptions {
  return { ...job, embedder: embedding?.embedder };
}

export function toId(given: unknown): string {
  return given instanceof URL ? toPath(given, 'id') : checkId(given);
}

/** The entry of a file, under its real path or under another hard link to it. */
export async function findFile(store: Store, real: string): Promise<StoredEntry | undefined> {
  const [entry] = await store.get([real]);
  if (entry) return entry.file && entry;
  const stats = isImageName(real) ? await stat(real).catch(() => undefined) : undefined;
  if (!stats?.isFile() || stats.nlink < 2 || stats.size > LIMITS.imageBytes) return undefined;
  const identity = await identityOf(real);
  for (const twin of await store.withDigest(await digestOf(await onFile(real, readFile(real)))))
    if (twin.file && identity !== undefined && (await identityOf(twin.id)) === identity)
      return twin;
  return undefined;
}

/** The entry with this id, or else that of the file which it names by another path. */
export async function findEntry(
  { store }: Context,
  given: unknown,
): Promise<StoredEntry | undefined> {
  const id = toId(given);
  return (await store.get([id]))[0] ?? findFile(store, await resolveReal(id));
}

export async function loadRecord(context: Context, id: unknown): Promise<ImageRecord> {
  const entry = await findEntry(context, id);
  const record = entry && (await context.store.load(entry.id));
  if (record === undefined) throw notIndexed(id);
  return record;
}
