import { invalid } from '../runtime/errors.js';
import { custom, real, type Setting } from '../runtime/options.js';

export interface Size {
  width: number;
  height: number;
}

/** A rectangle in pixels of the upright image. */
export interface Rectangle extends Size {
  x: number;
  y: number;
}

export const RECTANGLE: Setting<Rectangle | undefined> = custom((value, name) => {
  if (typeof value !== 'object' || value === null)
    throw invalid(name, '{ x, y, width, height }', value);
  const part = (key: keyof Rectangle, least: number): number =>
    real(0, least, 1e9).check((value as Rectangle)[key], `${name}.${key}`);
  return {
    x: part('x', -1e9),
    y: part('y', -1e9),
    width: part('width', 1),
    height: part('height', 1),
  };
});

/** The whole pixels of a rectangle that lie in the image; all of the image if there is none. */
export function clipTo(image: Size, region: Rectangle | undefined): Rectangle {
  if (region === undefined) return { x: 0, y: 0, width: image.width, height: image.height };
  const x = Math.max(0, Math.round(region.x));
  const y = Math.max(0, Math.round(region.y));
  const width = Math.min(image.width, Math.round(region.x + region.width)) - x;
  const height = Math.min(image.height, Math.round(region.y + region.height)) - y;
  if (width < 1 || height < 1)
    throw invalid(
      'region',
      `within the image of ${image.width}×${image.height}`,
      region,
      RangeError,
    );
  return { x, y, width, height };
}

/** The same shape with about `pixels`, if that is larger. No side grows more than fourfold. */
export function atLeastArea({ width, height }: Size, pixels: number): Size {
  const scale = Math.max(1, Math.min(4, Math.sqrt(pixels / (width * height))));
  return { width: Math.floor(width * scale), height: Math.floor(height * scale) };
}

/** The largest size of the same shape with at most `pixels`, and no larger than the given one. */
export function withinArea({ width, height }: Size, pixels: number): Size {
  if (width * height <= pixels) return { width, height };
  const scale = Math.sqrt(pixels / (width * height));
  const side = (length: number): number =>
    Math.max(1, Math.min(pixels, Math.floor(length * scale)));
  return { width: side(width), height: side(height) };
}
