import { release } from '../../../runtime/addon.js';
import { URGENT } from '../../../runtime/jobs.js';
import { chunks } from '../../../runtime/streams.js';
import { calls, type InvertedFile, type Lists, type ListsKind, type Scan } from '../../calls.js';
import { changed, keysOf } from '../lists.js';
import { type Condition, type Metadata, toFilter } from '../metadata.js';
import { rankExactly } from '../ranking.js';
import type { Ranked, ShortlistQuery } from '../store.js';
import type { Rows } from './rows.js';
import { Scanner } from './scanner.js';
import { hasTerms } from './schema.js';
import type { Selector } from './selector.js';
import { listsOf, type StoredLists } from './stored-lists.js';

/** Where this share of all images passes, it is quicker to test the best than to select them all. */
const BROAD = 1 / 8;
/** So many times the images are ranked that the share calls for, as it is only a guess. */
const MARGIN = 2;

/** Scoring this much takes a few milliseconds, so a search never scores less. */
const CHEAP = { images: 500, postings: 100_000 };

/**
 * The lists hold 16 bits of each signature, so more images than the `top` are scored by their whole
 * ones. The larger the index, the more of them come near by chance.
 */
function leadersFor(top: number, images: number, postings: number): number {
  const cheap = Math.min(CHEAP.images, (images * CHEAP.postings) / Math.max(1, postings));
  return Math.ceil(Math.max(cheap, 1.25 * top + 16 + images ** 0.4));
}

interface Added {
  keys: Float64Array;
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
  readonly #scanner = new Scanner(() => this.#file);
  readonly #keys = new Set<number>();
  /** Kept only while the file has no terms to select by. */
  #metadata: Map<number, Metadata> | undefined = new Map();

  constructor(
    private readonly rows: Rows,
    private readonly selector: Selector,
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
    this.#keys.clear();
    this.#metadata?.clear();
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
      const keys = this.rows.keys(next.key, record.last);
      return { keys, lists: this.stored.map(record, keys), more: true };
    }
    const run = this.rows.run(next.key, record && record.first - 1);
    return {
      keys: keysOf(run.images),
      lists: listsOf(this.rows, this.kind, run, URGENT),
      more: run.full || record !== undefined,
    };
  }

  #removedKeys(): number[] {
    const logged = this.rows.removedSince(this.#lastRemoval);
    if (logged) return logged;
    const present = new Set(this.rows.keys());
    return [...this.#keys].filter((key) => !present.has(key));
  }

  /** Applies the next changes, and resolves with whether there may be more. */
  async #step(): Promise<boolean> {
    if (this.#metadata && hasTerms(this.rows.database)) this.#metadata = undefined;
    const { removed, lastRemoval, added, metadata } = this.rows.database.read(() => {
      const [removed, added] = [this.#removedKeys(), this.#added()];
      const metadata = this.#metadata && added ? [...this.rows.metadataOf(added.keys)] : [];
      return { removed, lastRemoval: this.rows.lastRemoval(), added, metadata };
    });
    if (removed.length === 0 && added === undefined) return false;
    const lists = await added?.lists;
    if (added && lists === undefined) return true;

    this.#file = await changed(this.#file, removed, lists);
    for (const key of removed) {
      this.#keys.delete(key);
      this.#metadata?.delete(key);
    }
    for (const key of added?.keys ?? []) this.#keys.add((this.#lastKey = key));
    for (const [key, value] of metadata) this.#metadata?.set(key, value);
    this.#lastRemoval = lastRemoval;
    return added?.more ?? false;
  }

  /** The best of an unfiltered ranking that meet the conditions, if enough of them do. */
  async #rankBroadly(query: Scan, where: Condition[]): Promise<Ranked[] | undefined> {
    const { rows, selector } = this;
    const share = rows.database.read(() => selector.share(where));
    if (share < BROAD) return undefined;
    const top = Math.ceil((MARGIN * query.top) / share);
    if (top > BROAD * this.#keys.size) return undefined;
    const ranking = await this.#scanner.scan({ ...query, top });
    return rows.database.read(() => {
      const passes = toFilter(where);
      const best: Ranked[] = [];
      for (const some of chunks(ranking, query.top)) {
        const found = new Map(rows.metadataOf(some.map(({ key }) => key)));
        for (const ranked of some) {
          const metadata = found.get(ranked.key);
          // One that has gone meanwhile stays, so that the caller looks for its replacement.
          if (metadata === undefined || passes(metadata)) best.push(ranked);
          if (best.length === query.top) return best;
        }
      }
      return ranking.length < top ? best : undefined;
    });
  }

  async #rankFiltered(query: Scan, where: Condition[]): Promise<Ranked[]> {
    if (this.#metadata) {
      const passes = toFilter(where);
      const keys: number[] = [];
      this.#metadata.forEach((metadata, key) => passes(metadata) && keys.push(key));
      return this.#scanner.scan({ ...query, allowed: Float64Array.from(keys) });
    }
    const best = await this.#rankBroadly(query, where);
    if (best) return best;
    const select = (): Float64Array => this.rows.database.read(() => this.selector.recall(where));
    let allowed = select();
    // An image that was replaced just now is selected by a key that the lists have yet to get.
    if ((allowed.at(-1) ?? 0) > this.#lastKey) {
      await this.catchUp();
      allowed = select();
    }
    return this.#scanner.scan({ ...query, allowed });
  }

  async #rankByLists(scan: Scan, where: Condition[]): Promise<Ranked[]> {
    const restarts = this.#restarts;
    const ranking = await (where.length > 0
      ? this.#rankFiltered(scan, where)
      : this.#scanner.scan(scan));
    if (!this.#isSpoiled() && restarts === this.#restarts) return ranking;
    await this.catchUp();
    return this.#rankByLists(scan, where);
  }

  /** The best images, of all or of those with these keys. */
  async rank(query: ShortlistQuery, among?: Float64Array): Promise<Ranked[]> {
    const { postings, top, where = [], minScore = 0 } = query;
    await this.catchUp();
    if (postings.length === 0 || among?.length === 0) return [];
    if (this.kind.scoring === 'tfidf') {
      const ranking = await this.#rankByLists(
        { postings, top, allowed: among },
        among ? [] : where,
      );
      return ranking.filter(({ score }) => score >= minScore);
    }
    const scan = { postings, top: leadersFor(top, this.#keys.size, this.#file.postings) };
    const leaders = among ?? keysOf(await this.#rankByLists(scan, where));
    const { rows } = this;
    return rankExactly(
      this.kind,
      query,
      leaders,
      (key) => rows.latestPostings(key),
      (work) => {
        rows.database.read(work);
      },
    );
  }

  async close(): Promise<void> {
    await this.#caughtUp.catch(() => undefined);
    release(this.#file.handle);
  }
}
