import { bytesOf, rowsOf } from '../runtime/matrix.js';
import { DESCRIPTOR_DIMS, type Features, KEYPOINT_DIMS } from './features.js';
import { checkFeatures } from './kinds.js';

/** What is used of the opencv4nodejs module. */
export interface OpenCvLike<Point, KeyPoint, Mat> {
  Point2: new (x: number, y: number) => Point;
  KeyPoint: new (
    point: Point,
    size: number,
    angle: number,
    response: number,
    octave: number,
    classId: number,
  ) => KeyPoint;
  Mat: new (data: Buffer, rows: number, cols: number, type: number) => Mat;
  CV_32F: number;
}

/**
 * Features in the types of opencv4nodejs, as its own SIFT gives them: keypoints, and a `CV_32F` row for each.
 *
 * @example
 * const { keypoints, descriptors } = toOpenCv(await sift(mat), cv);
 */
export function toOpenCv<Point, KeyPoint, Mat>(
  features: Features,
  cv: OpenCvLike<Point, KeyPoint, Mat>,
): { keypoints: KeyPoint[]; descriptors: Mat } {
  const { count, keypoints, descriptors } = checkFeatures(features);
  return {
    keypoints: rowsOf({ data: keypoints, dims: KEYPOINT_DIMS }).map(
      ([x = 0, y = 0, size = 0, angle = 0, response = 0]) =>
        new cv.KeyPoint(new cv.Point2(x, y), size, angle, response, 0, -1),
    ),
    descriptors: new cv.Mat(
      Buffer.from(bytesOf(new Float32Array(descriptors))),
      count,
      DESCRIPTOR_DIMS,
      cv.CV_32F,
    ),
  };
}
