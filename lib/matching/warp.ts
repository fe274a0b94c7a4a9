import type { Size } from '../image/geometry.js';
import { checkPixelCount, type ImageInput, type RawImage } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { withPicture } from '../image/picture.js';
import { invalid } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { download, withMatrix } from '../runtime/matrix.js';
import { checkOptions, whole } from '../runtime/options.js';
import { calls } from './calls.js';
import { determinant, toMatrix3 } from './plane.js';

export interface WarpOptions extends ImageOptions {
  /** Of the result. Without it, that of the image. */
  width?: number;
  /** Of the result. Without it, that of the image. */
  height?: number;
  /** The grey value of the parts that the image does not reach. */
  background?: number;
}

/** Grey or sRGB pixels by rows. It is an `ImageInput` too, and sharp takes it as `raw`. */
export interface WarpedImage extends RawImage {
  data: Uint8Array;
  channels: 1 | 3;
}

export const WARP_OPTIONS = {
  width: whole(undefined, 1, LIMITS.imageSide),
  height: whole(undefined, 1, LIMITS.imageSide),
  background: whole(0, 0, 255),
  ...IMAGE_OPTIONS,
};

/**
 * A homography and its negative are one map, but the core draws only where depths are positive. If
 * the horizon crosses the result, the side that keeps the picture unmirrored is the real one.
 */
function facingForward(map: number[], { width, height }: Size): number[] {
  const [a = 0, b = 0, , d = 0, e = 0, , g = 0, h = 0] = map;
  const scale = determinant(map);
  const depthAt = (x: number, y: number): number =>
    ((d * h - e * g) * x + (b * g - a * h) * y + a * e - b * d) / scale;
  const depths = [0, width - 1].flatMap((x) => [depthAt(x, 0), depthAt(x, height - 1)]);
  const crossed = Math.min(...depths) < 0 && Math.max(...depths) > 0;
  const sign = Math.sign(crossed ? scale : depthAt(width / 2, height / 2)) || 1;
  return map.map((value) => sign * value);
}

/**
 * Redraws an image under a homography, which takes its pixels to those of the result.
 *
 * @example
 * const { homography } = await matchImages('photo.jpg', 'form.png');
 * const flat = await warpImage('photo.jpg', homography, { width: 1240, height: 1754 });
 */
export async function warpImage(
  image: ImageInput,
  homography: ArrayLike<number>,
  options?: WarpOptions,
): Promise<WarpedImage> {
  const all = checkOptions(WARP_OPTIONS, options);
  const map = toMatrix3(homography, 'homography');
  if (!Number.isFinite(determinant(map)) || !Number.isFinite(1 / determinant(map)))
    throw invalid('homography', 'a map that has an inverse', homography, RangeError);
  const reading = { ...quietly(all), colour: true, workingSize: (size: Size): Size => size };
  return withPicture(image, reading, async (picture) => {
    const { width = picture.originalWidth, height = picture.originalHeight, background } = all;
    const [size, colour] = [{ width, height }, picture.channels > 2];
    checkPixelCount(size, all.pixelLimit);
    const args = { ...size, picture, colour, background };
    const warped = await runJob(
      () => calls().warp({ ...args, map: Float64Array.from(facingForward(map, size)) }),
      all,
      'warping',
    );
    const { data } = await withMatrix(warped, download);
    return { data: data as Uint8Array, ...size, channels: colour ? 3 : 1 };
  });
}
