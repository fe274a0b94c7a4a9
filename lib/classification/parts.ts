// An image's vector is made of up to four parts, end to end. Each has unit length times its weight.
import { COLOUR } from '../features/colour.js';
import { embed, type Embedder } from '../features/embedder.js';
import { rgbOf } from '../features/embedding.js';
import { SHAPE } from '../features/shape.js';
import type { Size } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import { type GreyImage, greyOf, withPicture } from '../image/picture.js';
import { checkOptions, real } from '../runtime/options.js';

const PARTS = ['words', 'shape', 'colour', 'embedding'] as const;

export type Parts = Partial<Record<(typeof PARTS)[number], Float32Array>>;

/** The share of each part in an inner product. A part with 0 is left out. */
export type Mix = Record<(typeof PARTS)[number], number>;

export const WORDS_ALONE: Mix = { words: 1, shape: 0, colour: 0, embedding: 0 };

/** Where colour tells the classes apart, and where it barely does. */
const COLOUR_SHARES = [0.4, 0.05];
/** Beside an embedding. */
const OWN_SHARES = [0, 0.3, 1];

/** What cross-validation chooses from. Where it cannot tell, the first is taken. */
export function mixesOf(parts: readonly Parts[]): Mix[] {
  const has = (name: keyof Parts): boolean =>
    parts.some((each) => each[name]?.some((value) => value !== 0));
  const shape = Number(has('shape'));
  const colours = has('colour') ? COLOUR_SHARES : [0];
  if (parts[0]?.embedding === undefined) {
    const shapes = [...new Set([shape, 0])];
    return shapes.flatMap((shape) => colours.map((colour) => ({ ...WORDS_ALONE, shape, colour })));
  }
  return OWN_SHARES.map((own) => ({
    words: own,
    shape: own * shape,
    colour: own * (colours[0] ?? 0),
    embedding: 1,
  }));
}

export function checkMix(stored: unknown): Mix {
  const share = real(0, 0, 1e3);
  return checkOptions({ words: share, shape: share, colour: share, embedding: share }, stored);
}

/** As `training.chosen` has them. A vector of words alone needs none. */
export function weightsOf(mix: Mix): Record<string, number> {
  const used = PARTS.filter((name) => mix[name] > 0);
  const named = used.join() === 'words' ? [] : used;
  return Object.fromEntries(
    named.map((name) => [`${name}Weight`, Number(mix[name].toPrecision(6))]),
  );
}

export function lengthOf(mix: Mix, words: number, embedding = 0): number {
  const dims = { words, shape: SHAPE.dims, colour: COLOUR.dims, embedding };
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

/** Zeros stay zeros, as the colours of a grey picture are. */
function toUnit(bytes: Uint8Array): Float32Array {
  const norm = Math.hypot(...bytes) || 1;
  return Float32Array.from(bytes, (value) => value / norm);
}

/** Decodes an image once: for the grey picture that its words come from, and for the other parts. */
export async function readParts(
  image: unknown,
  workingSize: (size: Size) => Size,
  { shape, colour, embedder }: { shape: boolean; colour: boolean; embedder: Embedder | undefined },
  job: ImageOptions,
): Promise<{ grey: GreyImage; parts: Parts }> {
  const [grey, edges, histogram, rgb] = await withPicture(
    image,
    { ...job, workingSize, colour: colour || embedder !== undefined },
    (picture) =>
      Promise.all([
        greyOf(picture, job),
        shape ? SHAPE.extract(picture, {}, job) : undefined,
        colour ? COLOUR.extract(picture, {}, job) : undefined,
        embedder && rgbOf(picture, job),
      ]),
  );
  const embedding = embedder && rgb && (await embed(embedder, rgb, job.signal));
  return {
    grey,
    parts: { shape: edges && toUnit(edges), colour: histogram && toUnit(histogram), embedding },
  };
}
