import path from 'node:path';
import { EXCLUDE_OPTIONS, type FolderFilter, exclusionOf } from '../../image/exclude.js';
import { isImageFault } from '../../image/faults.js';
import type { PassedOver } from '../../image/folder.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../../image/options.js';
import { flag, type Checked } from '../../runtime/options.js';
import { collect } from '../../runtime/streams.js';
import { type Context, forIndex } from '../context.js';
import { type AddCounts, addItems, faultStatus, prepare, putRecord, toRecord } from '../ingest.js';
import { forgetSetAside } from '../remove.js';
import {
  allEntries,
  allSetAside,
  type CurrentEntry,
  type ImageRecord,
  Refusal,
  type Store,
} from '../store/store.js';
import { fillIn, lacksVectors } from './fill-in.js';
import { Inheritance } from './inheritance.js';
import { type Entries, type Found, planSync, type SyncPlan } from './plan.js';
import { withoutSkipped } from './skipped.js';

export interface SyncOptions extends FolderFilter, ImageOptions {
  /**
   * Forget the missing files of these folders: those whose drive may only be unplugged, and the
   * metadata that has been set aside.
   */
  prune?: boolean;
}

export interface SyncCounts extends AddCounts {
  /** New and changed files. */
  added: number;
  unchanged: number;
  moved: number;
  /** Gone from the folder, and so from searches. Their metadata is set aside. */
  removed: number;
  /** Missing but kept, because their drive may only be unplugged, or a folder could not be read. */
  absent: number;
}

export function emptyCounts(): SyncCounts {
  return {
    added: 0,
    unchanged: 0,
    moved: 0,
    removed: 0,
    absent: 0,
    failed: 0,
    unsupported: 0,
    passedOver: {},
  };
}

/** What became of one file. */
export interface SyncResult {
  id: string;
  status: Exclude<keyof SyncCounts, 'passedOver'>;
  /** The earlier id of a moved file. */
  from?: string;
  error?: Error;
}

export const SYNC_OPTIONS = {
  prune: flag(
    false,
    'forget missing files and their metadata, even if their drive may only be unplugged',
  ),
  ...EXCLUDE_OPTIONS,
  ...IMAGE_OPTIONS,
};

async function entriesWithPaths(store: Store, signal?: AbortSignal): Promise<Entries> {
  const entries = new Map<string, CurrentEntry>();
  for await (const entry of allEntries(store)) {
    signal?.throwIfAborted();
    if (path.isAbsolute(entry.id)) entries.set(entry.id, entry);
  }
  return entries;
}

/** Files in other folders that are copies of one which is missing, and may take its metadata. */
function copiesElsewhere(entries: Entries, plan: SyncPlan): Found[] {
  const missing = [...plan.gone, ...plan.absent];
  const digests = new Set(missing.map(({ entry }) => entry.digest));
  const known = new Set([...plan.found, ...missing].map(({ entry }) => entry));
  return [...entries.values()].flatMap((entry) => {
    const { id, file: stamp, digest } = entry;
    return stamp && digests.has(digest) && !plan.covers(id) && !known.has(entry)
      ? { entry, file: { id, stamp, digest } }
      : [];
  });
}

/** A file that has come back is learned again, if only a part of it was learned before. */
async function refocused(
  context: Context,
  extracted: ImageRecord,
  whole: ImageRecord,
  job: ImageOptions,
): Promise<ImageRecord> {
  const { id, focus, metadata, history } = whole;
  if (focus === extracted.focus) return whole;
  try {
    const prepared = await prepare(
      { id, image: id, focus },
      context.codec.features,
      forIndex(context, job),
    );
    return { ...(await toRecord(context, id, prepared, job)), metadata, history };
  } catch (error) {
    if (!isImageFault(error)) throw error;
    throw new Refusal('IO', `it changed while it was being read (${error.message})`, { file: id });
  }
}

export async function* sync(
  context: Context,
  folders: readonly string[],
  options: Checked<typeof SYNC_OPTIONS>,
  passedOver: PassedOver,
): AsyncGenerator<SyncResult, void, undefined> {
  const { store } = context;
  const { signal } = options;
  // The index is read before the folders, so that each later write is known as later.
  const entries = await entriesWithPaths(store, signal);
  const survey = { excludes: exclusionOf(options.exclude), passedOver };
  const plan = await planSync(entries, await collect(allSetAside(store)), folders, survey, signal);
  const prune = options.prune && plan.complete;
  const [leaving, absent] = prune ? [[...plan.gone, ...plan.absent], []] : [plan.gone, plan.absent];
  const fresh = new Map(plan.fresh.map(({ file, replaces }) => [file.id, replaces]));
  const pending = new Set(fresh.keys());
  const inheritance = new Inheritance(store);

  signal?.throwIfAborted();
  const removed = await inheritance.setAside(leaving);
  await inheritance.setAside(plan.displaced.map((entry) => ({ entry })));
  await inheritance.gatherDonors(entries, { ...plan, absent });
  try {
    const written = await inheritance.update([...plan.found, ...copiesElsewhere(entries, plan)]);
    for (const { file, entry } of plan.found) {
      yield file.id !== entry.id && written.has(file.id)
        ? { id: file.id, status: 'moved', from: entry.id }
        : { id: file.id, status: 'unchanged' };
    }

    const put = async (record: ImageRecord): Promise<void> => {
      const stored = await inheritance.storeFresh(
        record,
        fresh.get(record.id),
        async (whole, expected) =>
          putRecord(store, await refocused(context, record, whole, quietly(options)), {
            expected,
            batched: true,
          }),
      );
      if (stored) pending.delete(record.id);
    };
    const items = [
      ...plan.failed,
      ...[...fresh.keys()].map((id) => ({ id, image: id, focus: fresh.get(id)?.focus })),
    ];
    for await (const { id, error } of addItems(context, items, options, put))
      yield error
        ? { id, status: faultStatus(error), error }
        : { id, status: pending.has(id) ? 'unchanged' : 'added' };
  } finally {
    await inheritance.finish(pending);
  }

  const incomplete = plan.found.flatMap(({ file, entry }) =>
    lacksVectors(context, entry) ? file.id : [],
  );
  for (const fault of await fillIn(context, new Set(incomplete), options))
    yield { ...fault, status: faultStatus(fault.error) };

  if (prune) {
    // What a file that could not be added would have taken is kept for it.
    const waiting = new Set(
      plan.fresh.flatMap(({ file }) => (pending.has(file.id) && file.digest) || []),
    );
    const missing = (await collect(allSetAside(store))).filter(
      ({ id, digest = '' }) => plan.covers(id) && !pending.has(id) && !waiting.has(digest),
    );
    const lost = new Set(
      (await withoutSkipped(missing, plan.skipped, signal)).map(({ key }) => key),
    );
    await forgetSetAside(store, ({ key }) => lost.has(key));
  }
  for (const id of removed) yield { id, status: 'removed' };
  for (const { entry } of absent) yield { id: entry.id, status: 'absent' };
}
