import { JOB_OPTIONS, type JobOptions } from '../../runtime/jobs.js';
import { checkOptions, custom, toPath } from '../../runtime/options.js';
import type { DuplicateGroup } from '../duplicates/groups.js';
import { type Decision, readDecisions } from './decisions.js';
import { emptyOutcome, noteSkipped, Objection, type Outcome, type TrashResult } from './outcome.js';
import { Safeguards } from './safeguards.js';
import { makeTrashFolder, TrashFolder } from './trash-folder.js';
import { lookAt } from './witness.js';

export interface TrashOptions extends JobOptions {
  /** The trash folder: a new or empty one, or one that was used for this before. */
  to: string | URL;
}

export const TRASH_OPTIONS = { to: custom(toPath), ...JOB_OPTIONS };

/** A copy and its companions go together or not at all. */
async function moveTogether(
  trash: TrashFolder,
  { leaving, keeper }: Awaited<ReturnType<Safeguards['clear']>>,
  outcome: Outcome,
): Promise<void> {
  const done: Awaited<ReturnType<TrashFolder['put']>>[] = [];
  try {
    for (const each of leaving) done.push(await trash.put(each));
    // A run into another folder may have made the opposite choice at the same moment.
    if (!(await lookAt(keeper))) throw new Objection(`its keeper ${keeper} has just gone`);
  } catch (error) {
    for (const { entry, move } of done.reverse())
      await trash.takeBack(entry).catch(() => outcome.moved.push(move));
    throw error;
  }
  outcome.moved.push(...done.map(({ move }) => move));
}

export async function carryOut(
  decisions: readonly Decision[],
  folder: string,
  job: JobOptions,
): Promise<Outcome> {
  const { signal, onProgress } = job;
  signal?.throwIfAborted();
  await makeTrashFolder(folder);
  return TrashFolder.use(folder, job, async (trash, entries) => {
    // Moves are made one at a time, so only the last can be unfinished. `restore` reports a failure.
    await Promise.allSettled(entries.slice(-1).map((last) => trash.settle(last)));
    const guards = await Safeguards.over(decisions, signal);
    const copies = decisions.flatMap((decision) => decision.remove.map((id) => ({ id, decision })));
    const outcome = emptyOutcome();
    for (const [i, { id, decision }] of copies.entries()) {
      signal?.throwIfAborted();
      try {
        await moveTogether(trash, await guards.clear(id, decision), outcome);
      } catch (error) {
        noteSkipped(outcome, id, error);
      }
      onProgress?.({ stage: 'moving', done: i + 1, total: copies.length });
    }
    return outcome;
  });
}

/**
 * Moves the spare copies into a folder, from which `restoreTrash` brings them back. It takes groups
 * of duplicates, or a JSON file of them. A file that cannot safely go is left, with the reason.
 *
 * @example
 * const { moved, skipped } = await trashDuplicates(await findDuplicates('photos/'), { to: 'spare/' });
 */
export async function trashDuplicates(
  groups: readonly DuplicateGroup[] | string | URL,
  options: TrashOptions,
): Promise<TrashResult> {
  const { to, ...job } = checkOptions(TRASH_OPTIONS, options);
  const folder = toPath(to, 'to');
  const { moved, skipped } = await carryOut(await readDecisions(groups), folder, job);
  return { moved, skipped };
}
