// Works out how the files of some folders differ from an index, reading as few of them as it can.
import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { findImages, isHidden, isInside, resolveReal } from '../image/folder.js';
import { type EncodedImage, loadImage } from '../image/input.js';
import type { SourceItem } from '../image/source.js';
import { codeOf, fileError } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { mapAll } from '../runtime/streams.js';
import { hashOf, stampOf } from './ingest.js';
import { allEntries, type FileStamp, type Move, type Store } from './store.js';

export interface SyncPlan {
  /** New and changed files, and the places that could not be read. */
  fresh: SourceItem[];
  unchanged: string[];
  /** Files that have moved, and unchanged ones that need a new stamp. */
  moves: Move[];
  gone: string[];
  /** Missing, but perhaps only because their drive is. */
  absent: string[];
}

interface Present {
  file: string;
  stats: Stats;
  folder: Stats;
}

type Fate = 'present' | 'gone' | 'empty-folder' | 'other-device';

const STATS_IN_FLIGHT = 16;

function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}

const isMissing = (error: unknown): boolean =>
  codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';

/** Tells a deleted file from one whose drive is not there. */
function fateFinder(roots: readonly string[]): (file: string, stamp: FileStamp) => Promise<Fate> {
  const nearest: (folder: string) => Promise<{ folder: string; stats?: Stats; empty: boolean }> =
    memoized(async (folder) => {
      try {
        return {
          folder,
          stats: await stat(folder),
          empty: (await readdir(folder)).every(isHidden),
        };
      } catch (error) {
        const parent = path.dirname(folder);
        return isMissing(error) && parent !== folder ? nearest(parent) : { folder, empty: true };
      }
    });
  return async (file, stamp) => {
    if (!(await stat(file).then(() => false, isMissing))) return 'present';
    const { folder, stats, empty } = await nearest(path.dirname(file));
    // A mount point is another folder, on another device, once its drive has been taken away.
    const same = folder === path.dirname(file) && stats?.ino === stamp.folder;
    if (!same && stats?.dev !== stamp.device) return 'other-device';
    const rootMissing = !roots.some((root) => isInside(folder, root));
    return rootMissing || (empty && (!same || roots.includes(folder))) ? 'empty-folder' : 'gone';
  };
}

async function listFiles(
  roots: readonly string[],
  { signal }: JobOptions,
): Promise<(Present | SourceItem)[]> {
  const folderStats = memoized((folder) => stat(folder));
  const seen = new Set<string>();
  async function* found(): AsyncGenerator<{ file: string; error?: Error }> {
    for (const root of roots) yield* findImages(root, seen);
  }
  return mapAll(
    found(),
    STATS_IN_FLIGHT,
    async ({ file, error }) => {
      try {
        return error
          ? { id: file, error }
          : { file, stats: await stat(file), folder: await folderStats(path.dirname(file)) };
      } catch (cause) {
        return { id: file, error: fileError(cause, file) };
      }
    },
    signal,
  );
}

async function hashFile(file: string): Promise<string | undefined> {
  try {
    return await hashOf((await loadImage(file)) as EncodedImage);
  } catch {
    return undefined; // Extraction will meet the same fault, and report it.
  }
}

export async function planSync(
  store: Pick<Store, 'list'>,
  folders: readonly string[],
  job: JobOptions,
): Promise<SyncPlan> {
  const listed = await listFiles(folders, job);
  const roots = await Promise.all(folders.map(resolveReal));
  const underRoots = (file: string): boolean => roots.some((root) => isInside(file, root));
  const plan: SyncPlan = { fresh: [], unchanged: [], moves: [], gone: [], absent: [] };

  // The stamps of the entries that no file has accounted for yet.
  const open = new Map<string, FileStamp>();
  for await (const { id, file } of allEntries(store)) if (file) open.set(id, file);
  const keep = ({ file, stats, folder }: Present, old: FileStamp): void => {
    const stamp = stampOf(stats, folder, old.hash);
    if (JSON.stringify(stamp) !== JSON.stringify(old))
      plan.moves.push({ from: file, to: file, file: stamp });
    plan.unchanged.push(file);
    open.delete(file);
  };

  const differing: Present[] = [];
  for (const item of listed) {
    if (!('stats' in item)) {
      plan.fresh.push(item);
      continue;
    }
    const old = open.get(item.file);
    if (old?.size === item.stats.size && old.modified === item.stats.mtimeMs) keep(item, old);
    else differing.push(item);
  }

  // Only a file as large as an open entry can be that entry, touched or moved.
  const openSizes = new Set([...open.values()].map(({ size }) => size));
  const hashed = await mapAll(
    differing,
    4,
    async (item) => ({
      ...item,
      hash: openSizes.has(item.stats.size) ? await hashFile(item.file) : undefined,
    }),
    job.signal,
  );
  const newcomers = hashed.filter((item) => {
    const old = open.get(item.file);
    if (old === undefined || old.hash !== item.hash) return true;
    keep(item, old);
    return false;
  });

  const newHashes = new Set(newcomers.map(({ hash }) => hash));
  const overwritten = new Set(newcomers.map(({ file }) => file));
  const fateOf = fateFinder(roots);
  const relevant = [...open].filter(([id, { hash }]) => underRoots(id) || newHashes.has(hash));
  const leavers = await mapAll(
    relevant,
    STATS_IN_FLIGHT,
    async ([id, stamp]) => ({
      id,
      stamp,
      fate: overwritten.has(id) ? 'gone' : await fateOf(id, stamp),
    }),
    job.signal,
  );
  const byHash = new Map<string | undefined, typeof leavers>();
  for (const leaver of leavers) {
    if (leaver.fate === 'present' || leaver.fate === 'other-device') continue;
    if (!byHash.has(leaver.stamp.hash)) byHash.set(leaver.stamp.hash, []);
    byHash.get(leaver.stamp.hash)?.push(leaver);
  }

  for (const { file, stats, folder, hash } of newcomers) {
    // A file keeps its time when it moves, unlike a copy of one on a drive that is away.
    const twins = (byHash.get(hash) ?? []).filter(
      ({ id, fate, stamp }) =>
        open.has(id) && (fate === 'gone' || stamp.modified === stats.mtimeMs),
    );
    const source = twins.find(({ id }) => path.basename(id) === path.basename(file)) ?? twins[0];
    if (source) {
      plan.moves.push({
        from: source.id,
        to: file,
        file: stampOf(stats, folder, source.stamp.hash),
      });
      open.delete(source.id);
    } else {
      plan.fresh.push({ id: file, image: file });
    }
  }
  for (const { id, fate } of leavers) {
    if (open.has(id) && !overwritten.has(id) && underRoots(id) && fate !== 'present')
      plan[fate === 'gone' ? 'gone' : 'absent'].push(id);
  }
  return plan;
}
