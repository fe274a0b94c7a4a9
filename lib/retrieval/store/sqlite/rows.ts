// Images as rows: every read checks its checksum, and every write is part of a caller's commit.
import { crc32 } from 'node:zlib';
import type { VectorName } from '../../../features/kinds.js';
import type { Vectors } from '../../../features/vectors.js';
import { VisualWordsError } from '../../../runtime/errors.js';
import { chunks } from '../../../runtime/streams.js';
import { compareCodePoints, type Metadata, sameMetadata } from '../metadata.js';
import {
  type CurrentEntry,
  type FileStamp,
  idTaken,
  type ImageRecord,
  type Move,
  notIndexed,
  type StoredEntry,
  upgradeEntry,
} from '../store.js';
import type { Database } from './database.js';
import { noteResidue, versionOf } from './schema.js';
import { TermRows } from './term-rows.js';
import { blobChecksum } from './vector-rows.js';

export interface Keyed extends CurrentEntry {
  key: number;
}

/** Images with neighbouring keys, which share one set of inverted lists. */
export interface Run {
  images: Keyed[];
  features: number;
  full: boolean;
}

/** The lists of the last run, which is not full, are built whenever the index is opened. */
const fullness = (images: number, features: number): number =>
  Math.max(images / 2 ** 12, features / 2 ** 21);

const PAGE = 512;

/** Statements are kept by their text, so a list of keys always has this length. */
const LIST_LENGTH = 32;
const AMONG = `key IN (${Array<string>(LIST_LENGTH).fill('?').join()})`;

/** The keys as values for `AMONG`, filled up with one that no image has. */
function* listsOf(keys: Iterable<number>): Generator<number[], void, undefined> {
  for (const some of chunks([...keys], LIST_LENGTH))
    yield some.concat(Array<number>(LIST_LENGTH - some.length).fill(0));
}

/** Format 1 lacks the last two, and its rows have null there until they are written again. */
interface ImageRow extends Pick<Keyed, 'key' | 'id' | 'width' | 'height' | 'features'> {
  metadata: string;
  file: string | null;
  checksum: number;
  digest?: string | null;
  details?: string | null;
}

type Details = Pick<StoredEntry, 'history' | 'revisions' | 'focus'>;

const POSTINGS = `SELECT checksum, data FROM entries WHERE key = ?1
  UNION ALL SELECT checksum, data FROM sketches WHERE key = ?1 LIMIT 1`;

const LAYOUT = `SELECT layout_checksum AS checksum, layout AS data FROM sketches
  WHERE key = ? AND layout IS NOT NULL`;

/** A process that has fallen further behind than this compares all keys instead. */
const REMOVALS_KEPT = 10_000;

function rowChecksum(row: Omit<ImageRow, 'key' | 'checksum'>): number {
  const { id, width, height, features, file, metadata, digest, details } = row;
  const later = (digest ?? details) ? [digest, details] : [];
  return crc32([id, width, height, features, file, metadata, ...later].join('\0'));
}

function toColumns(entry: StoredEntry): Required<Omit<ImageRow, 'key'>> {
  const {
    id,
    width,
    height,
    features,
    file,
    metadata,
    digest = null,
    history,
    revisions,
    focus,
  } = entry;
  const details = JSON.stringify({ history, revisions, focus } satisfies Details);
  const row = {
    id,
    width,
    height,
    features,
    file: file ? JSON.stringify(file) : null,
    metadata: JSON.stringify(metadata),
    digest,
    details: details === '{}' ? null : details,
  };
  return { ...row, checksum: rowChecksum(row) };
}

function fromRow(row: ImageRow): Keyed {
  if (rowChecksum(row) !== row.checksum)
    throw new VisualWordsError(
      'DAMAGED',
      `the index is damaged at the image ${JSON.stringify(row.id)}`,
    );
  const { key, id, width, height, features, file, metadata, digest, details, checksum } = row;
  return upgradeEntry({
    key,
    id,
    width,
    height,
    features,
    metadata: JSON.parse(metadata) as Metadata,
    file: file === null ? undefined : (JSON.parse(file) as FileStamp),
    digest: digest ?? undefined,
    revision: `${key} ${checksum}`,
    ...(details ? (JSON.parse(details) as Details) : undefined),
  });
}

export class Rows {
  readonly terms: TermRows;

  constructor(readonly database: Database) {
    this.terms = new TermRows(database);
  }

  #select(condition: string, ...values: (number | string)[]): Keyed[] {
    return this.database
      .run<ImageRow>(`SELECT * FROM images WHERE ${condition}`, ...values)
      .map(fromRow);
  }

  byId(id: string): Keyed | undefined {
    return this.#select('id = ?', id)[0];
  }

  byKey(key: number): Keyed | undefined {
    return this.#select('key = ?', key)[0];
  }

  withDigest(digest: string): Keyed[] {
    return versionOf(this.database) < 2 ? [] : this.#select('digest = ?', digest);
  }

  /** The image that has replaced the one with a lately removed key. */
  successorOf(key: number): Keyed | undefined {
    const [removal] = this.database.run<{ successor?: number | null }>(
      'SELECT * FROM removals WHERE key = ?',
      key,
    );
    const next = removal?.successor ?? 0;
    return next > key ? (this.byKey(next) ?? this.successorOf(next)) : undefined;
  }

  afterId(id: string, limit: number): Keyed[] {
    return this.#select('id > ? ORDER BY id LIMIT ?', id, limit);
  }

  /** As `afterId`, among the images with these keys. */
  amongAfterId(keys: Float64Array, id: string, limit: number): Keyed[] {
    // The plus keeps SQLite from walking the index of all ids.
    const sql = `SELECT key, id FROM images WHERE ${AMONG} AND +id > ?`;
    const byId = (a: { id: string }, b: { id: string }): number => compareCodePoints(a.id, b.id);
    const next = [...listsOf(keys)]
      .flatMap((some) => this.database.run<Pick<Keyed, 'key' | 'id'>>(sql, ...some, id))
      .sort(byId)
      .slice(0, limit);
    return [...this.among(next.map(({ key }) => key))].sort(byId);
  }

  /** The images with these keys, in no order. They may be removed along the way. */
  *among(keys: Iterable<number>): Generator<Keyed, void, undefined> {
    for (const some of listsOf(keys)) yield* this.#select(AMONG, ...some);
  }

  /** Several times as fast as `among`, as it checks no checksum: for choosing which images to read. */
  *metadataOf(keys: Iterable<number>): Generator<[number, Metadata], void, undefined> {
    for (const some of listsOf(keys)) {
      const [row] = this.database.run<{ list: string | null }>(
        `SELECT group_concat('[' || key || ',' || metadata || ']') AS list FROM images WHERE ${AMONG}`,
        ...some,
      );
      let page: [number, Metadata][];
      try {
        page = JSON.parse(`[${row?.list ?? ''}]`) as typeof page;
      } catch {
        // This names the damaged image.
        page = Array.from(this.among(some), ({ key, metadata }) => [key, metadata]);
      }
      yield* page;
    }
  }

  afterKey(key: number): Keyed | undefined {
    return this.#select('key > ? ORDER BY key LIMIT 1', key)[0];
  }

  /** The images with keys from `first` to `last`. They may be removed along the way. */
  *between(first: number, last = Infinity): Generator<Keyed, void, undefined> {
    for (let page: Keyed[], from = first; ; from = (page.at(-1)?.key ?? 0) + 1) {
      page = this.#select('key BETWEEN ? AND ? ORDER BY key LIMIT ?', from, last, PAGE);
      yield* page;
      if (page.length < PAGE) return;
    }
  }

  /** The images with keys from `first` to `last`, up to the first that fills a run. */
  run(first: number, last = Infinity): Run {
    const run: Run = { images: [], features: 0, full: false };
    for (const image of this.between(first, last)) {
      run.images.push(image);
      run.features += image.features;
      if (fullness(run.images.length, run.features) >= 1) return { ...run, full: true };
    }
    return run;
  }

  /** How much of a run the images with keys from `first` to `last` would fill. */
  fullness(first: number, last = Infinity): number {
    const [totals] = this.database.run<{ images: number; features: number }>(
      'SELECT count(*) AS images, total(features) AS features FROM images WHERE key BETWEEN ? AND ?',
      first,
      last,
    );
    return fullness(totals?.images ?? 0, totals?.features ?? 0);
  }

  /** The `data` of a row that has a `checksum` too. */
  #blob(key: number, sql: string, ...values: string[]): Uint8Array | undefined {
    const [row] = this.database.run<{ checksum: number; data: Uint8Array }>(sql, ...values, key);
    if (row && blobChecksum(row.data, key) !== row.checksum) this.#refuse(key);
    return row?.data;
  }

  #refuse(key: number): never {
    throw new VisualWordsError(
      'DAMAGED',
      `the index is damaged at the image ${JSON.stringify(this.byKey(key)?.id)}; remove it and add it again`,
    );
  }

  sketch({ key }: Keyed): Uint8Array {
    return (
      this.#blob(key, 'SELECT checksum, data FROM sketches WHERE key = ?') ?? this.#refuse(key)
    );
  }

  /** The record that gives an image's postings. */
  postings({ key }: Keyed): Uint8Array {
    return this.#blob(key, POSTINGS) ?? this.#refuse(key);
  }

  /** The same for an image that may have been replaced. It is empty if the image has gone. */
  latestPostings(key: number): Uint8Array {
    const found = this.#blob(key, POSTINGS);
    if (found) return found;
    const image = this.byKey(key) ?? this.successorOf(key);
    return image ? this.postings(image) : new Uint8Array();
  }

  vector(name: VectorName, { key, revisions }: Keyed): Uint8Array | undefined {
    if (!revisions?.[name]) return undefined;
    const sql = 'SELECT checksum, data FROM vectors WHERE name = ? AND key = ?';
    const beside = (): Uint8Array | undefined =>
      name === 'layout' ? this.#blob(key, LAYOUT) : undefined;
    return this.#blob(key, sql, name) ?? beside() ?? this.#refuse(key);
  }

  load(image: Keyed): ImageRecord {
    const vectors: Vectors = {};
    for (const name of Object.keys(image.revisions ?? {}) as VectorName[])
      vectors[name] = this.vector(name, image);
    const postings = this.#blob(image.key, 'SELECT checksum, data FROM entries WHERE key = ?');
    return { ...image, postings, sketch: this.sketch(image), vectors };
  }

  /** The keys removed after a sequence number, or nothing if the log no longer reaches back. */
  removedSince(sequence: number): number[] | undefined {
    const rows = this.database.run<{ sequence: number; key: number }>(
      'SELECT sequence, key FROM removals WHERE sequence > ? ORDER BY sequence',
      sequence,
    );
    return (rows[0]?.sequence ?? sequence + 1) === sequence + 1
      ? rows.map(({ key }) => key)
      : undefined;
  }

  lastRemoval(): number {
    return this.database.number('SELECT max(sequence) FROM removals');
  }

  /** Ascending. */
  keys(first = 0, last = Infinity): Float64Array {
    const sql = 'SELECT group_concat(key) AS list FROM images WHERE key BETWEEN ? AND ?';
    return Float64Array.from(this.database.numbers(sql, first, last)).sort();
  }

  count(): number {
    return this.database.number('SELECT count(*) FROM images');
  }

  /** Both are 0 if there is no image. */
  keyRange(): { first: number; last: number } {
    return {
      first: this.keyFrom(0),
      last: this.database.number('SELECT max(key) FROM images'),
    };
  }

  /** The first key that is no less than this one. */
  keyFrom(least: number): number {
    return this.database.number('SELECT min(key) FROM images WHERE key >= ?', least);
  }

  #insertImage(entry: StoredEntry, key: number | null): number {
    const { id, width, height, features, checksum, file, metadata, digest, details } =
      toColumns(entry);
    const values = [key, id, width, height, features, checksum, file, metadata, digest, details];
    return this.database.insert(
      'INSERT INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
      ...values,
    );
  }

  /** Deletes an image, even a damaged one. Returns its place in the log of removals. */
  #delete(id: string): number | undefined {
    const [row] = this.database.run<ImageRow>('DELETE FROM images WHERE id = ? RETURNING *', id);
    if (row === undefined) return undefined;
    const isIntact = rowChecksum(row) === row.checksum;
    this.terms.remove(row.key, isIntact ? (JSON.parse(row.metadata) as Metadata) : undefined);
    for (const table of ['entries', 'sketches', 'vectors'])
      this.database.run(`DELETE FROM ${table} WHERE key = ?`, row.key);
    const sequence = this.database.insert('INSERT INTO removals (key) VALUES (?)', row.key);
    this.database.run('DELETE FROM removals WHERE sequence <= ?', sequence - REMOVALS_KEPT);
    return sequence;
  }

  put(record: ImageRecord): void {
    const removal = this.#delete(record.id);
    const key = this.#insertImage(record, null);
    this.terms.add(key, record.metadata);
    if (removal !== undefined)
      this.database.run('UPDATE removals SET successor = ? WHERE sequence = ?', key, removal);
    const { postings, sketch, vectors } = record;
    const { layout, ...others } = vectors;
    const columns = (data: Uint8Array | undefined): (number | Uint8Array | null)[] =>
      data ? [blobChecksum(data, key), data] : [null, null];
    if (postings)
      this.database.run('INSERT INTO entries VALUES (?, ?, ?)', key, ...columns(postings));
    this.database.run(
      'INSERT INTO sketches VALUES (?, ?, ?, ?, ?)',
      key,
      ...columns(sketch),
      ...columns(layout),
    );
    for (const [name, data] of Object.entries(others))
      this.database.run('INSERT INTO vectors VALUES (?, ?, ?, ?)', name, key, ...columns(data));
  }

  remove(id: string): boolean {
    const found = this.#delete(id) !== undefined;
    if (found) noteResidue(this.database);
    return found;
  }

  /** The moves that can be made together, each with its entry. */
  #possible(moves: readonly Move[], lenient: boolean): [Move, Keyed][] {
    const byTarget = new Map<string, [Move, Keyed]>();
    for (const move of moves) {
      const entry = this.byId(move.from);
      if (entry && (move.revision ?? entry.revision) === entry.revision)
        byTarget.set(move.to, [move, entry]);
      else if (!lenient) throw notIndexed(move.from);
    }
    const leaving = new Set([...byTarget.values()].map(([{ from }]) => from));
    for (const target of [...byTarget.keys()]) {
      if (leaving.has(target) || this.byId(target) === undefined) continue;
      if (!lenient) throw idTaken(target);
      // An image that cannot move holds up the one that was to take its id.
      for (let blocked = byTarget.get(target); blocked; blocked = byTarget.get(blocked[0].from))
        byTarget.delete(blocked[0].to);
    }
    return [...byTarget.values()];
  }

  move(moves: readonly Move[], lenient: boolean): string[] {
    const possible = this.#possible(moves, lenient);
    for (const [{ from }] of possible) this.database.run('DELETE FROM images WHERE id = ?', from);
    return possible.map(([{ to, changes }, entry]) => {
      const moved = { ...entry, ...changes, id: to };
      if (sameMetadata(moved.metadata, entry.metadata)) this.#insertImage(moved, entry.key);
      else this.#putBack(moved, entry.metadata);
      return to;
    });
  }

  /** Searches know an image's metadata by its key, so new metadata needs a new key. */
  #putBack(image: Keyed, former: Metadata): void {
    const record = this.load(image);
    // The row that `put` replaces tells it which terms to delete.
    this.#insertImage({ ...image, metadata: former }, image.key);
    this.put(record);
  }
}
