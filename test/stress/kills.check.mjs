// Kills a process at random moments of add, remove and save. KILLS sets how often.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ImageIndex, sift, Vocabulary } from 'visual-words';
import { photo, random, scratch, script, start } from '../support/helpers.mjs';

const WORK = `
  const index = await vw.ImageIndex.open(input.file, { vocabulary: input.model, preload: false });
  const [image, vocabulary] = [await vw.sift(input.photo), await vw.Vocabulary.load(input.model)];
  const change = async (lane) => {
    for (let i = 0; ; i++) {
      const id = [input.round, lane, i].join('/');
      await index.add(image, { id });
      if (i % 3 > 0) {
        await index.remove(id);
        console.log('-' + id);
      } else {
        console.log('+' + id);
      }
    }
  };
  const save = async () => { for (;;) await vocabulary.save(input.model); };
  await Promise.all([change(1), change(2), save()]);`;

test('no kill loses an acknowledged change or leaves half a model', async (t) => {
  const [folder, next, kills] = [scratch(), random(1), Number(process.env.KILLS ?? 200)];
  const input = {
    file: path.join(folder, 'index.vwi'),
    model: path.join(folder, 'words.vwv'),
    photo: photo('cat'),
  };
  const [query, vocabulary] = [
    await sift(input.photo),
    await Vocabulary.train([photo('gravel')], { words: 2000, iterations: 1 }),
  ];
  await vocabulary.save(input.model);
  const changes = [];
  for (let round = 0; round < kills; round++) {
    const child = start(script(WORK, { ...input, round }));
    const lines = createInterface(child.stdout).on('line', (line) => changes.push(line));
    const closed = once(lines, 'close');
    // Some kills land while the index is being created or opened.
    await (round % 10 === 0
      ? sleep(150 * next())
      : Promise.race([
          once(lines, 'line'),
          closed.then(() => assert.fail('the process ended by itself')),
        ]).then(() => sleep(40 * next())));
    child.kill('SIGKILL');
    await closed;

    assert.ok(await vocabulary.equals(await Vocabulary.load(input.model)));
    const index = await ImageIndex.open(input.file, { vocabulary });
    const found = new Set((await index.search(query, { top: Infinity })).map(({ id }) => id));
    await index.close();
    assert.deepEqual(
      changes.filter((change) => found.has(change.slice(1)) !== change.startsWith('+')),
      [],
    );
  }
  t.diagnostic(`${kills} kills, ${changes.length} acknowledged changes`);
});
