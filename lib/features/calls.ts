import type { Rectangle, Size } from '../image/geometry.js';
import type { Picture } from '../image/picture.js';
import { callsOf, type Started } from '../runtime/addon.js';
import type { DescriptorSettings, Features } from './features.js';

type NativeFeatures = Pick<Features, 'count' | 'keypoints' | 'descriptors'>;

interface FeatureCalls {
  sift(args: DescriptorSettings & { picture: Picture }): Started<NativeFeatures>;
  describeKeypoints(args: {
    picture: Picture;
    keypoints: Float32Array;
    rootSift: boolean;
  }): Started<NativeFeatures>;
  denseSift(args: {
    picture: Picture;
    patchSizes: Uint32Array;
    step: number;
    rootSift: boolean;
    minContrast: number;
  }): Started<NativeFeatures>;
  colourView(args: { picture: Picture; side: number }): Started<Uint8Array>;
  colourHistogram(args: Rectangle & { view: Uint8Array }): Started<Uint8Array>;
  colourLayout(args: { view: Uint8Array; cells: number }): Started<Uint8Array>;
  colourSimilarity(args: { a: Uint8Array; b: Uint8Array }): number;
  smallPicture(args: Size & { picture: Picture }): Started<Uint8Array>;
}

export const calls = callsOf<FeatureCalls>();
