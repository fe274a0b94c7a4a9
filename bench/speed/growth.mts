// Every public function, on an input and on one ten times as large.
import path from 'node:path';
import * as vw from 'visual-words';
import { type Data, scratch } from '../support/data.mjs';
import { clouds, descriptorsOf, firstRows } from '../support/points.mjs';
import { type Benchmark, time } from './bench.mjs';

/** `prepare` is not timed; the work that it gives is. */
type Case = [work: string, size: number, prepare: (size: number) => Work | Promise<Work>];
type Work = () => PromiseLike<unknown>;

const spread = <T,>(items: readonly T[], count: number): T[] =>
  Array.from({ length: count }, (_, i) => items[Math.floor((i * items.length) / count)] as T);

async function drain(items: AsyncIterable<{ error?: Error }>): Promise<void> {
  for await (const { error } of items) if (error) throw error;
}

const inTurn =
  <T,>(items: T[], work: (item: T, i: number) => Promise<unknown>): Work =>
  async () => {
    for (const [i, item] of items.entries()) await work(item, i);
  };

async function imageCases(data: Data): Promise<Case[]> {
  const photos = data.files('actions');
  const tile = await vw.readImage(data.path('affine', 'boat', 'img1.png'));
  const picture = (pixels: number): vw.RawImage => {
    const side = Math.round(Math.sqrt(pixels));
    const at = (i: number): number =>
      (Math.floor(i / side) % tile.height) * tile.width + ((i % side) % tile.width);
    return {
      data: Uint8Array.from({ length: side * side }, (_, i) => tile.data[at(i)] ?? 0),
      width: side,
      height: side,
    };
  };
  const onPicture =
    (work: (image: vw.RawImage) => Promise<unknown>) =>
    (pixels: number): Work => {
      const image = picture(pixels);
      return () => work(image);
    };
  const indexOf = async (count: number): Promise<vw.ImageIndex> => {
    const index = await vw.ImageIndex.open(scratch(`growth-${String(Math.random())}.vwi`));
    await index.sync(spread(photos, count));
    return index;
  };
  const onIndex =
    (work: (index: vw.ImageIndex, files: string[]) => PromiseLike<unknown>) =>
    async (count: number): Promise<Work> => {
      const index = await indexOf(count);
      return async () => {
        await work(index, spread(photos, count));
        await index.close();
      };
    };
  return [
    ['readImage, files', 30, (n) => inTurn(spread(photos, n), (file) => vw.readImage(file))],
    ['sift, pixels', 200_000, onPicture((image) => vw.sift(image))],
    [
      'denseSift, pixels',
      200_000,
      onPicture((image) => vw.denseSift(image, { maxPixels: Infinity })),
    ],
    ['matchImages, pixels', 60_000, onPicture((image) => vw.matchImages(image, image))],
    ['extractFeatures, files', 30, (n) => () => drain(vw.extractFeatures(spread(photos, n)))],
    [
      'add, one by one, files',
      30,
      onIndex((index, files) => inTurn(files, (file) => index.add(file))()),
    ],
    ['addAll, files', 30, onIndex((index, files) => index.addAll(files))],
    ['sync with nothing to do, files', 30, onIndex((index, files) => index.sync(files))],
    [
      'identify, files',
      30,
      onIndex((index, files) => inTurn(files, (file) => index.identify(file))()),
    ],
    [
      'evaluateRetrieval, files',
      30,
      onIndex((index, files) =>
        vw.evaluateRetrieval(
          index,
          files.map((image, i) => ({ image, group: i >> 1 })),
        ),
      ),
    ],
    ['duplicates, images', 30, onIndex((index) => index.duplicates())],
    ['rebase, images', 30, onIndex((index) => index.rebase(data.root, scratch('elsewhere')))],
    ['remove, images', 30, onIndex((index, files) => index.remove(files))],
    [
      'ImageIndex.build, 1,000 words, files',
      30,
      (n) => async () =>
        (await vw.ImageIndex.build(spread(photos, n), { words: 1000 })).index.close(),
    ],
  ];
}

async function vectorCases(data: Data): Promise<Case[]> {
  const all = await descriptorsOf(data.files('caltech34'), 200_000);
  const rows = (count: number): vw.Matrix => firstRows(all, count);
  const [vocabulary, forest, fisher, vlad] = await Promise.all([
    vw.Vocabulary.train(rows(20_000), { words: 1000 }),
    vw.KdForest.build(rows(20_000)),
    vw.FisherEncoder.train(rows(20_000)),
    vw.VladEncoder.train(rows(20_000)),
  ]);
  const dense = await vw.denseSift(data.files('actions')[0] ?? '');
  const floats = (count: number): vw.Matrix => ({
    data: Float32Array.from(rows(count).data),
    dims: 128,
  });
  const onFloats =
    (work: (matrix: vw.Matrix) => Promise<unknown>) =>
    (count: number): Work => {
      const matrix = floats(count);
      return () => work(matrix);
    };
  const labelled =
    (work: (points: vw.Matrix, labels: number[]) => Promise<unknown>) =>
    (count: number): Work => {
      const { points, labels } = clouds(count, 256, 20, 5);
      return () => work(points, labels);
    };
  const projection = (side: number): Promise<vw.RandomProjection2D> =>
    vw.RandomProjection2D.create({
      width: side,
      height: side,
      columns: Math.round(0.7 * side),
      rows: Math.round(0.7 * side),
    });
  const face = data.files('orl')[0] ?? '';
  return [
    ['kmeans, k 256, points', 20_000, (n) => () => vw.kmeans(rows(n), { k: 256 })],
    [
      'kmeans of a stream, batches of 100, points',
      20_000,
      (n) => () =>
        vw.kmeans(
          function* () {
            for (let at = 0; at < n; at += 100)
              yield { data: all.data.subarray(128 * at, 128 * (at + 100)), dims: 128 };
          },
          { k: 256 },
        ),
    ],
    ['KdForest.build, points', 20_000, (n) => () => vw.KdForest.build(rows(n))],
    ['KdForest.search, queries', 2000, (n) => () => forest.search(rows(n))],
    ['bagOfWords, descriptors', 20_000, (n) => () => vw.bagOfWords(rows(n), vocabulary)],
    [
      'spatialPyramid, calls',
      30,
      (n) => inTurn(spread([dense], n), (each) => vw.spatialPyramid(each, vocabulary)),
    ],
    [
      'TfIdf, train and encode, rows',
      20_000,
      onFloats(async (matrix) => (await vw.TfIdf.train(matrix)).encode(matrix)),
    ],
    ['FisherEncoder.train, descriptors', 10_000, (n) => () => vw.FisherEncoder.train(rows(n))],
    ['FisherEncoder.encode, descriptors', 20_000, (n) => () => fisher.encode(rows(n))],
    ['VladEncoder.encode, descriptors', 20_000, (n) => () => vlad.encode(rows(n))],
    [
      'Svm.train, linear, C by validation, rows',
      500,
      labelled((points, labels) => vw.Svm.train(points, labels)),
    ],
    [
      'Svm.train and predict, RBF, rows',
      500,
      labelled(async (points, labels) =>
        (await vw.Svm.train(points, labels, { kernel: 'rbf', C: 1 })).predict(points),
      ),
    ],
    [
      'SubspaceClassifier, train and predict, rows',
      200,
      labelled(async (points, labels) =>
        (await vw.SubspaceClassifier.train(points, labels, { kappa: 5 })).predict(points),
      ),
    ],
    [
      'estimateIntrinsicDimension, rows',
      200,
      labelled((points, labels) => vw.estimateIntrinsicDimension(points, labels)),
    ],
    [
      'project, files',
      40,
      async (n) => {
        const projector = await projection(32);
        return () => drain(projector.projectAll(spread(data.files('orl'), n)));
      },
    ],
    [
      'reconstruct, pixels',
      6500,
      async (n) => {
        const projector = await projection(Math.round(Math.sqrt(n)));
        const measured = await projector.project(face);
        return () => projector.reconstruct(measured);
      },
    ],
    ['writeNpy, rows', 20_000, onFloats((matrix) => vw.writeNpy(scratch('rows.npy'), matrix))],
    [
      'writeLibsvm, rows',
      2000,
      onFloats((matrix) =>
        vw.writeLibsvm(scratch('rows.svm'), matrix, new Int32Array(matrix.data.length / 128)),
      ),
    ],
  ];
}

async function modelCases(data: Data): Promise<Case[]> {
  const files = data.files('actions');
  const labelled = (count: number): vw.LabelledImage[] =>
    spread(
      files.filter((file) => file.includes('train')),
      count,
    ).map((image) => ({ image, label: path.basename(path.dirname(image)) }));
  const masked = (count: number): vw.MaskedImage[] =>
    spread(data.files('msrc', 'images'), count).map((image) => ({
      image,
      mask: data.path('msrc', 'labels', `${path.parse(image).name}.png`),
    }));
  const classifier = await vw.ImageClassifier.train(labelled(24));
  const topics = await vw.TopicModel.train(spread(files, 24));
  const regions = await vw.RegionClassifier.train(masked(24));
  const methods = ['fisher', 'pyramid', 'mtrf', 'ncsc'] as const;
  return [
    ...methods.map((method): Case => [
      `ImageClassifier.train, ${method}, files`,
      24,
      (n) => () => vw.ImageClassifier.train(labelled(n), { method }),
    ]),
    [
      'ImageClassifier.train, pyramid, 400 files, classes',
      10,
      (n) => () =>
        vw.ImageClassifier.train(
          spread(data.files('caltech34'), 400).map((image, i) => ({
            image,
            label: `${Math.floor((i * n) / 400)}`,
          })),
          { method: 'pyramid' },
        ),
    ],
    [
      'predict, one by one, files',
      10,
      (n) => inTurn(spread(files, n), (file) => classifier.predict(file)),
    ],
    ['evaluateClassifier, files', 10, (n) => () => vw.evaluateClassifier(classifier, labelled(n))],
    [
      'TopicModel.train, topics',
      50,
      (n) => () => vw.TopicModel.train(spread(files, 50), { topics: n }),
    ],
    ['TopicModel.infer, files', 10, (n) => inTurn(spread(files, n), (file) => topics.infer(file))],
    ['RegionClassifier.train, files', 20, (n) => () => vw.RegionClassifier.train(masked(n))],
    [
      'RegionClassifier.predict, files',
      10,
      (n) => inTurn(spread(files, n), (file) => regions.predict(file)),
    ],
  ];
}

export const growthBenchmark: Benchmark = {
  name: 'growth',
  async *run({ data }) {
    for (const cases of [imageCases, vectorCases, modelCases]) {
      for (const [work, size, prepare] of await cases(data)) {
        const [small, large] = [
          await time(await prepare(size)),
          await time(await prepare(10 * size)),
        ];
        const [from, to] = [small, large].map(({ seconds }) =>
          Number((1000 * seconds).toPrecision(3)),
        );
        yield {
          work: `${work} from ${size.toLocaleString('en')}: ${String(from)} ms to ${String(to)} ms`,
          value: large.seconds / small.seconds,
          unit: '×',
        };
      }
    }
  },
};
