import type { Features } from '../features/features.js';
import { type NativeMatrix, release } from '../runtime/addon.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import type { AnyIterable } from '../runtime/streams.js';
import { sampleOf } from '../vocabulary/points.js';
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

/** A random sample of the descriptors of many images, which are seen once and not kept. */
export function sampleDescriptors(
  images: AnyIterable<Features>,
  { sample, perImage, positions, seed, signal }: Sampling,
): Promise<NativeMatrix | undefined> {
  async function* blocks(): AsyncGenerator<NativeMatrix, void, undefined> {
    let number = 0;
    for await (const features of images) {
      const args = { features, most: perImage, positions, seed: (seed + number++) % 2 ** 52 };
      const rows = await runJob(() => calls().pickFeatures(args), { signal });
      yield rows;
      release(rows.handle);
    }
  }
  return sampleOf(blocks(), () => sample, seed, { signal });
}
