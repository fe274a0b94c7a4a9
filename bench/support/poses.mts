// Camera poses, and how far two are apart.
import type { Pose } from 'visual-words';
import { mean, sum } from './maths.mjs';

const AXES = [0, 1, 2];

const dot = (a: readonly number[], b: readonly number[]): number =>
  sum(a.map((value, i) => value * (b[i] ?? 0)));

const row = (matrix: readonly number[], i: number): number[] => matrix.slice(3 * i, 3 * i + 3);

export const apply = (matrix: readonly number[], vector: readonly number[]): number[] =>
  AXES.map((i) => dot(row(matrix, i), vector));

const degrees = (cosine: number): number =>
  (Math.acos(Math.max(-1, Math.min(1, cosine))) * 180) / Math.PI;

/** From a's frame to b's, given both from the world's. */
export function relativePose(a: Pose, b: Pose): Pose {
  const rotation = AXES.flatMap((i) => apply(a.rotation, row(b.rotation, i)));
  const moved = apply(rotation, a.translation);
  return { rotation, translation: b.translation.map((value, i) => value - (moved[i] ?? 0)) };
}

/** In degrees. It is taken from the difference, which stays exact where a cosine would round to 1. */
export function rotationError(found: readonly number[], truth: readonly number[]): number {
  const distance = Math.hypot(...found.map((value, i) => value - (truth[i] ?? 0)));
  return degrees(1 - distance ** 2 / 4);
}

/** The larger of the angles between the rotations and between the translations, in degrees. */
export function poseError(found: Pose | null | undefined, truth: Pose): number {
  if (!found) return 180;
  const [a, b] = [found.translation, truth.translation];
  const travel = degrees(dot(a, b) / Math.hypot(...a) / Math.hypot(...b));
  return Math.max(rotationError(found.rotation, truth.rotation), travel);
}

/** The area under the curve of errors up to 5°, in percent. */
export function areaUnderCurve(errors: readonly number[]): number {
  return 100 * mean(errors.map((error) => Math.max(0, 1 - error / 5)));
}
