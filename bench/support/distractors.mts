import { extractFeatures, type Features } from 'visual-words';
import type { Data } from './data.mjs';
import { random } from './maths.mjs';

/** Made-up images, each of runs of real features from many photos, at random places. */
export async function* recombined(
  data: Data,
  count: number,
  seed: number,
  sets: readonly string[] = ['caltech34', 'actions', 'books'],
): AsyncGenerator<{ id: string; image: Features }> {
  const [size, run, next] = [1200, 10, random(seed)];
  const pool: Features[] = [];
  const sources = sets.map((name) => data.path(name));
  for await (const { features } of extractFeatures(sources, {
    minFeatures: 1000,
    maxFeatures: 2000,
  }))
    if (features && features.count > run) pool.push(features);
  for (let n = 0; n < count; n++) {
    const [keypoints, descriptors] = [new Float32Array(5 * size), new Uint8Array(128 * size)];
    for (let at = 0; at < size; at += run) {
      const source = pool[Math.floor(next() * pool.length)] as Features;
      const from = Math.floor(next() * (source.count - run));
      descriptors.set(source.descriptors.subarray(128 * from, 128 * (from + run)), 128 * at);
      keypoints.set(source.keypoints.subarray(5 * from, 5 * (from + run)), 5 * at);
      for (let i = at; i < at + run; i++) keypoints.set([639 * next(), 479 * next()], 5 * i);
    }
    const settings = { rootSift: true, maxPixels: Infinity };
    yield {
      id: `made-up ${seed}/${n}`,
      image: { count: size, keypoints, descriptors, width: 640, height: 480, settings },
    };
  }
}
