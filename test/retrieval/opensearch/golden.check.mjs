// An index that a release has left on a cluster opens whole, and answers as it did.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openIndex } from 'visual-words/opensearch';
import { newLocation } from '../../support/backend.mjs';
import { askIndex, assertAnswers, goldenJson, restoreDump } from '../../support/golden.mjs';
import { photo } from '../../support/helpers.mjs';

const expected = goldenJson('answers.json').opensearch;
const mappingOf = async (location) => (await fetch(`${location}/_mapping`)).json();

test('it answers the same, and only a write changes it', async () => {
  const location = await restoreDump(newLocation());
  const before = await mappingOf(location);
  const [reader, writer] = [
    await openIndex(location, { readOnly: true }),
    await openIndex(location),
  ];
  for (const index of [reader, writer]) assertAnswers(await askIndex(index), expected);
  assert.deepEqual(await mappingOf(location), before);

  await writer.add(photo('grass'), { id: 'new' });
  assert.equal((await reader.search(photo('grass')))[0].id, 'new');
  await writer.remove('new');
  assertAnswers(await askIndex(reader), expected);
  await Promise.all([reader.close(), writer.close()]);
});
