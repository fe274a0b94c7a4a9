// What an index asks of the place that keeps it. Extraction and encoding stay outside.
import type { SiftSettings } from '../features/sift.js';
import { VisualWordsError } from '../runtime/errors.js';
import type { SearchMethod } from '../vocabulary/calls.js';
import type { Condition, Metadata } from './metadata.js';
import type { NativeVerdict, VerifySettings } from './verdict.js';

export type Scoring = 'asmk' | 'tfidf';

/** What is fixed when an index is created. */
export interface IndexSettings extends SiftSettings {
  scoring: Scoring;
  quantizer: SearchMethod;
  /** The size of the vocabulary. */
  words: number;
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
  /** SHA-256 of its content. */
  hash: string;
  device: number;
  /** The inode of its folder. */
  folder: number;
}

export interface StoredEntry extends Entry {
  file?: FileStamp;
}

/** An image in the forms that the native core ranks and verifies. */
export interface Encoded {
  entries: Uint8Array;
  sketch: Uint8Array;
  /** How many entries it would have if it were stored. */
  words: number;
  /** For each band of each entry's signature, how likely a match is to share it. Only a fresh query has them. */
  margins?: Uint8Array;
}

export interface ImageRecord extends StoredEntry, Pick<Encoded, 'entries' | 'sketch'> {}

export interface Move {
  from: string;
  to: string;
  /** The entry's stamp from now on. */
  file?: FileStamp;
}

/** Whether a move that `sync` planned still applies. Another process may have made it meanwhile. */
export function stillApplies({ file }: Move, source: StoredEntry): boolean {
  return source.file?.hash === file?.hash;
}

export interface ShortlistQuery extends Encoded {
  top: number;
  where?: Condition[];
  /** The first so many candidates are verified, except those that are `judged` already. */
  verified: number;
  judged?: ReadonlySet<string>;
  verification: VerifySettings & { mirrored: boolean };
  /** Candidates that score less are left out. */
  minScore?: number;
}

export interface Candidate extends Entry {
  score: number;
  /** Absent if it was not verified, or no map was found. */
  verdict?: NativeVerdict;
}

export interface StoreStatistics {
  images: number;
  features: number;
  /** Bytes that the inverted lists take in this process; 0 until they are loaded. */
  memoryBytes: number;
  /** Entries in those lists. */
  loadedEntries: number;
}

/** A write is durable when it resolves, and every read that begins later sees it. */
export interface Store {
  /** `patient` writes may wait a moment for others to share their commit. */
  put(record: ImageRecord, options: { keepMetadata?: boolean; patient?: boolean }): Promise<void>;
  /** Resolves with how many there were. */
  remove(ids: string[]): Promise<number>;
  removeWhere(where: Condition[]): Promise<number>;
  /**
   * As if all at once, so ids may be swapped. With `replace`, a move that no longer applies is left
   * out. Without it, a missing or a taken id fails them all.
   */
  move(moves: Move[], replace: boolean): Promise<void>;
  get(ids: string[]): Promise<(StoredEntry | undefined)[]>;
  load(id: string): Promise<(ImageRecord & Encoded) | undefined>;
  /** The next page of entries in the order of their ids; empty at the end. */
  list(after: string): Promise<StoredEntry[]>;
  shortlist(query: ShortlistQuery): Promise<Candidate[]>;
  statistics(): Promise<StoreStatistics>;
  /** Gets ready to search, which the first search would otherwise do. */
  preload(): Promise<void>;
  /** Ends a batch: commits the patient writes now, and finishes any housekeeping. */
  settle(): Promise<void>;
  close(): Promise<void>;
}

/** Where an index is kept, or is to be. */
export interface Place {
  /** What errors call it. An index in memory has no name. */
  name?: string;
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

export function checkFormatVersion(version: number, known: number, name?: string): void {
  if (version <= known) return;
  throw new VisualWordsError(
    'NEWER_VERSION',
    `the index has format version ${version}, from a later release; this one reads up to ${known}`,
    { file: name },
  );
}

export function idTaken(id: string): VisualWordsError {
  return new VisualWordsError('ID_EXISTS', `the id ${JSON.stringify(id)} is taken`);
}

export async function* allEntries(
  store: Pick<Store, 'list'>,
): AsyncGenerator<StoredEntry, void, undefined> {
  for (
    let page = await store.list('');
    page.length > 0;
    page = await store.list(page.at(-1)?.id ?? '')
  )
    yield* page;
}

export function publicEntry({ id, metadata, width, height, features }: Entry): Entry {
  return { id, metadata, width, height, features };
}
