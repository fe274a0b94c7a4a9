// What a file is at the moment, as opposed to when it was judged.
import { createHash } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { unless } from '../../formats/files.js';
import { fileError } from '../../runtime/errors.js';
import { systemPath } from '../../runtime/file-names.js';
import { lstat } from '../../runtime/file-system.js';
import { identityOf } from '../stamps.js';

export interface Witnessed {
  file: string;
  /** From before its content was read. */
  stats: Stats;
  digest: string;
}

/** A link is not followed. */
export function lookAt(file: string): Promise<Stats | undefined> {
  return unless(['ENOENT', 'ENOTDIR'], file, lstat(file));
}

/** Nothing, unless it is an ordinary file. It is read in pieces, since a video can be of any size. */
export async function witness(file: string, signal?: AbortSignal): Promise<Witnessed | undefined> {
  const stats = await lookAt(file);
  if (!stats?.isFile()) return undefined;
  const hash = createHash('sha256');
  try {
    for await (const piece of createReadStream(systemPath(file), { signal }))
      hash.update(piece as Buffer);
  } catch (cause) {
    signal?.throwIfAborted();
    throw fileError(cause, file);
  }
  return { file, stats, digest: hash.digest('base64') };
}

/** Equal for two real paths that may be one file. Where a drive numbers no files, names decide. */
export async function fileKey(realPath: string): Promise<string> {
  return (await identityOf(realPath)) ?? foldName(realPath);
}

export async function areOneFile(a: string, b: string): Promise<boolean> {
  return a === b || (await fileKey(a)) === (await fileKey(b));
}

/** Equal for names that some drive takes for the same. */
export function foldName(name: string): string {
  return name.normalize('NFC').toLowerCase();
}
