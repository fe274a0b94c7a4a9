// Moves one file so that it is whole under at least one of its two names at every moment.
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import path from 'node:path';
import { makeFolders, syncFolder, unless, withHandle } from '../../formats/files.js';
import { codeOf, onFile, VisualWordsError } from '../../runtime/errors.js';
import {
  chmod,
  chown,
  copyFile,
  link,
  open,
  rename,
  unlink,
  utimes,
} from '../../runtime/file-system.js';
import { lookAt, witness, type Witnessed } from './witness.js';

/** How drives without owners or modes refuse to set them. */
const UNSUPPORTED = ['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS'];

const changed = (file: string): VisualWordsError =>
  new VisualWordsError('IO', 'it changed while it was being moved', { file });

const unlinkIfThere = (file: string): Promise<void> => unless(['ENOENT'], file, unlink(file));

/** `tag` is the same in every run for one entry, so that a later run finds what a kill has left. */
function draftFor(to: string, tag: string): string {
  const hash = createHash('sha256').update(tag).digest('hex').slice(0, 16);
  return path.join(path.dirname(to), `.visual-words-${hash}.partial`);
}

/** False if the two are on different drives, or on one without hard links. */
async function tryLink(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') throw error;
    return false;
  }
}

async function copyExactly({ file, stats, digest }: Witnessed, draft: string): Promise<void> {
  await copyFile(file, draft, constants.COPYFILE_EXCL);
  if ((await witness(draft))?.digest !== digest) throw changed(file);
  // Windows syncs only a file that is open for writing.
  await unless(UNSUPPORTED, draft, chmod(draft, 0o600));
  await withHandle(draft, open(draft, 'r+'), async (handle) => {
    await unless(UNSUPPORTED, draft, chown(draft, stats.uid, stats.gid));
    await unless(UNSUPPORTED, draft, chmod(draft, stats.mode));
    await unless(UNSUPPORTED, draft, utimes(draft, stats.atimeMs / 1000, stats.mtimeMs / 1000));
    await handle.sync();
  });
}

async function placeCopy(source: Witnessed, to: string, draft: string): Promise<void> {
  try {
    await copyExactly(source, draft);
    if (await tryLink(draft, to)) return;
    // A rename replaces whatever is there, so the name is first claimed with an empty file.
    await (await open(to, 'wx')).close();
    await rename(draft, to).catch(async (error: unknown) => {
      await unlink(to);
      throw error;
    });
  } finally {
    await unlinkIfThere(draft);
  }
}

/** Clears away what an interrupted copy to this place has left: its draft, and its empty claim. */
export async function clearDraft(to: string, tag: string): Promise<void> {
  const draft = draftFor(to, tag);
  if (!(await lookAt(draft))) return;
  const claim = await lookAt(to);
  if (claim?.isFile() && claim.size === 0) await unlinkIfThere(to);
  await unlinkIfThere(draft);
}

/** The last step of a move, once `twin` has the same bytes. */
export async function dropName(file: string, twin: string): Promise<void> {
  await syncFolder(twin, path.dirname(twin));
  await unlinkIfThere(file);
}

/** It rejects, and the file stays where it is, if `to` exists or the file is not as witnessed. */
export async function moveFile(source: Witnessed, to: string, tag: string): Promise<void> {
  const { file, stats } = source;
  await makeFolders(path.dirname(to));
  if (!(await onFile(to, tryLink(file, to))))
    await onFile(to, placeCopy(source, to, draftFor(to, tag)));
  try {
    await syncFolder(to, path.dirname(to));
    const now = (await lookAt(file)) ?? stats;
    if (now.ino !== stats.ino || now.size !== stats.size || now.mtimeMs !== stats.mtimeMs)
      throw changed(file);
    await unlinkIfThere(file);
  } catch (error) {
    if (await lookAt(file)) await unlinkIfThere(to);
    throw error;
  }
}
