// Node's calls on files, for paths as file-names.ts spells them. Whatever may meet the path of a
// user's image uses these.
import type { Dirent } from 'node:fs';
import fs from 'node:fs/promises';
import { pathFromBytes, systemPath } from './file-names.js';

/** The call of this name, whose first `count` arguments are paths. */
function withPaths<Name extends keyof typeof fs>(name: Name, count = 1): (typeof fs)[Name] {
  return ((...args: unknown[]) =>
    (fs[name] as (...all: unknown[]) => unknown)(
      ...args.map((arg, i) => (i < count && typeof arg === 'string' ? systemPath(arg) : arg)),
    )) as (typeof fs)[Name];
}

export const access = withPaths('access');
export const chmod = withPaths('chmod');
export const chown = withPaths('chown');
export const copyFile = withPaths('copyFile', 2);
export const link = withPaths('link', 2);
export const lstat = withPaths('lstat');
export const mkdir = withPaths('mkdir');
export const open = withPaths('open');
export const readFile = withPaths('readFile');
export const rename = withPaths('rename', 2);
export const rm = withPaths('rm');
export const rmdir = withPaths('rmdir');
export const stat = withPaths('stat');
export const unlink = withPaths('unlink');
export const utimes = withPaths('utimes');

const AS_BYTES = { encoding: 'buffer' } as const;

export async function realpath(file: string): Promise<string> {
  return pathFromBytes(await fs.realpath(systemPath(file), AS_BYTES));
}

export async function readlink(file: string): Promise<string> {
  return pathFromBytes(await fs.readlink(systemPath(file), AS_BYTES));
}

export interface FolderEntry {
  name: string;
  kind: Pick<Dirent, 'isFile' | 'isDirectory' | 'isSymbolicLink'>;
}

/** What a folder holds, in the order of the names. */
export async function readFolder(folder: string): Promise<FolderEntry[]> {
  // Bun gives no types together with names as bytes, so there a name must be UTF-8.
  const entries =
    'bun' in process.versions
      ? await fs.readdir(folder, { withFileTypes: true })
      : await fs.readdir(systemPath(folder), { ...AS_BYTES, withFileTypes: true });
  return entries
    .map((kind) => ({
      name: typeof kind.name === 'string' ? kind.name : pathFromBytes(kind.name),
      kind,
    }))
    .sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
}
