// How a file is recognised again: by what the file system says of it, and by its content.
import { subtle } from 'node:crypto';
import type { Stats } from 'node:fs';
import { stat } from '../runtime/file-system.js';
import type { FileStamp } from './store/store.js';

/** FAT keeps times in steps of two seconds. */
const COARSEST_CLOCK_MS = 2000;

export function stampOf(stats: Stats, folder: Stats): FileStamp {
  // Within one step of a coarse clock, the file could change again without a new time.
  const unsure =
    stats.ctimeMs % 1000 === 0 && Math.abs(Date.now() - stats.ctimeMs) < COARSEST_CLOCK_MS;
  return {
    size: stats.size,
    modified: stats.mtimeMs,
    changed: unsure ? undefined : stats.ctimeMs,
    device: stats.dev,
    inode: stats.ino,
    folder: folder.ino,
  };
}

/** Whether the content must be the same. A program can set the old `modified` again, but not `changed`. */
export function isUntouched(old: FileStamp, now: FileStamp): boolean {
  return (
    old.changed !== undefined &&
    old.changed === now.changed &&
    old.modified === now.modified &&
    old.size === now.size
  );
}

export function inSameFolder(a: FileStamp | undefined, b: FileStamp | undefined): boolean {
  return a?.folder === b?.folder && a?.device === b?.device;
}

export async function digestOf(bytes: Uint8Array): Promise<string> {
  return Buffer.from(await subtle.digest('SHA-256', bytes)).toString('base64');
}

/** What all paths to one file share, and no other file has. Nothing if it cannot be looked at. */
export async function identityOf(file: string): Promise<string | undefined> {
  const stats = await stat(file, { bigint: true }).catch(() => undefined);
  // Some network drives number no files, and others all alike.
  return stats?.ino
    ? [stats.dev, stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join()
    : undefined;
}
