import { release } from '../../../runtime/addon.js';
import { calls, type InvertedFile, type Lists, type ListsKind } from '../../calls.js';
import { changed } from '../lists.js';
import { type Metadata, toFilter } from '../metadata.js';
import { type Ranked, rankIn } from '../ranking.js';
import type { ShortlistQuery } from '../store.js';
import type { Keyed, Rows } from './rows.js';
import { listsOf, type StoredLists } from './stored-lists.js';

const NO_METADATA: Metadata = {};

interface Added {
  images: Keyed[];
  /** Nothing, if their stored lists prove unusable. */
  lists: Promise<Lists | undefined>;
  more: boolean;
}

/**
 * Keeps the inverted lists in memory in step with the file, whichever process changed it.
 * Keys only grow, so new images are those past the last key; removals have a log.
 */
export class Follower {
  #file: InvertedFile;
  #lastKey = 0;
  #lastRemoval: number;
  #caughtUp: Promise<void> = Promise.resolve();
  /** How often the lists have been loaded anew. */
  #restarts = 0;
  #spoiled = false;
  readonly #metadata = new Map<number, Metadata>();

  constructor(
    private readonly rows: Rows,
    private readonly kind: ListsKind,
    private readonly stored: StoredLists | undefined,
  ) {
    this.#file = calls().createInvertedFile(kind);
    this.#lastRemoval = rows.lastRemoval();
  }

  get file(): InvertedFile {
    return this.#file;
  }

  /** Resolves once every change that was committed before the call is in memory. */
  catchUp(): Promise<void> {
    const run = async (): Promise<void> => {
      for (let more = true; more;) {
        if (this.#isSpoiled()) this.#restart();
        more = await this.#step().catch((error: unknown) => {
          if (this.#isSpoiled()) return true;
          throw error;
        });
      }
    };
    return (this.#caughtUp = this.#caughtUp.then(run, run));
  }

  /** Whether a file of lists has been changed from outside, so that those in memory may be wrong. */
  #isSpoiled(): boolean {
    return (this.#spoiled ||= this.stored?.haveChanged() === true);
  }

  #restart(): void {
    release(this.#file.handle);
    this.#file = calls().createInvertedFile(this.kind);
    this.#metadata.clear();
    [this.#lastKey, this.#spoiled] = [0, false];
    this.#restarts++;
  }

  /** The next run of images that is not in memory yet. */
  #added(): Added | undefined {
    const next = this.rows.afterKey(this.#lastKey);
    if (next === undefined) return undefined;
    const record = this.stored
      ?.usable()
      .find(({ first, last }) => first > this.#lastKey && last >= next.key);
    if (this.stored && record && record.first <= next.key) {
      const { images } = this.rows.run(next.key, record.last);
      return { images, lists: this.stored.map(record, images), more: true };
    }
    const run = this.rows.run(next.key, record && record.first - 1);
    return {
      images: run.images,
      lists: listsOf(this.rows, this.kind, run),
      more: run.full || record !== undefined,
    };
  }

  #removedKeys(): number[] {
    const logged = this.rows.removedSince(this.#lastRemoval);
    if (logged) return logged;
    const present = this.rows.keys();
    return [...this.#metadata.keys()].filter((key) => !present.has(key));
  }

  /** Applies the next changes, and resolves with whether there may be more. */
  async #step(): Promise<boolean> {
    const { removed, lastRemoval, added } = this.rows.database.read(() => ({
      removed: this.#removedKeys(),
      lastRemoval: this.rows.lastRemoval(),
      added: this.#added(),
    }));
    if (removed.length === 0 && added === undefined) return false;
    const lists = await added?.lists;
    if (added && lists === undefined) return true;

    this.#file = await changed(this.#file, removed, lists);
    for (const key of removed) this.#metadata.delete(key);
    for (const { key, metadata } of added?.images ?? []) {
      this.#metadata.set(key, Object.keys(metadata).length === 0 ? NO_METADATA : metadata);
      this.#lastKey = key;
    }
    this.#lastRemoval = lastRemoval;
    return added?.more ?? false;
  }

  async rank(query: ShortlistQuery): Promise<Ranked[]> {
    const { where } = query;
    await this.catchUp();
    let allowed: Float64Array | undefined;
    if (where && where.length > 0) {
      const passes = toFilter(where);
      const keys: number[] = [];
      this.#metadata.forEach((metadata, key) => passes(metadata) && keys.push(key));
      allowed = Float64Array.from(keys);
    }
    const restarts = this.#restarts;
    const ranking = await rankIn(this.#file, query, allowed);
    return this.#isSpoiled() || restarts !== this.#restarts ? this.rank(query) : ranking;
  }

  async close(): Promise<void> {
    await this.#caughtUp.catch(() => undefined);
    release(this.#file.handle);
  }
}
