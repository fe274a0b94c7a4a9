// Features from any detector, as the matcher takes them.
import { types } from 'node:util';
import {
  DESCRIPTOR_DIMS,
  type Features,
  isFeatures,
  KEYPOINT_DIMS,
  workingPixel,
} from '../features/features.js';
import type { Size } from '../image/geometry.js';
import { invalid } from '../runtime/errors.js';
import { isBytes, type Matrix, rowCount, toMatrix } from '../runtime/matrix.js';
import { whole } from '../runtime/options.js';

/** Keypoints and descriptors from another detector. They are compared by Euclidean distance. */
export interface OwnFeatures extends Size {
  /** `count` rows that begin with x and y, in pixels. Any further columns are not read. */
  keypoints: Float32Array;
  /** `count` rows of any width. */
  descriptors: Uint8Array | Float32Array;
  /** Without it, each keypoint is taken to be two numbers. */
  count?: number;
}

/** Features with five numbers a keypoint, and the side of their working pixel. */
export interface Described extends Size {
  keypoints: Float32Array;
  descriptors: Matrix;
  pixel: number;
}

/** Coverage leaves out features that are too small to be seen in the other image. These never are. */
const NOMINAL_SIZE = 64;

/** The library's own features have their settings, and 128 bytes a descriptor. */
export function isOwn(input: unknown): input is OwnFeatures {
  if (!isFeatures(input)) return false;
  const { settings, descriptors, count } = input as Partial<Features>;
  return !(
    settings &&
    isBytes(descriptors) &&
    descriptors.length === DESCRIPTOR_DIMS * Number(count)
  );
}

export function fromSift(features: Features): Described {
  const { keypoints, descriptors: data, width, height } = features;
  const pixel = workingPixel(features);
  return { keypoints, descriptors: { data, dims: DESCRIPTOR_DIMS }, width, height, pixel };
}

/** Tolerances then count at the size that an image would be shrunk to for `maxPixels`. */
export function fromOwn(features: OwnFeatures, maxPixels: number): Described {
  const { keypoints: given, descriptors: data } = features;
  if (!types.isFloat32Array(given)) throw invalid('features.keypoints', 'a Float32Array', given);
  if (!isBytes(data) && !types.isFloat32Array(data))
    throw invalid('features.descriptors', 'a Uint8Array or a Float32Array', data);
  const count = whole(0, 0, 2 ** 31).check(
    features.count ?? Math.floor(given.length / 2),
    'features.count',
  );
  const widthOf = (name: string, { length }: ArrayLike<number>, least: number): number => {
    if (count === 0 ? length === 0 : length % count === 0 && length >= least * count)
      return length / count || least;
    throw invalid(
      `features.${name}.length`,
      `${count} rows of at least ${least}`,
      length,
      RangeError,
    );
  };
  const columns = widthOf('keypoints', given, 2);
  const dims = widthOf('descriptors', data, 1);
  const keypoints = new Float32Array(count * KEYPOINT_DIMS);
  for (let i = 0; i < count; i++)
    keypoints.set(
      [...given.subarray(i * columns, i * columns + 2), NOMINAL_SIZE],
      i * KEYPOINT_DIMS,
    );
  const side = (name: keyof Size): number =>
    whole(1, 1, 2 ** 30).check(features[name], `features.${name}`);
  const descriptors = toMatrix({ data, dims }, 'features.descriptors');
  const size = { width: side('width'), height: side('height') };
  return {
    keypoints,
    descriptors,
    ...size,
    pixel: workingPixel({ ...size, settings: { maxPixels } }),
  };
}

/** Refuses descriptors that cannot be compared. No features at all fit any others. */
export function comparable(a: Described, b: Described): [Described, Described] {
  const emptied = (own: Described, { descriptors: { data, dims } }: Described): Described => ({
    ...own,
    descriptors: { data: data.subarray(0, 0), dims },
  });
  if (rowCount(a.descriptors) === 0) return [emptied(a, b), b];
  if (rowCount(b.descriptors) === 0) return [a, emptied(b, a)];
  const form = ({ descriptors: { data, dims } }: Described): string =>
    `${dims} ${isBytes(data) ? 'bytes' : 'floats'}`;
  if (form(a) !== form(b))
    throw invalid('the second descriptors', `${form(a)} each, like the first`, form(b), RangeError);
  return [a, b];
}
