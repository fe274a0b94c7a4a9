import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Command } from 'commander';
import { sharpLibrary } from '../image/sharp.js';
import { sqliteLocation } from '../retrieval/store/sqlite/client.js';
import { ImageIndex } from '../retrieval/image-index.js';
import type { OpenOptions } from '../retrieval/open.js';
import { CLUSTER_OPTIONS, clusterLocation } from '../retrieval/store/opensearch/location.js';
import type { IndexLocation } from '../retrieval/store/store.js';
import { misuse } from '../runtime/errors.js';
import { pick, checkOptions, toPath } from '../runtime/options.js';
import { type EmbedderFlag, namedEmbedder, recordedEmbedder } from './embedder.js';
import { addSettings, type Flags } from './flags.js';

export const INDEX_FLAG = [
  '--index <file|url>',
  'the index: a file, or http://HOST:PORT/NAME on OpenSearch',
] as const;

/** How a command that only reads opens an index. */
export const READING: OpenOptions = { readOnly: true, preload: false };

/** How a command that changes an existing index opens it. */
export const EDITING: OpenOptions = { create: false, preload: false };

type IndexFlags = Flags & { index: string };

export function addClusterSettings(
  command: Command,
  ...names: (keyof typeof CLUSTER_OPTIONS)[]
): Command {
  const settings = [...names, 'timeout' as const].map(
    (name) => [name, CLUSTER_OPTIONS[name]] as const,
  );
  return addSettings(command, 'On OpenSearch', Object.fromEntries(settings));
}

/** Also a URL that is mistyped or lacks its scheme, which is then refused without being shown. */
export function namesCluster(index: string): boolean {
  return /^(https?:|(.*@)?[\w.-]+:\d+[/,])/is.test(index);
}

export function locationOf(flags: IndexFlags): IndexLocation {
  const given = pick(CLUSTER_OPTIONS, flags as Flags);
  if (!namesCluster(flags.index)) {
    const [stray] = Object.keys(given);
    if (stray !== undefined)
      throw misuse(TypeError, `--${stray} applies only to an index on OpenSearch`);
    return sqliteLocation(toPath(flags.index));
  }
  // Arguments can be read by other users of the machine, and the environment cannot.
  const { VISUAL_WORDS_USERNAME: username, VISUAL_WORDS_PASSWORD: password = '' } = process.env;
  const auth = username === undefined ? undefined : { username, password };
  return clusterLocation(flags.index, checkOptions(CLUSTER_OPTIONS, { ...given, auth }));
}

/** For a command that searches with files. The decoder and the index get ready side by side. */
export function withSearchedIndex<T>(
  flags: IndexFlags & EmbedderFlag & { id?: boolean },
  signal: AbortSignal | undefined,
  use: (index: ImageIndex) => Promise<T>,
): Promise<T> {
  const options = { ...READING, signal };
  if (flags.id) return withEmbeddedIndex(flags, options, use);
  // The search meets any fault of these too, and reports it.
  const ignore = (): void => undefined;
  nextTurn().then(sharpLibrary).catch(ignore);
  return withEmbeddedIndex(flags, options, (index) => {
    index
      .examine({}, ({ store, codec }) => Promise.all([store.preload(), codec.preload()]))
      .catch(ignore);
    return use(index);
  });
}

/** As `withIndex`, with the embedder that is named, or else the one that the index has on record. */
export async function withEmbeddedIndex<T>(
  flags: IndexFlags & EmbedderFlag,
  options: OpenOptions,
  use: (index: ImageIndex) => Promise<T>,
): Promise<T> {
  const embedder = await namedEmbedder(flags, options.signal);
  return withIndex(flags, { ...options, embedder }, async (index) => {
    const recorded =
      flags.embedder === undefined && (await index.examine({}, ({ store }) => store.embedder()));
    if (!recorded) return use(index);
    const own = await recordedEmbedder(recorded, ', or --no-embedder', options.signal);
    await index.close();
    return withIndex(flags, { ...options, embedder: own }, use);
  });
}

export async function withIndex<T>(
  flags: IndexFlags,
  options: OpenOptions,
  use: (index: ImageIndex) => Promise<T>,
): Promise<T> {
  const index = await ImageIndex.openAt(locationOf(flags), options);
  try {
    return await use(index);
  } finally {
    await index.close();
  }
}
