import { setTimeout as sleep } from 'node:timers/promises';
import { VisualWordsError } from '../../runtime/errors.js';
import { CommitQueue, type Waiting } from '../commit-queue.js';
import type { Database } from './database.js';

type Change = () => unknown;

const PATIENT_DELAY_MS = 100;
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

/** Applies changes in groups, each group as one transaction. */
export class Writer {
  readonly #database: Database;
  readonly #queue = new CommitQueue<Change>(PATIENT_DELAY_MS, (group) => this.#commit(group));

  constructor(database: Database) {
    this.#database = database;
  }

  /** `apply` may refuse by throwing a `VisualWordsError`, which undoes it and it alone. */
  write<T>(apply: () => T, patient = false): Promise<T> {
    return this.#queue.push(apply, patient);
  }

  flush(): Promise<void> {
    return this.#queue.flush();
  }

  async #commit(group: Waiting<Change>[]): Promise<void> {
    let answers: (() => void)[] = [];
    await takeTurn(() =>
      this.#database.tryWrite(() => {
        answers = group.map((waiting) => this.#attempt(waiting));
        this.#reclaim();
      }),
    );
    for (const answer of answers) answer();
  }

  #attempt({ change: apply, resolve, reject }: Waiting<Change>): () => void {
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
