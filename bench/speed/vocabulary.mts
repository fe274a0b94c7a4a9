import {
  kmeans,
  type KMeansOptions,
  type Matrix,
  type QuantizeOptions,
  runtimeInfo,
  Vocabulary,
} from 'visual-words';
import { share } from '../support/peer.mjs';
import { clouds, descriptorsOf, firstRows } from '../support/points.mjs';
import {
  type Benchmark,
  compare,
  type Comparison,
  type Environment,
  inFreshProcess,
  time,
  type Timing,
} from './bench.mjs';

export const HNSW = { method: 'hnsw', effort: 16 };

export function clustering(points: Matrix, options: KMeansOptions): () => Promise<Timing> {
  return async () => {
    const { seconds, result } = await time(() => kmeans(points, { tolerance: 0, ...options }));
    return { seconds, quality: result.objective };
  };
}

/** Gives our side the fewest checks at which it is at least as often right as the peer. */
async function quantizing(
  { peer, rounds }: Environment,
  vocabulary: Vocabulary,
  points: Matrix,
  method: QuantizeOptions['method'],
  rival: object,
): Promise<Pick<Comparison, 'ours' | 'theirs'>> {
  const truth = (await vocabulary.quantize(points, { method: 'exact' })).words;
  const recall = (words: ArrayLike<number>): number =>
    truth.filter((word, i) => word === words[i]).length / truth.length;
  const request = { points: share(points), centres: share(vocabulary.centroids), ...rival };
  const theirs = async (): Promise<Timing> => {
    const { seconds, words } = await peer.call<{ seconds: number; words: number[] }>(
      'quantize',
      request,
    );
    return { seconds, quality: recall(words) };
  };
  let checks = 128;
  const ours = async (): Promise<Timing> => {
    const { seconds, result } = await time(() => vocabulary.quantize(points, { method, checks }));
    return { seconds, quality: recall(result.words) };
  };
  const { quality: wanted = 1 } = await theirs();
  while (((await ours()).quality ?? 0) < wanted) checks = Math.ceil(checks * 1.15);
  return compare(rounds, ours, theirs);
}

export const vocabularyBenchmarks: Benchmark[] = [
  {
    name: 'kmeans',
    async *run({ data, peer, rounds }) {
      const descriptors = await descriptorsOf(data.files('ukbench'), 200_000);
      const points = share(descriptors);
      const measure = 'objective';
      const full = await compare(rounds, clustering(descriptors, { k: 1000, iterations: 20 }), () =>
        peer.call('kmeans', { points, k: 1000, passes: 20 }),
      );
      yield {
        label: 'k-means',
        work: 'k-means, 200,000 descriptors, k 1,000, 20 passes',
        peer: 'faiss',
        target: runtimeInfo().simd === 'AVX2' ? 7 : 10,
        measure,
        ...full,
      };
      const quick = await compare(
        rounds,
        clustering(descriptors, { k: 1000, algorithm: 'mini-batch' }),
        () => peer.call('mini_batch', { points, k: 1000 }),
      );
      yield {
        label: 'mini-batch k-means',
        work: 'mini-batch k-means, the same data',
        peer: 'scikit-learn',
        target: 3,
        measure,
        ...quick,
      };
    },
  },
  {
    name: 'floats',
    async *run({ peer, rounds }) {
      for (const dims of [32, 768]) {
        const floats = clouds(50_000, dims).points;
        const points = share(floats);
        const timings = await compare(rounds, clustering(floats, { k: 256, iterations: 20 }), () =>
          peer.call('kmeans', { points, k: 256, passes: 20 }),
        );
        yield {
          label: `k-means of ${dims} floats`,
          work: `k-means, 50,000 synthetic floats × ${dims}, k 256`,
          peer: 'faiss',
          target: 1.5,
          measure: 'objective',
          ...timings,
        };
      }
    },
  },
  {
    name: 'quantize',
    async *run(environment) {
      const many = await descriptorsOf(environment.data.files('ukbench'), 200_000);
      const some = firstRows(many, 20_000);
      const [small, large, measure] = [
        await Vocabulary.train(many, { words: 1000 }),
        await Vocabulary.builtin(),
        'recall',
      ];
      const exact = await quantizing(environment, small, many, 'exact', {
        method: 'flat',
        effort: 0,
      });
      yield {
        label: 'exact quantising',
        work: 'exact quantising, 200,000 descriptors, 1,000 words',
        peer: 'faiss flat',
        target: 2,
        measure,
        ...exact,
      };
      const cells = await quantizing(environment, large, some, 'auto', HNSW);
      yield {
        label: 'quantising to 65,536 words',
        work: 'quantising, 20,000 descriptors, 65,536 words',
        peer: 'faiss HNSW',
        target: 3,
        measure,
        ...cells,
      };
      const forest = await quantizing(environment, large, some, 'kd-forest', {
        method: 'flann',
        effort: 512,
      });
      yield {
        label: 'k-d forest',
        work: 'k-d forest, the same',
        peer: 'FLANN, 8 trees',
        target: 3,
        measure,
        ...forest,
      };
    },
  },
  {
    name: 'stream',
    async *run({ data }) {
      const { file } = share(await descriptorsOf(data.files('ukbench'), 65_536));
      const { growthMb } = await inFreshProcess<{ growthMb: number }>('streamKMeans', {
        file,
        repeats: 256,
      });
      yield {
        work: 'streaming k-means over 2 GB, memory',
        value: growthMb,
        unit: 'MB',
        limit: 200,
      };
    },
  },
];
