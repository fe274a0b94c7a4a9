// An image's vector is made of up to three parts, end to end. Each has unit length times its weight.
import { COLOUR } from '../features/colour.js';
import { embed, type Embedder } from '../features/embedder.js';
import { rgbOf } from '../features/embedding.js';
import type { Size } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import { type GreyImage, greyOf, withPicture } from '../image/picture.js';
import { checkOptions, real } from '../runtime/options.js';

const PARTS = ['words', 'colour', 'embedding'] as const;

export type Parts = Partial<Record<(typeof PARTS)[number], Float32Array>>;

/** The share of each part in an inner product. A part with 0 is left out. */
export type Mix = Record<(typeof PARTS)[number], number>;

export const WORDS_ALONE: Mix = { words: 1, colour: 0, embedding: 0 };

/** What cross-validation chooses from. Where it cannot tell, the first is taken. */
export function mixesOf(hasColour: boolean, hasEmbedder: boolean): Mix[] {
  const colour = hasColour ? 0.4 : 0;
  if (hasEmbedder)
    return [0, 0.3, 1].map((words) => ({ words, colour: words * colour, embedding: 1 }));
  return hasColour ? [colour, colour / 8].map((colour) => ({ ...WORDS_ALONE, colour })) : [WORDS_ALONE];
}

export function checkMix(stored: unknown): Mix {
  const share = real(0, 0, 1e3);
  return checkOptions({ words: share, colour: share, embedding: share }, stored);
}

export function lengthOf(mix: Mix, words: number, embedding = 0): number {
  const dims = { words, colour: COLOUR.dims, embedding };
  return PARTS.reduce((sum, name) => sum + (mix[name] > 0 ? dims[name] : 0), 0);
}

export function join(parts: Parts, mix: Mix): Float32Array {
  const used = PARTS.flatMap((name) => {
    const values = parts[name];
    return values && mix[name] > 0 ? { values, scale: Math.sqrt(mix[name]) } : [];
  });
  const vector = new Float32Array(used.reduce((sum, { values }) => sum + values.length, 0));
  let at = 0;
  for (const { values, scale } of used) {
    vector.set(scale === 1 ? values : values.map((value) => scale * value), at);
    at += values.length;
  }
  return vector;
}

/** A grey picture has zeros. */
function toUnit(histogram: Uint8Array): Float32Array {
  const norm = Math.hypot(...histogram) || 1;
  return Float32Array.from(histogram, (value) => value / norm);
}

/** Decodes an image once: for the grey picture that its words come from, and for the other parts. */
export async function readParts(
  image: unknown,
  workingSize: (size: Size) => Size,
  { colour, embedder }: { colour: boolean; embedder: Embedder | undefined },
  job: ImageOptions,
): Promise<{ grey: GreyImage; parts: Parts }> {
  const [grey, histogram, rgb] = await withPicture(
    image,
    { ...job, workingSize, colour: colour || embedder !== undefined },
    (picture) =>
      Promise.all([
        greyOf(picture, job),
        colour ? COLOUR.extract(picture, {}, job) : undefined,
        embedder && rgbOf(picture, job),
      ]),
  );
  const embedding = embedder && rgb && (await embed(embedder, rgb, job.signal));
  return { grey, parts: { colour: histogram && toUnit(histogram), embedding } };
}
