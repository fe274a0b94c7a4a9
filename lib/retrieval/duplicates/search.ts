// The one search for duplicates, of files and of an index alike.
import { quietly } from '../../image/options.js';
import type { Checked } from '../../runtime/options.js';
import { mapAll } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import type { Context } from '../context.js';
import { PixelCache } from './contents.js';
import { copiesAmong } from './copies.js';
import { byText, type DuplicateGroup } from './groups.js';
import { lookAlikes } from './look-alikes.js';
import type { DUPLICATE_OPTIONS } from './options.js';
import { Relations } from './related.js';
import type { Subject } from './subject.js';

/** Gives an index that has the keypoints of these subjects, for as long as `use` takes. */
export type WithKeypoints = (
  subjects: readonly Subject[],
  use: (context: Context) => Promise<void>,
) => Promise<void>;

const bySize = (a: DuplicateGroup, b: DuplicateGroup): number =>
  b.ids.length - a.ids.length || byText(a.ids[0] ?? '', b.ids[0] ?? '');

/** `options.ids` are the subjects' own. Groups of copies come first, then unchecked and related ones. */
export async function searchForDuplicates(
  subjects: readonly Subject[],
  withKeypoints: WithKeypoints,
  options: Checked<typeof DUPLICATE_OPTIONS>,
): Promise<DuplicateGroup[]> {
  const { related, signal, onProgress, onSkipped } = options;
  const job = quietly(options);
  const wanted = options.ids && new Set(options.ids);
  const isWanted = (id: string): boolean => wanted?.has(id) ?? true;
  const cache = new PixelCache(job);
  const relations = new Relations(cache, options);
  try {
    // Related pictures are given by their keepers, so then every set is needed.
    const sets = (await lookAlikes(subjects, related, job)).filter(
      (set) => related || set.some(({ image }) => isWanted(image.id)),
    );
    const total = sets.reduce((sum, { length }) => sum + length, 0);
    let done = 0;
    const compare = async (set: Subject[]): Promise<DuplicateGroup[]> => {
      const groups = await copiesAmong(set, cache, job, () =>
        onProgress?.({ stage: 'comparing', done: ++done, total }),
      );
      await relations.addUnread(set);
      return groups;
    };
    const copies = (await mapAll(sets, pipelineWidth(), compare, signal)).flat();
    for (const { ids, keep } of copies) if (keep !== null && ids.some(isWanted)) wanted?.add(keep);

    // Without a thumbnail and without pixels, only keypoints can point to a likely copy.
    const pictures = subjects.filter(({ isSpare }) => !isSpare);
    const queries = pictures.filter(
      ({ image, thumbnail }) => (related || !thumbnail) && isWanted(image.id),
    );
    if (queries.length > 0)
      await withKeypoints(pictures, (context) =>
        relations.addByKeypoints(context, queries, pictures),
      );
    if (related) for (const set of sets) await relations.addSmallEdits(set);

    for (const {
      image: { id },
      fault,
    } of subjects)
      if (fault) onSkipped?.({ id, error: fault });
    return [copies, ...relations.groups()].flatMap((groups) =>
      groups.filter(({ ids }) => ids.some(isWanted)).sort(bySize),
    );
  } finally {
    cache.clear();
  }
}
