// What SQLite leaves to its caller: where an index's file really is, and what may be done with it.
import { accessSync, type BigIntStats, constants, existsSync, statSync } from 'node:fs';
import { resolveReal } from '../../../image/folder.js';
import { codeOf, fileError, VisualWordsError } from '../../../runtime/errors.js';
import { LIMITS, overLimit } from '../../../runtime/limits.js';

function statsOf(file: string): BigIntStats | undefined {
  return statSync(file, { bigint: true, throwIfNoEntry: false });
}

/** The path beside which SQLite keeps its log, whatever links lead there. */
export async function locate(file: string): Promise<string> {
  const real = await resolveReal(file);
  const bytes = Buffer.byteLength(real);
  if (bytes > LIMITS.indexPathBytes) throw overLimit('bytes of path', bytes, LIMITS.indexPathBytes);
  return real;
}

/** An index's file, as it was found. */
export class IndexFile {
  private constructor(
    readonly path: string,
    private readonly found: BigIntStats,
  ) {}

  /** Nothing if the file is missing or empty. */
  static async find(file: string): Promise<IndexFile | undefined> {
    const path = await locate(file);
    let stats: BigIntStats;
    try {
      stats = statSync(path, { bigint: true });
      accessSync(path, constants.R_OK);
    } catch (cause) {
      if (codeOf(cause) === 'ENOENT') return undefined;
      throw fileError(cause, file);
    }
    // SQLite takes a file of one byte for an empty one, and would write over it.
    if (!stats.isFile() || stats.size === 1n)
      throw new VisualWordsError('WRONG_KIND', 'this is not a visual-words index');
    return stats.size > 0 ? new IndexFile(path, stats) : undefined;
  }

  get log(): string {
    return `${this.path}-wal`;
  }

  /** Whether there may be commits that the file itself lacks. */
  hasLoggedChanges(): boolean {
    return (statsOf(this.log)?.size ?? 0) > 0;
  }

  /** A log that is made by one who may not write to the file stays behind, and locks its owner out. */
  wouldLeaveLog(): boolean {
    try {
      accessSync(this.path, constants.W_OK);
      return false;
    } catch {
      return !existsSync(this.log);
    }
  }

  hasChanged(): boolean {
    return statsOf(this.path)?.mtimeNs !== this.found.mtimeNs || this.hasLoggedChanges();
  }

  isInPlace(): boolean {
    return statsOf(this.path)?.ino === this.found.ino;
  }
}
