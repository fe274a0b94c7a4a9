import type { Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { codeOf, fileError, type VisualWordsError } from '../runtime/errors.js';

/** A file's real path, or a place that could not be read. */
export interface Found {
  file: string;
  error?: VisualWordsError;
}

/** The file that makes a folder a trash folder, which is searched only if it is named itself. */
export const TRASH_MANIFEST = 'visual-words-trash.jsonl';

const IMAGE_NAME = /\.(jpe?g|jpe|jfif|png|webp|gif|tiff?|avif|hei[cf]|bmp|p[bgpn]m)$/i;

export function isImageName(name: string): boolean {
  return IMAGE_NAME.test(name);
}

/** Hidden files, and the folders where systems keep thumbnails and deleted files. */
export function isHidden(name: string): boolean {
  return /^(\.|(@eaDir|#recycle|\$RECYCLE\.BIN|System Volume Information|lost\+found)$)/i.test(
    name,
  );
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}

async function* walk(
  folder: string,
  seen: Set<string>,
  named = false,
): AsyncGenerator<Found, void, undefined> {
  let entries: Dirent[];
  try {
    entries = await readdir(folder, { withFileTypes: true });
  } catch (cause) {
    yield { file: folder, error: fileError(cause, folder) };
    return;
  }
  if (!named && entries.some(({ name }) => name === TRASH_MANIFEST)) {
    // It may yet be named, after the folder that holds it.
    seen.delete(folder);
    return;
  }
  for (const entry of entries.sort(byName)) {
    if (isHidden(entry.name)) continue;
    let file = path.join(folder, entry.name);
    let kind: Pick<Dirent, 'isFile' | 'isDirectory'> = entry;
    if (entry.isSymbolicLink()) {
      try {
        file = await realpath(file);
        kind = await stat(file);
      } catch (cause) {
        if (IMAGE_NAME.test(entry.name) && codeOf(cause) !== 'ELOOP')
          yield { file, error: fileError(cause, file) };
        continue;
      }
      // A link to a folder above would pull in everything beside this one.
      if (isInside(folder, file)) continue;
    }
    if (seen.has(file) || !(kind.isDirectory() || (kind.isFile() && IMAGE_NAME.test(entry.name))))
      continue;
    seen.add(file);
    if (kind.isDirectory()) yield* walk(file, seen);
    else yield { file };
  }
}

/** Whether `file` is `folder` or lies below it. Both are absolute. */
export function isInside(file: string, folder: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

/**
 * The image files below a folder in the order of their names, or the one file that `start` names.
 * Links are followed, and nothing in `seen` is given again. It rejects if `start` does not exist.
 */
export async function* findImages(
  start: string,
  seen = new Set<string>(),
): AsyncGenerator<Found, void, undefined> {
  let file: string;
  let isFolder: boolean;
  try {
    file = await realpath(start);
    isFolder = (await stat(file)).isDirectory();
  } catch (cause) {
    throw fileError(cause, start);
  }
  if (seen.has(file)) return;
  seen.add(file);
  if (isFolder) yield* walk(file, seen, true);
  else yield { file };
}

/** The real path that a file has, or would have if it existed. */
export async function resolveReal(file: string): Promise<string> {
  try {
    return await realpath(file);
  } catch {
    const parent = path.dirname(file);
    return parent === file
      ? path.resolve(file)
      : path.join(await resolveReal(parent), path.basename(file));
  }
}
