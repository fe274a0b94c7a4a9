// A connection to an index's file, which notices when that is no longer the file that it opened.
import { VisualWordsError } from '../../../runtime/errors.js';
import type { Header } from '../store.js';
import { Database, explain } from './database.js';
import type { IndexFile } from './index-file.js';
import { readHeader } from './schema.js';
import { SealWatch } from './seal.js';

export class OpenFile {
  /** Nothing if the file was blank. */
  header: Header | undefined;
  readonly #seal: SealWatch;
  #overwritten = false;

  /** A `frozen` file is read without a log, which is right only for as long as nobody changes it. */
  constructor(
    readonly file: IndexFile,
    readonly database: Database,
    readonly frozen = false,
  ) {
    this.#seal = new SealWatch(database);
  }

  static open(file: IndexFile, readOnly: boolean): OpenFile {
    try {
      if (!file.wouldLeaveLog()) return OpenFile.#connect(file, readOnly, false);
    } catch (error) {
      // In a read-only folder, the log's files cannot be created.
      const refused = ['READ_ONLY', 'IO'].includes(explain(error, undefined).code);
      if (!readOnly || !refused || file.hasLoggedChanges()) throw error;
    }
    return OpenFile.#connect(file, true, true);
  }

  static #connect(file: IndexFile, readOnly: boolean, frozen: boolean): OpenFile {
    const database = new Database(file.path, readOnly, frozen);
    const opened = new OpenFile(file, database, frozen);
    try {
      if (!opened.#seal.owns(file.log)) {
        database.abandonLog();
        throw new VisualWordsError(
          'WRONG_KIND',
          `the log ${file.log} was left by another index, or by another state of this one. ` +
            'To open this file as it is, stop whatever has the other open, and delete the log. ' +
            'To get the last changes of the other, move the log beside it. Nothing has been changed',
        );
      }
      opened.header = database.read(() => readHeader(database));
      opened.checkReadable();
      return opened;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  #isOverwritten(): boolean {
    if (!this.#overwritten && this.#seal.isOverwritten()) {
      this.#overwritten = true;
      this.database.abandonLog();
    }
    return this.#overwritten;
  }

  checkReadable(): void {
    if (this.frozen && this.file.hasChanged()) {
      throw new VisualWordsError(
        'BUSY',
        'another user has changed the index, which this one can follow only by opening it again',
      );
    }
    if (this.#isOverwritten())
      throw new VisualWordsError('IO', 'the index was overwritten while it was open');
  }

  /** The log stays behind when the file leaves its place, so the file is then given its commits. */
  isInPlace(): boolean {
    if (this.#isOverwritten()) return false;
    if (this.file.isInPlace()) return true;
    // The log at the old place may by now be that of a successor.
    if (!this.frozen && this.#seal.owns(this.file.log)) this.database.emptyLog();
    return false;
  }

  checkWritable(): void {
    if (!this.isInPlace())
      throw new VisualWordsError(
        'IO',
        'the index was moved, replaced or deleted while it was open',
      );
  }

  close(): void {
    try {
      this.isInPlace();
    } finally {
      this.database.close();
    }
  }
}
