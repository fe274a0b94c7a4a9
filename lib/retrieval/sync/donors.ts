// Whose metadata a file takes when a sync meets it: content decides first, and then the path.
import { MultiMap } from '../../runtime/multi-map.js';
import { hasMetadata } from '../store/metadata.js';
import {
  type CurrentEntry,
  type History,
  type SetAside,
  setAsideKey,
  type StoredEntry,
} from '../store/store.js';
import { likenessKeys } from './likeness.js';
import type { ListedFile } from './listing.js';

/** An entry, or what has been set aside of one. */
export type Donor = CurrentEntry | SetAside;

export const isSetAside = (donor: Donor): donor is SetAside => !('revision' in donor);

/** Of each: an entry's earlier paths, and its earlier contents. */
const REMEMBERED = 16;

/** One history of all these, of which the last is the latest. */
export function joinHistories(...histories: (Partial<History> | undefined)[]): History {
  const latest = (name: keyof History): string[] =>
    [...new Set(histories.flatMap((each) => each?.[name] ?? []).reverse())]
      .slice(0, REMEMBERED)
      .reverse();
  return { ids: latest('ids'), digests: latest('digests') };
}

/** The donor's history, with its present. */
export function historyOf({ id, digest, history }: Donor): History {
  return joinHistories(history, { ids: [id], digests: digest === undefined ? [] : [digest] });
}

/** `alias` is another path under which it may come back. */
export function toSetAside(
  { id, metadata, file, digest, history, focus }: StoredEntry,
  alias?: string,
): SetAside {
  return {
    key: setAsideKey(),
    id,
    metadata,
    file,
    digest,
    focus,
    history: alias === undefined ? history : joinHistories(history, { ids: [alias] }),
  };
}

/** Finds donors by a file's content or path. Of equally good ones, the last that was added wins. */
export class Donors {
  readonly #byContent = new MultiMap<string, Donor>();
  readonly #byPath = new MultiMap<string, Donor>();
  readonly #byEarlierContent = new Map<string, Donor>();
  readonly #byEarlierPath = new Map<string, Donor>();

  /** For one whose file is no longer what or where it was. */
  add(donor: Donor): void {
    if (!hasMetadata(donor.metadata)) return;
    this.addHistory(donor);
    this.#byPath.add(donor.id, donor);
    if (donor.digest === undefined) return;
    for (const key of likenessKeys(donor.id, donor.digest, donor.file))
      this.#byContent.add(key, donor);
  }

  /** For one whose file is still there. A mere copy of it is a new image. */
  addHistory(donor: Donor): void {
    if (!hasMetadata(donor.metadata)) return;
    for (const digest of donor.history?.digests ?? []) this.#byEarlierContent.set(digest, donor);
    for (const id of donor.history?.ids ?? []) this.#byEarlierPath.set(id, donor);
  }

  withContent({ id, digest }: ListedFile): Donor[] {
    return digest === undefined
      ? []
      : this.#byContent.all(likenessKeys(id, digest, undefined).at(-1) ?? '');
  }

  byPathAndContent({ id, digest }: ListedFile): Donor | undefined {
    return this.#byPath.all(id).findLast((donor) => donor.digest === digest);
  }

  /** One that is not in `used` is preferred. */
  byContent({ id, digest, stamp }: ListedFile, used: ReadonlySet<Donor>): Donor | undefined {
    if (digest === undefined || this.#byContent.size + this.#byEarlierContent.size === 0)
      return undefined;
    for (const key of likenessKeys(id, digest, stamp)) {
      const donors = this.#byContent.all(key);
      const donor = donors.findLast((each) => !used.has(each)) ?? donors.at(-1);
      if (donor) return donor;
    }
    return this.#byEarlierContent.get(digest);
  }

  byPath({ id }: ListedFile): Donor | undefined {
    return this.#byPath.all(id).at(-1) ?? this.byEarlierPath(id);
  }

  byEarlierPath(id: string): Donor | undefined {
    return this.#byEarlierPath.get(id);
  }
}
