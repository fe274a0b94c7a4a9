// Colour, an embedder, strangers and near-copies.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { evaluateClassifier, ImageClassifier } from 'visual-words';
import { sketchOf } from '../../dist/learning/familiarity.js';
import { gridEmbedder } from '../support/embedders.mjs';
import {
  collect,
  cosine,
  mean,
  near,
  paint,
  PHOTOS,
  random,
  scratch,
} from '../support/helpers.mjs';
import { crops } from '../support/textures.mjs';

const SMALL = { words: 12, sample: 3000 };

/** Pictures of one texture, whose class `shade` shows. */
function variants(count, part, labels, shade) {
  return crops(count, part)
    .slice(0, count)
    .map(({ image: { data, width, height } }, i) => {
      const label = labels[i % labels.length];
      const rgb = Uint8Array.from({ length: 3 * data.length }, (_, at) =>
        shade(label, data[Math.floor(at / 3)], at % 3, Math.floor(at / 3) / data.length),
      );
      return { image: { data: rgb, width, height, channels: 3 }, label };
    });
}

test('colour tells apart what grey cannot, and leaves a grey set as it is', async () => {
  // The two tints have the same grey value.
  const tints = { red: [40, 0, 30], green: [0, 26, 0] };
  const tinted = (count, part) =>
    variants(
      count,
      part,
      ['red', 'green'],
      (label, grey, channel) => 0.7 * grey + tints[label][channel],
    );
  const accuracy = async (options) =>
    (
      await evaluateClassifier(
        await ImageClassifier.train(tinted(16, 0), { ...SMALL, ...options }),
        tinted(30, 1),
      )
    ).accuracy;
  assert.equal(await accuracy({}), 1);
  assert.ok((await accuracy({ colour: false })) < 0.8);

  const [a, b] = await Promise.all(
    [true, false].map((colour) => ImageClassifier.train(crops(4), { ...SMALL, colour })),
  );
  assert.deepEqual(await a.predict(PHOTOS[0]), await b.predict(PHOTOS[0]));
});

test('an embedder tells what the words cannot, and is needed again after loading', async () => {
  const embedder = gridEmbedder({ side: 2 });
  const sloped = (count, part) =>
    variants(
      count,
      part,
      ['up', 'down'],
      (label, grey, _, down) => 0.6 * grey + 60 * (label === 'up' ? down : 1 - down),
    );
  const options = { ...SMALL, embedder, spatial: false, features: 'keypoints', words: 2 };
  const model = await ImageClassifier.train(sloped(20, 0), options);
  assert.equal((await evaluateClassifier(model, sloped(10, 1))).accuracy, 1);
  const [{ image }, file] = [sloped(1, 1)[0], path.join(scratch(), 'model.vwm')];
  assert.equal((await model.encode(image)).length, model.dims);
  await model.save(file);
  const loaded = await ImageClassifier.load(file, { embedder });
  assert.deepEqual(await loaded.predict(image), await model.predict(image));
  assert.equal(
    (await evaluateClassifier(loaded, sloped(12, 0), { trainPerClass: 4, splits: 1 })).accuracy,
    1,
  );

  const bare = await ImageClassifier.load(file);
  assert.deepEqual(bare.embedder, { name: 'grid-2', dims: 12 });
  await assert.rejects(collect(bare.predictAll([image])), /needs the embedder "grid-2"/);
  await assert.rejects(ImageClassifier.load(file, { embedder: gridEmbedder() }), {
    code: 'SETTINGS_MISMATCH',
  });
  await assert.rejects(
    ImageClassifier.train(crops(2), { method: 'nn', embedder }),
    /unknown option embedder/,
  );
});

test('the words join an embedder that says nothing', async () => {
  const next = random(1);
  const embed = (pictures) => pictures.map(() => Array.from({ length: 200 }, () => next() - 0.5));
  const model = await ImageClassifier.train(crops(8), {
    ...SMALL,
    embedder: { name: 'noise', dims: 200, embed },
  });
  assert.ok(model.training.chosen.wordsWeight > 0);
  assert.ok((await evaluateClassifier(model, crops(5, 1))).accuracy > 0.9);
});

test('most new pictures of the classes are known, and strangers are not', async () => {
  const model = await ImageClassifier.train(crops(30), SMALL);
  const share = async (images) =>
    mean((await collect(model.predictAll(images))).map(({ known }) => Number(known)));
  assert.ok((await share(crops(20, 1))) >= 0.85);
  const stripes = [3, 5, 9].map((period) =>
    paint(64, 64, (x, y) => 128 + 100 * Math.sin((x + y) / period)),
  );
  assert.equal(await share(stripes), 0);
});

for (const options of [SMALL, { method: 'ncsc' }]) {
  test(`near-copies do not flatter the cross-validation of ${options.method ?? 'fisher'}`, async () => {
    // The labels mean nothing, so only a near-copy in another fold can tell one.
    const next = random(1);
    const examples = Array.from({ length: 40 }, () => Array.from({ length: 64 }, next)).flatMap(
      (cells, i) =>
        [0, 1, 2].map(() => ({
          image: paint(
            48,
            48,
            (x, y) => 240 * cells[8 * Math.floor(y / 6) + Math.floor(x / 6)] + 4 * next(),
          ),
          label: i % 4,
        })),
    );
    const { validationAccuracy } = (await ImageClassifier.train(examples, options)).training.chosen;
    assert.ok(validationAccuracy < 0.55, String(validationAccuracy));
  });
}

test('a sketch keeps cosines, also of vectors that are all positive or sparse', () => {
  const next = random(2);
  for (const value of [() => next() - 0.5, next, () => Number(next() < 0.01)]) {
    const a = Float32Array.from({ length: 50_000 }, value);
    const b = a.map((own, i) => (i % 2 === 0 ? own : value()));
    near(cosine(sketchOf(a), sketchOf(b)), cosine(a, b), 0.07);
  }
});
