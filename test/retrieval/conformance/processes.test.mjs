import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { sift, Vocabulary } from 'visual-words';
import { newLocation, OPEN, openAt, openNew } from '../../support/backend.mjs';
import {
  collect,
  photo,
  PHOTOS,
  runScript,
  scratch,
  script,
  start,
} from '../../support/helpers.mjs';

const vocabulary = path.join(scratch(), 'words.vwv');
await (await Vocabulary.train(PHOTOS.slice(0, 3), { words: 200, iterations: 2 })).save(vocabulary);
const cat = await sift(photo('cat'));
const newInput = () => ({
  location: newLocation(),
  vocabulary,
  photo: photo('cat'),
});

async function assertSearchable(location, acknowledged) {
  const index = await openAt(location);
  const found = new Set((await index.search(cat, { top: Infinity })).map(({ id }) => id));
  assert.deepEqual(
    acknowledged.filter((id) => !found.has(id)),
    [],
  );
  await index.add(cat, { id: 'afterwards' });
  await index.close();
}

test('every acknowledged image survives a kill', async () => {
  const [input, acknowledged] = [newInput(), []];
  for (let round = 0; round < 6; round++) {
    const child = start(
      script(
        `${OPEN}
      const add = async (lane) => { for (let i = 0; ; i++) console.log((await index.add(image, { id: input.round + '/' + lane + '/' + i })).id); };
      await Promise.all([1, 2, 3].map(add));`,
        { ...input, round },
      ),
    );
    const lines = createInterface(child.stdout).on('line', (id) => acknowledged.push(id));
    await once(lines, 'line');
    await sleep(13 * round);
    child.kill('SIGKILL');
    await once(lines, 'close');
    await assertSearchable(input.location, acknowledged);
  }
});

test('three processes create and write one index at once', async () => {
  const input = newInput();
  const write = (name) =>
    runScript(
      `${OPEN} for (let i = 0; i < 40; i++) await index.add(image, { id: input.name + i }); await index.close();`,
      { ...input, name },
    );
  await Promise.all(['a', 'b', 'c'].map(write));
  await assertSearchable(
    input.location,
    ['a', 'b', 'c'].flatMap((name) => Array.from({ length: 40 }, (_, i) => name + i)),
  );
});

test("a reader sees another process's adds and removals as soon as they are acknowledged", async () => {
  const input = newInput();
  const writer = start(
    script(
      `${OPEN}
    import { createInterface } from 'node:readline';
    console.log('open');
    for await (const line of createInterface(process.stdin)) {
      await (line[0] === '+' ? index.add(image, { id: line[1], metadata: { shown: true } }) : index.remove(line[1]));
      console.log('done');
    }`,
      input,
    ),
  );
  const lines = createInterface(writer.stdout);
  await once(lines, 'line');
  const reader = await openAt(input.location, { readOnly: true });
  for (const [change, expected] of [
    ['+a', 'a'],
    ['+b', 'ab'],
    ['-a', 'b'],
    ['+b', 'b'],
    ['+a', 'ab'],
    ['-b', 'a'],
    ['-a', ''],
  ]) {
    writer.stdin.write(`${change}\n`);
    await once(lines, 'line');
    assert.equal(
      (await reader.search(cat, { where: { shown: true } }))
        .map(({ id }) => id)
        .sort()
        .join(''),
      expected,
    );
  }
  writer.stdin.end();
  assert.deepEqual(await once(writer, 'exit'), [0, null]);
  await reader.close();
});

test('searches run during adds and removals, and never miss an image that is being replaced', async () => {
  const index = await openNew({ vocabulary });
  const other = await sift(photo('coffee'));
  await index.add(cat, { id: 'cat' });
  let writing = true;
  const write = async () => {
    for (let i = 0; i < 60; i++)
      await Promise.all([
        index.add(cat, { id: 'cat' }),
        index.add(other, { id: `${i}` }),
        index.remove(`${i - 3}`),
      ]);
    writing = false;
  };
  const read = async () => {
    while (writing) assert.equal((await index.search(cat))[0].id, 'cat');
  };
  await Promise.all([write(), read(), read()]);
  assert.equal((await collect(index.entries())).length, 4);
  await index.close();
});
