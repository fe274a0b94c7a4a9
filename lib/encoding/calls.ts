import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';

export type Normalization = 'none' | 'l1' | 'l2' | 'root';

/** A projection and a mixture. VLAD has no weights and no variances. */
export interface AggregatorParts {
  axes: Float32Array;
  offset: Float32Array;
  weights: Float32Array;
  means: Float32Array;
  variances: Float32Array;
}

interface EncodingCalls {
  histograms(args: {
    labels: Int32Array;
    keypoints: Float32Array;
    width: number;
    height: number;
    bins: number;
    levels: number;
    weighted: boolean;
    normalize: Normalization;
  }): Started<Float32Array>;
  learnIdf(args: { counts: NativeMatrix }): Started<Float32Array>;
  applyIdf(args: { counts: NativeMatrix; idf: Float32Array }): Started<NativeMatrix>;
  learnAggregator(args: {
    sample: NativeMatrix;
    pcaDims: number;
    positions: boolean;
    spatial: boolean;
    components: number;
    iterations: number;
    fisher: boolean;
    seed: number;
  }): Started<AggregatorParts>;
  createAggregator(args: AggregatorParts & { bands: number }): Handle<'aggregator'>;
  aggregate(args: { aggregator: Handle<'aggregator'>; rows: NativeMatrix }): Started<Float32Array>;
}

export const calls = callsOf<EncodingCalls>();
