import type { Features } from '../features/features.js';
import type { SiftSettings } from '../features/sift.js';
import type { Size } from '../image/geometry.js';
import type { Picture } from '../image/picture.js';
import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';
import type { NativeVerdict, Polygon, VerifySettings } from './verdict.js';

/** A picture's luma and chroma in the core, and what was measured on them. */
export interface Planes {
  handle: Handle<'planes'>;
  bytes: number;
  /** Its luma, squeezed into a square. */
  preview: Uint8Array;
  /** The power at evenly spaced frequencies, up to the highest that its pixels hold. */
  spectrum: Float32Array;
  transparent: boolean;
}

/** native/matching/difference.h describes these. */
export interface PlaneDifference {
  peak: number;
  mean: number;
  typical: number;
  cells: Uint8Array;
  columns: number;
}

export interface EstimateArguments {
  model: VerifySettings['model'] | 'fundamental' | 'essential';
  tolerance: number;
  minInliers: number;
  maxSamples: number;
  seed: number;
  aCamera?: Float64Array;
  bCamera?: Float64Array;
}

export interface SceneArguments extends EstimateArguments {
  ratio: number;
  minCoverage: number;
}

/** native/matching/geometry/estimate.h describes these. */
export interface NativeGeometry extends Partial<
  Record<'map' | 'fundamental' | 'rotation' | 'translation', Float64Array>
> {
  scene: 'deep' | 'flat' | 'rotation';
}

export interface NativeScene {
  verdict: NativeVerdict;
  geometry: NativeGeometry;
  points: Float32Array;
  indices: Uint32Array;
  matches: Uint32Array;
}

type NativeDescribed = Size & { keypoints: Float32Array; descriptors: NativeMatrix; pixel: number };

interface MatchingCalls {
  makePlanes(args: { picture: Picture; previewSide: number }): Started<Planes>;
  comparePictures(args: {
    a: Handle<'planes'>;
    b: Handle<'planes'>;
    slack: number;
    colourSlack: number;
  }): Started<[luma: PlaneDifference, ...chroma: PlaneDifference[]]>;
  prepareTemplate(args: {
    picture: Picture;
  }): Started<{ handle: Handle<'template'>; flat: boolean; small: boolean }>;
  locateTemplate(args: {
    template: Handle<'template'>;
    scene: Picture;
    minScale: number;
    maxScale: number;
    upright: boolean;
    minScore: number;
    maxPlaces: number;
  }): Started<{ region: Polygon; transform: Float64Array; score: number }[]>;
  matchFeatures(
    args: VerifySettings & {
      a: Features;
      b: Features;
      aPixel: number;
      bPixel: number;
      ratio: number;
      mirror: boolean;
    },
  ): Started<{ verdict: NativeVerdict; indices: Uint32Array }>;
  matchScene(
    args: SceneArguments & { a: NativeDescribed; b: NativeDescribed; framed: boolean },
  ): Started<NativeScene>;
  matchTilted(
    args: SceneArguments & SiftSettings & { a: Picture; b: Picture },
  ): Started<NativeScene>;
  estimateGeometry(args: EstimateArguments & { points: Float32Array }): Started<{
    verified: boolean;
    inliers: number;
    indices: Uint32Array;
    geometry: NativeGeometry;
  }>;
  warp(
    args: Size & { picture: Picture; colour: boolean; map: Float64Array; background: number },
  ): Started<NativeMatrix>;
}

export const calls = callsOf<MatchingCalls>();
