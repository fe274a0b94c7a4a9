import { JOB_OPTIONS, type JobOptions } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { whole } from '../runtime/options.js';

/** What every call that reads images takes. */
export interface ImageOptions extends JobOptions {
  /**
   * An image with more pixels is refused with `LIMIT`, from its header. To shrink images instead,
   * use `maxPixels`. Without it the limit is `LIMITS.imagePixels`, which is also the most.
   */
  pixelLimit?: number;
}

export const IMAGE_OPTIONS = {
  pixelLimit: whole(undefined, 1, LIMITS.imagePixels, 'refuse images with more pixels than this'),
  ...JOB_OPTIONS,
};

/** The options for one image of many, or one step of several, which reports no progress of its own. */
export function quietly({ signal, pixelLimit }: ImageOptions): ImageOptions {
  return { signal, pixelLimit };
}
