import { type Features, isFeatures, KEYPOINT_DIMS, workingPixel } from '../features/features.js';
import { localFeatures, withWorkingPicture } from '../features/kind.js';
import { checkFeatures, featuresOf } from '../features/kinds.js';
import { SIFT, SIFT_SETTINGS, type SiftOptions, type SiftSettings } from '../features/sift.js';
import { focalLengthOf } from '../image/focal-length.js';
import type { Size } from '../image/geometry.js';
import { type ImageInput, type LoadedImage, takeImage } from '../image/input.js';
import { IMAGE_OPTIONS, quietly } from '../image/options.js';
import { invalid, misuse } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import {
  type Checked,
  checkOptions,
  flag,
  numbers,
  pick,
  real,
  withDefaults,
} from '../runtime/options.js';
import { calls, type SceneArguments } from './calls.js';
import { type Camera, centredCamera, noFocalLength } from './cameras.js';
import {
  estimateArguments,
  GEOMETRY_SETTINGS,
  type GeometryOptions,
  isEpipolar,
  toleranceOf,
} from './geometry.js';
import { comparable, fromOwn, fromSift, isOwn, type OwnFeatures } from './own-features.js';
import { type MatchResult, matchScene, matchTilted } from './scene.js';
import { isStronger, toVerdict, VERIFY_SETTINGS, type VerifySettings } from './verdict.js';

export type { MatchResult };

export interface MatchOptions
  extends SiftOptions, GeometryOptions, Partial<Pick<VerifySettings, 'minCoverage'>> {
  /** A match must be nearer than this share of the distance to the next best. */
  ratio?: number;
  /** Also try `a` flipped left to right. */
  mirror?: boolean;
  /** If the images do not match as they are, also try them as seen from steep angles. */
  wideBaseline?: boolean;
  /** In pixels, for both images or for each, in place of `cameras`. Without either, EXIF gives it. */
  focalLength?: number | readonly number[];
}

export const MATCH_OPTIONS = {
  ratio: real(0.8, 0, 1, "threshold of Lowe's ratio test"),
  mirror: flag(false, 'also try the first image mirrored'),
  wideBaseline: flag(false, 'also try simulated views from steep angles'),
  ...GEOMETRY_SETTINGS,
  focalLength: numbers(undefined, real(1, 1, 1e7), 'in pixels, for both images or for each'),
  minCoverage: VERIFY_SETTINGS.minCoverage,
  ...withDefaults(SIFT_SETTINGS, { maxFeatures: 8000, minFeatures: 1000 }),
  ...IMAGE_OPTIONS,
};

type Options = Checked<typeof MATCH_OPTIONS>;
type Input = ImageInput | Features | OwnFeatures;

/** One image of the pair. It keeps its pixels only if they may be needed again. */
interface Side {
  features: Features;
  image?: LoadedImage;
  focalLength?: number;
}

function checkCombination(inputs: readonly Input[], all: Options): void {
  const refuse = (message: string): never => {
    throw misuse(TypeError, message);
  };
  if (all.focalLength && all.focalLength.length > 2)
    throw invalid('focalLength', 'one number or two', all.focalLength, RangeError);
  if (all.cameras && all.focalLength) refuse('give cameras or focalLength, but not both');
  if (all.mirror && isEpipolar(all.model)) refuse(`mirror does not go with the ${all.model} model`);
  if (all.wideBaseline && inputs.some(isFeatures))
    refuse('wideBaseline needs the images, and not their features');
  if (!inputs.some(isOwn)) return;
  if (!inputs.every(isFeatures)) refuse('features of your own match only features, not an image');
  if (all.mirror) refuse('features of your own cannot be mirrored');
}

function sceneArguments(all: Options, images: (Size & { focalLength?: number })[]): SceneArguments {
  const camera = (i: 0 | 1): Camera => {
    const image = images[i];
    const focalLength = all.focalLength?.[i] ?? all.focalLength?.[0] ?? image?.focalLength;
    if (!image || focalLength === undefined) throw noFocalLength(i === 0 ? 'first' : 'second');
    return centredCamera(focalLength, image);
  };
  const cameras =
    all.model === 'essential' ? (all.cameras ?? ([camera(0), camera(1)] as const)) : undefined;
  const { ratio, minCoverage } = all;
  return { ...estimateArguments({ ...all, cameras }), ratio, minCoverage };
}

async function sideOf(input: Input, settings: SiftSettings, all: Options): Promise<Side> {
  const job = quietly(all);
  if (isFeatures(input) || !(all.wideBaseline || all.model === 'essential'))
    return { features: await featuresOf(input, settings, job) };
  const image = await takeImage(input, all.signal);
  return withWorkingPicture(image, settings, job, async (picture) => ({
    features: await localFeatures(SIFT, picture, settings, job),
    image,
    focalLength: focalLengthOf(image, picture),
  }));
}

/** Each match proposes a map by its size and angle, so nothing is random. */
async function matchFlat(
  a: Features,
  b: Features,
  model: VerifySettings['model'],
  all: Options,
): Promise<MatchResult> {
  const attempt = async (mirror: boolean): Promise<MatchResult> => {
    const { minInliers, minCoverage, ratio } = all;
    const args = {
      ...{ model, tolerance: toleranceOf(all), minInliers, minCoverage, ratio, mirror },
      ...{ a, b, aPixel: workingPixel(a), bPixel: workingPixel(b) },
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
      scene: verdict.verified ? 'flat' : null,
      homography: verdict.transform,
      fundamental: null,
      pose: null,
      rotation: null,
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

/**
 * Finds the geometry between two images, or two sets of features: a map for flat things, or the
 * epipolar lines and the pose for a scene with depth. It needs no vocabulary or index.
 *
 * @example
 * const { verified, homography, points } = await matchImages('cover.jpg', 'shelf.jpg');
 * const { pose } = await matchImages('left.jpg', 'right.jpg', { model: 'essential' });
 */
export async function matchImages(
  first: ImageInput | Features | OwnFeatures,
  second: ImageInput | Features | OwnFeatures,
  options?: MatchOptions,
): Promise<MatchResult> {
  const all = checkOptions(MATCH_OPTIONS, options);
  checkCombination([first, second], all);
  if (isOwn(first) || isOwn(second)) {
    const both = comparable(
      fromOwn(first as OwnFeatures, all.maxPixels),
      fromOwn(second as OwnFeatures, all.maxPixels),
    );
    return (await matchScene(both, { ...sceneArguments(all, both), framed: false }, all)).result;
  }

  const given = [first as unknown, second].find(isFeatures);
  const rootSift =
    options?.rootSift ?? (given ? checkFeatures(given).settings.rootSift : all.rootSift);
  const settings = { ...pick(SIFT_SETTINGS, all), rootSift };
  const [a, b] = await Promise.all([sideOf(first, settings, all), sideOf(second, settings, all)]);
  const args = sceneArguments(
    all,
    [a, b].map(({ features, focalLength }) => ({ ...features, focalLength })),
  );
  const both = [fromSift(a.features), fromSift(b.features)] as const;
  const plain = isEpipolar(all.model)
    ? (await matchScene(both, { ...args, framed: true }, all)).result
    : await matchFlat(a.features, b.features, all.model, all);
  if (plain.verified || !all.wideBaseline || !a.image || !b.image) return plain;
  const tilted = await matchTilted([a.image, b.image], { ...args, ...settings }, all);
  return tilted.verified ? tilted : plain;
}
