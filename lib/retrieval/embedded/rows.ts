// Images as rows: every read checks its checksum, and every write is part of a caller's commit.
import { crc32 } from 'node:zlib';
import { VisualWordsError } from '../../runtime/errors.js';
import { notIndexed } from '../context.js';
import type { Metadata } from '../metadata.js';
import {
  type FileStamp,
  idTaken,
  type ImageRecord,
  type Move,
  stillApplies,
  type StoredEntry,
} from '../store.js';
import type { Database } from './database.js';

export interface Keyed extends StoredEntry {
  key: number;
}

/** Images with neighbouring keys, which share one set of inverted lists. */
export interface Run {
  images: Keyed[];
  features: number;
  full: boolean;
}

/** Longer runs search faster, but building one's lists takes 38 bytes a feature. */
const fullness = (images: number, features: number): number =>
  Math.max(images / 2 ** 15, features / 2 ** 22);

const PAGE = 512;

interface ImageRow extends Omit<Keyed, 'metadata' | 'file'> {
  metadata: string;
  file: string | null;
  checksum: number;
}

const COLUMNS = 'key, id, width, height, features, checksum, file, metadata';

type BlobTable = 'entries' | 'sketches';

/** A process that has fallen further behind than this compares all keys instead. */
const REMOVALS_KEPT = 10_000;

function rowChecksum({
  id,
  width,
  height,
  features,
  file,
  metadata,
}: Omit<ImageRow, 'key' | 'checksum'>): number {
  return crc32([id, width, height, features, file, metadata].join('\0'));
}

/** It starts from the key, so that a blob is good only for its own image. */
const blobChecksum = (data: Uint8Array, key: number): number =>
  data.length === 0 ? key % 2 ** 32 : crc32(data, key % 2 ** 32);

function toColumns({
  id,
  width,
  height,
  features,
  file,
  metadata,
}: StoredEntry): Omit<ImageRow, 'key'> {
  const row = {
    id,
    width,
    height,
    features,
    file: file ? JSON.stringify(file) : null,
    metadata: JSON.stringify(metadata),
  };
  return { ...row, checksum: rowChecksum(row) };
}

function fromRow(row: ImageRow): Keyed {
  if (rowChecksum(row) !== row.checksum)
    throw new VisualWordsError(
      'DAMAGED',
      `the index is damaged at the image ${JSON.stringify(row.id)}`,
    );
  const { key, id, width, height, features, file, metadata } = row;
  return {
    key,
    id,
    width,
    height,
    features,
    metadata: JSON.parse(metadata) as Metadata,
    file: file === null ? undefined : (JSON.parse(file) as FileStamp),
  };
}

export class Rows {
  constructor(readonly database: Database) {}

  #select(condition: string, ...values: (number | string)[]): Keyed[] {
    return this.database
      .run<ImageRow>(`SELECT ${COLUMNS} FROM images WHERE ${condition}`, ...values)
      .map(fromRow);
  }

  byId(id: string): Keyed | undefined {
    return this.#select('id = ?', id)[0];
  }

  byKey(key: number): Keyed | undefined {
    return this.#select('key = ?', key)[0];
  }

  /** The image that now has the id which a lately removed key had. */
  successorOf(key: number): Keyed | undefined {
    return this.#select(
      'id = (SELECT id FROM removals WHERE key = ? ORDER BY sequence DESC LIMIT 1)',
      key,
    )[0];
  }

  afterId(id: string, limit: number): Keyed[] {
    return this.#select('id > ? ORDER BY id LIMIT ?', id, limit);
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

  blob(table: BlobTable, { key, id }: Keyed): Uint8Array {
    const [row] = this.database.run<{ checksum: number; data: Uint8Array }>(
      `SELECT checksum, data FROM ${table} WHERE key = ?`,
      key,
    );
    if (row === undefined || blobChecksum(row.data, key) !== row.checksum) {
      throw new VisualWordsError(
        'DAMAGED',
        `the index is damaged at the image ${JSON.stringify(id)}; remove it and add it again`,
      );
    }
    return row.data;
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

  keys(): Set<number> {
    return new Set(
      this.database.run<{ key: number }>('SELECT key FROM images').map(({ key }) => key),
    );
  }

  #insertImage(entry: StoredEntry, key: number | null): number {
    const { id, width, height, features, checksum, file, metadata } = toColumns(entry);
    return this.database.insert(
      'INSERT INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
      key,
      id,
      width,
      height,
      features,
      checksum,
      file,
      metadata,
    );
  }

  put(record: ImageRecord, keepMetadata: boolean): void {
    const metadata = (keepMetadata ? this.byId(record.id) : undefined)?.metadata ?? record.metadata;
    this.remove(record.id);
    const key = this.#insertImage({ ...record, metadata }, null);
    for (const [table, data] of [
      ['entries', record.entries],
      ['sketches', record.sketch],
    ] as const) {
      this.database.run(
        `INSERT INTO ${table} VALUES (?, ?, ?)`,
        key,
        blobChecksum(data, key),
        data,
      );
    }
  }

  /** Works on a damaged row too. */
  remove(id: string): boolean {
    const [row] = this.database.run<{ key: number }>(
      'DELETE FROM images WHERE id = ? RETURNING key',
      id,
    );
    if (row === undefined) return false;
    this.database.run('DELETE FROM entries WHERE key = ?', row.key);
    this.database.run('DELETE FROM sketches WHERE key = ?', row.key);
    const sequence = this.database.insert(
      'INSERT INTO removals (key, id) VALUES (?, ?)',
      row.key,
      id,
    );
    this.database.run('DELETE FROM removals WHERE sequence <= ?', sequence - REMOVALS_KEPT);
    return true;
  }

  move(moves: readonly Move[], replace: boolean): void {
    const lifted = moves.flatMap((move) => {
      const entry = this.byId(move.from);
      if (entry === undefined && !replace) throw notIndexed(move.from);
      if (entry === undefined || (replace && !stillApplies(move, entry))) return [];
      this.database.run('DELETE FROM images WHERE id = ?', move.from);
      return { ...entry, id: move.to, file: move.file };
    });
    for (const entry of lifted) {
      if (!replace && this.byId(entry.id)) throw idTaken(entry.id);
      this.remove(entry.id);
      this.#insertImage(entry, entry.key);
    }
  }
}
