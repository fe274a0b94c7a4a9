import { type Size, withinArea } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import { runJob } from '../runtime/jobs.js';
import { numbers, real, checkOptions, whole } from '../runtime/options.js';
import { calls } from './calls.js';
import { DESCRIPTOR_DIMS, type Features } from './features.js';
import { localFeatures, type LocalKind, withWorkingPicture } from './kind.js';
import { SIFT_SETTINGS } from './sift.js';

/** Sizes are in pixels of the image after any shrinking. */
export interface DenseSettings {
  /** The side of a patch, which is four bins. */
  patchSize: number;
  /** From one patch to the next. */
  step: number;
  /** Multiples of the patch size, each with a grid of its own. */
  scales: readonly number[];
  /** Patches whose gradients are weaker, in grey values a pixel, give zeros. */
  minContrast: number;
  /** RootSIFT, which matches better than plain SIFT. */
  rootSift: boolean;
  /** Larger images are shrunk to this area first. */
  maxPixels: number;
}

export interface DenseOptions extends Partial<DenseSettings>, ImageOptions {}

export interface DenseFeatures extends Features<DenseSettings> {
  /** The features are those of each grid in turn, row by row. */
  grids: { columns: number; rows: number }[];
}

export const DENSE_SETTINGS = {
  patchSize: whole(16, 4, 512, 'side of a dense patch'),
  step: whole(8, 1, 4096, 'pixels from one patch to the next'),
  scales: numbers([1] as readonly number[], real(1, 0.1, 16), 'multiples of the patch size'),
  minContrast: real(0.05, 0, 255, 'patches with less contrast give zeros'),
  rootSift: SIFT_SETTINGS.rootSift,
  maxPixels: SIFT_SETTINGS.maxPixels,
};

/** How many patches fit. */
export function gridOf(
  { width, height }: Size,
  patch: number,
  step: number,
): { columns: number; rows: number } {
  const along = (side: number): number =>
    Math.min(width, height) < patch ? 0 : Math.floor((side - patch) / step) + 1;
  return { columns: along(width), rows: along(height) };
}

function patchSizesOf({ scales, patchSize }: DenseSettings): Uint32Array {
  return Uint32Array.from(scales, (scale) =>
    DENSE_SETTINGS.patchSize.check(Math.round(scale * patchSize), 'patchSize × scales'),
  );
}

export const DENSE_SIFT: LocalKind<DenseSettings> = {
  name: 'dense',
  revision: 1,
  options: DENSE_SETTINGS,
  dims: DESCRIPTOR_DIMS,
  element: 'uint8',
  channels: 'grey',
  extract(picture, settings, job) {
    const args = { ...settings, patchSizes: patchSizesOf(settings), picture };
    return runJob(() => calls().denseSift(args), job, 'extracting');
  },
  mirror: 'reordered',
};

export async function describeDensely(
  input: unknown,
  settings: DenseSettings,
  job: ImageOptions,
): Promise<DenseFeatures> {
  const patchSizes = patchSizesOf(settings);
  const features = await withWorkingPicture(input, settings, job, (picture) =>
    localFeatures(DENSE_SIFT, picture, settings, job),
  );
  const size = withinArea(features, settings.maxPixels);
  return { ...features, grids: [...patchSizes].map((patch) => gridOf(size, patch, settings.step)) };
}

/**
 * Upright SIFT descriptors of every patch on a grid. A keypoint's size is that of its patch, and
 * its response is the patch's contrast.
 *
 * @example
 * const { descriptors, grids } = await denseSift('scene.jpg', { patchSize: 16, step: 4, scales: [1, 2] });
 */
export async function denseSift(image: ImageInput, options?: DenseOptions): Promise<DenseFeatures> {
  const { signal, onProgress, pixelLimit, ...settings } = checkOptions(
    { ...DENSE_SETTINGS, ...IMAGE_OPTIONS },
    options,
  );
  return describeDensely(image, settings, { signal, onProgress, pixelLimit });
}
