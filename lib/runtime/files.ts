import { randomUUID } from 'node:crypto';
import { type FileHandle, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { codeOf, fileError, onFile, VisualWordsError } from './errors.js';

/** The first bytes of a file, or nothing if it does not exist. */
export async function readStart(file: string, length: number): Promise<Buffer | undefined> {
  try {
    const handle = await open(file);
    const { buffer, bytesRead } = await handle
      .read(Buffer.alloc(length), 0, length, 0)
      .finally(() => handle.close());
    return buffer.subarray(0, bytesRead);
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw fileError(cause, file);
  }
}

/** Whether something is already there. An empty file, as `mktemp` makes, does not count. */
export async function isTaken(file: string): Promise<boolean> {
  return ((await readStart(file, 1))?.length ?? 0) > 0;
}

/** Refuses to go on if the file holds something that does not start as `kind` does. */
export async function checkReplaceable(file: string, kind: string, start: RegExp): Promise<void> {
  const found = (await readStart(file, 64))?.toString('latin1') ?? '';
  if (found !== '' && !start.test(found))
    throw new VisualWordsError('WRONG_KIND', `this file is not ${kind}, so it is not overwritten`, {
      file,
    });
}

/** Replaces a file whole or not at all. It keeps its permissions, and links to it stay links. */
export async function replaceFile(
  file: string,
  write: (append: (data: string | Uint8Array) => Promise<void>, draft: FileHandle) => Promise<void>,
): Promise<void> {
  const target = await realpath(file).catch(() => file);
  const mode = await stat(target).then(
    (stats) => stats.mode,
    () => undefined,
  );
  const name = `${target}.${randomUUID().slice(0, 8)}`;
  const draft = await onFile(file, open(name, 'wx', mode));
  try {
    await write((data) => onFile(file, draft.writeFile(data)), draft);
    await onFile(file, draft.sync());
    await draft.close();
    await onFile(file, rename(name, target));
  } catch (error) {
    await draft.close();
    await rm(name, { force: true });
    throw error;
  }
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
