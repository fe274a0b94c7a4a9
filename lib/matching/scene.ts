// Matching by random samples: for depth, for steep views, and for features of any detector.
import type { SiftSettings } from '../features/sift.js';
import { withinArea } from '../image/geometry.js';
import type { LoadedImage } from '../image/input.js';
import { type ImageOptions, quietly } from '../image/options.js';
import { type Picture, readGrey, withPicture } from '../image/picture.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { withMatrix } from '../runtime/matrix.js';
import { calls, type NativeScene, type SceneArguments } from './calls.js';
import { type Geometry, toGeometry } from './geometry.js';
import type { Described } from './own-features.js';
import { toVerdict, type Verdict } from './verdict.js';

export interface MatchResult extends Verdict, Geometry {
  /** Matches that passed the ratio test. */
  tentative: number;
  /** For each match that agrees with the model: x and y in `a`, then x and y in `b`. */
  points: Float32Array;
  /** For each of those matches: the feature's index in `a`, then in `b`. Simulated views give none. */
  indices: Uint32Array;
}

function toResult({ verdict, geometry, points, indices }: NativeScene): MatchResult {
  const found = toGeometry(geometry, verdict.verified);
  return {
    ...toVerdict(verdict, false),
    ...found,
    transform: found.homography,
    ...(found.homography === null && { region: null }),
    tentative: verdict.tentative,
    points,
    indices,
  };
}

/** `framed` says that keypoints have a true size and angle. `matches` are all the tentative ones. */
export async function matchScene(
  [a, b]: readonly [Described, Described],
  args: SceneArguments & { framed: boolean },
  job: JobOptions,
): Promise<{ result: MatchResult; matches: Uint32Array }> {
  const found = await withMatrix(a.descriptors, (first) =>
    withMatrix(b.descriptors, (second) => {
      const both = { a: { ...a, descriptors: first }, b: { ...b, descriptors: second } };
      return runJob(() => calls().matchScene({ ...args, ...both }), job, 'matching');
    }),
  );
  return { result: toResult(found), matches: found.matches };
}

export async function matchTilted(
  images: readonly [LoadedImage, LoadedImage],
  args: SceneArguments & SiftSettings,
  job: ImageOptions,
): Promise<MatchResult> {
  // Each leaves the decoder before the next enters, or a burst of calls would wait for each other.
  const withGrey = async <T>(
    image: LoadedImage,
    use: (grey: Picture) => Promise<T>,
  ): Promise<T> => {
    const grey = await readGrey(image, (size) => withinArea(size, args.maxPixels), quietly(job));
    const { originalWidth, originalHeight } = grey;
    return withPicture(grey, { workingSize: (size) => size }, (picture) =>
      use({ ...picture, originalWidth, originalHeight }),
    );
  };
  const found = await withGrey(images[0], (a) =>
    withGrey(images[1], (b) =>
      runJob(() => calls().matchTilted({ ...args, a, b }), job, 'tilting'),
    ),
  );
  return { ...toResult(found), indices: new Uint32Array() };
}
