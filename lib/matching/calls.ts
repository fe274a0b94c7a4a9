import type { Features } from '../features/features.js';
import type { Picture } from '../image/picture.js';
import { callsOf, type Handle, type Started } from '../runtime/addon.js';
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
}

export const calls = callsOf<MatchingCalls>();
