// The first step of every method that works on local features.
import { DENSE_SETTINGS, type DenseSettings, describeDensely } from '../features/dense-sift.js';
import type { Features } from '../features/features.js';
import { detect, RETRIEVAL_SETTINGS, type SiftSettings } from '../features/sift.js';
import { atLeastArea, type Size, withinArea } from '../image/geometry.js';
import { mapParked } from '../image/parked.js';
import type { GreyImage } from '../image/picture.js';
import type { JobOptions } from '../runtime/jobs.js';
import { download, withMatrix } from '../runtime/matrix.js';
import { choice, pick, SEED, type Checked, whole, withDefaults } from '../runtime/options.js';
import type { Spill } from '../runtime/spill.js';
import { checkSample, sampleDescriptors } from './sampling.js';
import { Vocabulary } from './vocabulary.js';

const COMMON = {
  features: choice(['dense', 'keypoints'], 'dense', 'SIFT on a grid, or at keypoints'),
  minPixels: whole(0, 0, 2 ** 24, 'enlarge smaller images to this area'),
};

export const WORDS = {
  words: whole(300, 1, 2 ** 18, 'Gaussians, centres or words'),
  sample: whole(200_000, 1, 2 ** 24, 'descriptors to learn from'),
  seed: SEED,
};

export type FeatureSettings = Partial<Checked<typeof COMMON>> &
  Pick<DenseSettings, 'rootSift' | 'maxPixels'>;

/** Images whose descriptors are sampled. More would add time, and nothing else. */
const SAMPLED_IMAGES = 400;

/** The settings of either kind of feature, with a method's own defaults for the dense kind. */
export function featureSchema(
  features: unknown,
  { minPixels = 0, ...dense }: Partial<DenseSettings & { minPixels: number }>,
): typeof COMMON & (typeof DENSE_SETTINGS | typeof RETRIEVAL_SETTINGS) {
  return features === 'keypoints'
    ? { ...COMMON, ...RETRIEVAL_SETTINGS }
    : { ...withDefaults(COMMON, { minPixels }), ...withDefaults(DENSE_SETTINGS, dense) };
}

export function workingSize(size: Size, { minPixels = 0, maxPixels }: FeatureSettings): Size {
  return withinArea(atLeastArea(size, Math.min(minPixels, maxPixels)), maxPixels);
}

export function extract(
  image: GreyImage,
  settings: FeatureSettings,
  { signal }: JobOptions,
): Promise<Features> {
  return settings.features === 'keypoints'
    ? detect(image, pick(RETRIEVAL_SETTINGS, settings) as SiftSettings, { signal })
    : describeDensely(image, pick(DENSE_SETTINGS, settings) as DenseSettings, { signal });
}

/** The features of some of the images, and how many of each would make up the sample. */
export function sampledFeatures(
  images: Spill<GreyImage>,
  settings: FeatureSettings & { sample: number },
  job: JobOptions,
): { each: AsyncIterable<Features>; perImage: number } {
  const total = Math.min(images.length, SAMPLED_IMAGES);
  const each = mapParked(images, job, 'sampling', (image) => extract(image, settings, job), total);
  return { each, perImage: Math.ceil((1.25 * settings.sample) / total) };
}

export async function learnWords(
  images: Spill<GreyImage>,
  settings: FeatureSettings & Checked<typeof WORDS>,
  job: JobOptions,
): Promise<Vocabulary> {
  const { words, seed, rootSift } = settings;
  const { each, perImage } = sampledFeatures(images, settings, job);
  const sample = checkSample(
    await sampleDescriptors(each, { ...settings, ...job, perImage, positions: false }),
    words,
  );
  return Vocabulary.train(await withMatrix(sample, download), { words, seed, rootSift, ...job });
}
