import type { Features } from '../features/features.js';
import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';

export type SearchMethod = 'auto' | 'exact' | 'kd-forest';

interface Trainer {
  trainer: Handle<'kmeans'>;
}

interface VocabularyCalls {
  checkRows(args: { rows: NativeMatrix; unit: boolean }): Started<undefined>;
  createQuantizer(args: {
    centres: NativeMatrix;
    cells?: Int32Array;
    partition?: boolean;
    forest?: boolean;
    trees: number;
    seed: number;
  }): Started<{ quantizer: Handle<'quantizer'>; cells: Int32Array }>;
  findNearest(args: {
    quantizer: Handle<'quantizer'>;
    points: NativeMatrix;
    method: SearchMethod;
    k: number;
    checks: number;
  }): Started<{ indices: Int32Array; distances: Float32Array }>;
  pairWithMirrors(args: { rows: NativeMatrix }): Started<NativeMatrix>;
  pickFeatures(args: {
    features: Features;
    most: number;
    positions: boolean;
    seed: number;
  }): Started<NativeMatrix>;
  createReservoir(args: { capacity: number; seed: number }): Handle<'reservoir'>;
  addToReservoir(args: { reservoir: Handle<'reservoir'>; rows: NativeMatrix }): Started<undefined>;
  takeReservoir(args: { reservoir: Handle<'reservoir'> }): Started<NativeMatrix>;
  seedingSize(args: { k: number; rowBytes: number }): number;
  createKMeans(args: {
    k: number;
    algorithm: string;
    seed: number;
    spherical: boolean;
    randomStart: boolean;
    batchSize: number;
    trees: number;
    checks: number;
    tolerance: number;
    rows: NativeMatrix;
    given: boolean;
  }): Started<Handle<'kmeans'>>;
  addToKMeans(args: Trainer & { rows: NativeMatrix }): Started<undefined>;
  finishKMeansPasses(
    args: Trainer & { all?: NativeMatrix; most: number },
  ): Started<{ passes: number; converged: boolean }>;
  assignToKMeans(
    args: Trainer & { rows: NativeMatrix },
  ): Started<{ assignments: Int32Array; totalDistance: number }>;
  kMeansCentres(args: Trainer & { asBytes: boolean }): Started<NativeMatrix>;
}

export const calls = callsOf<VocabularyCalls>();
