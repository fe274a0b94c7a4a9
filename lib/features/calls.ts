import { type Rectangle, type Size, withinArea } from '../image/geometry.js';
import { type ImageOptions, quietly } from '../image/options.js';
import { type Picture, withPicture } from '../image/picture.js';
import { callsOf, type Started } from '../runtime/addon.js';
import { runJob } from '../runtime/jobs.js';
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
}

export const calls = callsOf<FeatureCalls>();

/** Brings an image to its working size and runs a native extractor on it. */
export function extractWith<Settings extends DescriptorSettings>(
  input: unknown,
  settings: Settings,
  { region, ...job }: ImageOptions & { region?: Rectangle },
  start: (picture: Picture) => Started<NativeFeatures>,
): Promise<Features<Settings>> {
  const workingSize = (size: Size): Size => withinArea(size, settings.maxPixels);
  return withPicture(input, { workingSize, region, ...quietly(job) }, async (picture) => ({
    ...(await runJob(() => start(picture), job, 'extracting')),
    width: picture.originalWidth,
    height: picture.originalHeight,
    settings: { ...settings },
  }));
}
