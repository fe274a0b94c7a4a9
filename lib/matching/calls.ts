import type { Features } from '../features/features.js';
import { callsOf, type Started } from '../runtime/addon.js';
import type { NativeVerdict, VerifySettings } from './verdict.js';

interface MatchingCalls {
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
