// What the map between two related images says of them.
import type { Rectangle, Size } from '../../image/geometry.js';
import { boundsOf, cornersOf, intersection, inverse, mapPolygon } from '../../matching/plane.js';
import type { Transform, Verdict } from '../../matching/verdict.js';
import type { DuplicatePair } from './groups.js';

/** In degrees, and as a share of a side. Less may be the error of the map. */
const LEAST_TURN = 1;
const LEAST_CROP = 0.015;

/** The part of `to` that the whole of `from` covers, and whether all of it lies there. */
function coverOf(from: Size, map: Transform, to: Size): { within: Rectangle; fits: boolean } {
  const frame = { x: 0, y: 0, width: to.width, height: to.height };
  const corners = mapPolygon(map, cornersOf(from));
  if (corners === undefined) return { within: frame, fits: false };
  const { x, y, width, height } = boundsOf(corners);
  const fits = (start: number, length: number, side: number): boolean =>
    Math.max(-start, start + length - side) < 1.5 + LEAST_CROP * side;
  const rounded = {
    x: Math.round(x),
    y: Math.round(y),
    width: Math.round(width),
    height: Math.round(height),
  };
  return {
    within: intersection(rounded, frame),
    fits: fits(x, width, to.width) && fits(y, height, to.height),
  };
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
  const [inA, inB] = [coverOf(b, back, a), coverOf(a, map, b)];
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
    region: cornersOf(a),
    relation: 'cropped',
    changed: inB.within,
  };
}
