// Makes assets/vocabulary.vwv from the photos that sources.json lists. It needs Debian 12's apt.
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { extractFeatures, kmeans, type Matrix, Vocabulary } from 'visual-words';
import { fetchPhotos } from './photos.mjs';

const WORDS = 65_536;
const DIMS = 128;
const ROUNDS = 4;
const AREAS = [40_000, 120_000, 350_000, 1_000_000, 3_000_000];

/** Each photo at several sizes: as it is, and as a tilted camera with a soft lens would see it. */
async function* views(photos: readonly string[]): AsyncGenerator<Buffer> {
  for (const [number, photo] of photos.entries()) {
    const { width, height } = await sharp(photo).metadata();
    const scales = new Set(AREAS.map((area) => Math.min(1.5, Math.sqrt(area / (width * height)))));
    for (const [step, scale] of [...scales].entries()) {
      const plain = await sharp(photo)
        .flatten({ background: number % 2 === 0 ? '#ccc' : '#555' })
        .resize(Math.ceil(width * scale))
        .jpeg({ quality: 90 })
        .toBuffer();
      yield plain;
      const shear = 0.3 * Math.sin(7 * number + step);
      yield await sharp(plain)
        .affine([1, shear, 0, 0.75], { background: '#888' })
        .blur(0.9)
        .jpeg({ quality: 75 })
        .toBuffer();
    }
  }
}

async function describe(photos: readonly string[]): Promise<Matrix<Uint8Array>> {
  const parts: Uint8Array[] = [];
  const options = { maxPixels: Infinity, maxFeatures: 4000, minFeatures: 1500 };
  for await (const { features, error } of extractFeatures(views(photos), options)) {
    if (error) throw error;
    parts.push(features.descriptors);
  }
  return { data: Buffer.concat(parts), dims: DIMS };
}

const rounded = ({ data }: Matrix): Matrix<Uint8Array> => ({
  data: new Uint8Array(new Uint8ClampedArray(data).buffer),
  dims: DIMS,
});

/** For each bin, the bin that takes its place in a mirror image. */
async function mirrorOrder(): Promise<number[]> {
  const bins = { data: Uint8Array.from({ length: DIMS }, (_, bin) => bin), dims: DIMS };
  return [
    ...(await Vocabulary.fromCentroids(bins, { addMirrored: true })).centroids.data.subarray(DIMS),
  ];
}

const photos = await fetchPhotos(process.argv[2] ?? 'out/photos');
const points = await describe(photos);
console.log(`${points.data.length / DIMS} descriptors from ${photos.length} photos`);

// Words come in mirror pairs, so one centre of each pair is learned, from descriptors that have
// been flipped to whichever side suits them best.
const order = await mirrorOrder();
function flipWhere(wanted: (descriptor: Uint8Array, index: number) => boolean): void {
  for (let index = 0; index < points.data.length / DIMS; index++) {
    const descriptor = points.data.subarray(index * DIMS, (index + 1) * DIMS);
    if (wanted(descriptor, index)) descriptor.set(order.map((bin) => descriptor[bin] ?? 0));
  }
}

flipWhere(
  (descriptor) =>
    descriptor.reduce((sum, value, bin) => (bin < DIMS / 2 ? sum + value : sum - value), 0) < 0,
);
let init: Matrix | undefined;
for (let round = 1; ; round++) {
  const { centroids, objective } = await kmeans(points, { k: WORDS / 2, iterations: 1000, init });
  console.log(`round ${round}: objective ${objective.toFixed(0)}`);
  init = centroids;
  const vocabulary = await Vocabulary.fromCentroids(rounded(centroids), {
    rootSift: true,
    addMirrored: true,
  });
  if (round === ROUNDS) {
    await vocabulary.save(fileURLToPath(new URL('../../assets/vocabulary.vwv', import.meta.url)));
    break;
  }
  const { words } = await vocabulary.quantize(points);
  flipWhere((_, index) => (words[index] ?? 0) % 2 === 1);
}
