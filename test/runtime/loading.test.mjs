// A fault in loading a model is put down to its true cause.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import * as vw from 'visual-words';
import { packModel, restoreModel } from '../../dist/formats/container.js';
import { blobs, runScript, scratch } from '../support/helpers.mjs';

test('without the binary, a sound model or index is NO_BINARY', async () => {
  const points = blobs({ count: 60, dims: 8, clusters: 3, Type: Float32Array });
  const models = {
    Vocabulary: await vw.Vocabulary.train(points, { words: 3 }),
    Svm: await vw.Svm.train(points, points.labels),
    SubspaceClassifier: await vw.SubspaceClassifier.train(points, points.labels),
  };
  const folder = scratch();
  for (const [kind, model] of Object.entries(models)) await model.save(path.join(folder, kind));
  await (await vw.ImageIndex.open(path.join(folder, 'ImageIndex'))).close();
  const kinds = [...Object.keys(models), 'ImageIndex'];
  const codes = await runScript(
    `const codes = [];
    for (const kind of input.kinds)
      await vw[kind][kind === 'ImageIndex' ? 'open' : 'load'](input.folder + '/' + kind).catch(({ code }) => codes.push(code));
    console.log(JSON.stringify(codes));`,
    { folder, kinds },
    { env: { VISUAL_WORDS_PREBUILD: scratch() } },
  );
  assert.deepEqual(
    codes,
    kinds.map(() => 'NO_BINARY'),
  );
});

test('only an objection to what a model holds is damage', async () => {
  const bytes = await packModel('kind', {});
  const failWith = (error) => restoreModel(bytes, 'file', 'kind', () => Promise.reject(error));
  for (const error of [
    new vw.VisualWordsError('OUT_OF_MEMORY', 'no room'),
    new vw.VisualWordsError('IO', 'too many open files'),
    new RangeError('Array buffer allocation failed'),
    new Error('no thread could be started'),
  ])
    await assert.rejects(failWith(error), (thrown) => thrown === error);
  for (const error of [new TypeError('no centres'), new RangeError('too many words')])
    await assert.rejects(failWith(error), { code: 'DAMAGED' });
});
