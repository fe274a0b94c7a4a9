import { setTimeout as sleep } from 'node:timers/promises';
import { VisualWordsError } from '../../../runtime/errors.js';
import { CommitQueue, type Waiting } from '../commit-queue.js';
import type { Database } from './database.js';
import { migrate } from './schema.js';
import { writeSeal } from './seal.js';

type Change = () => unknown;

const BATCH_DELAY_MS = 100;
/** After this long without a commit the log is copied into the file, which is then whole by itself. */
const IDLE_MS = 1000;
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
  readonly #queue = new CommitQueue<Change>(BATCH_DELAY_MS, (group) => this.#commit(group));
  #idle: NodeJS.Timeout | undefined;

  /** `guard` runs before anything is written, and may forbid it by throwing. */
  constructor(
    database: Database,
    private readonly guard: () => void,
    private readonly report: (fault: unknown) => void,
  ) {
    this.#database = database;
  }

  /** `apply` may refuse by throwing a `VisualWordsError`, which undoes it and it alone. */
  write<T>(apply: () => T, batched = false): Promise<T> {
    return this.#queue.push(apply, batched);
  }

  flush(): Promise<void> {
    return this.#queue.flush();
  }

  async #commit(group: Waiting<Change>[]): Promise<void> {
    const done = { answers: [] as (() => void)[], migrated: false };
    await takeTurn(() => {
      this.guard();
      return this.#database.tryWrite(() => {
        done.migrated = migrate(this.#database);
        done.answers = group.map((waiting) => this.#attempt(waiting));
        writeSeal(this.#database);
        this.#reclaim();
      });
    });
    clearTimeout(this.#idle);
    // Until the file has a seal, nothing tells it from another that has none.
    if (done.migrated) this.#checkpoint();
    else
      this.#idle = setTimeout(() => {
        this.#checkpoint();
      }, IDLE_MS).unref();
    for (const answer of done.answers) answer();
  }

  #checkpoint(): void {
    try {
      this.guard();
      this.#database.checkpoint();
      this.#database.forgetPages();
    } catch (fault) {
      this.report(fault);
    }
  }

  async close(): Promise<void> {
    await this.flush();
    clearTimeout(this.#idle);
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
