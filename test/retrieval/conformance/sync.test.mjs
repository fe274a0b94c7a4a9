import assert from 'node:assert/strict';
import {
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { collect, photo, QUERY, scratch } from '../../support/helpers.mjs';
import { library, within } from '../../support/library.mjs';

test('an untidy folder: images are indexed, broken ones named, the rest passed over', async (t) => {
  const { root, at, index } = await library(t, {});
  mkdirSync(at('sub/.cache'), { recursive: true });
  const good = ['UPPER.JPG', 'sub/фото 写真 🌅.jpeg'];
  for (const name of [...good, '._x.jpg', 'sub/.cache/thumb.jpg'])
    copyFileSync(photo('cat'), at(name));
  await sharp(photo('coffee')).png().toFile(at('really-png.jpg'));
  writeFileSync(at('cut.jpg'), readFileSync(photo('cat')).subarray(0, 5000));
  writeFileSync(at('empty.png'), '');
  writeFileSync(at('notes.txt'), 'words');
  symlinkSync(root, at('sub/loop'));
  symlinkSync(at('self.jpg'), at('self.jpg'));
  symlinkSync(at('UPPER.JPG'), at('alias.jpg'));

  const results = await collect(index.sync(root));
  const named = (status) =>
    results
      .filter((result) => result.status === status)
      .map(({ id }) => within(root, id))
      .sort();
  assert.deepEqual(named('added'), [...good, 'really-png.jpg'].sort());
  assert.deepEqual(named('failed'), ['cut.jpg', 'empty.png']);
  assert.equal(results.length, 5);
  for (const { id, error } of results)
    assert.ok(error === undefined || error.message.startsWith(id));
});

test('only changes are processed, and metadata follows each file', async (t) => {
  const { at, index, sync, state } = await library(t, {
    'same.jpg': 'cat',
    'touched.jpg': 'coffee',
    'edited.jpg': 'rocket',
    'old/moved.jpg': 'camera',
    'old/deleted.jpg': 'text',
  });
  assert.deepEqual(await sync(), { unchanged: 5 });
  utimesSync(at('touched.jpg'), 1e9, 1e9);
  copyFileSync(photo('astronaut'), at('edited.jpg'));
  renameSync(at('old/moved.jpg'), at('here.jpg'));
  rmSync(at('old/deleted.jpg'));
  copyFileSync(at('same.jpg'), at('copy.jpg'));
  assert.deepEqual(await sync(), { added: 2, unchanged: 2, moved: 1, removed: 1 });
  assert.deepEqual(await state(), {
    'copy.jpg': undefined,
    'edited.jpg': 'edited.jpg',
    'here.jpg': 'old/moved.jpg',
    'same.jpg': 'same.jpg',
    'touched.jpg': 'touched.jpg',
  });
  assert.equal((await index.search(QUERY))[0].id, at('edited.jpg'));
  assert.deepEqual(
    (await index.duplicates()).map(({ ids }) => ids),
    [[at('same.jpg'), at('copy.jpg')]],
  );
  assert.deepEqual(await sync(), { unchanged: 5 });
});

test('files may swap names, and a whole folder may be renamed', async (t) => {
  const { root, at, sync, state } = await library(t, { 'a.jpg': 'cat', 'b.jpg': 'coffee' });
  for (const [from, to] of [
    ['a.jpg', 'x'],
    ['b.jpg', 'a.jpg'],
    ['x', 'b.jpg'],
  ])
    renameSync(at(from), at(to));
  assert.deepEqual(await sync(), { moved: 2 });
  assert.deepEqual(await state(), { 'a.jpg': 'b.jpg', 'b.jpg': 'a.jpg' });
  renameSync(root, `${root}2`);
  assert.deepEqual(await sync(`${root}2`), { moved: 2 });
  assert.deepEqual(await state(), { '../photos2/a.jpg': 'b.jpg', '../photos2/b.jpg': 'a.jpg' });
});

test('a file that has become unreadable keeps its entry', async (t) => {
  const { at, sync, state } = await library(t, { 'a.jpg': 'cat' });
  writeFileSync(at('a.jpg'), Buffer.from('ffd8ffe0', 'hex'));
  assert.deepEqual([await sync(), await state()], [{ failed: 1 }, { 'a.jpg': 'a.jpg' }]);
});

test('nothing is dropped for a drive that is away', async (t) => {
  const { root, at, sync, state } = await library(t, {
    'a.jpg': 'cat',
    'usb/b.jpg': 'coffee',
    'usb/deep/c.jpg': 'rocket',
  });
  const [before, away] = [await state(), scratch()];
  renameSync(root, path.join(away, 'all'));
  await assert.rejects(sync(), { code: 'NOT_FOUND' });
  mkdirSync(root);
  assert.deepEqual(await sync(), { absent: 3 });
  rmSync(root, { recursive: true });
  renameSync(path.join(away, 'all'), root);

  renameSync(at('usb'), path.join(away, 'usb'));
  mkdirSync(at('usb'));
  assert.deepEqual([await sync(), await state()], [{ unchanged: 1, absent: 2 }, before]);
  assert.deepEqual(await sync(root, { prune: true }), { unchanged: 1, removed: 2 });
});

test('a sync leaves other folders and other ids alone', async (t) => {
  const { at, index, sync, state } = await library(t, { 'a/1.jpg': 'cat', 'ab/2.jpg': 'coffee' });
  await index.add(photo('rocket'), { id: at('a/named.jpg') });
  rmSync(at('ab/2.jpg'));
  assert.deepEqual(await sync(at('a')), { unchanged: 1 });
  assert.equal(Object.keys(await state()).length, 3);
});

test('rebase follows a folder without reading it, all or nothing', async (t) => {
  const { at, index, sync, state } = await library(t, {
    'old/a.jpg': 'cat',
    'old/b.jpg': 'coffee',
    'older/c.jpg': 'rocket',
    'taken/b.jpg': 'text',
  });
  const before = await state();
  await assert.rejects(index.rebase(at('old'), at('taken')), { code: 'ID_EXISTS' });
  assert.deepEqual(await state(), before);
  assert.equal(await index.rebase(`${at('old')}/`, at('new')), 2);
  assert.deepEqual(Object.keys(await state()), [
    'new/a.jpg',
    'new/b.jpg',
    'older/c.jpg',
    'taken/b.jpg',
  ]);
  renameSync(at('old'), at('new'));
  assert.deepEqual(await sync(), { unchanged: 4 });
});

test('two syncs that have planned the same moves leave each file with its own image', async (t) => {
  const { root, at, index, sync, state } = await library(t, {
    '1.jpg': 'astronaut',
    '2.jpg': 'cat',
  });
  renameSync(at('2.jpg'), at('3.jpg'));
  renameSync(at('1.jpg'), at('2.jpg'));
  await Promise.all([index.sync(root), index.sync(root), index.sync(root)]);
  assert.deepEqual(
    [await state(), await sync()],
    [{ '2.jpg': '1.jpg', '3.jpg': '2.jpg' }, { unchanged: 2 }],
  );
  assert.equal((await index.search(QUERY))[0].id, at('2.jpg'));
});
