// Works out how the files of some folders differ from an index, reading as few of them as it can.
import path from 'node:path';
import { isInside, resolveReal, type Survey } from '../../image/folder.js';
import type { Skipped } from '../../image/source.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { mapAll } from '../../runtime/streams.js';
import { hasMetadata, sameMetadata } from '../store/metadata.js';
import { identityOf, isUntouched } from '../stamps.js';
import type { CurrentEntry, FileStamp, SetAside } from '../store/store.js';
import { type Fate, fateFinder } from './fate.js';
import { likenessKeys } from './likeness.js';
import {
  digestOfFile,
  type ListedFile,
  listFiles,
  type Listing,
  READS_IN_FLIGHT,
  STATS_IN_FLIGHT,
} from './listing.js';

export type Entries = ReadonlyMap<string, CurrentEntry>;

/** A file whose content is indexed, under its own path or under the one that it has left. */
export interface Found {
  file: ListedFile;
  entry: CurrentEntry;
}

export interface Missing {
  entry: CurrentEntry;
  fate: Fate;
  /** Where its path leads now, if that is another path to a listed file. */
  leadsTo?: string;
}

export interface SyncPlan {
  found: Found[];
  /** New and changed files, each with the entry that it replaces. */
  fresh: { file: ListedFile; replaces?: CurrentEntry }[];
  /** Entries whose place a moved file takes. */
  displaced: CurrentEntry[];
  gone: Missing[];
  /** Missing, but perhaps only because their drive or folder cannot be seen. */
  absent: Missing[];
  /** Missing from other folders, and of a content that these have. They are left as they are. */
  elsewhere: Missing[];
  failed: Skipped[];
  skipped: string[];
  complete: boolean;
  /** Whether a path lies in the folders, and is not excluded. */
  covers: (id: string) => boolean;
}

/** Of several paths to one file, the one that the index knows stays. Gives the others, with that one. */
async function findAliases({ files }: Listing, entries: Entries): Promise<Map<string, string>> {
  const inodeOf = ({ device, inode, size }: FileStamp): string => [device, inode, size].join();
  const byInode = new MultiMap<string, string>();
  for (const { id, stamp } of files) byInode.add(inodeOf(stamp), id);
  for (const { id, file } of entries.values()) if (file) byInode.get(inodeOf(file))?.push(id);
  const suspects = [...byInode.values()].flatMap((ids) => (new Set(ids).size > 1 ? ids : []));

  const paths = new MultiMap<string | undefined, string>();
  // A path through a link is no second name of a file, but one that it has moved away from.
  const identify = async (id: string): Promise<[string | undefined, string]> => [
    (await resolveReal(id)) === id ? await identityOf(id) : undefined,
    id,
  ];
  for (const pair of await mapAll(new Set(suspects), STATS_IN_FLIGHT, identify)) paths.add(...pair);
  paths.delete(undefined);

  const metadataOf = (id: string): CurrentEntry['metadata'] => entries.get(id)?.metadata ?? {};
  const aliases = new Map<string, string>();
  for (const ids of paths.values()) {
    const rank = (id: string): number =>
      Number(entries.has(id)) + Number(hasMetadata(metadataOf(id)));
    const [main = '', ...others] = ids.sort((a, b) => rank(b) - rank(a));
    // Two names that were given different metadata were meant as two images.
    for (const id of others)
      if (!hasMetadata(metadataOf(id)) || sameMetadata(metadataOf(id), metadataOf(main)))
        aliases.set(id, main);
  }
  return aliases;
}

/** Gives a digest to each file that is untouched, or that is as large as something which it may be. */
async function addDigests(
  listing: Listing,
  entries: Entries,
  setAside: readonly SetAside[],
  signal?: AbortSignal,
): Promise<void> {
  const sought = new Map(entries);
  for (const file of listing.files) {
    const entry = entries.get(file.id);
    if (!entry?.file || !isUntouched(entry.file, file.stamp)) continue;
    file.digest = entry.digest;
    sought.delete(file.id);
  }
  const sizes = new Set([...sought.values(), ...setAside].map(({ file }) => file?.size));
  const read = async (file: ListedFile): Promise<void> => {
    file.digest = await digestOfFile(file.id, signal);
    // It may be what seems to be missing. Extraction will meet the same fault, and report it.
    if (file.digest === undefined) listing.complete = false;
  };
  const unread = listing.files.filter(({ digest, stamp }) => !digest && sizes.has(stamp.size));
  await mapAll(unread, READS_IN_FLIGHT, read, signal);
}

/** Pairs files with the entries of the same content that have left their own paths. */
function findMoves(newcomers: readonly ListedFile[], leavers: readonly Missing[]): Found[] {
  const sources = new MultiMap<string, CurrentEntry>();
  // A file keeps its time when it moves, unlike a copy of one on a drive that is away.
  for (const { entry, fate } of leavers.toReversed()) {
    if (entry.digest === undefined || (fate !== 'gone' && fate !== 'empty-folder')) continue;
    for (const key of likenessKeys(entry.id, entry.digest, entry.file))
      sources.add(fate === 'gone' ? key : `${key}\0${entry.file?.modified ?? ''}`, entry);
  }
  const taken = new Set<CurrentEntry>();
  const take = (key: string): CurrentEntry | undefined => {
    const waiting = sources.all(key);
    let entry = waiting.pop();
    while (entry && taken.has(entry)) entry = waiting.pop();
    return entry;
  };

  const moves: Found[] = [];
  let open = newcomers.flatMap((file) =>
    file.digest === undefined ? [] : { file, keys: likenessKeys(file.id, file.digest, file.stamp) },
  );
  while (open.length > 0) {
    open = open.filter(({ file, keys }) => {
      const key = keys.shift() ?? '';
      const entry = take(key) ?? take(`${key}\0${file.stamp.modified}`);
      if (entry === undefined) return keys.length > 0;
      taken.add(entry);
      moves.push({ file, entry });
      return false;
    });
  }
  return moves;
}

export async function planSync(
  entries: Entries,
  setAside: readonly SetAside[],
  folders: readonly string[],
  survey: Survey,
  signal?: AbortSignal,
): Promise<SyncPlan> {
  const listing = await listFiles(folders, survey, signal);
  const roots = await Promise.all(folders.map(resolveReal));
  // A folder may have moved and left a link, so that its images are known by the path as given.
  const bases = [...new Set([...roots, ...folders.map((folder) => path.resolve(folder))])];
  const covers = (id: string): boolean =>
    bases.some((base) => isInside(id, base) && !survey.excludes?.(base, path.relative(base, id)));
  const aliases = await findAliases(listing, entries);
  listing.files = listing.files.filter(({ id }) => !aliases.has(id));
  await addDigests(listing, entries, setAside, signal);

  const listed = new Set(listing.files.map(({ id }) => id));
  const digests = new Set(listing.files.map(({ digest }) => digest));
  const stayed: Found[] = [];
  const newcomers: ListedFile[] = [];
  for (const file of listing.files) {
    const entry = entries.get(file.id);
    if (entry?.file && entry.digest === file.digest) stayed.push({ file, entry });
    else newcomers.push(file);
  }
  const overwritten = new Set(newcomers.map(({ id }) => id));

  const fateOf = fateFinder(bases);
  const judge = async (entry: CurrentEntry): Promise<Missing> => {
    if (listed.has(entry.id)) return { entry, fate: 'gone' };
    const real = aliases.get(entry.id) ?? (await resolveReal(entry.id));
    if (listed.has(real) || aliases.has(entry.id)) return { entry, fate: 'gone', leadsTo: real };
    return { entry, fate: await fateOf(entry.id, entry.file as FileStamp) };
  };
  const unaccounted = [...entries.values()].filter(
    ({ id, file, digest }) =>
      file && (listed.has(id) ? overwritten.has(id) : covers(id) || digests.has(digest)),
  );
  const leavers = await mapAll(unaccounted, STATS_IN_FLIGHT, judge, signal);

  const moves = findMoves(newcomers, leavers);
  const arrived = new Set(moves.map(({ file }) => file));
  const left = new Set(moves.map(({ entry }) => entry));
  const occupant = ({ id }: ListedFile): CurrentEntry | undefined => {
    const entry = entries.get(id);
    return entry && !left.has(entry) ? entry : undefined;
  };
  const unfound = leavers.filter(
    ({ entry, fate }) => fate !== 'present' && !left.has(entry) && !listed.has(entry.id),
  );
  const isOurs = ({ entry, leadsTo }: Missing): boolean =>
    covers(entry.id) || leadsTo !== undefined;
  const missing = unfound.filter(isOurs);
  const isGone = ({ fate, leadsTo }: Missing): boolean =>
    fate === 'gone' && (listing.complete || leadsTo !== undefined);
  return {
    found: [...stayed, ...moves],
    fresh: newcomers.flatMap((file) =>
      arrived.has(file) ? [] : { file, replaces: occupant(file) },
    ),
    displaced: moves.flatMap(({ file }) => occupant(file) ?? []),
    gone: missing.filter(isGone),
    absent: missing.filter((each) => !isGone(each)),
    elsewhere: unfound.filter((each) => !isOurs(each)),
    failed: listing.failed,
    skipped: listing.skipped,
    complete: listing.complete,
    covers,
  };
}
