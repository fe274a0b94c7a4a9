// What is asked of the golden files: by the release that wrote them, and by every later one.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import * as vw from 'visual-words';
import { blobs, collect, near, paint, QUERY, ROOT, scratch } from './helpers.mjs';
import { crops } from './textures.mjs';

const GOLDEN = path.join(ROOT, 'test', 'fixtures', 'golden');

/** Where the photos lay when they were indexed. */
export const GOLDEN_ROOT = '/photos';

const archiveOf = (name) => brotliDecompressSync(readFileSync(path.join(GOLDEN, `${name}.br`)));

export const goldenJson = (name) => JSON.parse(archiveOf(name));

/** Unpacks a golden file, with its log or its lists, into a new folder. Gives its path. */
export function unpackGolden(name) {
  const folder = scratch();
  for (const archive of readdirSync(GOLDEN, { recursive: true })) {
    if (!archive.startsWith(name) || !archive.endsWith('.br')) continue;
    const each = archive.slice(0, -3);
    mkdirSync(path.dirname(path.join(folder, each)), { recursive: true });
    writeFileSync(path.join(folder, each), archiveOf(each));
  }
  return path.join(folder, name);
}

export const toPlain = (value) =>
  JSON.parse(JSON.stringify(value, (_, each) => (ArrayBuffer.isView(each) ? [...each] : each)));

/** All that was answered then is answered now. Numbers may differ as they do between CPUs. */
export function assertAnswers(actual, expected, at = 'answers') {
  if (typeof expected === 'number') near(actual, expected, 0.002 * (1 + Math.abs(expected)), at);
  else if (typeof expected !== 'object' || expected === null) assert.equal(actual, expected, at);
  else {
    if (Array.isArray(expected)) assert.equal(actual?.length, expected.length, `${at}.length`);
    for (const [name, each] of Object.entries(expected))
      assertAnswers(actual?.[name], each, `${at}.${name}`);
  }
}

export async function askIndex(index) {
  const ranked = (hits) => hits.map(({ id, score, metadata }) => ({ id, score, metadata }));
  const { images, features, ...settings } = await index.info();
  const [best] = await index.search(QUERY);
  return toPlain({
    images,
    features,
    settings: { ...settings, memoryBytes: undefined, loadedEntries: undefined },
    entries: await collect(index.entries()),
    byId: ranked(await index.search({ id: 'own id ✓' }, { top: 6, verify: false })),
    filtered: ranked(
      await index.search({ id: 'own id ✓' }, { where: { tags: 'odd' }, verify: false }),
    ),
    best: { id: best.id, verified: best.verified },
  });
}

const points = blobs({ count: 60, dims: 10, clusters: 4, spread: 39 });
const rows = blobs({ count: 30, dims: 10, clusters: 4, spread: 31 });
const picture = crops(1, 1, 48)[0].image;
const TOPICS = { words: 8, sample: 500, topics: 4, sweeps: 20 };

const onRows = (Kind, verb, options, labels) => ({
  Kind,
  train: () => (labels ? Kind.train(points, labels, options) : Kind.train(points, options)),
  ask: (model) => model[verb](rows),
});
const classifier = (method, options) => ({
  Kind: vw.ImageClassifier,
  train: () => vw.ImageClassifier.train(crops(4, 0, 48), { method, ...options }),
  ask: async (model) => [model.classes, await model.predict(picture)],
});

export const MODELS = {
  vocabulary: onRows(vw.Vocabulary, 'quantize', { words: 9 }),
  'tf-idf': onRows(vw.TfIdf, 'encode'),
  'fisher-encoder': onRows(vw.FisherEncoder, 'encode', { words: 4, pcaDims: 6 }),
  'vlad-encoder': onRows(vw.VladEncoder, 'encode', { words: 4, pcaDims: 6 }),
  'svm-linear': onRows(vw.Svm, 'predict', { kernel: 'linear' }, points.labels),
  'svm-rbf': onRows(vw.Svm, 'predict', { kernel: 'rbf' }, points.labels.map(String)),
  'subspace-ncsc': onRows(vw.SubspaceClassifier, 'predict', { method: 'ncsc' }, points.labels),
  'subspace-src': onRows(vw.SubspaceClassifier, 'predict', { method: 'src' }, points.labels),
  projection: {
    Kind: vw.RandomProjection2D,
    train: () => vw.RandomProjection2D.create({ width: 10, height: 30, columns: 4, rows: 4 }),
    ask: (model) => model.project(rows),
  },
  'topic-model': {
    Kind: vw.TopicModel,
    train: () => vw.TopicModel.train(crops(2, 0, 48), TOPICS),
    ask: (model) => model.infer(picture),
  },
  'region-classifier': {
    Kind: vw.RegionClassifier,
    train: () =>
      vw.RegionClassifier.train(
        crops(2, 0, 60).map(({ image, label }) => ({
          image,
          mask: paint(60, 60, () => label.length),
        })),
        TOPICS,
      ),
    ask: (model) => model.predict(picture),
  },
  ...Object.fromEntries(
    [
      ...['lda', 'mrf', 'mtrf'].map((method) => [method, TOPICS]),
      ...['ncsc', 'nn', 'nfl', 'ns', 'src'].map((method) => [
        method,
        { imageSize: 12, projectionSize: 8 },
      ]),
      ...['fisher', 'vlad'].map((method) => [method, { words: 2, sample: 500, pcaDims: 8 }]),
      ...['pyramid', 'bow'].map((method) => [method, { words: 8, sample: 500 }]),
    ].map(([method, options]) => [`classifier-${method}`, classifier(method, options)]),
  ),
};

/** Puts the golden OpenSearch index at a URL, as its release left it. */
export async function restoreDump(location) {
  const { definition, documents } = goldenJson('opensearch.json');
  const lines = documents.flatMap(({ _id, _source }) => [{ index: { _id } }, _source]);
  for (const [method, url, ...bodies] of [
    ['PUT', location, definition],
    ['POST', `${location}/_bulk?refresh=true`, ...lines],
  ]) {
    const body = bodies.map((each) => `${JSON.stringify(each)}\n`).join('');
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(url, { method, headers, body });
    assert.ok(reply.ok && !(await reply.json()).errors);
  }
  return location;
}
