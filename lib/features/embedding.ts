// The vector that an embedder gives. Unlike the other kinds, its width is that embedder's.
import { withinArea } from '../image/geometry.js';
import type { Picture } from '../image/picture.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { calls } from './calls.js';
import { embed, type Embedder, type RgbImage } from './embedder.js';

export const EMBEDDING = { name: 'embedding', revision: 1 } as const;

const MOST_PIXELS = 512 ** 2;
/** Models enlarge the shorter side to a fixed length, which would make a thin strip enormous. */
const MOST_ASPECT = 4;

/** What an embedder is shown of a picture. */
export async function rgbOf(picture: Picture, { signal }: JobOptions): Promise<RgbImage> {
  const { originalWidth, originalHeight } = picture;
  const size = withinArea(
    {
      width: Math.min(originalWidth, MOST_ASPECT * originalHeight),
      height: Math.min(originalHeight, MOST_ASPECT * originalWidth),
    },
    MOST_PIXELS,
  );
  const data = await runJob(() => calls().smallPicture({ picture, ...size }), { signal });
  return { data, ...size, channels: 3 };
}

/** As an index keeps it: signed bytes, of which the largest is ±127. */
export async function embeddingOf(
  embedder: Embedder,
  rgb: RgbImage,
  { signal }: JobOptions,
): Promise<Uint8Array> {
  const vector = await embed(embedder, rgb, signal);
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return new Uint8Array(
    Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer,
  );
}
