// The calibration that a pose needs: given, or guessed from a focal length.
import type { Size } from '../image/geometry.js';
import { invalid, misuse } from '../runtime/errors.js';
import { custom, type Setting } from '../runtime/options.js';
import { toMatrix3 } from './plane.js';

/** A calibration matrix K by rows: `[fx, skew, cx, 0, fy, cy, 0, 0, 1]`, in the upright image's pixels. */
export type Camera = readonly number[];

function checkCamera(value: unknown, name: string): Camera {
  const matrix = toMatrix3(value, name);
  const [fx = 0, , , below, fy = 0] = matrix;
  if (fx > 0 && fy > 0 && below === 0 && matrix.slice(6).join() === '0,0,1') return matrix;
  const form = '[fx, skew, cx, 0, fy, cy, 0, 0, 1] with positive focal lengths';
  throw invalid(name, form, matrix.join(', '), RangeError);
}

export const CAMERAS: Setting<readonly [Camera, Camera] | undefined> = custom((value, name) => {
  if (!Array.isArray(value) || value.length !== 2)
    throw invalid(name, 'two calibration matrices, [Ka, Kb]', value);
  return [checkCamera(value[0], `${name}[0]`), checkCamera(value[1], `${name}[1]`)] as const;
});

/** A camera with square pixels that looks at the middle of its image. */
export function centredCamera(focalLength: number, { width, height }: Size): Camera {
  return [focalLength, 0, (width - 1) / 2, 0, focalLength, (height - 1) / 2, 0, 0, 1];
}

export function noFocalLength(which: 'first' | 'second'): Error {
  return misuse(
    TypeError,
    `the essential model needs a focal length, and the ${which} image has none in its EXIF data. ` +
      'Pass focalLength in pixels (--focal-length), or cameras: [Ka, Kb] (--cameras), ' +
      'or use the fundamental model, which needs neither',
  );
}
