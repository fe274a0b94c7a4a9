// What a release has stored opens whole, and answers as it did.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ImageIndex } from 'visual-words';
import {
  askIndex,
  assertAnswers,
  goldenJson,
  MODELS,
  toPlain,
  unpackGolden,
} from '../support/golden.mjs';
import { cli, photo } from '../support/helpers.mjs';
import { runSql } from '../support/sql.mjs';

const answers = goldenJson('answers.json');

async function assertOpens(file, options, expected) {
  const index = await ImageIndex.open(file, options);
  assertAnswers(await askIndex(index).finally(() => index.close()), expected);
}

for (const name of ['asmk.vwi', 'tfidf.vwi', 'listed.vwi']) {
  test(`${name} answers the same, and only a write changes it`, async () => {
    const file = unpackGolden(name);
    const before = readFileSync(file);
    for (const readOnly of [true, false]) await assertOpens(file, { readOnly }, answers[name]);
    assert.ok(readFileSync(file).equals(before));

    const [reader, writer] = [
      await ImageIndex.open(file, { readOnly: true }),
      await ImageIndex.open(file),
    ];
    await writer.add(photo('grass'), { id: 'new' });
    assert.equal((await reader.search(photo('grass')))[0].id, 'new');
    await writer.remove('new');
    assertAnswers(await askIndex(reader), answers[name]);
    await Promise.all([reader.close(), writer.close()]);
    await assertOpens(file, {}, answers[name]);
  });
}

test('the stored lists are still what an index opens with', async () => {
  const file = unpackGolden('listed.vwi');
  runSql(
    file,
    "UPDATE entries SET checksum = 0 WHERE key = (SELECT key FROM images WHERE id = 'filler 0')",
  );
  await (await ImageIndex.open(file, { readOnly: true })).close();
  runSql(file, 'DELETE FROM lists');
  await assert.rejects(ImageIndex.open(file, { readOnly: true }), { code: 'DAMAGED' });
});

test('the log of a killed writer gives its images back', () =>
  assertOpens(unpackGolden('killed.vwi'), {}, answers['asmk.vwi']));

for (const [name, { Kind, ask }] of Object.entries(MODELS)) {
  test(`the model ${name} answers the same`, async () => {
    const model = await Kind.load(unpackGolden(`${name}.vwm`));
    assertAnswers(toPlain(await ask(model)), answers[name]);
  });
}

test('measurements give the same picture', async () => {
  const file = unpackGolden('measurements.vwm');
  const { json } = await cli(['reconstruct', file, '--original', photo('cat'), '--json']);
  assertAnswers(json[0], answers.measurements);
});
