export interface Waiting<Change> {
  change: Change;
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

const LARGEST_BATCH = 64;

/** Commits changes in their order, and as many together as are waiting: a commit is slow. */
export class CommitQueue<Change> {
  readonly #batchDelayMs: number;
  readonly #commit: (group: Waiting<Change>[]) => Promise<void>;
  #waiting: Waiting<Change>[] = [];
  #timer: NodeJS.Timeout | undefined;
  #flushed: Promise<void> = Promise.resolve();

  /** `commit` answers each change. If it throws, those without an answer get that error. */
  constructor(batchDelayMs: number, commit: (group: Waiting<Change>[]) => Promise<void>) {
    this.#batchDelayMs = batchDelayMs;
    this.#commit = commit;
  }

  /** A `batched` change waits a moment for others to share its commit. */
  push<Result>(change: Change, batched = false): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      this.#waiting.push({ change, resolve: resolve as (result: unknown) => void, reject });
      if (batched && this.#waiting.length < LARGEST_BATCH)
        this.#timer ??= setTimeout(() => void this.flush(), this.#batchDelayMs);
      else setImmediate(() => void this.flush());
    });
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#flushed = this.#flushed.then(async () => {
      const group = this.#waiting.splice(0);
      try {
        if (group.length > 0) await this.#commit(group);
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }));
  }
}
