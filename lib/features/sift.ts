import type { Rectangle } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import { runJob } from '../runtime/jobs.js';
import { flag, real, checkOptions, whole, withDefaults } from '../runtime/options.js';
import { calls } from './calls.js';
import { DESCRIPTOR_DIMS, type Features } from './features.js';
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

export const SIFT_SETTINGS = {
  rootSift: flag(true, 'RootSIFT descriptors'),
  maxPixels: whole(2 ** 21, 1, Infinity, 'shrink larger images to this area'),
  maxFeatures: whole(Infinity, 1, Infinity, 'keep at most this many features of an image'),
  minFeatures: whole(0, 0, 2 ** 31, 'top up with faint features to this many'),
  favourLarge: flag(false, 'prefer large features when choosing the strongest'),
  contrastThreshold: real(0.04, 0, 1, 'least contrast of a keypoint'),
  edgeThreshold: real(10, 1, 1000, 'most edge-likeness of a keypoint'),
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

/**
 * Finds and describes the SIFT keypoints of an image, strongest first.
 *
 * @example
 * const { count, keypoints, descriptors } = await sift('cat.jpg', { rootSift: false });
 */
export async function sift(
  image: ImageInput,
  options?: SiftOptions,
): Promise<Features<SiftSettings>> {
  const { signal, onProgress, pixelLimit, ...settings } = checkOptions(
    { ...SIFT_SETTINGS, ...IMAGE_OPTIONS },
    options,
  );
  return detect(image, settings, { signal, onProgress, pixelLimit });
}
