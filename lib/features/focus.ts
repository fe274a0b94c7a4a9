// The part of an image that is to be learned, in a form that is small enough to store.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { clipTo, type Rectangle, type Size, withinArea } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import { readMask } from '../image/picture.js';
import { misuse } from '../runtime/errors.js';
import type { Matrix } from '../runtime/matrix.js';

export interface Focus {
  /** As shares of the image's width and height, so that it still fits after the image is resized. */
  box: Rectangle;
  /** Over the box: a byte for each cell, 255 where it counts, deflated and in base64. */
  mask?: { columns: number; cells: string };
}

const MASK_PIXELS = 256 ** 2;

export function regionOf({ box }: Focus, { width, height }: Size): Rectangle {
  const size = { width: Math.max(1, box.width * width), height: Math.max(1, box.height * height) };
  return clipTo(
    { width, height },
    { x: Math.min(width - 1, box.x * width), y: Math.min(height - 1, box.y * height), ...size },
  );
}

export function maskOf({ mask }: Focus): Matrix | undefined {
  return (
    mask && {
      data: inflateRawSync(Buffer.from(mask.cells, 'base64'), { maxOutputLength: MASK_PIXELS }),
      dims: mask.columns,
    }
  );
}

export function focusOnRegion(region: Rectangle, size: Size): Focus {
  const { x, y, width, height } = clipTo(size, region);
  return {
    box: {
      x: x / size.width,
      y: y / size.height,
      width: width / size.width,
      height: height / size.height,
    },
  };
}

export async function focusOnMask(input: unknown, job: ImageOptions): Promise<Focus> {
  const mask = await readMask(input, (size) => withinArea(size, MASK_PIXELS), job);
  const { data, width } = mask;
  let [left, top, right, bottom] = [width, -1, 0, 0];
  data.forEach((value, i) => {
    if (value === 0) return;
    [left, right] = [Math.min(left, i % width), Math.max(right, (i % width) + 1)];
    bottom = Math.floor(i / width) + 1;
    if (top < 0) top = bottom - 1;
  });
  if (top < 0)
    throw misuse(RangeError, 'the mask leaves nothing: it must be light where the subject is');
  const rows = Array.from({ length: bottom - top }, (_, y) =>
    data.subarray((top + y) * width + left, (top + y) * width + right),
  );
  const cells = deflateRawSync(Buffer.concat(rows)).toString('base64');
  return {
    ...focusOnRegion({ x: left, y: top, width: right - left, height: bottom - top }, mask),
    mask: { columns: right - left, cells },
  };
}
