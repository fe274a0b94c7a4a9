import { type Features, isFeatures, KEYPOINT_DIMS, workingPixel } from '../features/features.js';
import { checkFeatures, featuresOf } from '../features/kinds.js';
import { SIFT_SETTINGS, type SiftOptions } from '../features/sift.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, quietly } from '../image/options.js';
import { runJob } from '../runtime/jobs.js';
import { flag, pick, real, checkOptions, withDefaults } from '../runtime/options.js';
import { calls } from './calls.js';
import {
  isStronger,
  toVerdict,
  type Transform,
  type Verdict,
  VERIFY_SETTINGS,
  type VerifySettings,
} from './verdict.js';

export interface MatchOptions extends SiftOptions, Partial<VerifySettings> {
  /** A match must be nearer than this share of the distance to the next best. */
  ratio?: number;
  /** Also try `a` flipped left to right. */
  mirror?: boolean;
}

export interface MatchResult extends Verdict {
  /** The same as `transform`: from `a`'s pixels to `b`'s. */
  homography: Transform | null;
  /** Matches that passed the ratio test. */
  tentative: number;
  /** For each match that agrees with the transform: x and y in `a`, then x and y in `b`. */
  points: Float32Array;
  /** For each of those matches: the feature's index in `a`, then in `b`. */
  indices: Uint32Array;
}

export const MATCH_OPTIONS = {
  ratio: real(0.8, 0, 1, "threshold of Lowe's ratio test"),
  mirror: flag(false, 'also try the first image mirrored'),
  ...withDefaults(VERIFY_SETTINGS, { tolerance: 3 }),
  ...withDefaults(SIFT_SETTINGS, { maxFeatures: 8000, minFeatures: 1000 }),
  ...IMAGE_OPTIONS,
};

/**
 * Finds the map between two images, or two sets of features. It needs no vocabulary or index.
 *
 * @example
 * const { verified, homography, points } = await matchImages('cover.jpg', 'shelf.jpg');
 */
export async function matchImages(
  first: ImageInput | Features,
  second: ImageInput | Features,
  options?: MatchOptions,
): Promise<MatchResult> {
  const all = checkOptions(MATCH_OPTIONS, options);
  const given = [first, second].find(isFeatures);
  const rootSift =
    options?.rootSift ?? (given ? checkFeatures(given).settings.rootSift : all.rootSift);
  const settings = { ...pick(SIFT_SETTINGS, all), rootSift };
  const [a, b] = await Promise.all([
    featuresOf(first, settings, quietly(all)),
    featuresOf(second, settings, quietly(all)),
  ]);

  const attempt = async (mirror: boolean): Promise<MatchResult> => {
    const args = {
      ...pick(VERIFY_SETTINGS, all),
      a,
      b,
      aPixel: workingPixel(a),
      bPixel: workingPixel(b),
      ratio: all.ratio,
      mirror,
    };
    const { verdict: native, indices } = await runJob(
      () => calls().matchFeatures(args),
      all,
      'matching',
    );
    const points = new Float32Array(2 * indices.length);
    indices.forEach((index, i) => {
      points.set(
        (i % 2 === 0 ? a : b).keypoints.subarray(index * KEYPOINT_DIMS, index * KEYPOINT_DIMS + 2),
        2 * i,
      );
    });
    const verdict = toVerdict(native, mirror);
    return {
      ...verdict,
      homography: verdict.transform,
      tentative: native.tentative,
      points,
      indices,
    };
  };
  const plain = await attempt(false);
  if (!all.mirror) return plain;
  const flipped = await attempt(true);
  return isStronger(flipped, plain) ? flipped : plain;
}
