import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';

export interface LabelledSamples {
  samples: NativeMatrix;
  labels: Int32Array;
  classes: number;
}

interface Sides {
  left: NativeMatrix;
  right: NativeMatrix;
}

interface SubspaceCalls {
  randomRows(args: {
    count: number;
    dims: number;
    orthonormal: boolean;
    seed: number;
    stream: number;
  }): Started<NativeMatrix>;
  measureImage(args: Sides & { image: NativeMatrix; unit: boolean }): Started<NativeMatrix>;
  recoverImage(
    args: Sides & { measurements: NativeMatrix; method: string; iterations: number },
  ): Started<NativeMatrix>;
  createSubspaces(
    args: LabelledSamples & { kappa: number; exact: boolean; affine: boolean; lambda: number },
  ): Started<Handle<'subspaces'>>;
  subspaceDistances(args: {
    classifier: Handle<'subspaces'>;
    vectors: NativeMatrix;
  }): Started<NativeMatrix>;
  accuracyByKappa(
    args: LabelledSamples & { maxKappa: number; folds: number; seed: number; groups: Int32Array },
  ): Started<Float64Array>;
}

export const calls = callsOf<SubspaceCalls>();
