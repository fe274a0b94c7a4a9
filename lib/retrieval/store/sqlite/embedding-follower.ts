import { release } from '../../../runtime/addon.js';
import { calls, type EmbeddingTable } from '../../calls.js';
import { changedTable, nearestIn } from '../embeddings.js';
import { keysOf } from '../lists.js';
import type { Ranked, ShortlistQuery } from '../store.js';
import type { Follower } from './follower.js';
import type { Rows } from './rows.js';
import type { Selector } from './selector.js';
import { vectorsAfter } from './vector-rows.js';

const PAGE = 2048;

function keysOnlyIn(ranking: readonly Ranked[], other: readonly Ranked[]): Float64Array {
  const known = new Set(other.map(({ key }) => key));
  return keysOf(ranking.filter(({ key }) => !known.has(key)));
}

/** Keeps the embeddings in memory in step with the file, as `Follower` does the inverted lists. */
export class EmbeddingFollower {
  #table: EmbeddingTable;
  #lastKey = 0;
  #lastRemoval: number;
  #caughtUp: Promise<void> = Promise.resolve();

  constructor(
    private readonly rows: Rows,
    private readonly selector: Selector,
    private readonly words: Follower,
    private readonly dims: number,
  ) {
    this.#table = calls().createEmbeddingTable({ dims });
    this.#lastRemoval = rows.lastRemoval();
  }

  get bytes(): number {
    return this.#table.bytes;
  }

  /** Resolves once every change that was committed before the call is in memory. */
  catchUp(): Promise<void> {
    const run = async (): Promise<void> => {
      for (let more = true; more;) more = await this.#step();
    };
    return (this.#caughtUp = this.#caughtUp.then(run, run));
  }

  /** Applies the next changes, and resolves with whether there may be more. */
  async #step(): Promise<boolean> {
    const { rows, dims } = this;
    const { removed, lastRemoval, page, last } = rows.database.read(() => {
      const removed = rows.removedSince(this.#lastRemoval);
      // If the log no longer reaches back, all are read anew.
      const page = vectorsAfter(rows.database, 'embedding', removed ? this.#lastKey : 0, PAGE);
      return { removed, lastRemoval: rows.lastRemoval(), page, last: rows.keyRange().last };
    });
    const added = page.flatMap(({ key, data }) =>
      data?.length === dims ? { key, embedding: data } : [],
    );
    if (removed === undefined) {
      const fresh = await changedTable(calls().createEmbeddingTable({ dims }), [], added);
      release(this.#table.handle);
      this.#table = fresh;
    } else if (removed.length + added.length > 0) {
      this.#table = await changedTable(this.#table, removed, added);
    }
    const isFull = page.length === PAGE;
    this.#lastKey = isFull ? (page.at(-1)?.key ?? 0) : last;
    this.#lastRemoval = lastRemoval;
    return isFull;
  }

  /** The best by words and the best by embeddings. Each is then scored the other way too. */
  async rank(
    query: ShortlistQuery,
    embedding: Uint8Array,
  ): Promise<{ byWords: Ranked[]; cosines: Ranked[] }> {
    const { top, where = [] } = query;
    await this.catchUp();
    const allowed =
      where.length > 0 ? this.rows.database.read(() => this.selector.recall(where)) : undefined;
    const [cosines, byWords] = await Promise.all([
      nearestIn(this.#table, embedding, top, allowed),
      this.words.rank(query),
    ]);
    const [unworded, unmeasured] = [keysOnlyIn(cosines, byWords), keysOnlyIn(byWords, cosines)];
    const [moreByWords, moreCosines] = await Promise.all([
      this.words.rank(query, unworded),
      unmeasured.length > 0 ? nearestIn(this.#table, embedding, top, unmeasured) : [],
    ]);
    return { byWords: [...byWords, ...moreByWords], cosines: [...cosines, ...moreCosines] };
  }

  async close(): Promise<void> {
    await this.#caughtUp.catch(() => undefined);
    release(this.#table.handle);
  }
}
