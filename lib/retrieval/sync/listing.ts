// The files that a sync can see.
import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import path from 'node:path';
import { findImages, type Found, isImageName } from '../../image/folder.js';
import type { Skipped } from '../../image/source.js';
import { fileError } from '../../runtime/errors.js';
import { memoized } from '../../runtime/memoized.js';
import { mapAll } from '../../runtime/streams.js';
import { stampOf } from '../stamps.js';
import type { FileStamp } from '../store/store.js';

export const STATS_IN_FLIGHT = 16;

export interface ListedFile {
  /** Its real path. */
  id: string;
  stamp: FileStamp;
  /** Of its content, once that is known. */
  digest?: string;
}

export interface Listing {
  files: ListedFile[];
  /** The folders and files that could not be looked at. */
  failed: Skipped[];
  /** If not, a file that seems to be missing may be among those. */
  complete: boolean;
}

export async function listFiles(roots: readonly string[], signal?: AbortSignal): Promise<Listing> {
  const listing: Listing = { files: [], failed: [], complete: true };
  const folderStats = memoized((folder): Promise<Stats> => stat(folder));
  const seen = new Set<string>();
  async function* found(): AsyncGenerator<Found> {
    for (const root of roots) yield* findImages(root, seen);
  }
  const look = async ({ file: id, error }: Found): Promise<ListedFile | Skipped> => {
    // A link that leads nowhere hides nothing.
    if (error?.code === 'NOT_FOUND' && isImageName(id)) return { id, error };
    try {
      if (error) throw error;
      return { id, stamp: stampOf(await stat(id), await folderStats(path.dirname(id))) };
    } catch (cause) {
      listing.complete = false;
      return { id, error: fileError(cause, id) };
    }
  };
  for (const item of await mapAll(found(), STATS_IN_FLIGHT, look, signal)) {
    if ('error' in item) listing.failed.push(item);
    else listing.files.push(item);
  }
  return listing;
}
