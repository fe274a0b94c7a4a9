// What an index asks of the place that keeps it. Extraction and encoding stay outside.
import { randomUUID } from 'node:crypto';
import type { EmbedderInfo } from '../../features/embedder.js';
import type { Focus } from '../../features/focus.js';
import type { SiftSettings } from '../../features/sift.js';
import type { VectorName } from '../../features/kinds.js';
import type { VectorRevisions, Vectors } from '../../features/vectors.js';
import { VisualWordsError } from '../../runtime/errors.js';
import type { SearchMethod } from '../../vocabulary/calls.js';
import type { Condition, Metadata } from './metadata.js';
import type { NativeVerdict, VerifySettings } from '../../matching/verdict.js';

export type Scoring = 'asmk' | 'tfidf';

/** What is fixed when an index is created. */
export interface IndexSettings extends SiftSettings {
  scoring: Scoring;
  quantizer: SearchMethod;
  /** The size of the vocabulary. */
  words: number;
  /** The width of the signature that goes with each feature. */
  signatureBits: number;
}

export interface Header {
  settings: IndexSettings;
  /** The vocabulary and the signature axes, as a model file's bytes. */
  model: Uint8Array;
}

/** An indexed image. */
export interface Entry {
  id: string;
  metadata: Metadata;
  /** Of the upright original. */
  width: number;
  height: number;
  /** How many features it has. */
  features: number;
}

/** How a file was when it was read. Only images whose id is their path have one. */
export interface FileStamp {
  size: number;
  modified: number;
  /** When its content or its inode last changed. Absent where that proves nothing. */
  changed?: number;
  device: number;
  inode?: number;
  /** The inode of its folder. */
  folder: number;
}

/** The paths and contents that an entry's metadata has had, the latest last. */
export interface History {
  ids: string[];
  digests: string[];
}

export interface StoredEntry extends Entry {
  file?: FileStamp;
  /** SHA-256 of the image's file, in base64. Pixels and features have none. */
  digest?: string;
  history?: History;
  /** The part of the image that was learned, if not all of it. */
  focus?: Focus;
  /** Which vectors it has, and the revision of each one's kind. */
  revisions?: VectorRevisions;
}

/** An entry as it was read. Its revision changes with every write to it. */
export interface CurrentEntry extends StoredEntry {
  revision: string;
  /** The one that was asked for, if it has it. */
  vector?: Uint8Array;
}

/** What is kept of an entry whose file has gone, until that comes back. */
export interface SetAside extends Omit<StoredEntry, 'width' | 'height' | 'features' | 'revisions'> {
  key: string;
}

/** No two are equal, and they sort by age. */
export function setAsideKey(): string {
  return `${Date.now().toString(36).padStart(10, '0')}-${randomUUID()}`;
}

/** An entry of any format version. The first kept the digest in the stamp. */
export function upgradeEntry<T extends StoredEntry>(entry: T): T {
  if (entry.file === undefined || !('hash' in entry.file)) return entry;
  const { hash, ...file } = entry.file;
  return { ...entry, file, digest: hash };
}

/** A query in the forms that the native core ranks and verifies. */
export interface Encoded {
  /** Its words, each with a signature or a count: one posting for each inverted list that it is in. */
  postings: Uint8Array;
  sketch: Uint8Array;
  /** How many postings it would have if it were stored. */
  words: number;
  /** For each band of each posting's signature, how likely a match is to share it. Only a fresh query has them. */
  margins?: Uint8Array;
}

export interface ImageRecord extends StoredEntry {
  sketch: Uint8Array;
  /** Only beside a plain sketch, from before format 3. A packed one gives the postings too. */
  postings?: Uint8Array;
  vectors: Vectors;
}

export interface Move {
  from: string;
  to: string;
  /** The move is made only if the entry is still at this revision. */
  revision?: string;
  changes?: Partial<Pick<StoredEntry, 'file' | 'metadata' | 'history'>>;
}

export interface PutOptions {
  /** Only if the entry of that id is still at this revision, or with null, if there is none. */
  expected?: string | null;
  /** It may wait a moment for other writes to share its commit. */
  batched?: boolean;
}

export interface ShortlistQuery extends Encoded {
  top: number;
  where?: Condition[];
  /** The first so many candidates are verified, except those that are `judged` already. */
  verified: number;
  judged?: ReadonlySet<string>;
  verification: VerifySettings & { mirrored: boolean; weighs?: boolean };
  /** The query's colours. With the first, images of the same colours score higher. */
  histogram?: Uint8Array;
  view?: Uint8Array;
  /** With it, candidates come from the embeddings too, and the scores are joined. */
  embedding?: Uint8Array;
  /** Candidates that score less are left out. */
  minScore?: number;
}

/** native/retrieval/evidence.h and native/matching/appearance.h describe these. */
export interface Evidence {
  strength: number;
  support: number;
  coverage: number;
  seen: boolean;
  coloured: boolean;
  recoloured: number;
  clashing: number;
  redrawn: number;
  replaced: number;
}

/** How an image's embedding compares with the query's. */
export interface Likeness {
  cosine: number;
  /** The logarithm of how many times nearer it is than an unrelated image of the index. A copy has 3. */
  nearness: number;
}

/** An image by the key that its store has given it. */
export interface Ranked extends Pick<Candidate, 'score' | 'colour' | 'likeness'> {
  key: number;
}

export interface Candidate extends Entry, Pick<StoredEntry, 'focus'> {
  score: number;
  /** How alike its colours and the query's are. */
  colour?: number;
  likeness?: Likeness;
  evidence?: Evidence;
  /** Absent if it was not verified, or no map was found. */
  verdict?: NativeVerdict;
}

export interface StoreStatistics {
  images: number;
  features: number;
  /** Files that are gone, and whose metadata is kept in case they come back. */
  setAside: number;
  /** Bytes that the inverted lists and embeddings take in this process; 0 until they are loaded. */
  memoryBytes: number;
  /** Postings in those lists. */
  loadedEntries: number;
}

/** A write is durable when it resolves, and every read that begins later sees it. */
export interface Store {
  /** Resolves with false if the entry was not as `expected`. */
  put(record: ImageRecord, options: PutOptions): Promise<boolean>;
  /** Resolves with how many there were. */
  remove(ids: string[]): Promise<number>;
  removeWhere(where: Condition[]): Promise<number>;
  /** Resolves with the ids that were still at those revisions. */
  removeIfUnchanged(entries: Pick<CurrentEntry, 'id' | 'revision'>[]): Promise<string[]>;
  /**
   * As if all at once, so ids may be swapped. A move whose entry is missing or changed, or whose new
   * id is taken, fails them all, or with `lenient` is left out. Resolves with the new ids.
   */
  move(moves: Move[], lenient: boolean): Promise<string[]>;
  get(ids: string[]): Promise<(StoredEntry | undefined)[]>;
  /** Some of the entries with this content. */
  withDigest(digest: string): Promise<StoredEntry[]>;
  load(id: string): Promise<ImageRecord | undefined>;
  /** The next page of entries that meet the conditions, in the order of their ids; empty at the end. */
  list(after: string, vector?: VectorName, where?: Condition[]): Promise<CurrentEntry[]>;
  /** The same in the order of their keys. */
  listSetAside(after: string): Promise<SetAside[]>;
  setAsideAt(ids: string[]): Promise<SetAside[]>;
  /** Adds records, and then drops those with the keys. */
  changeSetAside(add: SetAside[], drop: string[]): Promise<void>;
  /** Writes one state of the index into an empty file, as an index of its own. */
  copyTo(file: string): Promise<void>;
  /** Makes that call reject soon. */
  stopCopying(file: string): Promise<void>;
  shortlist(query: ShortlistQuery): Promise<Candidate[]>;
  embedder(): Promise<EmbedderInfo | undefined>;
  /** Makes it the index's, unless that has one already. Resolves with the one in force. */
  enterEmbedder(embedder: EmbedderInfo): Promise<EmbedderInfo>;
  statistics(): Promise<StoreStatistics>;
  /** Gets ready to search, which the first search would otherwise do. */
  preload(): Promise<void>;
  /** Commits the batched writes now. */
  flush(): Promise<void>;
  /** Finishes any upkeep that the writes so far call for. */
  tidy(): Promise<void>;
  close(): Promise<void>;
}

/** Where an index is kept, or is to be. */
export interface IndexLocation {
  /** What errors call it. An index in memory has no name. */
  name?: string;
  /** Its path, if it is a file. */
  file?: string;
  /** A folder with room for working files, if the temporary one may lack it. */
  folder?: string;
  exists(): Promise<boolean>;
  /** Refuses settings that it cannot serve, before a vocabulary is learned for them. */
  checkSettings?(settings: Pick<IndexSettings, 'scoring'>): void;
  /** A missing index is created only if there is `makeHeader`. */
  connect(
    readOnly: boolean,
    makeHeader?: () => Promise<Header>,
    signal?: AbortSignal,
  ): Promise<{ store: Store; header: Header }>;
}

/** A store's refusal of one record, after which it may well take the next. */
export class Refusal extends VisualWordsError {}

export const NO_SUCH_INDEX = 'there is no such index';

export function noSuchIndex(name: string | undefined): VisualWordsError {
  return new VisualWordsError('NOT_FOUND', NO_SUCH_INDEX, { file: name });
}

export function notIndexed(id: unknown): VisualWordsError {
  return new VisualWordsError(
    'NOT_FOUND',
    `the index has no image with the id ${JSON.stringify(id)}`,
  );
}

export function idTaken(id: string): VisualWordsError {
  return new VisualWordsError('ID_EXISTS', `the id ${JSON.stringify(id)} is taken`);
}

async function* allPages<T>(
  list: (after: string) => Promise<T[]>,
  keyOf: (item: T) => string,
): AsyncGenerator<T, void, undefined> {
  for (let page = await list(''); page.length > 0; page = await list(keyOf(page.at(-1) as T)))
    yield* page;
}

export function allEntries(
  store: Pick<Store, 'list'>,
  vector?: VectorName,
  where?: Condition[],
): AsyncGenerator<CurrentEntry, void, undefined> {
  return allPages(
    (after) => store.list(after, vector, where),
    ({ id }) => id,
  );
}

export function allSetAside(store: Store): AsyncGenerator<SetAside, void, undefined> {
  return allPages(
    (after) => store.listSetAside(after),
    ({ key }) => key,
  );
}

export function publicEntry({ id, metadata, width, height, features }: Entry): Entry {
  return { id, metadata, width, height, features };
}
