import { runJob, URGENT } from '../../../runtime/jobs.js';
import { calls, type InvertedFile, type Scan } from '../../calls.js';
import type { Ranked } from '../store.js';

/** The counters of more would not stay in cache. */
const MOST_QUERIES = 16;

/** Scans the inverted lists. Queries that arrive during one scan share the next. */
export class Scanner {
  readonly #waiting: { query: Scan; resolve: (ranking: Promise<Ranked[]>) => void }[] = [];
  #isBusy = false;

  constructor(private readonly latest: () => InvertedFile) {}

  /** A query with `allowed` keys is scanned at once, in the state that they were chosen for. */
  scan(query: Scan): Promise<Ranked[]> {
    if (query.allowed) return this.#run([query]).then(([ranking = []]) => ranking);
    return new Promise((resolve) => {
      this.#waiting.push({ query, resolve });
      if (!this.#isBusy) void this.#drain();
    });
  }

  #run(queries: Scan[]): Promise<Ranked[][]> {
    return runJob(
      () => calls().searchInvertedFile({ file: this.latest().handle, queries }),
      URGENT,
    );
  }

  async #drain(): Promise<void> {
    this.#isBusy = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, MOST_QUERIES);
      const scanning = this.#run(batch.map(({ query }) => query));
      for (const [i, { resolve }] of batch.entries())
        resolve(scanning.then((rankings) => rankings[i] ?? []));
      await scanning.catch(() => undefined);
    }
    this.#isBusy = false;
  }
}
