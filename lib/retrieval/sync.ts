import { processItems, type SourceItem } from '../image/source.js';
import { JOB_OPTIONS, type JobOptions } from '../runtime/jobs.js';
import { flag, type Settled } from '../runtime/options.js';
import { type AnyIterable, chunks } from '../runtime/streams.js';
import type { Context } from './context.js';
import { type AddResult, prepare, storeAll, toRecord } from './ingest.js';
import { planSync } from './sync-plan.js';

export interface SyncOptions extends JobOptions {
  /** Also drop missing files whose drive may only be unplugged. @defaultValue false */
  prune?: boolean;
}

export interface SyncCounts {
  /** New and changed files. */
  added: number;
  unchanged: number;
  moved: number;
  removed: number;
  /** Missing but kept, because their drive may only be unplugged. */
  absent: number;
  failed: number;
}

/** What became of one file. */
export interface SyncResult {
  id: string;
  status: keyof SyncCounts;
  /** The earlier id of a moved file. */
  from?: string;
  error?: Error;
}

export const SYNC_OPTIONS = {
  prune: flag(false, 'also drop missing files whose drive may only be unplugged'),
  ...JOB_OPTIONS,
};

const REMOVALS_PER_COMMIT = 1000;

/** Extracts, encodes and stores images. */
export function addItems(
  context: Context,
  items: AnyIterable<SourceItem>,
  keepMetadata: boolean,
  job: JobOptions,
): AsyncGenerator<AddResult, void, undefined> {
  const each = { signal: job.signal };
  const records = processItems(items, job, 'indexing', async (item) => ({
    record: await toRecord(
      context,
      item.id,
      await prepare(item, context.codec.features, each),
      each,
    ),
  }));
  return storeAll(context, records, keepMetadata, job.signal);
}

export async function* sync(
  context: Context,
  folders: readonly string[],
  options: Settled<typeof SYNC_OPTIONS>,
): AsyncGenerator<SyncResult, void, undefined> {
  const { store } = context;
  const { fresh, unchanged, moves, gone, absent } = await planSync(store, folders, options);
  if (moves.length > 0) await store.move(moves, true);
  for (const id of unchanged) yield { id, status: 'unchanged' };
  for (const { from, to } of moves) if (from !== to) yield { id: to, status: 'moved', from };
  for await (const { id, error } of addItems(context, fresh, true, options))
    yield error ? { id, status: 'failed', error } : { id, status: 'added' };
  for (const ids of chunks(options.prune ? [...gone, ...absent] : gone, REMOVALS_PER_COMMIT)) {
    options.signal?.throwIfAborted();
    await store.remove(ids);
    for (const id of ids) yield { id, status: 'removed' };
  }
  if (!options.prune) for (const id of absent) yield { id, status: 'absent' };
}
