// Which pairs of photos are worth matching, and what COLMAP is told of each.
import { DESCRIPTOR_DIMS } from '../../features/features.js';
import type { Size } from '../../image/geometry.js';
import type { Camera } from '../../matching/cameras.js';
import {
  estimateArguments,
  estimateGeometry,
  GEOMETRY_SETTINGS,
  type Pose,
} from '../../matching/geometry.js';
import { MATCH_OPTIONS } from '../../matching/match.js';
import type { Described } from '../../matching/own-features.js';
import { matchScene } from '../../matching/scene.js';
import type { JobOptions } from '../../runtime/jobs.js';
import { checkOptions } from '../../runtime/options.js';
import { mapInOrder } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import type { ImageIndex } from '../image-index.js';
import type { ColmapDatabase, PairRecord } from './database.js';

/** An image in the database. */
export interface Photo extends Size {
  id: number;
  pixel: number;
  /** If it is known, and not a guess. */
  focalLength?: number;
}

/** Wide enough for a lens's distortion, which the mapper estimates later. */
const TOLERANCE = 2;
/** Focal lengths are believed if a pose keeps this share of the inliers. */
const CALIBRATED_SHARE = 0.95;
const { ratio, minCoverage } = MATCH_OPTIONS;
const MATCHING = {
  ...estimateArguments(
    checkOptions(GEOMETRY_SETTINGS, { model: 'fundamental', tolerance: TOLERANCE }),
  ),
  ratio: ratio.fallback,
  minCoverage: minCoverage.fallback,
  framed: true,
};

/** Each photo with those that rank highest for it, the lower id first. `photos[i]` has the id i + 1. */
export async function choosePairs(
  photos: readonly Photo[],
  index: ImageIndex | undefined,
  neighbours: number,
  { signal, onProgress }: JobOptions,
): Promise<[Photo, Photo][]> {
  if (!index) return photos.flatMap((a) => photos.slice(a.id).map((b): [Photo, Photo] => [a, b]));
  const partners = photos.map(() => new Set<number>());
  const search = async ({ id }: Photo): Promise<number> => {
    const hits = await index.search(
      { id: String(id) },
      { top: neighbours + 1, verify: false, signal },
    );
    const others = hits.map((hit) => Number(hit.id)).filter((other) => other !== id);
    for (const other of others.slice(0, neighbours))
      partners[Math.min(id, other) - 1]?.add(Math.max(id, other));
    return id;
  };
  for await (const done of mapInOrder(photos, pipelineWidth(), search, signal))
    onProgress?.({ stage: 'pairing', done, total: photos.length });
  return photos.flatMap((a) =>
    [...(partners[a.id - 1] ?? [])]
      .sort((x, y) => x - y)
      .map((id): [Photo, Photo] => [a, photos[id - 1] as Photo]),
  );
}

/** [t]× R. */
function essentialOf({ rotation, translation }: Pose): number[] {
  const term = (t: number, row: number, column: number): number =>
    (translation[t % 3] ?? 0) * (rotation[3 * (row % 3) + column] ?? 0);
  return [0, 1, 2].flatMap((i) =>
    [0, 1, 2].map((j) => term(i + 1, i + 2, j) - term(i + 2, i + 1, j)),
  );
}

function cameraOf({ focalLength: f, width, height }: Photo): Camera | undefined {
  return f === undefined ? f : [f, 0, width / 2, 0, f, height / 2, 0, 0, 1];
}

/** The fundamental matrix decides on the inliers, so that a wrong focal length loses none. */
export async function matchPair(
  database: ColmapDatabase,
  [a, b]: readonly [Photo, Photo],
  job: JobOptions,
): Promise<PairRecord> {
  const load = (photo: Photo): Described => {
    const { keypoints, descriptors: data } = database.features(photo.id);
    return { ...photo, keypoints, descriptors: { data, dims: DESCRIPTOR_DIMS } };
  };
  const { result, matches } = await matchScene([load(a), load(b)], MATCHING, job);
  const { verified, indices: inliers, points, fundamental, homography } = result;
  if (!verified) return { matches, inliers: new Uint32Array(), configuration: 'unverified' };
  if (homography) return { matches, inliers, homography, configuration: 'planarOrPanoramic' };
  const record = { matches, inliers, fundamental };
  const [first, second] = [cameraOf(a), cameraOf(b)];
  if (first && second) {
    const { pose, indices } = await estimateGeometry(points, {
      ...job,
      model: 'essential',
      cameras: [first, second],
      tolerance: Math.min(100, TOLERANCE * Math.max(a.pixel, b.pixel)),
    });
    if (pose && indices.length >= (CALIBRATED_SHARE * inliers.length) / 2)
      return { ...record, essential: essentialOf(pose), configuration: 'calibrated' };
  }
  return { ...record, configuration: 'uncalibrated' };
}
