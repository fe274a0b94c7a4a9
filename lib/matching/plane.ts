// Maps and shapes of the plane.
import { types } from 'node:util';
import type { Rectangle, Size } from '../image/geometry.js';
import { invalid } from '../runtime/errors.js';
import type { Polygon, Transform } from './verdict.js';

/** Checks a 3 × 3 matrix from the caller: nine numbers, or three rows of three. */
export function toMatrix3(value: unknown, name: string): number[] {
  const isList = Array.isArray(value) || types.isTypedArray(value);
  const values = isList ? Array.from<unknown>(value).flat() : [];
  if (values.length !== 9 || !values.every(Number.isFinite))
    throw invalid(name, 'nine finite numbers, by rows', value);
  return values as number[];
}

export function determinant(m: Transform): number {
  const at = (row: number, column: number): number => m[3 * row + (column % 3)] ?? 0;
  const term = (i: number): number =>
    at(0, i) * (at(1, i + 1) * at(2, i + 2) - at(1, i + 2) * at(2, i + 1));
  return term(0) + term(1) + term(2);
}

export function inverse([
  a = 1,
  b = 0,
  c = 0,
  d = 0,
  e = 1,
  f = 0,
  g = 0,
  h = 0,
  i = 1,
]: Transform): Transform {
  const scale = a * e - b * d;
  const rows = [
    e * i - f * h,
    c * h - b * i,
    b * f - c * e,
    f * g - d * i,
    a * i - c * g,
    c * d - a * f,
    d * h - e * g,
    b * g - a * h,
  ];
  return [...rows.map((value) => value / scale), 1];
}

/** The outer corners of a rectangle of pixels, whose centres lie at whole coordinates. */
export function cornersOf({ x = 0, y = 0, width, height }: Size & Partial<Rectangle>): Polygon {
  const [left, top, right, bottom] = [x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5];
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

/** Nothing if the horizon crosses the polygon. */
export function mapPolygon(map: Transform, polygon: Polygon): Polygon | undefined {
  const row = (at: number, [x, y]: Polygon[number]): number =>
    (map[at] ?? 0) * x + (map[at + 1] ?? 0) * y + (map[at + 2] ?? 0);
  const depths = polygon.map((corner) => row(6, corner));
  if (!depths.every((depth) => depth * (depths[0] ?? 0) > 0)) return undefined;
  return polygon.map((corner) => [
    row(0, corner) / row(6, corner),
    row(3, corner) / row(6, corner),
  ]);
}

/** The rectangle of pixels around a polygon. It is not rounded. */
export function boundsOf(polygon: Polygon): Rectangle {
  const [xs, ys] = [polygon.map(([x]) => x + 0.5), polygon.map(([, y]) => y + 0.5)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export function intersection(a: Rectangle, b: Rectangle): Rectangle {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const [right, bottom] = [
    Math.min(a.x + a.width, b.x + b.width),
    Math.min(a.y + a.height, b.y + b.height),
  ];
  return { x, y, width: Math.max(0, right - x), height: Math.max(0, bottom - y) };
}

/** The area that two rectangles share, over the area that they cover. */
export function overlapOf(a: Rectangle, b: Rectangle): number {
  const areaOf = ({ width, height }: Size): number => width * height;
  const shared = areaOf(intersection(a, b));
  return shared / (areaOf(a) + areaOf(b) - shared);
}
