import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import {
  denseSift,
  FisherEncoder,
  ImageClassifier,
  type Matrix,
  runtimeInfo,
  SubspaceClassifier,
  Svm,
  TopicModel,
  Vocabulary,
} from 'visual-words';
import { type Data, scratch } from '../support/data.mjs';
import { sum } from '../support/maths.mjs';
import { share } from '../support/peer.mjs';
import { type Benchmark, compare, inFreshProcess, inTurns, time, type Timing } from './bench.mjs';

export const agreement = (a: ArrayLike<unknown>, b: readonly unknown[]): number =>
  b.filter((value, i) => value === a[i]).length / b.length;

/** A set's images as a model encodes them, with their classes by number. */
async function encoded(
  data: Data,
  model: ImageClassifier,
  set: string,
  part: string,
): Promise<{ matrix: Matrix; labels: number[] }> {
  const files = data.files(set, part);
  const matrix = { data: new Float32Array(files.length * model.dims), dims: model.dims };
  for (const [i, file] of files.entries())
    matrix.data.set(await model.encode(file), i * model.dims);
  return {
    matrix,
    labels: files.map((file) => model.classes.indexOf(path.basename(path.dirname(file)))),
  };
}

export const modelBenchmarks: Benchmark[] = [
  {
    name: 'fisher',
    async *run({ data, peer, rounds }) {
      const files = data.files('ukbench').filter((_, i) => i % 100 === 0);
      const images = await Promise.all(
        files.map(async (file) => ({
          data: (await denseSift(file, { step: 4 })).descriptors,
          dims: 128,
        })),
      );
      const all = { data: Buffer.concat(images.map((image) => image.data)), dims: 128 };
      const encoder = await FisherEncoder.train(all, { sample: 50_000 });
      const { weights, ...wide } = encoder.parts;
      const parts = Object.fromEntries(
        Object.entries(wide).map(([name, values]) => [name, share({ data: values, dims: 80 })]),
      );
      const first = share({ data: await encoder.encode(images[0] ?? []), dims: encoder.dims });
      const request = {
        ...parts,
        weights: share({ data: weights, dims: 1 }),
        points: share(all),
        images: images.length,
        ours: first,
      };
      const timings = await compare(
        rounds,
        () => time(() => inTurns(images, (image) => encoder.encode(image))),
        () => peer.call('fisher', request),
      );
      yield {
        label: 'Fisher vectors',
        work: 'Fisher vectors, 10 × 18,369 descriptors, 64 Gaussians',
        peer: 'VLFeat',
        target: 3,
        measure: 'cosine to ours',
        ...timings,
      };
    },
  },
  {
    name: 'svm',
    async *run({ data, peer, rounds }) {
      const model = await ImageClassifier.train(data.path('scene15', 'train'), {
        method: 'pyramid',
        scales: [1],
        normalize: 'root',
        sample: 50_000,
        C: 1,
      });
      const [training, testing] = [
        await encoded(data, model, 'scene15', 'train'),
        await encoded(data, model, 'scene15', 'test'),
      ];
      const request = {
        training: share(training.matrix),
        labels: training.labels,
        testing: share(testing.matrix),
        truth: testing.labels,
        cost: 10,
        gamma: 1,
      };
      for (const kernel of ['linear', 'rbf'] as const) {
        const ours = async (): Promise<Timing> => {
          const { seconds, result } = await time(() =>
            Svm.train(training.matrix, training.labels, { kernel, C: 10, gamma: 1 }),
          );
          return {
            seconds,
            quality: agreement((await result.predict(testing.matrix)).labels, testing.labels),
          };
        };
        const timings = await compare(rounds, ours, () => peer.call('svm', { ...request, kernel }));
        yield {
          label: `${kernel === 'rbf' ? 'RBF' : kernel} SVM`,
          work: `SVM, ${kernel}, 900 pyramids × 6,300, 15 classes`,
          peer: kernel === 'linear' ? 'LIBLINEAR' : 'LIBSVM',
          target: 2,
          measure: 'accuracy',
          ...timings,
        };
      }
    },
  },
  {
    name: 'gibbs',
    async *run({ data, peer, rounds }) {
      const features = await Promise.all(
        data.files('msrc', 'images').map((file) => denseSift(file, { patchSize: 8, step: 4 })),
      );
      const vocabulary = await Vocabulary.train(features, { words: 1000, sample: 50_000 });
      const grids = await Promise.all(
        features.map(async (each) => ({
          words: (await vocabulary.quantize(each)).words,
          columns: each.grids[0]?.columns ?? 0,
        })),
      );
      const [training, testing] = [
        grids.filter((_, i) => i % 8 !== 0),
        grids.filter((_, i) => i % 8 === 0),
      ];
      const request = {
        corpus: scratch('corpus'),
        phi: scratch('phi'),
        topics: 50,
        words: 1000,
        sweeps: 100,
        threads: runtimeInfo().threads,
      };
      writeFileSync(
        request.corpus,
        training.map(({ words }, i) => `${i} none ${words.join(' ')}\n`).join(''),
      );

      const ours = (model: 'lda' | 'mtrf') => async (): Promise<Timing> => {
        const { seconds, result } = await time(() =>
          TopicModel.train(training, { model, words: 1000 }),
        );
        return { seconds, quality: model === 'lda' ? await result.perplexity(testing) : undefined };
      };
      const theirs = async (): Promise<Timing> => {
        const { seconds } = await peer.call('mallet', request);
        // MALLET's φ is scored by the same estimator as ours, through the loader of saved models.
        const phi = {
          data: new Float32Array(new Uint8Array(readFileSync(request.phi)).buffer),
          dims: 1000,
        };
        const loader = TopicModel as unknown as { restore(stored: object): Promise<TopicModel> };
        return {
          seconds,
          quality: await (
            await loader.restore({ settings: { model: 'lda', words: 1000 }, phi })
          ).perplexity(testing),
        };
      };
      const size = `${(sum(training.map(({ words }) => words.length)) / 1e6).toFixed(2)} M words, 50 topics, 100 sweeps`;
      const lda = await compare(rounds, ours('lda'), theirs);
      yield {
        label: 'LDA',
        work: `LDA, ${size}`,
        peer: 'MALLET',
        target: 5,
        measure: 'perplexity',
        ...lda,
      };
      yield {
        work: 'MTRF, the same',
        peer: "MALLET's LDA",
        target: 4,
        ...(await compare(rounds, ours('mtrf'), () => Promise.resolve(lda.theirs))),
      };
    },
  },
  {
    name: 'ncsc',
    async *run({ data, peer, rounds }) {
      const model = await ImageClassifier.train(data.path('yaleb', 'train'), { method: 'nn' });
      const [training, testing] = [
        await encoded(data, model, 'yaleb', 'train'),
        await encoded(data, model, 'yaleb', 'test'),
      ];
      const classifier = await SubspaceClassifier.train(training.matrix, training.labels, {
        kappa: 8,
      });
      const { labels: found } = await classifier.predict(testing.matrix);
      const request = {
        training: share(training.matrix),
        labels: training.labels,
        testing: share(testing.matrix),
        kappa: 8,
      };
      const theirs = async (): Promise<Timing> => {
        const { seconds, labels } = await peer.call<{ seconds: number; labels: number[] }>(
          'ncsc',
          request,
        );
        return { seconds, quality: agreement(labels, found) };
      };
      const timings = await compare(
        3 * rounds,
        () => time(() => classifier.predict(testing.matrix)),
        theirs,
      );
      yield {
        label: 'NCSC',
        work: `fast NCSC, κ 8, ${found.length.toLocaleString('en')} faces`,
        peer: 'NumPy, precomputed bases',
        target: 2,
        measure: 'same labels',
        ...timings,
      };
    },
  },
  {
    name: 'memory',
    async *run({ data }) {
      const topics = await inFreshProcess<{ growthMb: number }>('topics', { images: 9144 });
      yield {
        work: 'topics of 40 million words, memory',
        value: topics.growthMb,
        unit: 'MB',
        limit: 1024,
      };
      const { growthMb, seconds } = await inFreshProcess<{ growthMb: number; seconds: number }>(
        'classifier',
        { files: data.files('scene15'), count: 10_000 },
      );
      yield {
        work: 'the default classifier on 10,000 images, memory',
        value: growthMb,
        unit: 'MB',
        limit: 2048,
      };
      yield { work: 'the same, time', value: seconds, unit: 's' };
    },
  },
];
