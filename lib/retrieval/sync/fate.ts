// What has become of an indexed file that a listing does not have.
import type { Stats } from 'node:fs';
import path from 'node:path';
import { isInside } from '../../image/folder.js';
import { isHidden } from '../../image/names.js';
import { codeOf } from '../../runtime/errors.js';
import { readFolder, stat } from '../../runtime/file-system.js';
import { memoized } from '../../runtime/memoized.js';
import type { FileStamp } from '../store/store.js';

/** The last two may only mean that its drive is not there. One that cannot be looked at is `present`. */
export type Fate = 'present' | 'gone' | 'empty-folder' | 'other-device';

const isMissing = (error: unknown): boolean =>
  codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';

export function fateFinder(
  roots: readonly string[],
): (file: string, stamp: FileStamp) => Promise<Fate> {
  const nearest: (folder: string) => Promise<{ folder: string; stats?: Stats; empty: boolean }> =
    memoized(async (folder) => {
      try {
        return {
          folder,
          stats: await stat(folder),
          empty: (await readFolder(folder)).every(({ name }) => isHidden(name, folder)),
        };
      } catch (error) {
        const parent = path.dirname(folder);
        return isMissing(error) && parent !== folder ? nearest(parent) : { folder, empty: true };
      }
    });
  return async (file, stamp) => {
    if (!(await stat(file).then(() => false, isMissing))) return 'present';
    const { folder, stats, empty } = await nearest(path.dirname(file));
    // A mount point is another folder, on another device, once its drive has been taken away.
    const same = folder === path.dirname(file) && stats?.ino === stamp.folder;
    if (!same && stats?.dev !== stamp.device) return 'other-device';
    const rootMissing = !roots.some((root) => isInside(folder, root));
    return rootMissing || (empty && (!same || roots.includes(folder))) ? 'empty-folder' : 'gone';
  };
}
