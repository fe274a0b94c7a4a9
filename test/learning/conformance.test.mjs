// What every model does alike.
import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import * as vw from 'visual-words';
import { blobs, paint, sameOnAnyThreads, scratch } from '../support/helpers.mjs';
import { crops } from '../support/textures.mjs';

const points = (dims) => blobs({ count: 240, dims, clusters: 4, spread: 39 });
const onRows = { data: points(10), input: points(10), wrong: points(11) };
const onImages = (method, options) => ({
  name: `ImageClassifier ${method}`,
  Kind: vw.ImageClassifier,
  data: crops(4, 0, 48),
  input: crops(1, 1)[0].image,
  options: { method, ...options },
  use: async (model, input, job) => [
    await model.encode(input, job),
    await model.predict(input, job),
  ],
});
const labelled = (Kind) => (data, options) => Kind.train(data, data.labels ?? [], options);

const TOPICS = { words: 8, sample: 500, topics: 4, sweeps: 5 };

const MODELS = [
  {
    Kind: vw.Vocabulary,
    ...onRows,
    options: { words: 9 },
    use: (model, ...rest) => model.quantize(...rest),
  },
  { Kind: vw.TfIdf, ...onRows, seeded: false },
  { Kind: vw.FisherEncoder, ...onRows, options: { words: 9, pcaDims: 6 } },
  { Kind: vw.VladEncoder, ...onRows, options: { words: 9, pcaDims: 6 } },
  ...['linear', 'rbf'].map((kernel) => ({
    name: `Svm ${kernel}`,
    Kind: vw.Svm,
    ...onRows,
    options: { kernel },
    train: labelled(vw.Svm),
    use: (model, ...rest) => model.predict(...rest),
  })),
  ...['ncsc', 'src'].map((method) => ({
    name: `SubspaceClassifier ${method}`,
    Kind: vw.SubspaceClassifier,
    ...onRows,
    options: { method },
    seeded: false,
    train: labelled(vw.SubspaceClassifier),
    use: (model, ...rest) => model.predict(...rest),
  })),
  {
    Kind: vw.TopicModel,
    data: crops(2, 0, 48),
    input: crops(1, 1)[0].image,
    options: TOPICS,
    use: (model, ...rest) => model.infer(...rest),
  },
  {
    Kind: vw.RegionClassifier,
    data: crops(2, 0, 60).map(({ image, label }) => ({
      image,
      mask: paint(60, 60, () => label.length),
    })),
    input: crops(1, 1)[0].image,
    options: TOPICS,
    use: (model, ...rest) => model.predict(...rest),
  },
  {
    Kind: vw.RandomProjection2D,
    ...onRows,
    options: { width: 10, columns: 4, rows: 4 },
    train: ({ data = [] }, options) =>
      vw.RandomProjection2D.create({ ...options, height: data.length / 10 }),
    use: (model, ...rest) => model.project(...rest),
  },
  ...['lda', 'mrf', 'mtrf'].map((method) => onImages(method, TOPICS)),
  ...['ncsc', 'nn', 'nfl', 'ns', 'src'].map((method) => onImages(method)),
  ...['fisher', 'vlad', 'pyramid', 'bow'].map((method) =>
    onImages(method, { words: 8, sample: 500 }),
  ),
];

for (const {
  Kind,
  name = Kind.name,
  data,
  input,
  wrong,
  options,
  seeded = true,
  ...own
} of MODELS) {
  const train = (more, from = data) => (own.train ?? Kind.train)(from, { ...options, ...more });
  const use = own.use ?? ((model, ...rest) => model.encode(...rest));

  describe(name, () => {
    test('a seed fixes it on any threads, also beside another training', async () => {
      await sameOnAnyThreads(async () => {
        const [first, again, other] = await Promise.all(
          [{}, {}, seeded ? { seed: 2 } : {}].map(async (more) => use(await train(more), input)),
        );
        assert.deepEqual(again, first);
        if (seeded) assert.notDeepEqual(other, first);
        return first;
      });
    });

    test('it is the same after saving and loading, and no other kind loads as it', async () => {
      const [model, file] = [await train(), path.join(scratch(), 'model')];
      await model.save(file);
      assert.deepEqual(await use(await Kind.load(file), input), await use(model, input));
      await assert.rejects((Kind === vw.TfIdf ? vw.Vocabulary : vw.TfIdf).load(file), {
        code: 'WRONG_KIND',
      });
    });

    test('training and use can be cancelled', async () => {
      const controller = new AbortController();
      const training = train({ signal: controller.signal });
      controller.abort();
      await assert.rejects(training, { name: 'AbortError' });
      await assert.rejects(use(await train(), input, { signal: controller.signal }), {
        name: 'AbortError',
      });
      await assert.rejects(
        train({ onProgress: () => assert.fail('the callback broke') }),
        /the callback broke/,
      );
    });

    test('no data, a wrong input and an unknown option are refused', async () => {
      await assert.rejects(
        train({}, []),
        (error) => error.code === 'TOO_LITTLE_DATA' || error instanceof RangeError,
      );
      await assert.rejects(use(await train(), wrong ?? 42), wrong ? RangeError : TypeError);
      await assert.rejects(train({ colour: 'red' }), /unknown option colour/);
    });
  });
}
