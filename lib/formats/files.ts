import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { codeOf, fileError, onFile, VisualWordsError } from '../runtime/errors.js';
import { mkdir, open, readlink, realpath, rename, rm, stat } from '../runtime/file-system.js';

const PERMISSIONS = 0o7777;
const OWNER_READ_WRITE = 0o600;
const RECOGNISED_WITHIN_BYTES = 1 << 14;

/** Like `onFile`, but gives nothing if the work fails with one of these codes. */
export async function unless<T>(
  codes: string[],
  file: string,
  work: Promise<T>,
): Promise<T | undefined> {
  try {
    return await work;
  } catch (cause) {
    if (codes.includes(codeOf(cause) ?? '')) return undefined;
    throw fileError(cause, file);
  }
}

export async function withHandle<T>(
  file: string,
  opening: Promise<FileHandle>,
  use: (handle: FileHandle) => Promise<T>,
): Promise<T> {
  const handle = await onFile(file, opening);
  try {
    return await use(handle);
  } finally {
    await onFile(file, handle.close());
  }
}

/** The first bytes of a file, or nothing if it does not exist. */
export async function readStart(file: string, length: number): Promise<Buffer | undefined> {
  const read = await unless(
    ['ENOENT'],
    file,
    open(file).then((handle) =>
      handle.read(Buffer.alloc(length), 0, length, 0).finally(() => handle.close()),
    ),
  );
  return read?.buffer.subarray(0, read.bytesRead);
}

export function notOverwritten(file: string, kind: string): VisualWordsError {
  const reason = `this file is not ${kind}, so it is not overwritten`;
  return new VisualWordsError('WRONG_KIND', reason, { file });
}

/** What a write would replace. A device or a pipe reads as empty, but a rename would destroy it. */
async function statTarget(file: string): Promise<Stats | undefined> {
  const stats = await unless(['ENOENT'], file, stat(file));
  if (stats?.isDirectory()) throw fileError({ code: 'EISDIR' }, file);
  if (stats?.isFile() === false) throw notOverwritten(file, 'an ordinary one');
  return stats;
}

/** Whether something is already there. An empty file, as `mktemp` makes, does not count. */
export async function isTaken(file: string): Promise<boolean> {
  return ((await statTarget(file))?.size ?? 0) > 0;
}

/** Refuses to go on if the file holds something that does not start as `kind` does. */
export async function checkReplaceable(file: string, kind: string, start: RegExp): Promise<void> {
  if (!(await isTaken(file))) return;
  const found = await readStart(file, RECOGNISED_WITHIN_BYTES);
  if (found && !start.test(found.toString('latin1'))) throw notOverwritten(file, kind);
}

/** Where a path leads, also through links to a file that is yet to be made. */
async function followLinks(file: string): Promise<string> {
  const real = await unless(['ENOENT'], file, realpath(file));
  if (real !== undefined) return real;
  const link = await unless(['ENOENT', 'EINVAL'], file, readlink(file));
  if (link === undefined) return file;
  return followLinks(path.resolve(await onFile(file, realpath(path.dirname(file))), link));
}

/** Only what differs is set, since drives without owners or modes refuse to set them. */
async function setAccess(
  file: string,
  draft: FileHandle,
  { uid, gid, mode }: Pick<Stats, 'uid' | 'gid' | 'mode'>,
): Promise<void> {
  const now = await onFile(file, draft.stat());
  if (now.uid !== uid || now.gid !== gid) {
    await draft.chown(uid, gid).catch((cause: unknown) => {
      if (codeOf(cause) !== 'EPERM') throw fileError(cause, file);
      const reason = 'this user cannot replace it and keep its owner and group; remove it first';
      throw new VisualWordsError('IO', reason, { file, cause });
    });
  }
  if (((now.mode ^ mode) & PERMISSIONS) !== 0) await onFile(file, draft.chmod(mode & PERMISSIONS));
}

/** Makes a rename survive a power cut, where the system lets a folder be opened and synced. */
export async function syncFolder(file: string, folder: string): Promise<void> {
  await unless(
    ['EACCES', 'EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP'],
    file,
    open(folder).then((handle) => handle.sync().finally(() => handle.close())),
  );
}

/** Makes a folder and those above it, so that they survive a power cut. */
export async function makeFolders(folder: string): Promise<void> {
  if (await isFolder(folder)) return;
  const parent = path.dirname(folder);
  if (parent !== folder) await makeFolders(parent);
  await unless(['EEXIST'], folder, mkdir(folder));
  await syncFolder(folder, parent);
}

/**
 * Replaces a file whole or not at all, with what `make` puts into an empty draft beside it. The file
 * keeps its mode, owner and group, and symbolic links to it stay links. `make` must close the draft.
 */
export async function replaceWith(
  file: string,
  make: (draftPath: string) => Promise<void>,
): Promise<void> {
  const old = await statTarget(file);
  const target = await followLinks(file);
  const draftPath = `${target}.${randomUUID().slice(0, 8)}`;
  const created = await onFile(file, open(draftPath, 'wx', old && OWNER_READ_WRITE));
  try {
    await withHandle(file, Promise.resolve(created), async (draft) => {
      // The draft of a read-only file must be writable until it is full.
      if (old)
        await setAccess(file, draft, {
          uid: old.uid,
          gid: old.gid,
          mode: old.mode | OWNER_READ_WRITE,
        });
    });
    await make(draftPath);
    await withHandle(file, open(draftPath, 'r+'), async (draft) => {
      if (old) await setAccess(file, draft, old);
      await onFile(file, draft.sync());
    });
    await onFile(file, rename(draftPath, target));
  } catch (error) {
    // A draft that cannot be removed matters less than the fault that stopped it.
    await Promise.allSettled([rm(draftPath, { force: true })]);
    throw error;
  }
  await syncFolder(file, path.dirname(target));
}

/** `replaceWith`, for content that is written piece by piece. */
export function replaceFile(
  file: string,
  write: (append: (data: string | Uint8Array) => Promise<void>, draft: FileHandle) => Promise<void>,
): Promise<void> {
  return replaceWith(file, (draftPath) =>
    withHandle(file, open(draftPath, 'r+'), (draft) =>
      write((data) => onFile(file, draft.writeFile(data)), draft),
    ),
  );
}

export function writeAtomically(file: string, data: string | Uint8Array): Promise<void> {
  return replaceFile(file, (append) => append(data));
}

/** False also for a path that cannot be read, whose fault is reported when it is opened. */
export function isFolder(place: string): Promise<boolean> {
  return stat(place).then(
    (stats) => stats.isDirectory(),
    () => false,
  );
}
