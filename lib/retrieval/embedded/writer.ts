import { setTimeout as sleep } from 'node:timers/promises';
import { VisualWordsError } from '../../runtime/errors.js';
import type { Database } from './database.js';

interface Change {
  apply: () => unknown;
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

const PATIENT_DELAY_MS = 100;
const LARGEST_PATIENT_GROUP = 64;
const LOCK_PATIENCE_MS = 300_000;

/** Polls until `attempt` gets the lock. Unlike SQLite's own wait, this lets searches run meanwhile. */
export async function takeTurn(attempt: () => boolean): Promise<void> {
  const deadline = performance.now() + LOCK_PATIENCE_MS;
  while (!attempt()) {
    if (performance.now() > deadline)
      throw new VisualWordsError(
        'BUSY',
        'another process has kept the index locked for five minutes',
      );
    await sleep(1 + 3 * Math.random());
  }
}

/** Commits changes in their order, and as many together as are waiting: a sync is slow. */
export class Writer {
  readonly #database: Database;
  #waiting: Change[] = [];
  #timer: NodeJS.Timeout | undefined;
  #flushed: Promise<void> = Promise.resolve();

  constructor(database: Database) {
    this.#database = database;
  }

  /** `apply` may refuse by throwing a `VisualWordsError`, which undoes it and it alone. */
  write<T>(apply: () => T, patient = false): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#waiting.push({ apply, resolve: resolve as (result: unknown) => void, reject });
      if (patient && this.#waiting.length < LARGEST_PATIENT_GROUP)
        this.#timer ??= setTimeout(() => void this.flush(), PATIENT_DELAY_MS);
      else setImmediate(() => void this.flush());
    });
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#flushed = this.#flushed.then(() => this.#commit(this.#waiting.splice(0))));
  }

  async #commit(changes: Change[]): Promise<void> {
    if (changes.length === 0) return;
    let answers: (() => void)[] = [];
    try {
      await takeTurn(() =>
        this.#database.tryWrite(() => {
          answers = changes.map((change) => this.#attempt(change));
          this.#reclaim();
        }),
      );
      for (const answer of answers) answer();
    } catch (error) {
      for (const { reject } of changes) reject(error);
    }
  }

  #attempt({ apply, resolve, reject }: Change): () => void {
    this.#database.run('SAVEPOINT change');
    try {
      const result = apply();
      this.#database.run('RELEASE change');
      return () => {
        resolve(result);
      };
    } catch (error) {
      if (!(error instanceof VisualWordsError)) throw error;
      this.#database.exec('ROLLBACK TO change; RELEASE change');
      return () => {
        reject(error);
      };
    }
  }

  /** Gives free pages back to the file system, once there are more than adds would soon reuse. */
  #reclaim(): void {
    const free = this.#database.number('PRAGMA freelist_count');
    if (free > 32 && 16 * free > this.#database.number('PRAGMA page_count'))
      this.#database.exec('PRAGMA incremental_vacuum');
  }
}
