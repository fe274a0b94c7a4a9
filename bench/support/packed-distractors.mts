// Made-up images for the largest indexes. Quantising a million would take hours, so these recombine
// features that are encoded already. They are packed here, as docs/file-formats.md describes.
import { describe } from '../../dist/features/describe.js';
import { revisionsOf, type Vectors } from '../../dist/features/vectors.js';
import type { Context } from '../../dist/retrieval/context.js';
import type { ImageRecord } from '../../dist/retrieval/store/store.js';
import { mapAll } from '../../dist/runtime/streams.js';
import type { Data } from './data.mjs';
import { random } from './maths.mjs';

const SETS = ['caltech34', 'actions', 'books', 'msrc/images'];
const [FEATURES, RUN] = [1200, 10];
const [HEADER_BYTES, LOW_BITS, PLACE_BITS] = [28, 5, 10];
const KEYPOINT_BYTES = Math.ceil((FEATURES * (2 * PLACE_BITS + 14)) / 8);

interface Photo {
  words: Uint32Array;
  /** Eight numbers for each feature, of which each half of its signature has four. */
  signatures: Uint16Array;
  vectors: Vectors;
}

async function encodePhoto({ codec }: Context, file: string): Promise<Photo> {
  const { features, vectors } = await describe(file, codec.features, {});
  const { buffer } = (await codec.forQuery(features, false, {})).sketch;
  const [count = 0, each = 0] = new Uint32Array(buffer, 0, 2);
  const words = new Uint32Array(buffer, 20, count * each).filter((_, i) => i % each === 0);
  const all = new Uint16Array(buffer, 20 + 4 * count * each, 8 * count * each);
  return { words, signatures: all.filter((_, i) => (i >> 3) % each === 0), vectors };
}

/** Gives the sketch of another image at each call: runs of features from many photos, at random places. */
function sketcher(photos: Photo[], signatureBits: number, next: () => number): () => Uint8Array {
  const noise = Uint8Array.from({ length: 2 ** 20 }, () => 256 * next());
  const [order, chosen] = [new Uint32Array(FEATURES), new Uint16Array(8 * FEATURES)];
  const chosenBytes = new Uint8Array(chosen.buffer);
  const half = signatureBits / 16;
  const mapWords = Math.ceil((FEATURES + ((2 ** 16) >> LOW_BITS)) / 64);
  const map = HEADER_BYTES + 2 * half * FEATURES;
  const lows = map + 8 * mapWords;
  const keypoints = lows + (FEATURES * LOW_BITS) / 8;
  return () => {
    for (let at = 0; at < FEATURES; at += RUN) {
      const { words, signatures } = photos[Math.floor(next() * photos.length)] as Photo;
      const from = Math.floor(next() * (words.length - RUN));
      chosen.set(signatures.subarray(8 * from, 8 * (from + RUN)), 8 * at);
      for (let i = 0; i < RUN; i++) order[at + i] = ((words[from + i] ?? 0) << 11) | (at + i);
    }
    const sketch = new Uint8Array(keypoints + KEYPOINT_BYTES + 8);
    new Uint32Array(sketch.buffer, 0, 6).set([2 ** 32 - 1, FEATURES, 640, 480, 0, mapWords]);
    new Float32Array(sketch.buffer, 16, 1).fill(1);
    sketch.set([signatureBits, LOW_BITS, PLACE_BITS, PLACE_BITS], 24);
    const write = (bit: number, value: number): void => {
      sketch[bit >> 3] = (sketch[bit >> 3] ?? 0) | (value << (bit & 7));
      sketch[(bit >> 3) + 1] = (sketch[(bit >> 3) + 1] ?? 0) | ((value << (bit & 7)) >> 8);
    };
    order.sort().forEach((item, i) => {
      const [word, from, to] = [item >> 11, 16 * (item & 2047), HEADER_BYTES + 2 * half * i];
      for (let byte = 0; byte < half; byte++) {
        sketch[to + byte] = chosenBytes[from + byte] ?? 0;
        sketch[to + half + byte] = chosenBytes[from + 8 + byte] ?? 0;
      }
      write(8 * map + i + (word >> LOW_BITS), 1);
      write(8 * lows + LOW_BITS * i, word % 2 ** LOW_BITS);
    });
    const from = Math.floor(next() * (noise.length - KEYPOINT_BYTES));
    sketch.set(noise.subarray(from, from + KEYPOINT_BYTES), keypoints);
    return sketch;
  };
}

let pool: Promise<Photo[]> | undefined;

/** The images, each with a real photo's colours, that bring an index with the default settings to `size`. */
export async function* distractors(
  context: Context,
  data: Data,
  size: number,
): AsyncGenerator<ImageRecord, void, undefined> {
  const { images } = await context.store.statistics();
  if (images >= size) return;
  const files = SETS.flatMap((name) => data.files(name));
  pool ??= mapAll(files, 4, (file) => encodePhoto(context, file));
  const [photos, next] = [(await pool).filter(({ words }) => words.length > RUN), random(images)];
  const sketch = sketcher(photos, context.codec.settings.signatureBits, next);
  for (let i = images; i < size; i++) {
    const { vectors } = photos[Math.floor(next() * photos.length)] as Photo;
    const entry = { id: `made-up ${i}`, metadata: {}, width: 640, height: 480, features: FEATURES };
    yield { ...entry, sketch: sketch(), vectors, revisions: revisionsOf(vectors) };
  }
}
