import path from 'node:path';
import { codeOf, fileError, VisualWordsError } from '../runtime/errors.js';
import { type FolderEntry, readFolder, realpath, stat } from '../runtime/file-system.js';
import type { Exclusion } from './exclude.js';
import { isDotFile, isHidden, isImageName, unreadFormatOf } from './names.js';

/** A file's real path, or a place that could not be read. */
export interface Found {
  file: string;
  error?: VisualWordsError;
}

/** Numbers of files by their extension, in lower case and with its dot. That of `README` is `''`. */
export type PassedOver = Record<string, number>;

/** What a listing leaves out, and where it notes that. Several folders may share one. */
export interface Survey {
  excludes?: Exclusion;
  /** Real paths, none of which is given again. */
  seen?: Set<string>;
  /** Counts the files that are not pictures. */
  passedOver?: PassedOver;
  /** Gains the bins, the caches and whatever is excluded. They are not looked into. */
  skipped?: string[];
}

interface Walk extends Survey {
  seen: Set<string>;
  /** The folder that was named: its real path, and the one that was given. */
  roots: string[];
}

/** The file that makes a folder a trash folder, which is searched only if it is named itself. */
export const TRASH_MANIFEST = 'visual-words-trash.jsonl';

function* pictureAt(file: string, name: string, { seen, passedOver }: Walk): Generator<Found> {
  const unread = unreadFormatOf(name);
  const extension = path.extname(name).toLowerCase();
  if (unread === undefined && !isImageName(name)) {
    // It is not marked as seen, since a link with a picture's name may yet lead to it.
    if (passedOver) passedOver[extension] = (passedOver[extension] ?? 0) + 1;
    return;
  }
  seen.add(file);
  if (unread === undefined) {
    yield { file };
  } else {
    const reason = `${unread} files (${extension}) are not supported`;
    yield { file, error: new VisualWordsError('UNSUPPORTED_FORMAT', reason, { file }) };
  }
}

/** `below` is the way from the named folder to this one, with the names of any links on it. */
async function* walk(
  folder: string,
  below: string,
  state: Walk,
): AsyncGenerator<Found, void, undefined> {
  const { seen, roots, excludes, skipped } = state;
  let entries: FolderEntry[];
  try {
    entries = await readFolder(folder);
  } catch (cause) {
    yield { file: folder, error: fileError(cause, folder) };
    return;
  }
  if (below !== '' && entries.some(({ name }) => name === TRASH_MANIFEST)) {
    // It may yet be named, after the folder that holds it.
    seen.delete(folder);
    return;
  }
  for (const entry of entries) {
    const { name } = entry;
    if (isDotFile(name)) continue;
    const way = path.join(below, name);
    let file = path.join(folder, name);
    if (isHidden(name, folder) || roots.some((root) => excludes?.(root, way))) {
      skipped?.push(file);
      continue;
    }
    let { kind } = entry;
    if (kind.isSymbolicLink()) {
      try {
        file = await realpath(file);
        kind = await stat(file);
      } catch (cause) {
        if (isImageName(name) && codeOf(cause) !== 'ELOOP')
          yield { file, error: fileError(cause, file) };
        continue;
      }
      // A link to a folder above would pull in everything beside this one.
      if (isInside(folder, file)) continue;
    }
    if (seen.has(file)) continue;
    if (kind.isDirectory()) {
      seen.add(file);
      yield* walk(file, way, state);
    } else if (kind.isFile()) {
      yield* pictureAt(file, name, state);
    }
  }
}

/** Whether `file` is `folder` or lies below it. Both are absolute. */
export function isInside(file: string, folder: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

/**
 * The pictures below a folder in the order of their names, or the one file that `start` names.
 * Links are followed. A picture whose format is not read comes with an error. It rejects if `start`
 * does not exist.
 */
export async function* findImages(
  start: string,
  survey: Survey = {},
): AsyncGenerator<Found, void, undefined> {
  const { seen = new Set<string>() } = survey;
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
  const roots = [...new Set([file, path.resolve(start)])];
  if (isFolder) yield* walk(file, '', { ...survey, seen, roots });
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
