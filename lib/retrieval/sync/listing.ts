// The files that a sync can see.
import type { Stats } from 'node:fs';
import path from 'node:path';
import { isImageFault } from '../../image/faults.js';
import { findImages, type Found, type Survey } from '../../image/folder.js';
import { type EncodedImage, loadImage } from '../../image/input.js';
import { isImageName } from '../../image/names.js';
import type { Skipped } from '../../image/source.js';
import { discard } from '../../runtime/addon.js';
import { fileError, isUnsupported } from '../../runtime/errors.js';
import { stat } from '../../runtime/file-system.js';
import { memoized } from '../../runtime/memoized.js';
import { mapAll } from '../../runtime/streams.js';
import { digestOf, stampOf } from '../stamps.js';
import type { FileStamp } from '../store/store.js';

export const STATS_IN_FLIGHT = 16;
export const READS_IN_FLIGHT = 4;

export interface ListedFile {
  /** Its real path. */
  id: string;
  stamp: FileStamp;
  /** Of its content, once that is known. */
  digest?: string;
}

export interface Listing {
  files: ListedFile[];
  /** The folders and files that could not be looked at, and the pictures that are not read. */
  failed: Skipped[];
  /** The bins, the caches and what is excluded. */
  skipped: string[];
  /** If not, a file that seems to be missing may be among those. */
  complete: boolean;
}

/** Nothing if the file cannot be read. */
export async function digestOfFile(
  file: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  try {
    const { bytes } = (await loadImage(file, signal)) as EncodedImage;
    const digest = await digestOf(bytes);
    discard([bytes]);
    return digest;
  } catch (error) {
    if (!isImageFault(error)) throw error;
    return undefined;
  }
}

export async function listFiles(
  roots: readonly string[],
  survey: Survey,
  signal?: AbortSignal,
): Promise<Listing> {
  const listing: Listing = { files: [], failed: [], skipped: [], complete: true };
  const folderStats = memoized((folder): Promise<Stats> => stat(folder));
  const shared = { ...survey, seen: new Set<string>(), skipped: listing.skipped };
  async function* found(): AsyncGenerator<Found> {
    for (const root of roots) yield* findImages(root, shared);
  }
  const look = async ({ file: id, error }: Found): Promise<ListedFile | Skipped> => {
    if (error && isUnsupported(error)) return { id, error };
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
