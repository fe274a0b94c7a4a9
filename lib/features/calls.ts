import type { Picture } from '../image/picture.js';
import { callsOf, type Started } from '../runtime/addon.js';
import type { DescriptorSettings, Features } from './features.js';

type NativeFeatures = Pick<Features, 'count' | 'keypoints' | 'descriptors'>;

interface FeatureCalls {
  sift(args: DescriptorSettings & { picture: Picture }): Started<NativeFeatures>;
  denseSift(args: {
    picture: Picture;
    patchSizes: Uint32Array;
    step: number;
    rootSift: boolean;
    minContrast: number;
  }): Started<NativeFeatures>;
  thumbnail(args: { picture: Picture; side: number }): Started<Uint8Array>;
}

export const calls = callsOf<FeatureCalls>();
