import type { Rectangle } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import { type Features, isFeatures } from './features.js';
import { localFeatures, withWorkingPicture } from './kind.js';
import { featuresOf } from './kinds.js';
import { SIFT, type SiftSettings } from './sift.js';
import { type Vectors, vectorsOf } from './vectors.js';

/** All that an index takes from one image. */
export interface Description {
  features: Features;
  vectors: Vectors;
}

/** Decodes an image once, for its keypoints and all of its vectors. Given features have no vectors. */
export async function describe(
  input: unknown,
  settings: SiftSettings,
  job: ImageOptions,
  region?: Rectangle,
): Promise<Description> {
  if (isFeatures(input))
    return { features: await featuresOf(input, settings, job, region), vectors: {} };
  return withWorkingPicture(input, settings, { ...job, region, colour: true }, async (picture) => {
    const [features, vectors] = await Promise.all([
      localFeatures(SIFT, picture, settings, job),
      vectorsOf(picture, job),
    ]);
    return { features, vectors };
  });
}
