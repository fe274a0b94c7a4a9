// The SQLite connection.
import { toNamespacedPath } from 'node:path';
import { callsOf, type Handle, release, type Started } from '../../../runtime/addon.js';
import { type ErrorCode, toError, VisualWordsError } from '../../../runtime/errors.js';
import { runJob } from '../../../runtime/jobs.js';

/** Readers wait only while another connection recovers or closes the log. */
const WAIT = 'PRAGMA busy_timeout = 30000';
const IN_MEMORY = ':memory:';

type Connection = Handle<'database'>;
type Value = number | string | Uint8Array | null;

const calls = callsOf<{
  openDatabase(args: { name: string }): Connection;
  executeSql(args: { database: Connection; sql: string }): void;
  querySql(args: { database: Connection; sql: string; values: Value[] }): unknown[];
  inTransaction(args: { database: Connection }): boolean;
  readDatabaseFile(args: { database: Connection; offset: number; length: number }): Uint8Array;
  abandonLog(args: { database: Connection }): void;
  copyDatabase(args: { name: string; setup: string; to: string }): Started<void>;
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

/** Long paths need Windows' prefix. With its slashes escaped, a share's server is not taken for a URI's host. */
const uriOf = (file: string): string =>
  `file:${encodeURIComponent(toNamespacedPath(file).toWellFormed())}`;

export class Database {
  readonly #name: string;
  readonly #connection: Connection;

  /**
   * With `frozen`, SQLite is promised that nothing changes the file, and so needs no log beside it.
   * Nothing is read yet.
   */
  constructor(file: string | undefined, readOnly: boolean, frozen = false) {
    this.#name = file === undefined ? IN_MEMORY : uriOf(file) + (frozen ? '?immutable=1' : '');
    this.#connection = calls().openDatabase({ name: this.#name });
    // A connection that was opened read-only could not clear the log's files away when it closes.
    this.exec(`${WAIT}; PRAGMA query_only = ${Number(readOnly)}`);
    // What is deleted is overwritten, and no copy of it goes to a temporary file.
    this.exec('PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY');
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

  number(sql: string, ...values: Value[]): number {
    return Number(Object.values(this.run<object>(sql, ...values)[0] ?? {})[0] ?? 0);
  }

  /** The numbers that a statement joins into `list`, which is much faster than a row for each. */
  numbers(sql: string, ...values: Value[]): number[] {
    const [row] = this.run<{ list: string | null }>(sql, ...values);
    return JSON.parse(`[${row?.list ?? ''}]`) as number[];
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
      this.exec(WAIT);
    }
    this.#finish(work);
    return true;
  }

  /** Returns false if another process is in the way: this switch does not wait for its lock. */
  tryEnableLog(): boolean {
    try {
      // A kill during the switch would leave a journal, which any file of this name would be given.
      if (this.run<{ journal_mode: string }>('PRAGMA journal_mode')[0]?.journal_mode === 'delete')
        this.exec('PRAGMA journal_mode = MEMORY');
      if (this.number('PRAGMA page_count') === 0)
        this.exec('PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL');
      this.exec(
        'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 33554432',
      );
      return true;
    } catch (error) {
      if (isLocked(error)) return false;
      throw error;
    }
  }

  /** Copies the log's commits into the file, as far as that needs no waiting for a reader. */
  checkpoint(): void {
    this.exec('PRAGMA wal_checkpoint(PASSIVE)');
  }

  /** Empties the cache of pages, which adds up where many indexes are open. */
  forgetPages(): void {
    this.exec('PRAGMA shrink_memory');
  }

  /** Moves the log's commits into the file. SQLite does so on closing, unless the file has moved. */
  emptyLog(): void {
    this.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Closing will then leave the file and the log as they are. */
  abandonLog(): void {
    calls().abandonLog({ database: this.#connection });
  }

  /** Bytes of the file itself, whatever the log says. */
  readFile(offset: number, length: number): Uint8Array {
    return calls().readDatabaseFile({ database: this.#connection, offset, length });
  }

  /** Writes the present state into an empty file. A file is copied off this thread. */
  async copyTo(to: string, signal: AbortSignal): Promise<void> {
    if (this.#name === IN_MEMORY) this.run('VACUUM INTO ?', uriOf(to));
    else
      await runJob(() => calls().copyDatabase({ name: this.#name, setup: WAIT, to: uriOf(to) }), {
        signal,
      });
  }

  close(): void {
    release(this.#connection);
  }
}
