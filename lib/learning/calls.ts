import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';

export type KernelName = 'linear' | 'rbf' | 'intersection' | 'chi2' | 'exp-chi2' | 'precomputed';

/** A candidate for C, and its cross-validated mean accuracy over the classes. */
export interface Trial {
  C: number;
  accuracy: number;
  /** The log loss of the held-out samples' scores, in all. Version 0.1.0 did not keep it. */
  loss?: number;
}

/** Floats, or signed bytes with a step for each row. */
export interface Samples {
  samples: NativeMatrix;
  steps: Float32Array;
  groups?: Int32Array;
}

export interface Targets {
  classes: number;
  exclusive: boolean;
  /** By sample and class. */
  member: Uint8Array;
  weights: Float32Array;
}

export interface SvmParts {
  gamma: number;
  vectors: NativeMatrix;
  steps: Float32Array;
  coefficients: NativeMatrix;
  biases: Float32Array;
  origin: Float32Array;
  slopes: Float32Array;
  offsets: Float32Array;
}

interface ClassificationCalls {
  writeCompact(args: { matrix: NativeMatrix; row: number; values: Float32Array }): number;
  shuffle(args: { count: number; seed: number; stream: number }): Uint32Array;
  groupNearCopies(args: Samples & { labels: Int32Array; classes: number }): Started<Int32Array>;
  highestCosines(args: Samples & { queries?: NativeMatrix }): Started<Float32Array>;
  trainSvm(
    args: Samples &
      Targets & {
        kernel: KernelName;
        gamma: number;
        costs: Float32Array;
        folds: number;
        calibrate: boolean;
        tolerance: number;
        cacheBytes: number;
        seed: number;
      },
  ): Started<SvmParts & { C: number; trials: Trial[] }>;
  createSvm(
    args: SvmParts & { kernel: KernelName; classes: number; exclusive: boolean },
  ): Started<Handle<'svm'>>;
  predictSvm(args: {
    predictor: Handle<'svm'>;
    samples: NativeMatrix;
  }): Started<{ scores: Float32Array; decisions: Float32Array }>;
}

export const calls = callsOf<ClassificationCalls>();
