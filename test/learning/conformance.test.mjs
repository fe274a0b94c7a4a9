// What every model does alike.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import * as vw from 'visual-words';
import { METHODS } from '../../dist/classification/methods.js';
import { MODELS } from '../../dist/classification/models.js';
import { LOCAL_KINDS } from '../../dist/features/kinds.js';
import { packModel, unpackModel } from '../../dist/formats/container.js';
import { blobs, cli, paint, sameOnAnyThreads, scratch } from '../support/helpers.mjs';
import { crops } from '../support/textures.mjs';

const points = (dims) => blobs({ count: 240, dims, clusters: 4, spread: 39 });
const onRows = { data: points(10), input: points(10), wrong: points(11) };
const images = crops(4, 0, 48);
const image = crops(1, 1)[0].image;
const onImages = (method, kinds, options) => ({
  variant: `${method} ${options?.features ?? ''}`,
  Kind: vw.ImageClassifier,
  data: images,
  input: image,
  kinds,
  options: { method, ...options },
  alsoBy: 'encode',
});
const onFeatures = async (extract) => ({
  data: await Promise.all(images.map((each) => extract(each.image))),
  input: await extract(image),
});
const onDense = {
  variant: 'of dense features',
  kinds: ['dense'],
  ...(await onFeatures(vw.denseSift)),
};
const onKeypoints = {
  variant: 'of keypoints',
  kinds: ['sift'],
  ...(await onFeatures((each) => vw.sift(each, { minFeatures: 50 }))),
};
const labelled = (data, options) => [data, data.labels ?? [], options];

const WORDS = { words: 8, sample: 500 };
const TOPICS = { ...WORDS, topics: 4, sweeps: 5 };

// `kinds` are the features that a model is made from. `args` are those of training, if not (data, options).
const CASES = [
  ...[onRows, onDense, { ...onKeypoints, data: images }].map((on) => ({
    Kind: vw.Vocabulary,
    ...on,
    options: { words: 9 },
    facts: { words: 9 },
  })),
  { Kind: vw.TfIdf, ...onRows, seeded: false },
  ...[vw.FisherEncoder, vw.VladEncoder].flatMap((Kind) =>
    [onRows, onDense, onKeypoints].map((on) => ({
      Kind,
      ...on,
      options: { words: 9, pcaDims: 6 },
    })),
  ),
  ...['linear', 'rbf'].map((kernel) => ({
    variant: kernel,
    Kind: vw.Svm,
    ...onRows,
    options: { kernel },
    args: labelled,
  })),
  ...['ncsc', 'src'].map((method) => ({
    variant: method,
    Kind: vw.SubspaceClassifier,
    ...onRows,
    options: { method },
    seeded: false,
    args: labelled,
  })),
  {
    Kind: vw.TopicModel,
    data: crops(2, 0, 48),
    input: image,
    kinds: ['dense'],
    options: TOPICS,
    facts: { words: 8, topics: 4 },
  },
  {
    Kind: vw.RegionClassifier,
    data: crops(2, 0, 60).map(({ image, label }) => ({
      image,
      mask: paint(60, 60, () => label.length),
    })),
    input: image,
    kinds: ['dense'],
    options: TOPICS,
    facts: TOPICS,
  },
  {
    Kind: vw.RandomProjection2D,
    ...onRows,
    options: { width: 10, columns: 4, rows: 4 },
    args: ({ data = [] }, options) => [{ ...options, height: data.length / 10 }],
  },
  ...['lda', 'mrf', 'mtrf'].map((method) => onImages(method, ['dense'], TOPICS)),
  ...['ncsc', 'nn', 'nfl', 'ns', 'src'].map((method) => onImages(method, [])),
  ...['fisher', 'vlad', 'pyramid', 'bow'].map((method) => onImages(method, ['dense'], WORDS)),
  { ...onImages('bow', ['sift'], { ...WORDS, features: 'keypoints' }), facts: WORDS },
];

test('every public model is in the table, and each of those and every method has a case', () => {
  const namesOf = (classes) => new Set(classes.map(({ name }) => name));
  const listed = namesOf(MODELS.map(({ Class }) => Class));
  assert.deepEqual(namesOf(Object.values(vw).filter((each) => each.prototype?.save)), listed);
  assert.deepEqual(namesOf(CASES.map(({ Kind }) => Kind)), listed);
  assert.equal(new Set(MODELS.map(({ Class }) => Class.KIND)).size, MODELS.length);
  const classifiers = CASES.filter(({ Kind }) => Kind === vw.ImageClassifier);
  assert.deepEqual(
    new Set(classifiers.map(({ options }) => options.method)),
    new Set(Object.keys(METHODS)),
  );
});

/** Runs as a release would in which a kind of feature has its next revision. */
async function withNextRevision(kind, work) {
  LOCAL_KINDS[kind].revision++;
  try {
    await work();
  } finally {
    LOCAL_KINDS[kind].revision--;
  }
}

for (const {
  Kind,
  variant = '',
  kinds = [],
  data,
  input,
  wrong,
  options,
  seeded = true,
  args = (...given) => given,
  alsoBy,
  facts,
} of CASES) {
  const type = MODELS.find(({ Class }) => Class === Kind);
  const train = (more, from = data) => Kind[type.train](...args(from, { ...options, ...more }));
  const use = async (model, ...rest) => [
    await model[type.predict](...rest),
    alsoBy && (await model[alsoBy](...rest)),
  ];
  const trainAndSave = async () => {
    const [model, file] = [await train(), path.join(scratch(), 'model')];
    await model.save(file);
    return { model, file };
  };

  describe(`${Kind.name} ${variant}`.trim(), () => {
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
      const { model, file } = await trainAndSave();
      assert.deepEqual(await use(await Kind.load(file), input), await use(model, input));
      await assert.rejects((Kind === vw.TfIdf ? vw.Vocabulary : vw.TfIdf).load(file), {
        code: 'WRONG_KIND',
      });
    });

    test('it loads from bytes, which may then change', async () => {
      const { model, file } = await trainAndSave();
      const saved = readFileSync(file);
      const expected = await use(model, input);
      const unaligned = Buffer.concat([Buffer.alloc(1), saved]).subarray(1);
      for (const bytes of [new Uint8Array(saved), unaligned, new Uint8Array(saved).buffer]) {
        const loading = Kind.load(bytes);
        (bytes instanceof ArrayBuffer ? new Uint8Array(bytes) : bytes).fill(0);
        assert.deepEqual(await use(await loading, input), expected);
      }
      await assert.rejects(Kind.load(saved.subarray(0, -1)), { code: 'DAMAGED', file: undefined });
      await assert.rejects(Kind.load(42), TypeError);
    });

    test('it loads only with the revisions of the features that it is made from', async () => {
      const { file } = await trainAndSave();
      const { model: stored } = await unpackModel(readFileSync(file), file);
      const loadWith = async (revisions) => {
        writeFileSync(file, await packModel(Kind.KIND, { ...stored, revisions }));
        return Kind.load(file);
      };
      for (const [kind, { revision }] of Object.entries(LOCAL_KINDS)) {
        const used = kinds.includes(kind);
        const expect = (loading, code) =>
          used ? assert.rejects(loading, { code, file }) : loading;
        if (used) assert.equal(stored.revisions[kind], revision);
        await expect(loadWith({ ...stored.revisions, [kind]: revision + 1 }), 'NEWER_VERSION');
        await withNextRevision(kind, async () => {
          await expect(loadWith(stored.revisions), 'SETTINGS_MISMATCH');
          await expect(loadWith(undefined), 'SETTINGS_MISMATCH');
          if (used)
            await assert.rejects(Kind.load(readFileSync(file)), { code: 'SETTINGS_MISMATCH' });
        });
      }
    });

    if (facts) {
      test('the command line describes it', async () => {
        const [told] = (await cli(['info', (await trainAndSave()).file, '--json'])).json;
        assert.deepEqual(told, { ...told, kind: Kind.KIND, ...facts });
      });
    }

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
      await assert.rejects(train({ flavour: 'red' }), /unknown option flavour/);
    });
  });
}
