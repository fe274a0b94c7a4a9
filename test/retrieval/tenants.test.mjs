// Many indexes that are open at once, and share threads and a vocabulary.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ImageIndex, Vocabulary } from 'visual-words';
import { photo, QUERY, runScript, scratch } from '../support/helpers.mjs';

test('each keeps its own images, and goes on when the others close', async () => {
  const folder = scratch();
  const indexes = await Promise.all(
    Array.from({ length: 9 }, (_, i) => ImageIndex.open(path.join(folder, `${i}.vwi`))),
  );
  assert.equal(new Set(indexes.map(({ vocabulary }) => vocabulary)).size, 1);
  assert.ok(await indexes[0].vocabulary.equals(await Vocabulary.builtin()));
  await indexes[0].vocabulary.save(path.join(folder, 'words.vwv'));
  assert.ok(
    await indexes[0].vocabulary.equals(await Vocabulary.load(path.join(folder, 'words.vwv'))),
  );
  const features = await indexes[0].extract(photo('astronaut'));
  await Promise.all(indexes.map((index, i) => index.add(features, { id: `tenant ${i}` })));
  const tfidf = await ImageIndex.open(undefined, { scoring: 'tfidf' });
  assert.equal((await tfidf.info()).scoring, 'tfidf');
  await tfidf.close();

  for (const [i, index] of indexes.entries()) {
    assert.deepEqual(
      (await index.search(QUERY)).map(({ id }) => id),
      [`tenant ${i}`],
    );
    await Promise.all([index.close(), index.close()]);
    await assert.rejects(index.info(), { code: 'CLOSED' });
    assert.deepEqual(
      readdirSync(folder).filter((name) => name.startsWith(`${i}.`)),
      [`${i}.vwi`],
    );
  }
});

test('further indexes start no threads, and an open one keeps no process alive', async () => {
  const threads = await runScript(`
    let started = 0;
    process.on('worker', () => started++);
    for (let i = 0; i < 12; i++) await vw.ImageIndex.open();
    console.log(started);`);
  assert.equal(threads, 4);
});

test(
  'a closed index holds no file, though its thread lives on',
  { skip: process.platform !== 'linux' && 'it reads /proc' },
  async () => {
    const others = await Promise.all([1, 2, 3, 4].map(() => ImageIndex.open()));
    const folder = scratch();
    const held = () =>
      readdirSync('/proc/self/fd').filter((fd) => {
        try {
          return readlinkSync(`/proc/self/fd/${fd}`).startsWith(folder);
        } catch {
          return false;
        }
      });
    const index = await ImageIndex.open(path.join(folder, 'a.vwi'));
    await index.add(QUERY);
    assert.ok(held().length > 0);
    await index.close();
    assert.deepEqual(held(), []);
    await Promise.all(others.map((each) => each.close()));
  },
);

test('an index and its backup may lie at a long path with awkward characters', async () => {
  const folder = path.join(scratch(), 'a%20b #é'.padEnd(150, 'x'), 'y'.repeat(150));
  mkdirSync(folder, { recursive: true });
  const index = await ImageIndex.open(path.join(folder, 'a.vwi'));
  await index.add(photo('astronaut'), { id: 'a' });
  await index.backup(path.join(folder, 'b.vwi'));
  await index.close();
  const copy = await ImageIndex.open(path.join(folder, 'b.vwi'), { readOnly: true });
  assert.equal((await copy.identify(QUERY)).item, 'a');
  await copy.close();
  assert.deepEqual(readdirSync(folder).sort(), ['a.vwi', 'b.vwi']);
});
