// What the map between two related images says of them.
import type { Rectangle, Size } from '../../image/geometry.js';
import type { Polygon, Transform, Verdict } from '../../matching/verdict.js';
import type { DuplicatePair } from './groups.js';

/** In degrees, and as a share of a side. Less may be the error of the map. */
const LEAST_TURN = 1;
const LEAST_CROP = 0.015;

function inverse([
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

function frameOf({ width, height }: Size): Polygon {
  const [right, bottom] = [width - 0.5, height - 0.5];
  return [
    [-0.5, -0.5],
    [right, -0.5],
    [right, bottom],
    [-0.5, bottom],
  ];
}

/** The bounds in `to` of the whole of `from`. */
function boundsOf(from: Size, map: Transform, to: Size): { within: Rectangle; fits: boolean } {
  const row = (at: number, [x, y]: Polygon[number]): number =>
    (map[at] ?? 0) * x + (map[at + 1] ?? 0) * y + (map[at + 2] ?? 0);
  const [xs, ys] = [0, 3].map((at) =>
    frameOf(from).map((corner) => row(at, corner) / row(6, corner) + 0.5),
  ) as [number[], number[]];
  const span = (values: number[], side: number): [start: number, length: number, fits: boolean] => {
    const [low, high, margin] = [Math.min(...values), Math.max(...values), 1.5 + LEAST_CROP * side];
    const start = Math.max(0, Math.round(low));
    return [start, Math.min(side, Math.round(high)) - start, low > -margin && high < side + margin];
  };
  const [[x, width, across], [y, height, down]] = [span(xs, to.width), span(ys, to.height)];
  return { within: { x, y, width, height }, fits: across && down };
}

export interface Geometry extends Omit<DuplicatePair, 'a' | 'b' | 'relation'> {
  /** Absent if both show the same frame, so that only their pixels can tell. */
  relation?: 'turned' | 'cropped';
  /** Whether the pair is to be given the other way round: a crop comes second. */
  swapped: boolean;
}

export function geometryOf(
  a: Size,
  b: Size,
  { inliers, coverage, transform, region, mirrored }: Verdict,
): Geometry {
  const map = transform ?? [];
  const back = inverse(map);
  const [inA, inB] = [boundsOf(b, back, a), boundsOf(a, map, b)];
  const found = { inliers, coverage, transform, region, mirrored, swapped: false };
  const [xx = 1, xy = 0, , yx = 0, yy = 1] = map;
  const degrees = (Math.atan2(yx - xy, xx + yy) * 180) / Math.PI;
  if (mirrored || Math.abs(degrees) > LEAST_TURN)
    return { ...found, relation: 'turned', changed: inA.within };
  if (inA.fits && inB.fits) return found;
  if (!inB.fits) return { ...found, relation: 'cropped', changed: inA.within };
  return {
    ...found,
    swapped: true,
    transform: back,
    region: frameOf(a),
    relation: 'cropped',
    changed: inB.within,
  };
}
