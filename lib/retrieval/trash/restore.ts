import { JOB_OPTIONS, type JobOptions } from '../../runtime/jobs.js';
import { checkOptions, toPath } from '../../runtime/options.js';
import type { ManifestEntry } from './manifest.js';
import { emptyOutcome, noteSkipped, type Outcome, type TrashResult } from './outcome.js';
import { TrashFolder } from './trash-folder.js';

export function bringBack(folder: string, job: JobOptions): Promise<Outcome> {
  return TrashFolder.use(folder, job, async (trash, entries) => {
    const outcome = emptyOutcome();
    const left: ManifestEntry[] = [];
    // Of several files that have had one path, the latest gets it.
    for (const [i, entry] of entries.reverse().entries()) {
      job.signal?.throwIfAborted();
      try {
        const move = await trash.takeBack(entry, job.signal);
        if (move) outcome.moved.push(move);
      } catch (error) {
        noteSkipped(outcome, entry.original, error);
        left.push(entry);
      }
      job.onProgress?.({ stage: 'restoring', done: i + 1, total: entries.length });
    }
    if (left.length < entries.length) await trash.keepOnly(left.reverse());
    return outcome;
  });
}

/** Puts back what `trashDuplicates` moved into a folder. It overwrites nothing. */
export async function restoreTrash(
  folder: string | URL,
  options?: JobOptions,
): Promise<TrashResult> {
  const job = checkOptions(JOB_OPTIONS, options);
  const { moved, skipped } = await bringBack(toPath(folder, 'folder'), job);
  return { moved, skipped };
}
