// The thumbnails of the review page.
import type { DuplicateGroup, DuplicateImage } from '../../retrieval/duplicates/groups.js';
import type { JobOptions } from '../../runtime/jobs.js';
import { makeThumbnails } from '../pictures.js';
import type { Previews } from './data.js';

/** The squares of all the sides add up to this, which comes to some tens of megabytes. */
const BUDGET = 250e6;
const SIDE = { least: 64, most: 1200 };

export async function makePreviews(
  groups: readonly DuplicateGroup[],
  job: JobOptions,
): Promise<Previews> {
  const files: string[] = [];
  const known = new Map<string, number>();
  const placeOf = ({ id, digest, unread }: DuplicateImage): number => {
    // A file that cannot be read must not stand for its twin that can.
    const key = digest === undefined || unread !== undefined ? `id ${id}` : digest;
    const place = known.get(key) ?? files.push(id) - 1;
    known.set(key, place);
    return place;
  };
  const places = groups.map(({ images }) => images.map(placeOf));
  const side = Math.max(SIDE.least, Math.min(SIDE.most, Math.sqrt(BUDGET / files.length)));
  const thumbnails = await makeThumbnails(files, Math.round(side), job);
  return { uris: files.map((file) => thumbnails.get(file)?.uri ?? null), places };
}
