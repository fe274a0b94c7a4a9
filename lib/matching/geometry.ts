// The geometry of two views, and its estimators on bare point pairs.
import { types } from 'node:util';
import { invalid, misuse } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { toMatrix, withWidth } from '../runtime/matrix.js';
import { checkOptions, choice, derived, SEED, whole, withDefaults } from '../runtime/options.js';
import { calls, type EstimateArguments, type NativeGeometry } from './calls.js';
import { type Camera, CAMERAS } from './cameras.js';
import { type Transform, VERIFY_SETTINGS, type VerifySettings } from './verdict.js';

/** Takes a point from the first camera's frame to the second's: X' = R X + t. */
export interface Pose {
  /** R, as nine numbers by rows. */
  rotation: number[];
  /** t, of length 1, since two views do not show a scale. */
  translation: number[];
}

/** What two views show of their cameras. Whatever they leave open is null. */
export interface Geometry {
  /**
   * `'deep'` if only epipolar lines explain the matches. `'flat'` if one map does: a plane, a far
   * scene, or a camera that only turned. `'rotation'` if the essential model shows the last.
   */
  scene: 'deep' | 'flat' | 'rotation' | null;
  /** From the first image's pixels to the second's. A deep scene has none. */
  homography: Transform | null;
  /** F by rows, of norm 1: (x', y', 1) F (x, y, 1)ᵀ = 0 for a point (x, y) of the first image. */
  fundamental: number[] | null;
  /** With the essential model. */
  pose: Pose | null;
  /** The pose's rotation, which is also known if the camera only turned. */
  rotation: number[] | null;
}

export interface GeometryOptions extends JobOptions {
  /** The most general map between the images, or for a scene with depth `'fundamental'` or `'essential'`. */
  model?: VerifySettings['model'] | 'fundamental' | 'essential';
  /** How far an inlier may lie from the map or its epipolar line, in pixels at the working size. */
  tolerance?: number;
  /** The fewest inliers of a verified match. */
  minInliers?: number;
  /** The two calibration matrices, for the essential model. */
  cameras?: readonly [Camera, Camera];
  /** The most random samples of one search. More find a smaller share of inliers. */
  maxSamples?: number;
  seed?: number;
}

export interface GeometryEstimate extends Geometry {
  /** Whether enough pairs agree, and more than would by chance. */
  verified: boolean;
  /** Spots that agree with the model. */
  inliers: number;
  /** The positions of the pairs that agree, ascending. */
  indices: Uint32Array;
}

/** For each pair: x and y in the first image, then in the second. End to end, or as rows of four. */
export type PointPairs =
  Float32Array | Float64Array | readonly number[] | readonly ArrayLike<number>[];

type Model = NonNullable<GeometryOptions['model']>;

const TOLERANCES = { map: 3, epipolar: 1 };

export const GEOMETRY_SETTINGS = {
  model: choice(
    ['similarity', 'affine', 'homography', 'fundamental', 'essential'],
    'homography',
    'most general map between two images, or a model of a scene with depth',
  ),
  tolerance: derived(
    VERIFY_SETTINGS.tolerance,
    `${TOLERANCES.map}, or ${TOLERANCES.epipolar} for fundamental and essential`,
  ),
  minInliers: VERIFY_SETTINGS.minInliers,
  cameras: CAMERAS,
  maxSamples: whole(10_000, 1, 1e8, 'most random samples of one search'),
  seed: SEED,
};

export const GEOMETRY_OPTIONS = {
  ...withDefaults(GEOMETRY_SETTINGS, { minInliers: 8 }),
  ...JOB_OPTIONS,
};

export function isEpipolar(model: Model | undefined): model is 'fundamental' | 'essential' {
  return model === 'fundamental' || model === 'essential';
}

export function toleranceOf({ model, tolerance }: GeometryOptions): number {
  return tolerance ?? TOLERANCES[isEpipolar(model) ? 'epipolar' : 'map'];
}

export function estimateArguments(
  options: GeometryOptions &
    Pick<EstimateArguments, 'model' | 'minInliers' | 'maxSamples' | 'seed'>,
): EstimateArguments {
  const { model, minInliers, maxSamples, seed, cameras = [] } = options;
  const [aCamera, bCamera] = cameras.map((camera) => Float64Array.from(camera));
  return { model, tolerance: toleranceOf(options), minInliers, maxSamples, seed, aCamera, bCamera };
}

/** A map is reported even if it is not verified, as `matchImages` does for every flat model. */
export function toGeometry(native: NativeGeometry, verified: boolean): Geometry {
  const { scene, map } = native;
  const known = (values?: Float64Array): number[] | null =>
    verified && values ? [...values] : null;
  const [rotation, translation] = [known(native.rotation), known(native.translation)];
  return {
    scene: verified ? scene : null,
    homography: map ? Array.from(map, (value) => value / ((map[8] ?? 0) || 1)) : null,
    fundamental: known(native.fundamental),
    pose: rotation && translation && { rotation, translation },
    rotation,
  };
}

function toPoints(points: unknown): Float32Array {
  const isFlat =
    types.isFloat32Array(points) ||
    types.isFloat64Array(points) ||
    (Array.isArray(points) && points.every((value) => typeof value === 'number'));
  if (!isFlat && !Array.isArray(points))
    throw invalid('points', "x, y, x' and y' for each pair, end to end or as rows", points);
  const values = isFlat ? points : withWidth(toMatrix(points, 'points'), 4, 'points').data;
  if (values.length % 4 !== 0)
    throw invalid('points.length', 'a multiple of 4', values.length, RangeError);
  return new Float32Array(values);
}

/**
 * Fits a model to point pairs, of which many may be wrong. Put the most trusted pairs first.
 *
 * @example
 * const { pose, indices } = await estimateGeometry(points, { model: 'essential', cameras: [Ka, Kb] });
 */
export async function estimateGeometry(
  points: PointPairs,
  options?: GeometryOptions,
): Promise<GeometryEstimate> {
  const all = checkOptions(GEOMETRY_OPTIONS, options);
  if (all.model === 'essential' && !all.cameras)
    throw misuse(TypeError, 'the essential model needs cameras: [Ka, Kb]');
  const { geometry, ...found } = await runJob(
    () => calls().estimateGeometry({ ...estimateArguments(all), points: toPoints(points) }),
    all,
    'estimating',
  );
  return { ...found, ...toGeometry(geometry, found.verified) };
}
