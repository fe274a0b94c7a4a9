// The SQLite connection and the file's identity; docs/file-formats.md describes the tables.
import { statSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { crc32 } from 'node:zlib';
import {
  DatabaseSync,
  type DatabaseSyncInstance,
  type StatementSyncInstance,
} from '@photostructure/sqlite';
import {
  codeOf,
  type ErrorCode,
  fileError,
  toError,
  VisualWordsError,
} from '../../runtime/errors.js';
import { stringifySettings } from '../../runtime/json.js';
import { checkFormatVersion, type Header, type IndexSettings } from '../store.js';

const APPLICATION_ID = 0x56574958; // "VWIX"
const FORMAT_VERSION = 1;
/** Readers wait only while another connection recovers or closes the log. */
const READ_PATIENCE_MS = 30_000;

const SCHEMA = `
  CREATE TABLE header (settings TEXT NOT NULL, checksum INTEGER NOT NULL, model BLOB NOT NULL) STRICT;
  CREATE TABLE images (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    features INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    file TEXT,
    metadata TEXT NOT NULL
  ) STRICT;
  CREATE TABLE entries (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
  CREATE TABLE sketches (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
  CREATE TABLE removals (sequence INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL, id TEXT NOT NULL) STRICT;
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};
`;

const LOCKED = 'database is locked';

/** By SQLite's own texts for its result codes, since the driver does not always give the number. */
const SQLITE_FAULTS: Record<string, [ErrorCode, string] | undefined> = {
  [LOCKED]: ['BUSY', 'another process has kept the index locked for too long'],
  'out of memory': ['OUT_OF_MEMORY', 'there is not enough memory'],
  'attempt to write a readonly database': [
    'READ_ONLY',
    'the index or its folder cannot be written to',
  ],
  'disk I/O error': ['IO', 'the disk could not be read or written; it may be full'],
  'database disk image is malformed': ['DAMAGED', 'the index is damaged or truncated'],
  'database or disk is full': ['DISK_FULL', 'the disk is full'],
  'unable to open database file': [
    'IO',
    'the index cannot be opened; check that its folder exists and may be written to',
  ],
  'string or blob too big': ['LIMIT', 'the vocabulary is too large to be stored in an index'],
  'file is not a database': ['WRONG_KIND', 'this is not a visual-words index'],
};

function faultOf(error: unknown): string | undefined {
  return Object.keys(SQLITE_FAULTS).find((text) => toError(error).message.includes(text));
}

export function explain(error: unknown, file: string | undefined): VisualWordsError {
  if (error instanceof VisualWordsError)
    return new VisualWordsError(error.code, error.reason, { file: error.file ?? file });
  const [code, reason] = SQLITE_FAULTS[faultOf(error) ?? ''] ?? ['IO', toError(error).message];
  return new VisualWordsError(code, reason, { file });
}

/** Whether there is anything to open. SQLite would create a missing file. */
export function hasContent(file: string): boolean {
  try {
    const stats = statSync(file);
    if (stats.isFile()) return stats.size > 0;
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return false;
    throw fileError(cause, file);
  }
  throw new VisualWordsError('WRONG_KIND', 'this is not a visual-words index, or even a file', {
    file,
  });
}

export class Database {
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  /** With `frozen`, SQLite is promised that nothing changes the file, and so needs no log beside it. */
  constructor(file: string | undefined, readOnly: boolean, frozen = false) {
    // An absolute path is never taken for ":memory:" or a URI.
    this.#connection = new DatabaseSync(
      file === undefined
        ? ':memory:'
        : frozen
          ? `${pathToFileURL(file).href}?immutable=1`
          : path.resolve(file),
    );
    // A connection that was opened read-only could not clear the log's files away when it closes.
    this.exec(`PRAGMA busy_timeout = ${READ_PATIENCE_MS}; PRAGMA query_only = ${Number(readOnly)}`);
  }

  exec(sql: string): void {
    this.#connection.exec(sql);
  }

  #prepare(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Returns the row id of an insert. */
  run(sql: string, ...values: unknown[]): number {
    return Number(this.#prepare(sql).run(...values).lastInsertRowid);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  number(sql: string): number {
    return Number(Object.values(this.all<object>(sql)[0] ?? {})[0] ?? 0);
  }

  /** Runs `work` in the transaction that is already open, and ends it. */
  #finish<T>(work: () => T): T {
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      if (this.#connection.isTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  /** Runs `work` on one state of the file. */
  read<T>(work: () => T): T {
    this.exec('BEGIN');
    return this.#finish(work);
  }

  /** Runs `work` as one commit, or returns false at once if another process is writing. */
  tryWrite(work: () => void): boolean {
    this.exec('PRAGMA busy_timeout = 0');
    try {
      this.exec('BEGIN IMMEDIATE');
    } catch (error) {
      if (faultOf(error) === LOCKED) return false;
      throw error;
    } finally {
      this.exec(`PRAGMA busy_timeout = ${READ_PATIENCE_MS}`);
    }
    this.#finish(work);
    return true;
  }

  /** Nothing if the database is still blank. */
  readHeader(): Header | undefined {
    const application = this.number('PRAGMA application_id');
    if (application === 0 && this.number('SELECT count(*) FROM sqlite_schema') === 0)
      return undefined;
    if (application !== APPLICATION_ID)
      throw new VisualWordsError(
        'WRONG_KIND',
        'this is an SQLite database, but not a visual-words index',
      );
    checkFormatVersion(this.number('PRAGMA user_version'), FORMAT_VERSION);
    const [row] = this.all<{ settings: string; checksum: number; model: Uint8Array }>(
      'SELECT * FROM header',
    );
    if (row === undefined || crc32(row.settings) !== row.checksum)
      throw new VisualWordsError('DAMAGED', "the index's settings are damaged");
    return { settings: JSON.parse(row.settings) as IndexSettings, model: row.model };
  }

  /** Creates the tables, unless another process has just done so. Returns the header in force. */
  create(header: Header): Header {
    this.exec('PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE');
    return this.#finish(() => {
      const existing = this.readHeader();
      if (existing) return existing;
      const settings = stringifySettings(header.settings);
      this.exec(SCHEMA);
      this.run('INSERT INTO header VALUES (?, ?, ?)', settings, crc32(settings), header.model);
      return header;
    });
  }

  /** Returns false if another process is in the way: this switch does not wait for its lock. */
  tryEnableLog(): boolean {
    try {
      this.exec(
        'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 33554432',
      );
      return true;
    } catch (error) {
      if (faultOf(error) === LOCKED) return false;
      throw error;
    }
  }

  close(): void {
    this.#statements.clear();
    this.#connection.close();
  }
}
