import { release } from '../../../runtime/addon.js';
import type { Lists, ListsKind } from '../../calls.js';
import type { Rows } from './rows.js';
import { listsOf, type ListsRecord, type StoredLists } from './stored-lists.js';
import type { Writer } from './writer.js';

/** Looking takes a scan of the latest images, so it waits for this many changes, a batch's end or closing. */
const CHANGES_PER_LOOK = 256;
/** A file is written anew once less than this share of its run is left. */
const LEAST_LEFT = 0.8;
/** Between two files no image is ever added, so a run there need not be full. */
const LEAST_INNER_FULLNESS = 0.5;
/** Longer lists are scanned faster, so this many files of one run each become one. */
const RUNS_PER_MERGE = 8;

/** Keeps the stored lists in step with the images, in the background of a process that writes. */
export class Housekeeper {
  #changes = 0;
  #closing = false;
  /** The last removal before the previous look. */
  #lastRemoval: number | undefined;
  #work: Promise<void> = Promise.resolve();

  constructor(
    private readonly rows: Rows,
    private readonly kind: ListsKind,
    private readonly stored: StoredLists,
    private readonly writer: Writer,
    private readonly report: (fault: unknown) => void,
  ) {}

  noteChanges(count: number): void {
    if ((this.#changes += count) >= CHANGES_PER_LOOK) void this.catchUp();
  }

  /** Faults are reported and do not reject: without stored lists an index only opens more slowly. */
  catchUp(): Promise<void> {
    if (this.#changes === 0) return this.#work;
    this.#changes = 0;
    return (this.#work = this.#work.then(() => this.#tidy()).catch(this.report));
  }

  /** An index that has just been made has no files, whatever an earlier one has left. */
  async startAfresh(): Promise<void> {
    await this.stored.deleteOrphans(-Infinity).catch(this.report);
  }

  async #tidy(): Promise<void> {
    const { stored } = this;
    await stored.copyPermissions();
    // Closing waits for the files with many removed images to be replaced, but not for all that an index may lack.
    let toRewrite = Math.max(1, await this.#dropStale());
    await stored.deleteOrphans();
    while (toRewrite-- > 0 || !this.#closing) {
      const merged = this.#nextMerge();
      if (merged === undefined && this.#nextGap() === undefined) return;
      await stored.getReady();
      if (!(await (merged ? this.#merge(merged) : this.#storeNext()))) return;
    }
  }

  /** Drops the files that have lost many images, are missing or are damaged, and counts the runs of the first kind. */
  async #dropStale(): Promise<number> {
    const { rows, stored, writer } = this;
    const usable = new Set(stored.usable().map(({ name }) => name));
    const since = this.#lastRemoval;
    this.#lastRemoval = rows.lastRemoval();
    const removed = since === undefined ? since : rows.removedSince(since);
    let depleted = 0;
    for (const record of stored.records()) {
      const { first, last, fullness } = record;
      const left =
        (removed?.some((key) => first <= key && key <= last) ?? true)
          ? rows.fullness(first, last)
          : fullness;
      const isDepleted = left < LEAST_LEFT * fullness;
      if (!isDepleted && usable.has(record.name) && stored.isThere(record)) continue;
      if (isDepleted) depleted += Math.ceil(left);
      await writer.write(() => {
        stored.forget(record);
      });
      await stored.delete(record.name);
    }
    return depleted;
  }

  /** The first keys that have no file, and images enough for one. */
  #nextGap(): [first: number, last: number] | undefined {
    let from = 0;
    for (const { first, last } of this.stored.records()) {
      if (this.rows.fullness(from, first - 1) >= LEAST_INNER_FULLNESS) return [from, first - 1];
      from = last + 1;
    }
    return this.rows.fullness(from) >= 1 ? [from, Infinity] : undefined;
  }

  /** The first files that are small, and have no image between them. */
  #nextMerge(): ListsRecord[] | undefined {
    let row: ListsRecord[] = [];
    for (const record of this.stored.usable()) {
      const before = row.at(-1);
      if (before && this.rows.keyFrom(before.last + 1) < record.first) row = [];
      row = record.fullness < 2 ? [...row, record] : [];
      if (row.length === RUNS_PER_MERGE) return row;
    }
    return undefined;
  }

  async #merge(records: ListsRecord[]): Promise<boolean> {
    const [first, last] = [records[0]?.first ?? 0, records.at(-1)?.last ?? 0];
    const range = { first, last, fullness: this.rows.fullness(first, last) };
    const lists = await this.stored.merge(records);
    return lists !== undefined && this.#store(lists, range, records);
  }

  async #storeNext(): Promise<boolean> {
    const { rows } = this;
    const next = rows.database.read(() => {
      const gap = this.#nextGap();
      if (gap === undefined) return undefined;
      const run = rows.run(...gap);
      const [first, last] = [run.images[0]?.key ?? 0, run.images.at(-1)?.key ?? 0];
      const range = { first, last, fullness: rows.fullness(first, last) };
      return { range, building: listsOf(rows, this.kind, run) };
    });
    return next !== undefined && this.#store(await next.building, next.range, []);
  }

  /** Uses up the lists. */
  async #store(
    lists: Lists,
    range: Pick<ListsRecord, 'first' | 'last' | 'fullness'>,
    replaced: ListsRecord[],
  ): Promise<boolean> {
    const { stored, writer } = this;
    const file = await stored.write(lists).finally(() => {
      release(lists);
    });
    let recorded = false;
    try {
      recorded = await writer.write(() => stored.record({ ...range, ...file }, replaced));
    } finally {
      for (const { name } of recorded ? replaced : [file]) await stored.delete(name);
    }
    // If another process came first, the rest is left to it too.
    return recorded;
  }

  close(): Promise<void> {
    this.#closing = true;
    return this.catchUp();
  }
}
