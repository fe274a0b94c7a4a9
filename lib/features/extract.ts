import { IMAGE_OPTIONS } from '../image/options.js';
import {
  checkSource,
  type ImageSource,
  listSource,
  type Outcome,
  processItems,
} from '../image/source.js';
import { isPath, checkOptions } from '../runtime/options.js';
import { isIterable } from '../runtime/streams.js';
import type { Features } from './features.js';
import { detect, SIFT_SETTINGS, type SiftOptions, type SiftSettings } from './sift.js';

/** An image's id with its `features`, or with the `error` that it gave. */
export type ExtractedImage = Outcome<{ features: Features<SiftSettings> }>;

export type Extraction = AsyncGenerator<ExtractedImage, void, undefined>;

/**
 * Extracts SIFT from many images at once. Results keep the source's order, and the source is read
 * only as fast as they are taken. Without a source it returns a stage for `stream.pipeline`.
 *
 * @example
 * for await (const { id, features, error } of extractFeatures('photos/')) console.log(id);
 * await pipeline(paths, extractFeatures({ maxFeatures: 500 }), sink);
 */
export function extractFeatures(source: ImageSource, options?: SiftOptions): Extraction;
export function extractFeatures(options?: SiftOptions): (source: ImageSource) => Extraction;
export function extractFeatures(
  first?: ImageSource | SiftOptions,
  second?: SiftOptions,
): Extraction | ((source: ImageSource) => Extraction) {
  const hasSource = isPath(first) || isIterable(first);
  const { signal, onProgress, pixelLimit, ...settings } = checkOptions(
    { ...SIFT_SETTINGS, ...IMAGE_OPTIONS },
    hasSource ? second : first,
  );
  async function* stage(source: unknown): Extraction {
    yield* processItems(
      await listSource(source, signal),
      { signal, onProgress },
      'extracting',
      async ({ image }) => ({
        features: await detect(image, settings, { signal, pixelLimit }),
      }),
    );
  }
  if (!hasSource) return stage;
  checkSource(first);
  return stage(first);
}
