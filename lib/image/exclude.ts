// The option that keeps files and folders out of a folder's listing.
import path from 'node:path';
import picomatch from 'picomatch';
import { texts } from '../runtime/options.js';

export interface FolderFilter {
  /**
   * Globs of files and folders to leave out, in any letter case. Each is compared with the name and
   * with the path below the given folder, or with the whole path if it is absolute.
   */
  exclude?: string | readonly string[];
}

export const EXCLUDE_OPTIONS = {
  exclude: texts('leave out the files and folders that fit this glob; may be repeated'),
};

/** Whether the place at the relative path `below`, or a folder between it and `root`, is excluded. */
export type Exclusion = (root: string, below: string) => boolean;

// macOS spells accented names its own way.
function matcherOf(globs: readonly string[]): (text: string) => boolean {
  const matches = picomatch(
    globs.map((glob) => glob.normalize().replace(/(?<=.)\/+$/, '')),
    { dot: true, nocase: true, nonegate: true },
  );
  return (text) => matches(text.normalize());
}

export function exclusionOf(globs: readonly string[] = []): Exclusion {
  if (globs.length === 0) return () => false;
  // Otherwise a glob that starts with ** would also fit the folders above the root.
  const fitsWhole = matcherOf(globs.filter((glob) => path.isAbsolute(glob)));
  const fitsPart = matcherOf(globs.filter((glob) => !path.isAbsolute(glob)));
  const excludes: Exclusion = (root, below) =>
    below !== '' &&
    below !== '.' &&
    (fitsPart(path.basename(below)) ||
      fitsPart(below) ||
      fitsWhole(path.join(root, below)) ||
      excludes(root, path.dirname(below)));
  return excludes;
}
