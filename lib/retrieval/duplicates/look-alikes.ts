// Finds the few images that are worth comparing, by their digests and thumbnails alone.
import { THUMBNAIL } from '../../features/thumbnail.js';
import { shapeBounds } from '../../matching/pixel-check.js';
import type { NativeMatrix } from '../../runtime/addon.js';
import { type JobOptions, runJob } from '../../runtime/jobs.js';
import { withMatrix } from '../../runtime/matrix.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { calls } from '../calls.js';
import type { Subject } from './subject.js';

/** In grey values: how far the thumbnails of copies may be apart on average, and anywhere. */
const CLOSENESS = { mean: 4, peak: 20 };

function withThumbnails<T>(
  subjects: readonly Subject[],
  work: (rows: NativeMatrix) => Promise<T>,
): Promise<T> {
  const data = Buffer.concat(subjects.map(({ thumbnail }) => thumbnail as Uint8Array));
  return withMatrix({ data, dims: THUMBNAIL.dims }, work);
}

/** Sets of two or more subjects. No subject has a copy outside its own. `withEdits` lets a small part differ. */
export async function lookAlikes(
  subjects: readonly Subject[],
  withEdits: boolean,
  job: JobOptions,
): Promise<Subject[][]> {
  const keyOf = (subject: Subject): unknown => subject.image.digest ?? subject;
  const distinct = [
    ...new Map(
      subjects.filter((each) => each.thumbnail).map((each) => [keyOf(each), each]),
    ).values(),
  ];
  const shapes = Float32Array.from(distinct.flatMap(({ image }) => shapeBounds(image)));
  const labels =
    distinct.length === 0
      ? []
      : await withThumbnails(distinct, (thumbnails) =>
          runJob(
            () =>
              calls().lookAlikes({
                thumbnails,
                shapes,
                ...CLOSENESS,
                ...(withEdits && { peak: 255 }),
              }),
            job,
          ),
        );
  const labelOf = new Map(distinct.map((each, i) => [keyOf(each), labels[i]]));
  const sets = new MultiMap<unknown, Subject>();
  for (const each of subjects) sets.add(labelOf.get(keyOf(each)) ?? keyOf(each), each);
  return [...sets.values()].filter(({ length }) => length > 1);
}

/** For each of `some`, the one of `others` with the nearest thumbnail, if that is close. */
export async function nearestOf(
  some: readonly Subject[],
  others: readonly Subject[],
  job: JobOptions,
): Promise<[Subject, Subject][]> {
  const [queries, targets] = [some, others].map((list) =>
    list.filter((each) => each.thumbnail),
  ) as [Subject[], Subject[]];
  if (queries.length === 0 || targets.length === 0) return [];
  const to = Uint32Array.from(targets.keys());
  return withThumbnails([...targets, ...queries], async (rows) => {
    const pairs: [Subject, Subject][] = [];
    for (const [i, query] of queries.entries()) {
      const distances = await runJob(
        () => calls().rowDistances({ rows, from: to.length + i, to }),
        job,
      );
      let [nearest, least] = [-1, CLOSENESS.mean ** 2 * THUMBNAIL.dims];
      distances.forEach((distance, j) => {
        if (distance < least && targets[j] !== query) [nearest, least] = [j, distance];
      });
      if (nearest >= 0) pairs.push([targets[nearest] as Subject, query]);
    }
    return pairs;
  });
}
