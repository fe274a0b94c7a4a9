// Beside the peers, on inputs unlike those of the main table.
import { extractFeatures, ImageIndex, type Matrix, Svm, Vocabulary } from 'visual-words';
import { mean } from '../support/maths.mjs';
import { share } from '../support/peer.mjs';
import { makePictures, PICTURE_KINDS } from '../support/pictures.mjs';
import { clouds, descriptorsOf, firstRows } from '../support/points.mjs';
import { type Benchmark, compare, time, type Timing } from './bench.mjs';
import { agreement } from './models.mjs';
import { clustering } from './vocabulary.mjs';

const count = (value: number): string => value.toLocaleString('en');

export const wideBenchmarks: Benchmark[] = [
  {
    name: 'pictures',
    async *run({ data, peer, rounds }) {
      const maxPixels = 2 ** 21;
      for (const kind of PICTURE_KINDS) {
        const files = await makePictures(data, kind);
        const ours = async (): Promise<Timing> => {
          const counts: number[] = [];
          const { seconds } = await time(async () => {
            for await (const { features } of extractFeatures(files, { maxPixels, rootSift: false }))
              counts.push(features?.count ?? 0);
          });
          return { seconds, quality: mean(counts) };
        };
        yield {
          work: `SIFT of ${files.length} files, ${kind}`,
          peer: 'OpenCV',
          target: 2,
          measure: 'keypoints',
          ...(await compare(rounds, ours, () =>
            peer.call('sift_of_files', { files, pixels: maxPixels }),
          )),
        };
        await using index = await ImageIndex.open();
        for (const [work, run] of [
          ['indexing', () => index.addAll(files)],
          ['a search', () => Promise.all(files.map((file) => index.search(file)))],
        ] as const) {
          const { seconds } = await time<unknown>(run);
          yield {
            work: `${work}, ${kind}`,
            value: (1000 * seconds) / files.length,
            unit: 'ms each',
          };
        }
      }
    },
  },
  {
    name: 'centres',
    async *run({ data, peer, rounds }) {
      const all = await descriptorsOf(data.files('ukbench'), 400_000);
      const cases: [string, Matrix, number, number][] = [
        ['descriptors', firstRows(all, 200_000), 10, 20],
        ['descriptors', firstRows(all, 200_000), 100, 20],
        ['descriptors', firstRows(all, 100_000), 8192, 4],
        ['floats × 64', clouds(2000, 64).points, 16, 20],
        ['floats × 128', clouds(100_000, 128).points, 10, 20],
        ['floats × 384', clouds(30_000, 384).points, 1024, 10],
      ];
      for (const [what, matrix, k, passes] of cases) {
        const points = share(matrix);
        yield {
          work: `k-means, ${count(matrix.data.length / matrix.dims)} ${what}, k ${count(k)}, ${passes} passes`,
          peer: 'faiss',
          target: 1.5,
          measure: 'objective',
          ...(await compare(rounds, clustering(matrix, { k, iterations: passes }), () =>
            peer.call('kmeans', { points, k, passes }),
          )),
        };
      }

      // One pass of faiss at this size takes minutes, so its side is a hundredth of a pass, scaled.
      const [k, passes, part] = [262_144, 2, 100];
      const request = {
        points: share(firstRows(all, 400_000 / part)),
        centres: share(firstRows(all, k)),
      };
      yield {
        work: `k-means, 400,000 descriptors, k ${count(k)}, ${passes} passes`,
        peer: 'faiss, scaled from a part',
        ...(await compare(1, clustering(all, { k, iterations: passes }), async () => {
          const { seconds } = await peer.call('quantize', {
            ...request,
            method: 'flat',
            effort: 0,
          });
          return { seconds: seconds * part * passes };
        })),
      };

      const vocabulary = await Vocabulary.builtin();
      const rows = Array.from({ length: 2000 }, (_, i) => ({
        data: all.data.slice(128 * i, 128 * i + 128),
        dims: 128,
      }));
      const { seconds } = await time(async () => {
        for (const row of rows) await vocabulary.quantize(row);
      });
      yield {
        work: 'a call that quantises one descriptor',
        value: (1e6 * seconds) / rows.length,
        unit: 'µs',
      };
    },
  },
  {
    name: 'classes',
    async *run({ peer, rounds }) {
      for (const [classes, size, dims] of [
        [2, 4000, 512],
        [100, 4000, 512],
        [10, 6000, 32],
      ] as const) {
        const { points, labels } = clouds(size + 1000, dims, classes, dims / 64 + 2);
        const training = firstRows(points, size);
        const testing = { data: points.data.subarray(size * dims), dims };
        const [taught, truth] = [labels.slice(0, size), labels.slice(size)];
        const gamma = 4 / dims / (dims / 64 + 2) ** 2;
        const request = {
          training: share(training),
          labels: taught,
          testing: share(testing),
          truth,
          gamma,
        };
        for (const [kernel, C] of [
          ['linear', gamma],
          ['rbf', 1],
        ] as const) {
          const ours = async (): Promise<Timing> => {
            const { seconds, result } = await time(() =>
              Svm.train(training, taught, { kernel, C, gamma }),
            );
            return { seconds, quality: agreement((await result.predict(testing)).labels, truth) };
          };
          yield {
            work: `SVM, ${kernel}, ${count(size)} × ${dims}, ${classes} classes`,
            peer: kernel === 'linear' ? 'LIBLINEAR' : 'LIBSVM',
            target: 2,
            measure: 'accuracy',
            ...(await compare(rounds, ours, () =>
              peer.call('svm', { ...request, kernel, cost: C }),
            )),
          };
        }
      }
    },
  },
];
