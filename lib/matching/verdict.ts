import { choice, real, whole } from '../runtime/options.js';

/** A map of the plane, as nine numbers by rows: (x', y', w) = T (x, y, 1). */
export type Transform = number[];

/** A convex polygon, clockwise, as [x, y] corners. */
export type Polygon = [number, number][];

/** When two images count as showing the same thing. */
export interface VerifySettings {
  /** The most general map between them. */
  model: 'similarity' | 'affine' | 'homography';
  /** How far an inlier may lie from the map, in pixels at the working size. */
  tolerance: number;
  /** The fewest inliers of a verified match. */
  minInliers: number;
  /** 0 also accepts images that share only a logo or a frame. */
  minCoverage: number;
}

/** What the geometry says about a pair of images. */
export interface Verdict {
  verified: boolean;
  /** Matched spots that agree with the transform. */
  inliers: number;
  /** The share of the overlap that the inliers explain, from 0 to 1. */
  coverage: number;
  /** From the first image's pixels to the second's; null if none was found. */
  transform: Transform | null;
  /** The part of the second image that the first covers. */
  region: Polygon | null;
  /** Whether the transform flips the image. */
  mirrored: boolean;
}

export interface NativeVerdict {
  verified: boolean;
  tentative: number;
  inliers: number;
  coverage: number;
  transform: Float64Array;
  region: Float32Array;
}

export const VERIFY_SETTINGS = {
  model: choice(
    ['similarity', 'affine', 'homography'],
    'homography',
    'most general map between two images',
  ),
  tolerance: real(12, 0.1, 100, 'farthest that an inlier lies from the map, in working pixels'),
  minInliers: whole(15, 4, 1e6, 'fewest inliers of a verified match'),
  minCoverage: real(0.35, 0, 1, 'least share of the overlap that a verified match explains'),
};

const NO_VERDICT: Readonly<Verdict> = {
  verified: false,
  inliers: 0,
  coverage: 0,
  transform: null,
  region: null,
  mirrored: false,
};

/** `origin` is where the first image lies within a larger one, whose pixels the transform takes. */
export function toVerdict(
  native: NativeVerdict | undefined,
  mirrored: boolean,
  origin = { x: 0, y: 0 },
): Verdict {
  if (native === undefined || native.inliers === 0) return { ...NO_VERDICT };
  const h = (i: number): number => native.transform[i] ?? 0;
  const shifted = [0, 3, 6].flatMap((i) => [
    h(i),
    h(i + 1),
    h(i + 2) - h(i) * origin.x - h(i + 1) * origin.y,
  ]);
  const scale = shifted[8] ?? 0;
  const corner = (_: unknown, i: number): [number, number] => [
    native.region[2 * i] ?? 0,
    native.region[2 * i + 1] ?? 0,
  ];
  return {
    verified: native.verified,
    inliers: native.inliers,
    coverage: native.coverage,
    transform: scale === 0 ? shifted : shifted.map((value) => value / scale),
    region: Array.from({ length: native.region.length / 2 }, corner),
    mirrored,
  };
}

/** Of two verdicts on one pair, whether the first is the better. */
export function isStronger(a: Verdict, b: Verdict): boolean {
  return a.verified === b.verified ? a.inliers > b.inliers : a.verified;
}
