import { clipTo, type Rectangle, type Size } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import type { Picture } from '../image/picture.js';
import { type Matrix, withMatrix } from '../runtime/matrix.js';
import { histogramOf, shifted, viewOf } from './colour.js';
import type { Embedder, RgbImage } from './embedder.js';
import { embeddingOf, rgbOf } from './embedding.js';
import { type Features, isFeatures, KEYPOINT_DIMS, workingPixel } from './features.js';
import { type Focus, maskOf, regionOf } from './focus.js';
import { localFeatures, withWorkingPicture } from './kind.js';
import { featuresOf, type OwnVectorName } from './kinds.js';
import { SIFT, type SiftSettings } from './sift.js';
import { checkVectors, VECTOR_NAMES, type Vectors, vectorsOf } from './vectors.js';

/** All that an index takes from one image. */
export interface Description {
  features: Features;
  vectors: Vectors;
  /** Its colours on a fine grid, to which a query's candidates are compared. */
  view?: Uint8Array;
}

export interface EmbedOptions extends ImageOptions {
  embedder?: Embedder;
}

export interface DescribeOptions extends EmbedOptions {
  /** Only this part, as an image of its own. */
  region?: Rectangle;
  names?: readonly OwnVectorName[];
  viewSide?: number;
}

/**
 * Decodes an image once, for `work` and for the embedder. The decoded picture is let go before the
 * wait for that, which may be long. With a mask, only what is light in it counts.
 */
async function withEmbedding<T extends { vectors: Vectors }>(
  input: unknown,
  settings: SiftSettings,
  { embedder, mask, ...options }: DescribeOptions & { mask?: Matrix },
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const both = (picture: Picture): Promise<[T, RgbImage | undefined]> =>
    Promise.all([work(picture), embedder && rgbOf(picture, options)]);
  const [result, rgb] = await withWorkingPicture(
    input,
    settings,
    { ...options, colour: true },
    (picture) =>
      mask ? withMatrix(mask, (cells) => both({ ...picture, mask: cells })) : both(picture),
  );
  if (embedder && rgb) result.vectors.embedding = await embeddingOf(embedder, rgb, options);
  return result;
}

/** An image's vectors, without its keypoints. */
export async function describeVectors(
  input: unknown,
  settings: SiftSettings,
  job: EmbedOptions,
): Promise<Vectors> {
  const { vectors } = await withEmbedding(input, settings, job, async (picture) => ({
    vectors: await vectorsOf(picture, job),
  }));
  return vectors;
}

async function describePicture(
  picture: Picture,
  settings: SiftSettings,
  options: DescribeOptions,
): Promise<Description> {
  const job = { signal: options.signal, onProgress: options.onProgress };
  const [view, features, vectors] = await Promise.all([
    viewOf(picture, job, options.viewSide),
    localFeatures(SIFT, picture, settings, job),
    vectorsOf(picture, job, options.names),
  ]);
  return { features, vectors, view };
}

/** A part of what has been described, as if that were the whole image. */
export async function describePart(
  whole: Description,
  region: Rectangle,
  settings: SiftSettings,
  job: ImageOptions,
): Promise<Description> {
  const features = await featuresOf(whole.features, settings, job, region);
  if (whole.view === undefined) return { features, vectors: {} };
  const part = clipTo(whole.features, region);
  const view = shifted(whole.view, -part.x, -part.y);
  return {
    features,
    view,
    vectors: { colour: await histogramOf(view, { ...part, x: -0.5, y: -0.5 }, job) },
  };
}

/** Decodes an image once, for its keypoints and its vectors. Features have the vectors that came with them. */
export async function describe(
  input: unknown,
  settings: SiftSettings,
  options: DescribeOptions,
): Promise<Description> {
  const { region } = options;
  if (isFeatures(input)) {
    const whole = {
      features: await featuresOf(input, settings, options),
      ...checkVectors(input, options.embedder),
    };
    return region ? describePart(whole, region, settings, options) : whole;
  }
  return withEmbedding(input, settings, options, (picture) =>
    describePicture(picture, settings, options),
  );
}

/** Learns only a part of a loaded image, at the detail that its own size allows. Coordinates stay the whole image's. */
export async function describeFocus(
  image: unknown,
  settings: SiftSettings,
  choose: (size: Size) => Focus,
  job: EmbedOptions,
): Promise<Description & { focus: Focus }> {
  // Copies are a matter of the whole picture.
  const { size, thumbnail } = await withWorkingPicture(
    image,
    settings,
    { ...job, colour: true },
    async (picture) => ({
      size: { width: picture.originalWidth, height: picture.originalHeight },
      ...(await vectorsOf(picture, job, ['thumbnail'])),
    }),
  );
  const focus = choose(size);
  const [region, mask] = [regionOf(focus, size), maskOf(focus)];
  const options = { ...job, names: VECTOR_NAMES.filter((name) => name !== 'thumbnail') };
  const { features, vectors } = await withEmbedding(
    image,
    settings,
    { ...job, region, mask },
    (picture) => describePicture(picture, settings, options),
  );
  const { keypoints } = features;
  for (let at = 0; at < keypoints.length; at += KEYPOINT_DIMS)
    keypoints.set([(keypoints[at] ?? 0) + region.x, (keypoints[at + 1] ?? 0) + region.y], at);
  const maxPixels = (size.width * size.height) / workingPixel(features) ** 2;
  return {
    features: { ...features, ...size, settings: { ...features.settings, maxPixels } },
    vectors: {
      ...vectors,
      thumbnail,
      layout: vectors.layout && shifted(vectors.layout, region.x, region.y),
    },
    focus,
  };
}
