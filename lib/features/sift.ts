import { types } from 'node:util';
import { type Rectangle, withinArea } from '../image/geometry.js';
import { type ImageInput, takeImage } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { readMask } from '../image/picture.js';
import { invalid, misuse } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import { withMatrix } from '../runtime/matrix.js';
import { custom, flag, real, checkOptions, whole, withDefaults } from '../runtime/options.js';
import { calls } from './calls.js';
import { DESCRIPTOR_DIMS, type Features, KEYPOINT_DIMS } from './features.js';
import { localFeatures, type LocalKind, withWorkingPicture } from './kind.js';

/** How keypoints are found and described. */
export interface SiftSettings {
  /** RootSIFT, which matches better than plain SIFT. */
  rootSift: boolean;
  /** Larger images are shrunk to this area first; `Infinity` lifts the cap. */
  maxPixels: number;
  /** Only this many, the strongest, are kept; `Infinity` lifts the cap. */
  maxFeatures: number;
  /** An image with fewer is topped up with fainter ones, and brightened or enlarged if need be. */
  minFeatures: number;
  /** Weigh strength by size, since large features survive blur and shrinking. */
  favourLarge: boolean;
  /** The least contrast of a keypoint, as in OpenCV. */
  contrastThreshold: number;
  /** The most that a keypoint may look like an edge, as in OpenCV. */
  edgeThreshold: number;
}

export interface SiftOptions extends Partial<SiftSettings>, ImageOptions {}

/** A place to describe, in the terms of `Features.keypoints`. */
export interface Keypoint {
  x: number;
  y: number;
  size: number;
  /** Without one, or if it is negative, the direction of the strongest gradients there. */
  angle?: number;
  response?: number;
}

export interface SiftImageOptions extends SiftOptions {
  /** Keypoints are kept only where this image is light, or opaque. It is stretched over the picture. */
  mask?: ImageInput;
  /** Describe these, in their order, and detect none: rows as in `Features.keypoints`, or objects. */
  keypoints?: Float32Array | readonly Keypoint[];
}

export const SIFT_SETTINGS = {
  rootSift: flag(true, 'RootSIFT descriptors'),
  maxPixels: whole(2 ** 21, 1, Infinity, 'shrink larger images to this area'),
  maxFeatures: whole(Infinity, 1, Infinity, 'keep at most this many features of an image'),
  minFeatures: whole(0, 0, 2 ** 31, 'top up with faint features to this many'),
  favourLarge: flag(false, 'prefer large features when choosing the strongest'),
  contrastThreshold: real(0.04, 0, 1, 'least contrast of a keypoint'),
  edgeThreshold: real(10, 1, 1000, 'most edge-likeness of a keypoint'),
};

function checkKeypoints(value: unknown, name: string): Float32Array {
  if (types.isFloat32Array(value) && value.length % KEYPOINT_DIMS === 0) return value.slice();
  if (!Array.isArray(value))
    throw invalid(
      name,
      `a Float32Array with rows of ${KEYPOINT_DIMS}, or an array of objects`,
      value,
    );
  const rows = Array.from(value, (point: Partial<Keypoint> | null | undefined, i) => {
    const { x, y, size, angle = -1, response = 0 } = point ?? {};
    const row = [x, y, size, angle, response];
    if (row.every(Number.isFinite)) return row as number[];
    throw invalid(`${name}[${i}]`, '{ x, y, size, angle? } with finite numbers', point);
  });
  return Float32Array.from(rows.flat());
}

export const SIFT_IMAGE_OPTIONS = {
  ...SIFT_SETTINGS,
  mask: custom((mask) => mask as ImageInput),
  keypoints: custom(checkKeypoints),
  ...IMAGE_OPTIONS,
};

/** Indexes and their vocabularies want about as many features from every image. */
export const RETRIEVAL_SETTINGS = withDefaults(SIFT_SETTINGS, {
  maxPixels: 640_000,
  maxFeatures: 2000,
  minFeatures: 1000,
  favourLarge: true,
});

export const SIFT: LocalKind<SiftSettings> = {
  name: 'sift',
  revision: 1,
  options: SIFT_SETTINGS,
  dims: DESCRIPTOR_DIMS,
  element: 'uint8',
  channels: 'grey',
  extract: (picture, settings, job) =>
    runJob(() => calls().sift({ ...settings, picture }), job, 'extracting'),
  mirror: 'reordered',
};

/** With a region, the features are those of that part as an image of its own. */
export function detect(
  input: unknown,
  settings: SiftSettings,
  job: ImageOptions,
  region?: Rectangle,
): Promise<Features<SiftSettings>> {
  return withWorkingPicture(input, settings, { ...job, region }, (picture) =>
    localFeatures(SIFT, picture, settings, job),
  );
}

async function detectWithin(
  input: unknown,
  mask: unknown,
  settings: SiftSettings,
  job: ImageOptions,
): Promise<Features<SiftSettings>> {
  const [image, { data, width }] = await Promise.all([
    takeImage(input, job.signal),
    readMask(mask, (size) => withinArea(size, settings.maxPixels), quietly(job)),
  ]);
  return withWorkingPicture(image, settings, job, (picture) =>
    withMatrix({ data, dims: width }, (cells) =>
      localFeatures(SIFT, { ...picture, mask: cells }, settings, job),
    ),
  );
}

function describeGiven(
  input: unknown,
  keypoints: Float32Array,
  settings: SiftSettings,
  job: ImageOptions,
): Promise<Features<SiftSettings>> {
  const extract: typeof SIFT.extract = (picture, { rootSift }) =>
    runJob(() => calls().describeKeypoints({ picture, keypoints, rootSift }), job, 'extracting');
  return withWorkingPicture(input, settings, job, (picture) =>
    localFeatures({ ...SIFT, extract }, picture, settings, job),
  );
}

/**
 * Finds and describes the SIFT keypoints of an image, strongest first.
 *
 * @example
 * const { count, keypoints, descriptors } = await sift('cat.jpg', { rootSift: false });
 */
export async function sift(
  image: ImageInput,
  options?: SiftImageOptions,
): Promise<Features<SiftSettings>> {
  const { mask, keypoints, signal, onProgress, pixelLimit, ...settings } = checkOptions(
    SIFT_IMAGE_OPTIONS,
    options,
  );
  const job = { signal, onProgress, pixelLimit };
  if (keypoints && mask !== undefined)
    throw misuse(TypeError, 'give a mask or keypoints, but not both');
  if (keypoints) return describeGiven(image, keypoints, settings, job);
  return mask === undefined
    ? detect(image, settings, job)
    : detectWithin(image, mask, settings, job);
}
