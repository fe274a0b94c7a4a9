// Once a file is seen again, at the same path or with the same content, its metadata is there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { openAt } from '../../support/backend.mjs';
import { collect, photo, QUERY, scratch } from '../../support/helpers.mjs';
import { library } from '../../support/library.mjs';

const POSIX = { skip: process.platform === 'win32' && 'it needs links and raw names' };
const FILES = { 'a.jpg': 'astronaut', 'sub/b.jpg': 'cat' };
const INTACT = { 'a.jpg': 'a.jpg', 'sub/b.jpg': 'sub/b.jpg' };
const edit = await sharp(photo('astronaut')).modulate({ brightness: 1.2 }).jpeg().toBuffer();
const setAside = async (index) => (await index.info()).setAside;

test('a deleted file leaves searches at once, and comes back with its metadata after closing', async (t) => {
  const { root, at, location, index, sync } = await library(t, FILES);
  fs.rmSync(at('a.jpg'));
  assert.deepEqual(await sync(), { unchanged: 1, removed: 1 });
  assert.deepEqual(await index.search(QUERY, { where: { name: 'a.jpg' } }), []);
  assert.deepEqual([await index.has(at('a.jpg')), await setAside(index)], [false, 1]);
  await index.close();

  const again = await openAt(location);
  t.after(() => again.close());
  fs.copyFileSync(photo('astronaut'), at('back.jpg'));
  await again.sync(root);
  const [hit] = await again.search(QUERY, { where: { name: 'a.jpg' } });
  assert.deepEqual([hit.id, await setAside(again)], [at('back.jpg'), 0]);
});

test('remove and prune forget what is set aside', async (t) => {
  for (const forget of [
    async ({ index, at }) => assert.equal(await index.remove(at('a.jpg')), 1),
    async ({ index }) => assert.equal(await index.remove({ where: { name: 'a.jpg' } }), 1),
    ({ sync, root }) => sync(root, { prune: true }),
  ]) {
    const folder = await library(t, { ...FILES, 'c.jpg': 'text' });
    const { at, index, sync, state } = folder;
    fs.rmSync(at('a.jpg'));
    await sync();
    await index.remove({ where: { name: 'other' } });
    await sync(at('sub'), { prune: true });
    assert.equal(await setAside(index), 1);
    await forget(folder);
    fs.copyFileSync(photo('astronaut'), at('a.jpg'));
    await sync();
    assert.deepEqual(await state(), { ...INTACT, 'a.jpg': undefined, 'c.jpg': 'c.jpg' });
  }
});

test('a folder that has moved and left a link has one entry a file', POSIX, async (t) => {
  for (const addedAgain of [false, true]) {
    const { root, at, index, sync, state } = await library(t, FILES);
    fs.renameSync(root, `${root}2`);
    fs.symlinkSync(`${root}2`, root);
    if (addedAgain) await index.addAll(root);
    fs.writeFileSync(at('a.jpg'), edit);
    await sync();
    assert.equal(await index.rebase(root, `${root}2`), 0);
    assert.deepEqual(
      [await state(), await setAside(index), await sync()],
      [{ '../photos2/a.jpg': 'a.jpg', '../photos2/sub/b.jpg': 'sub/b.jpg' }, 0, { unchanged: 2 }],
    );
  }
});

test('hard links to one file are one image, in any folder', POSIX, async (t) => {
  const { at, index, sync, state } = await library(t, FILES);
  const other = path.join(scratch(), 'c.jpg');
  for (const link of [at('0.jpg'), other]) fs.linkSync(at('a.jpg'), link);
  assert.deepEqual([await sync(), await sync(path.dirname(other))], [{ unchanged: 2 }, {}]);
  assert.deepEqual(await state(), INTACT);
  assert.equal((await index.get(other)).id, at('a.jpg'));
  fs.rmSync(at('a.jpg'));
  await sync();
  assert.deepEqual(await state(), { '0.jpg': 'a.jpg', 'sub/b.jpg': 'sub/b.jpg' });
});

test(
  'a folder whose name is not UTF-8 costs no metadata',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const { root, at, sync, state } = await library(t, FILES);
    const latin = Buffer.concat([Buffer.from(`${root}/caf`), Buffer.from([0xe9])]);
    fs.renameSync(at('sub'), latin);
    await sync(root, { prune: true });
    fs.renameSync(latin, at('café'));
    await sync();
    assert.deepEqual(await state(), { 'a.jpg': 'a.jpg', 'café/b.jpg': 'sub/b.jpg' });
  },
);

test('another drive in the same place, even with the same names, costs none', async (t) => {
  const { root, at, index, sync, state } = await library(t, FILES);
  const swap = async () => {
    for (const [from, to] of [
      ['', 'x'],
      ['2', ''],
      ['x', '2'],
    ])
      fs.renameSync(root + from, root + to);
    await sync();
    return state();
  };
  fs.cpSync(photo('coffee'), `${root}2/a.jpg`);
  fs.cpSync(photo('rocket'), `${root}2/c.jpg`);
  await swap();
  await index.add(at('a.jpg'), { metadata: { name: 'the second' } });
  assert.deepEqual(await swap(), INTACT);
  assert.deepEqual(await swap(), { 'a.jpg': 'the second', 'c.jpg': undefined });
});

test('an edit under the old name of a renamed photo shares its metadata', async (t) => {
  for (const syncsBetween of [false, true]) {
    const { at, index, sync, state } = await library(t, FILES);
    fs.renameSync(at('a.jpg'), at('original.jpg'));
    if (syncsBetween) await sync();
    fs.writeFileSync(at('a.jpg'), edit);
    await sync();
    assert.deepEqual(
      [await state(), await setAside(index)],
      [{ ...INTACT, 'original.jpg': 'a.jpg' }, 0],
    );
  }
});

test('another picture at a path that a photo has left is a new image', async (t) => {
  const { at, sync, state } = await library(t, FILES);
  fs.renameSync(at('a.jpg'), at('filed.jpg'));
  await sync();
  fs.copyFileSync(photo('coffee'), at('a.jpg'));
  await sync();
  assert.deepEqual(await state(), { ...INTACT, 'a.jpg': undefined, 'filed.jpg': 'a.jpg' });
});

test('metadata follows a photo to a second root, whichever is synced first', async (t) => {
  for (const files of [FILES, { 'a.jpg': 'astronaut' }])
    for (const order of [
      [0, 1],
      [1, 0],
    ]) {
      const { root, at, index, sync } = await library(t, files);
      const roots = [root, scratch()];
      const moved = path.join(roots[1], 'm.jpg');
      fs.copyFileSync(at('a.jpg'), moved);
      fs.rmSync(at('a.jpg'));
      for (const i of order) await sync(roots[i]);
      assert.deepEqual((await index.get(moved)).metadata, { name: 'a.jpg' });
    }
});

test('a photo that is moved and edited gets it back with its path or its content', async (t) => {
  for (const [undo, name] of [
    [(at) => fs.renameSync(at('m.jpg'), at('a.jpg')), 'a.jpg'],
    [(at) => fs.copyFileSync(photo('astronaut'), at('m.jpg')), 'm.jpg'],
  ]) {
    const { at, index, sync, state } = await library(t, FILES);
    fs.rmSync(at('a.jpg'));
    fs.writeFileSync(at('m.jpg'), edit);
    await sync();
    await index.search(QUERY);
    undo(at);
    await sync();
    assert.deepEqual(await state(), { [name]: 'a.jpg', 'sub/b.jpg': 'sub/b.jpg' });
    assert.equal((await index.search(QUERY, { where: { name: 'a.jpg' } }))[0].id, at(name));
  }
});

test('a copy takes over from its deleted original, also in another root', async (t) => {
  const { at, index, sync } = await library(t, FILES);
  const copies = [at('copy.jpg'), path.join(scratch(), 'copy.jpg')];
  for (const copy of copies) fs.copyFileSync(at('a.jpg'), copy);
  await sync(copies);
  fs.rmSync(at('a.jpg'));
  await sync();
  for (const copy of copies) assert.deepEqual((await index.get(copy)).metadata, { name: 'a.jpg' });
  assert.equal(await setAside(index), 0);
});

test("a sync in the middle of an editor's save costs none", async (t) => {
  for (const aside of ['a.jpg~', 'a.old.jpg']) {
    const { at, sync, state } = await library(t, FILES);
    fs.renameSync(at('a.jpg'), at(aside));
    await sync();
    fs.writeFileSync(at('a.jpg'), edit.subarray(0, 900));
    await sync();
    fs.writeFileSync(at('a.jpg'), edit);
    fs.rmSync(at(aside));
    await sync();
    assert.deepEqual(await state(), INTACT);
  }
});

test('equal files keep their own metadata when their folder goes and returns', async (t) => {
  const files = { 'x/1/a.jpg': 'cat', 'x/2/a.jpg': 'cat', 'x/2/b.jpg': 'cat', 'c.jpg': 'text' };
  const { at, sync, state } = await library(t, files);
  const away = path.join(scratch(), 'x');
  fs.renameSync(at('x'), away);
  await sync();
  fs.cpSync(away, at('y'), { recursive: true });
  await sync();
  assert.deepEqual(
    await state(),
    Object.fromEntries(Object.keys(files).map((name) => [name.replace('x', 'y'), name])),
  );
});

test('rebase takes along what is set aside', async (t) => {
  const { root, at, index, sync } = await library(t, FILES);
  fs.rmSync(at('a.jpg'));
  await sync();
  fs.renameSync(root, `${root}2`);
  await index.rebase(root, `${root}2`);
  fs.writeFileSync(`${root}2/a.jpg`, edit);
  await sync(`${root}2`);
  assert.deepEqual((await index.get(`${root}2/a.jpg`)).metadata, { name: 'a.jpg' });
});

test('new content with the old size and time is noticed', async (t) => {
  const { at, index, sync } = await library(t, {});
  const padded = (name) => Buffer.concat([fs.readFileSync(photo(name))], 200_000);
  fs.mkdirSync(at(''));
  for (const name of ['cat', 'astronaut']) {
    fs.writeFileSync(at('a.jpg'), padded(name));
    fs.utimesSync(at('a.jpg'), 1e9, 1e9);
    assert.deepEqual(await sync(), { added: 1 });
  }
  assert.equal((await index.identify(QUERY)).hit.id, at('a.jpg'));
});

/** Runs `write` once a sync has read the index and the folder, and before it has changed anything. */
async function whileSyncing(t, { root, sync }, write) {
  const { stat } = fs.promises;
  let writing;
  // The last thing that a sync looks at is the file that it misses.
  t.mock.method(fs.promises, 'stat', async (file, ...rest) => {
    try {
      return await stat(file, ...rest);
    } catch (error) {
      if (writing === undefined && String(file).endsWith('gone.jpg')) await (writing = write());
      throw error;
    }
  });
  await sync(root);
  t.mock.restoreAll();
  assert.ok(writing);
}

test('a sync undoes no write that was acknowledged while it ran', async (t) => {
  const names = ['gone', 'changed', 'removed', 'moved', 'touched'];
  const photos = ['astronaut', 'cat', 'coffee', 'rocket', 'text'];
  const folder = await library(
    t,
    Object.fromEntries(names.map((name, i) => [`${name}.jpg`, photos[i]])),
  );
  const { at, index, state } = folder;
  fs.renameSync(at('gone.jpg'), at('gone.bak'));
  for (const name of ['changed', 'removed', 'new']) fs.writeFileSync(at(`${name}.jpg`), edit);
  fs.renameSync(at('moved.jpg'), at('target.jpg'));
  fs.utimesSync(at('touched.jpg'), 1e9, 1e9);
  const written = ['gone.jpg', 'changed.jpg', 'new.jpg', 'target.jpg', 'touched.jpg'];
  await whileSyncing(t, folder, async () => {
    fs.renameSync(at('gone.bak'), at('gone.jpg'));
    for (const name of written) await index.add(at(name), { metadata: { name: 'later' } });
    await index.remove(at('removed.jpg'));
  });
  assert.deepEqual(await state(), {
    ...Object.fromEntries(written.map((name) => [name, 'later'])),
    'moved.jpg': 'moved.jpg',
  });
  assert.equal(await setAside(index), 0);
});

test('metadata that is written while a changed file is being extracted stays', async (t) => {
  const { root, at, index } = await library(t, FILES);
  fs.writeFileSync(at('a.jpg'), edit);
  const features = await index.extract(edit);
  let writing;
  const onProgress = () =>
    (writing ??= index.add(features, { id: at('a.jpg'), metadata: { n: 2 } }));
  await collect(index.sync(root, { onProgress }));
  await writing;
  assert.deepEqual((await index.get(at('a.jpg'))).metadata, { n: 2 });
});
