import { existsSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { scratch } from './helpers.mjs';

function makesLinks() {
  const link = path.join(scratch(), 'link');
  try {
    symlinkSync(path.dirname(link), link);
  } catch {
    // Windows lets only some users make them.
    return false;
  }
  // Wine says that it has made one, and makes none.
  return existsSync(link);
}

/** The options of a test that needs symbolic links. */
export const needsLinks = { skip: !makesLinks() && 'this system makes no links' };
