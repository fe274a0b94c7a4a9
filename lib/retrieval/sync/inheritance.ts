// Carries metadata from entry to entry during one sync. A store may have no transactions, so each
// step copies before it deletes, and deletes only what nobody has changed since it was read.
import { chunks } from '../../runtime/streams.js';
import { hasMetadata, sameMetadata } from '../store/metadata.js';
import { inSameFolder } from '../stamps.js';
import {
  allSetAside,
  type CurrentEntry,
  type ImageRecord,
  type Move,
  type SetAside,
  type Store,
  type StoredEntry,
} from '../store/store.js';
import { showSameThing } from '../store/verify.js';
import { type Donor, Donors, historyOf, isSetAside, joinHistories, toSetAside } from './donors.js';
import type { ListedFile } from './listing.js';
import type { Entries, Found, Missing, SyncPlan } from './plan.js';

const CHANGES_PER_COMMIT = 1000;

type Inherited = Pick<StoredEntry, 'metadata' | 'history'>;

export class Inheritance {
  readonly #setAside = new Donors();
  /** Entries that stay in the index. They lend their metadata and keep it. */
  readonly #indexed = new Donors();
  /** Those of them whose content is no longer at their path, so that a copy is all that has it. */
  readonly #outlived = new Donors();
  /** What has been promised to a file, and what an entry now holds. */
  readonly #promised = new Set<Donor>();
  readonly #returned = new Set<Donor>();

  constructor(private readonly store: Store) {}

  /** Takes entries out of the index and keeps their metadata. Resolves with the ids that have left. */
  async setAside(leaving: readonly Pick<Missing, 'entry' | 'leadsTo'>[]): Promise<string[]> {
    const left: string[] = [];
    for (const some of chunks(leaving, CHANGES_PER_COMMIT)) {
      const kept = some.flatMap(({ entry, leadsTo }) =>
        hasMetadata(entry.metadata) ? toSetAside(entry, leadsTo) : [],
      );
      await this.#change(kept, []);
      const removed = new Set(await this.store.removeIfUnchanged(some.map(({ entry }) => entry)));
      await this.#change(
        [],
        kept.filter(({ id }) => !removed.has(id)),
      );
      left.push(...removed);
    }
    return left;
  }

  async #change(add: SetAside[], drop: readonly Donor[]): Promise<void> {
    const keys = drop.filter(isSetAside).map(({ key }) => key);
    if (add.length + keys.length > 0) await this.store.changeSetAside(add, keys);
  }

  /** Learns who has metadata to give. The entries that are gone have been set aside by now. */
  async gatherDonors(
    entries: Entries,
    { found, fresh, absent, elsewhere }: SyncPlan,
  ): Promise<void> {
    // A file that takes a moved one's path may be an edit of it, and then both are to have it.
    const vacant = new Set([
      ...fresh.map(({ file }) => file.id),
      ...found.flatMap(({ file, entry }) => (hasMetadata(entry.metadata) ? [] : file.id)),
    ]);
    const followed = found.filter(
      ({ entry }) => vacant.has(entry.id) && hasMetadata(entry.metadata),
    );
    await this.#change(
      followed.map(({ entry }) => toSetAside(entry)),
      [],
    );
    for await (const each of allSetAside(this.store)) this.#setAside.add(each);

    for (const entry of entries.values()) this.#indexed.addHistory(entry);
    for (const { entry } of [...absent, ...elsewhere])
      for (const donors of [this.#indexed, this.#outlived]) donors.add(entry);
    for (const { file, entry } of found)
      if (file.id !== entry.id) this.#indexed.add({ ...entry, id: file.id });
    for (const { replaces } of fresh) if (replaces) this.#outlived.add(replaces);
  }

  #take(donor: Donor, own: StoredEntry | undefined): Inherited {
    this.#promised.add(donor);
    return { metadata: donor.metadata, history: joinHistories(own?.history, historyOf(donor)) };
  }

  /** A donor that only shares the path, from another folder of that name, waits for its own file. */
  #isSettledBy(donor: Donor, { digest, stamp }: ListedFile): boolean {
    return historyOf(donor).digests.includes(digest ?? '') || inSameFolder(donor.file, stamp);
  }

  /** What an entry that stays takes over, and from whom. */
  #inheritance({ file, entry }: Found): { changes?: Inherited; from: Donor[] } {
    if (hasMetadata(entry.metadata)) {
      // What was set aside is already here, or `add` has replaced it.
      const from = this.#setAside
        .withContent(file)
        .filter(({ id, metadata }) => id === file.id || sameMetadata(metadata, entry.metadata));
      const history = joinHistories(entry.history, ...from.map(historyOf));
      return { from, changes: from.length > 0 ? { metadata: entry.metadata, history } : undefined };
    }
    const donor =
      this.#setAside.byPathAndContent(file) ??
      this.#setAside.byContent(file, this.#promised) ??
      this.#outlived.byContent(file, this.#promised) ??
      this.#setAside.byPath(file);
    if (donor === undefined) return { from: [] };
    return {
      changes: this.#take(donor, entry),
      from: this.#isSettledBy(donor, file) ? [donor] : [],
    };
  }

  /** Gives entries their new paths, stamps and metadata. Resolves with the ids that it has written. */
  async update(found: readonly Found[]): Promise<Set<string>> {
    const donors = new Map<string, Donor[]>();
    const moves = found.flatMap(({ file, entry }): Move[] => {
      const { changes, from } = this.#inheritance({ file, entry });
      const moved = file.id !== entry.id;
      if (!changes && !moved && JSON.stringify(file.stamp) === JSON.stringify(entry.file))
        return [];
      donors.set(file.id, from);
      const { metadata, history } = changes ?? entry;
      // What looks like a move may be a copy, whose original turns up later.
      const digests = file.stamp.inode === entry.file?.inode ? [] : historyOf(entry).digests;
      return [
        {
          from: entry.id,
          to: file.id,
          revision: entry.revision,
          changes: {
            file: file.stamp,
            metadata,
            history:
              moved && hasMetadata(metadata)
                ? joinHistories(history, { ids: [entry.id], digests })
                : history,
          },
        },
      ];
    });
    const written = new Set(moves.length > 0 ? await this.store.move(moves, true) : []);
    for (const id of written) for (const donor of donors.get(id) ?? []) this.#returned.add(donor);
    return written;
  }

  /** Whether nobody has removed it since it was read. */
  async #isStillThere(donor: Donor): Promise<boolean> {
    return isSetAside(donor)
      ? (await this.store.setAsideAt([donor.id])).some(({ key }) => key === donor.key)
      : (await this.store.get([donor.id]))[0] !== undefined;
  }

  /** Another picture at a path that one has moved away from is a new image, but an edit of it is not. */
  async #formerOccupant(record: ImageRecord): Promise<Donor | undefined> {
    const donor = this.#indexed.byEarlierPath(record.id);
    const earlier = donor && (await this.store.load(donor.id));
    if (earlier === undefined) return undefined;
    return earlier.digest === record.digest || (await showSameThing(record, earlier))
      ? donor
      : undefined;
  }

  async #donorOf(
    record: ImageRecord,
    file: ListedFile,
    replaces: CurrentEntry | undefined,
  ): Promise<Donor | undefined> {
    const own = replaces && hasMetadata(replaces.metadata) ? replaces : undefined;
    const ranked = [
      this.#setAside.byPathAndContent(file),
      own && historyOf(own).digests.includes(file.digest ?? '') ? own : undefined,
      this.#setAside.byContent(file, this.#promised),
      this.#indexed.byContent(file, this.#promised),
      own,
      this.#setAside.byPath(file),
    ];
    for (const donor of ranked)
      if (donor && (donor === own || (await this.#isStillThere(donor)))) return donor;
    return this.#formerOccupant(record);
  }

  /**
   * Stores a new or changed file through `put`, with the metadata that is its own. Resolves with
   * false if another write to its id has come first.
   */
  async storeFresh(
    record: ImageRecord,
    replaces: CurrentEntry | undefined,
    put: (record: ImageRecord, expected: string | null) => Promise<boolean>,
  ): Promise<boolean> {
    const file = { id: record.id, digest: record.digest, stamp: record.file } as ListedFile;
    const donor = await this.#donorOf(record, file, replaces);
    const inherited = donor && this.#take(donor, undefined);
    const settled = donor !== undefined && this.#isSettledBy(donor, file);
    const kept: SetAside[] = [];
    if (inherited && replaces && hasMetadata(replaces.metadata)) {
      if (settled && sameMetadata(replaces.metadata, inherited.metadata))
        inherited.history = joinHistories(historyOf(replaces), inherited.history);
      else kept.push(toSetAside(replaces));
    }
    await this.#change(kept, []);
    const stored = await put(
      { ...record, ...inherited, focus: donor ? donor.focus : record.focus },
      replaces?.revision ?? null,
    );
    if (!stored) await this.#change([], kept);
    else if (settled) this.#returned.add(donor);
    return stored;
  }

  /** Drops what has found its file again, unless one of the `pending` files may yet need it. */
  async finish(pending: ReadonlySet<string>): Promise<void> {
    const returned = [...this.#returned].filter(({ id }) => !pending.has(id));
    for (const some of chunks(returned, CHANGES_PER_COMMIT)) await this.#change([], some);
  }
}
