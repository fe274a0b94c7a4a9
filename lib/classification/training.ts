// From parked images to a predictor: encodes them once, and cross-validates each mix of their parts.
import { tmpdir } from 'node:os';
import { mapParked } from '../image/parked.js';
import type { GreyImage } from '../image/picture.js';
import { Familiarity, groupNearCopies, sketchOf } from '../learning/familiarity.js';
import type { Labelling } from '../learning/labels.js';
import type { JobOptions } from '../runtime/jobs.js';
import { Spill } from '../runtime/spill.js';
import type { Encoder, Method, MethodSettings, Predictor } from './method.js';
import { join, lengthOf, type Mix, mixesOf, type Parts } from './parts.js';

export interface Trained {
  encoder: Encoder;
  mix: Mix;
  predictor: Predictor;
  /** Models of version 0.1.0 have none. */
  familiarity: Familiarity | undefined;
}

export interface Examples {
  images: Spill<GreyImage>;
  /** Of each image, without its words. */
  parts: readonly Parts[];
  labelling: Labelling<string>;
}

/** The short form of an image's vector, by which it is compared with the examples. */
export function joinSketches({ words, ...others }: Parts, mix: Mix): Float32Array {
  return join({ ...others, words: words && sketchOf(words) }, mix);
}

export async function trainMethod(
  { encoding, learner }: Method,
  { images, parts, labelling }: Examples,
  settings: MethodSettings,
  job: JobOptions,
): Promise<Trained> {
  const { signal } = job;
  const encoder = await encoding.learn(images, settings, job);
  const encoded = await Spill.create<Float32Array>(tmpdir());
  try {
    const sketches: Float32Array[] = [];
    const encode = (image: GreyImage): Promise<Float32Array> => encoder.encode(image, { signal });
    for await (const words of mapParked(images, job, 'encoding', encode)) {
      sketches.push(sketchOf(words));
      await encoded.add(words);
    }
    const groups = await groupNearCopies(sketches, labelling, job);

    const embeddingDims = parts[0]?.embedding?.length;
    const learn = async (mix: Mix): Promise<Pick<Trained, 'mix' | 'predictor'>> => {
      async function* each(): AsyncGenerator<Float32Array, void, undefined> {
        let at = 0;
        for await (const words of encoded) {
          signal?.throwIfAborted();
          yield join({ ...parts[at++], words }, mix);
        }
      }
      const dims = lengthOf(mix, encoder.dims, embeddingDims);
      const vectors = { count: images.length, dims, each: each(), groups };
      return { mix, predictor: await learner.learn(vectors, labelling, settings, job) };
    };
    const [first, ...others] = mixesOf(parts) as [Mix, ...Mix[]];
    let best = await learn(first);
    for (const mix of others) {
      const trial = await learn(mix);
      if ((trial.predictor.loss ?? 0) < (best.predictor.loss ?? 0)) best = trial;
    }

    const sketchAt = (i: number): Float32Array =>
      joinSketches({ ...parts[i], words: sketches[i] }, best.mix);
    return { ...best, encoder, familiarity: await Familiarity.learn(sketchAt, groups, job) };
  } finally {
    await encoded.close();
  }
}
