import { chmod, stat } from 'node:fs/promises';
import { resolveReal } from '../image/folder.js';
import { misuse, onFile, VisualWordsError } from '../runtime/errors.js';
import { checkReplaceable, isTaken, replaceWith } from '../formats/files.js';
import { onAbort } from '../runtime/jobs.js';
import { identityOf } from './stamps.js';
import type { Store } from './store/store.js';

/** SQLite's header, with the application id at byte 68. */
const INDEX_START = /^SQLite format 3\0.{52}VWIX/s;

/** Writes one state of an index to a file. `own` is the index's own file, if it has one. */
export async function backUp(
  store: Store,
  own: string | undefined,
  file: string,
  signal: AbortSignal,
): Promise<void> {
  const identity = await identityOf(file);
  if (own !== undefined && identity !== undefined && identity === (await identityOf(own)))
    throw misuse(TypeError, 'a backup needs another path than that of the index itself');
  const checkUnused = async (): Promise<void> => {
    const log = `${await resolveReal(file)}-wal`;
    if ((await identityOf(log)) === undefined) return;
    const reason = `an index there is open, or has left its log ${log}, so it is not overwritten`;
    throw new VisualWordsError('BUSY', reason, { file });
  };
  await checkUnused();
  await checkReplaceable(file, 'an index', INDEX_START);
  const isNew = !(await isTaken(file));
  await replaceWith(file, async (path) => {
    const draft = await resolveReal(path);
    // A new backup is as private as its index.
    if (isNew && own !== undefined) {
      const [index, copy] = await onFile(own, Promise.all([stat(own), stat(draft)]));
      const mode = copy.mode & (index.mode | 0o600);
      if (mode !== copy.mode) await onFile(file, chmod(draft, mode));
    }
    signal.throwIfAborted();
    const copying = store.copyTo(draft);
    const unwatch = onAbort(signal, () => void store.stopCopying(draft).catch(() => undefined));
    try {
      await copying;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof VisualWordsError && error.code === 'DISK_FULL')) throw error;
      throw new VisualWordsError(error.code, error.reason, { file });
    } finally {
      unwatch();
    }
    await checkUnused();
  });
}
