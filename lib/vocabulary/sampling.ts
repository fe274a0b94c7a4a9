import type { Features } from '../features/features.js';
import { type NativeMatrix, release } from '../runtime/addon.js';
import { VisualWordsError } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import type { AnyIterable } from '../runtime/streams.js';
import { sampleOf } from './points.js';
import { calls } from './calls.js';

export interface Sampling extends JobOptions {
  /** Descriptors in all. */
  sample: number;
  /** The most from one image. */
  perImage: number;
  /** Follow each descriptor by its place in the image. */
  positions: boolean;
  seed: number;
}

/** The descriptors of one image as rows, of which a random choice is made if they are too many. */
export function pickFeatures(
  features: Features,
  { perImage: most, positions, seed, signal }: Omit<Sampling, 'sample'>,
): Promise<NativeMatrix> {
  return runJob(() => calls().pickFeatures({ features, most, positions, seed }), { signal });
}

/** A random sample of the descriptors of many images, which are seen once and not kept. */
export function sampleDescriptors(
  images: AnyIterable<Features>,
  { sample, perImage, positions, seed, signal }: Sampling,
): Promise<NativeMatrix | undefined> {
  async function* blocks(): AsyncGenerator<NativeMatrix, void, undefined> {
    let number = 0;
    for await (const features of images) {
      const rows = await pickFeatures(features, {
        perImage,
        positions,
        seed: (seed + number++) % 2 ** 52,
        signal,
      });
      yield rows;
      release(rows.handle);
    }
  }
  return sampleOf(blocks(), () => sample, seed, { signal });
}

export function checkSample(sample: NativeMatrix | undefined, words: number): NativeMatrix {
  if (sample && sample.count >= words) return sample;
  throw new VisualWordsError(
    'TOO_LITTLE_DATA',
    `${sample?.count ?? 0} descriptors are too few for ${words} words`,
  );
}
