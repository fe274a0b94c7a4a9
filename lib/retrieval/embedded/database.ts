// The SQLite connection and the file's identity; docs/file-formats.md describes the tables.
import { pathToFileURL } from 'node:url';
import { crc32 } from 'node:zlib';
import { callsOf, type Handle, release } from '../../runtime/addon.js';
import { type ErrorCode, toError, VisualWordsError } from '../../runtime/errors.js';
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

type Connection = Handle<'database'>;
type Value = number | string | Uint8Array | null;

const calls = callsOf<{
  openDatabase(args: { name: string }): Connection;
  executeSql(args: { database: Connection; sql: string }): void;
  querySql(args: { database: Connection; sql: string; values: Value[] }): unknown[];
  inTransaction(args: { database: Connection }): boolean;
}>();

/** By SQLite's result codes: https://www.sqlite.org/rescode.html */
const SQLITE_FAULTS: Record<number, [ErrorCode, string] | undefined> = {
  5: ['BUSY', 'another process has kept the index locked for too long'],
  7: ['OUT_OF_MEMORY', 'there is not enough memory'],
  8: ['READ_ONLY', 'the index or its folder cannot be written to'],
  10: ['IO', 'the disk could not be read or written; it may be full'],
  11: ['DAMAGED', 'the index is damaged or truncated'],
  13: ['DISK_FULL', 'the disk is full'],
  14: ['IO', 'the index cannot be opened; check that its folder exists and may be written to'],
  18: ['LIMIT', 'the vocabulary is too large to be stored in an index'],
  26: ['WRONG_KIND', 'this is not a visual-words index'],
};

function faultOf(error: unknown): [ErrorCode, string] {
  const { resultCode = 0, message }: Error & { resultCode?: number } = toError(error);
  // The statements are fixed, so one that SQLite cannot follow means that the tables have changed.
  if (resultCode === 1) return ['DAMAGED', `the index is damaged (${message})`];
  return SQLITE_FAULTS[resultCode] ?? ['IO', message];
}

const isLocked = (error: unknown): boolean => faultOf(error)[0] === 'BUSY';

export function explain(error: unknown, file: string | undefined): VisualWordsError {
  if (error instanceof VisualWordsError)
    return new VisualWordsError(error.code, error.reason, { file: error.file ?? file });
  return new VisualWordsError(...faultOf(error), { file });
}

export class Database {
  readonly #connection: Connection;

  /**
   * `file` is absolute, and so never taken for ":memory:" or a URI. With `frozen`, SQLite is
   * promised that nothing changes the file, and so needs no log beside it.
   */
  constructor(file: string | undefined, readOnly: boolean, frozen = false) {
    this.#connection = calls().openDatabase({
      name:
        file === undefined ? ':memory:' : frozen ? `${pathToFileURL(file).href}?immutable=1` : file,
    });
    // A connection that was opened read-only could not clear the log's files away when it closes.
    this.exec(`PRAGMA busy_timeout = ${READ_PATIENCE_MS}; PRAGMA query_only = ${Number(readOnly)}`);
  }

  exec(sql: string): void {
    calls().executeSql({ database: this.#connection, sql });
  }

  /** Runs one statement, and returns its rows. */
  run<Row>(sql: string, ...values: Value[]): Row[] {
    return calls().querySql({ database: this.#connection, sql, values }) as Row[];
  }

  /** Returns the new row's id. */
  insert(sql: string, ...values: Value[]): number {
    this.run(sql, ...values);
    return this.number('SELECT last_insert_rowid()');
  }

  number(sql: string): number {
    return Number(Object.values(this.run<object>(sql)[0] ?? {})[0] ?? 0);
  }

  /** Runs `work` in the transaction that is already open, and ends it. */
  #finish<T>(work: () => T): T {
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      if (calls().inTransaction({ database: this.#connection })) this.exec('ROLLBACK');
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
      if (isLocked(error)) return false;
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
    const version = this.number('PRAGMA user_version');
    const tables = this.number('SELECT count(*) FROM sqlite_schema');
    if (application === 0 && version === 0 && tables === 0) return undefined;
    if (application !== APPLICATION_ID)
      throw new VisualWordsError(
        'WRONG_KIND',
        'this is an SQLite database, but not a visual-words index',
      );
    checkFormatVersion(version, FORMAT_VERSION);
    const [row] = this.run<{ settings: string; checksum: number; model: Uint8Array }>(
      'SELECT settings, checksum, model FROM header',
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
      if (isLocked(error)) return false;
      throw error;
    }
  }

  /** Moves the log's commits into the file. SQLite does so on closing, unless the file has moved. */
  emptyLog(): void {
    this.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  close(): void {
    release(this.#connection);
  }
}
