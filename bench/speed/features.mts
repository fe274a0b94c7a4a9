import {
  denseSift,
  type Features,
  type GreyImage,
  matchImages,
  readImage,
  runtimeInfo,
  sift,
} from 'visual-words';
import { cornerError, mean, sum } from '../support/maths.mjs';
import { type Benchmark, compare, inTurns, time, type Timing } from './bench.mjs';

export const featureBenchmarks: Benchmark[] = [
  {
    name: 'sift',
    async *run({ data, peer, rounds }) {
      const files = data.files('ukbench').filter((_, i) => i % 20 === 0);
      const images = await Promise.all(files.map((file) => readImage(file)));
      const over =
        (extract: (image: GreyImage) => Promise<Features>) => async (): Promise<Timing> => {
          const counts: number[] = [];
          const { seconds } = await time(() =>
            inTurns(images, async (image) => counts.push((await extract(image)).count)),
          );
          return { seconds, quality: mean(counts) };
        };
      const sparse = await compare(
        rounds,
        over((image) => sift(image, { rootSift: false })),
        () => peer.call('sift', { files }),
      );
      yield {
        label: 'SIFT',
        work: 'SIFT, 50 decoded photos of 640×480',
        peer: 'OpenCV',
        target: runtimeInfo().simd === 'AVX2' ? 8 : 10,
        measure: 'keypoints',
        ...sparse,
      };
      const dense = await compare(
        rounds,
        over((image) => denseSift(image, { step: 4, rootSift: false })),
        () => peer.call('dense_sift', { files, patch: 16, step: 4 }),
      );
      yield {
        label: 'dense SIFT',
        work: 'dense SIFT, the same, patch 16, step 4',
        peer: 'VLFeat, flat window',
        target: 4,
        measure: 'descriptors',
        ...dense,
      };
    },
  },
  {
    name: 'match',
    async *run({ data, peer, rounds }) {
      const pairs = await Promise.all(
        data.affinePairs().map(async (pair) => ({ ...pair, size: await readImage(pair.a) })),
      );
      const over =
        (
          find: (a: string, b: string) => Promise<{ seconds: number; homography: number[] | null }>,
        ) =>
        async (): Promise<Timing> => {
          const runs = [];
          for (const { a, b, truth, size } of pairs) {
            const { seconds, homography } = await find(a, b);
            runs.push({ seconds, error: cornerError(homography, truth, size.width, size.height) });
          }
          return {
            seconds: sum(runs.map(({ seconds }) => seconds)),
            quality: mean(runs.map(({ error }) => error)),
          };
        };
      const ours = over(async (a, b) => {
        const { seconds, result } = await time(() => matchImages(a, b));
        return { seconds, homography: result.homography };
      });
      const timings = await compare(
        rounds,
        ours,
        over((a, b) => peer.call('homography', { a, b })),
      );
      yield {
        label: 'matching two photos',
        work: 'homographies of the 9 affine pairs, from files',
        peer: 'OpenCV, MAGSAC',
        measure: 'corner error, px',
        ...timings,
      };
    },
  },
];
