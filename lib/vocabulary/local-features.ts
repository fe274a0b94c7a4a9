// The first step of every method that works on local features.
import { DENSE_SETTINGS, type DenseSettings } from '../features/dense-sift.js';
import type { DescriptorSettings, Features, LocalKindName } from '../features/features.js';
import { localFeatures, type LocalKind, withWorkingPicture } from '../features/kind.js';
import { LOCAL_KINDS } from '../features/kinds.js';
import { RETRIEVAL_SETTINGS } from '../features/sift.js';
import { atLeastArea, type Size, withinArea } from '../image/geometry.js';
import { mapParked } from '../image/parked.js';
import type { GreyImage } from '../image/picture.js';
import type { JobOptions } from '../runtime/jobs.js';
import { download, withMatrix } from '../runtime/matrix.js';
import {
  checkOptions,
  choice,
  pick,
  SEED,
  type Checked,
  whole,
  withDefaults,
} from '../runtime/options.js';
import type { Spill } from '../runtime/spill.js';
import { learnFromDescriptors } from './learn.js';
import { checkSample, sampleDescriptors } from './sampling.js';
import { Vocabulary, WORD_SETTINGS } from './vocabulary.js';

const COMMON = {
  features: choice(['dense', 'keypoints'], 'dense', 'SIFT on a grid, or at keypoints'),
  minPixels: whole(0, 0, 2 ** 24, 'enlarge smaller images to this area'),
};

/** The kind that each value of `features` names. */
const KINDS = { dense: 'dense', keypoints: 'sift' } as const;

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
  dense: Partial<DenseSettings>,
): typeof COMMON & (typeof DENSE_SETTINGS | typeof RETRIEVAL_SETTINGS) {
  return {
    ...COMMON,
    ...(features === 'keypoints' ? RETRIEVAL_SETTINGS : withDefaults(DENSE_SETTINGS, dense)),
  };
}

/** A method without the choice, such as a topic model, works on a grid. */
export function featureKinds({ features = 'dense' }: FeatureSettings): [LocalKindName] {
  return [KINDS[features]];
}

export function workingSize(size: Size, { minPixels = 0, maxPixels }: FeatureSettings): Size {
  return withinArea(atLeastArea(size, Math.min(minPixels, maxPixels)), maxPixels);
}

export function extract(
  image: GreyImage,
  settings: FeatureSettings,
  { signal }: JobOptions,
): Promise<Features> {
  const [name] = featureKinds(settings);
  // The method's schema has checked the kind's own settings.
  const kind = LOCAL_KINDS[name] as LocalKind<DescriptorSettings>;
  const own = pick(kind.options, settings) as DescriptorSettings;
  return withWorkingPicture(image, own, { signal }, (picture) =>
    localFeatures(kind, picture, own, { signal }),
  );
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
  const clustering = { ...checkOptions(WORD_SETTINGS, { seed }), k: words, ...job };
  const learned = await learnFromDescriptors(await withMatrix(sample, download), clustering);
  return Vocabulary.fromLearned(learned, { rootSift }, clustering, featureKinds(settings));
}
