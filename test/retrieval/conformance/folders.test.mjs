// What an index takes from a folder, what it leaves, and how it says so.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { buildAt, newLocation } from '../../support/backend.mjs';
import { collect, photo } from '../../support/helpers.mjs';
import { library, within } from '../../support/library.mjs';

/** A library with `a.jpg`, and with these files, which are not indexed yet. */
async function folderOf(t, names, content = fs.readFileSync(photo('text'))) {
  const made = await library(t, { 'a.jpg': 'cat' });
  for (const name of names) {
    fs.mkdirSync(path.dirname(made.at(name)), { recursive: true });
    fs.writeFileSync(made.at(name), content);
  }
  return made;
}

const namesIn = async ({ root }, batch) => (await collect(batch)).map(({ id }) => within(root, id));

test('the extensions of cameras are those of images', async (t) => {
  // A file's content chooses its decoder, so a JPEG shows that each name is taken.
  const names = 'HIF MPO jfif jpe jxl dng CR2 cr3 NEF arw raf orf rw2'
    .split(' ')
    .map((each) => `b.${each}`);
  const { sync } = await folderOf(t, names);
  assert.deepEqual(await sync(), { added: names.length, unchanged: 1 });
});

test('unsupported, damaged and other files are counted apart', async (t) => {
  const others = ['notes.txt', 'sub/MORE.TXT', 'clip.mov', 'README', '.DS_Store'];
  const { root, at, index } = await folderOf(t, ['b.psd', 'c.JP2', 'd.jpg', ...others], 'words');
  fs.writeFileSync(at('e.jpg'), fs.readFileSync(photo('cat')).subarray(0, 2000));
  const passedOver = { '.txt': 2, '.mov': 1, '': 1 };
  const counts = { failed: 1, unsupported: 3, passedOver };

  const run = index.sync(root);
  assert.deepEqual(
    (await collect(run)).map(({ id, status, error }) => [within(root, id), status, error?.code]),
    [
      ['a.jpg', 'unchanged', undefined],
      ['b.psd', 'unsupported', 'UNSUPPORTED_FORMAT'],
      ['c.JP2', 'unsupported', 'UNSUPPORTED_FORMAT'],
      ['d.jpg', 'unsupported', 'UNSUPPORTED_FORMAT'],
      ['e.jpg', 'failed', 'INVALID_IMAGE'],
    ],
  );
  assert.deepEqual(await run, {
    added: 0,
    unchanged: 1,
    moved: 0,
    removed: 0,
    absent: 0,
    ...counts,
  });
  for (const source of [root, [root], new Set([root])])
    assert.deepEqual(await index.addAll(source), { added: 1, ...counts });
  const built = await buildAt(newLocation(), root, { words: 10, exclude: '*.jp2' });
  await built.index.close();
  assert.deepEqual([built.skipped.length, built.passedOver], [3, passedOver]);
});

test('an unsupported file does not keep a deleted one in the index', async (t) => {
  const { at, sync } = await folderOf(t, ['b.psd']);
  fs.rmSync(at('a.jpg'));
  assert.deepEqual(await sync(), { removed: 1, unsupported: 1 });
});

test('bins and caches are skipped unless they are named, but originals are not', async (t) => {
  const wanted = [
    'My.photoslibrary/originals/0/b.jpg',
    'Old.photolibrary/Masters/Previews/b.jpg',
    'resources/b.jpg',
  ];
  const skipped = [
    ...[
      '@Recycle',
      '#recycle',
      'sub/@eaDir/a.jpg',
      '$RECYCLE.BIN',
      '#snapshot',
      'My Previews.lrdata',
    ],
    ...['My.photoslibrary/resources/derivatives', 'Old.photolibrary/Thumbnails'],
  ];
  const made = await folderOf(t, [...wanted, ...skipped.map((folder) => `${folder}/b.jpg`)]);
  const { root, at, index, sync } = made;
  assert.deepEqual((await namesIn(made, index.sync(root))).sort(), [...wanted, 'a.jpg'].sort());
  assert.deepEqual(await namesIn(made, index.addAll(at('My.photoslibrary'))), [wanted[0]]);
  assert.deepEqual(await sync(at('@Recycle')), { added: 1 });
});

test('exclude takes globs of names, of paths below the folder and of whole paths', async (t) => {
  const all = ['a.jpg', 'cafe\u0301/e.jpg', 'drafts/b.PNG', 'trip/c.png', 'trip/drafts/d.jpg'];
  const made = await folderOf(t, all.slice(1));
  const { root, at, index } = made;
  for (const [exclude, left] of [
    ['*.png', [2, 3]],
    ['drafts/', [2, 4]],
    ['trip/drafts', [4]],
    ['trip/*.{png,gif}', [3]],
    [
      ['caf\u00e9', '**/d.*'],
      [1, 4],
    ],
    [at('drafts').replaceAll(path.sep, '/'), [2]],
    ['**/photos/**', []],
    [[], []],
  ]) {
    const expected = all.filter((_, i) => !left.includes(i));
    assert.deepEqual(await namesIn(made, index.addAll(root, { exclude })), expected);
    assert.deepEqual(await namesIn(made, index.sync(root, { exclude })), expected);
  }
  for (const exclude of ['', [1], /png/])
    assert.throws(() => index.sync(root, { exclude }), TypeError);
});

test('entries that are skipped or excluded are left alone, even by pruning', async (t) => {
  const files = {
    'a.jpg': 'cat',
    '@Recycle/b.jpg': 'coffee',
    'c.jpg': 'text',
    'usb/d.jpg': 'rocket',
  };
  const { root, at, sync, state } = await library(t, files);
  const before = await state();
  fs.rmSync(at('usb'), { recursive: true });
  assert.deepEqual(await sync(root, { exclude: ['c.*', 'usb'], prune: true }), { unchanged: 1 });
  assert.deepEqual(await state(), before);
});

test('pruning spares the metadata of a file that has moved to a skipped place', async (t) => {
  const files = { 'a.jpg': 'cat', 'b.jpg': 'coffee', 'c.jpg': 'text', 'd.jpg': 'rocket' };
  const { root, at, index, sync, state } = await library(t, files);
  const moves = { 'b.jpg': '@Recycle/1.jpg', 'c.jpg': 'drafts/#recycle/2.jpg' };
  for (const [from, to] of Object.entries(moves)) {
    fs.mkdirSync(path.dirname(at(to)), { recursive: true });
    fs.renameSync(at(from), at(to));
  }
  fs.rmSync(at('d.jpg'));
  assert.deepEqual(await sync(root, { exclude: 'drafts', prune: true }), {
    unchanged: 1,
    removed: 3,
  });
  assert.equal((await index.info()).setAside, 2);
  for (const to of Object.values(moves)) fs.renameSync(at(to), at(path.basename(to)));
  await sync();
  assert.deepEqual(await state(), { 'a.jpg': 'a.jpg', '1.jpg': 'b.jpg', '2.jpg': 'c.jpg' });
});

test(
  'names that are not UTF-8 have ids of their own',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const { root, at, index, sync, state } = await folderOf(t, []);
    const latin = (name) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')]);
    fs.mkdirSync(latin('\xe9t\xe9'));
    const files = [
      [latin('\xe9t\xe9/\xe8.jpg'), '\ufffd%E9t\ufffd%E9/\ufffd%E8.jpg', 'coffee'],
      [latin('\xe8.jpg'), '\ufffd%E8.jpg', 'rocket'],
      [latin('\xe9.jpg'), '\ufffd%E9.jpg', 'astronaut'],
      [at('\ufffd.jpg'), '\ufffd.jpg', 'camera'],
      [at('\ufffd%E9.jpg'), '\ufffd%EF\ufffd%BF\ufffd%BD%E9.jpg', 'text'],
    ];
    for (const [file, , source] of files) fs.copyFileSync(photo(source), file);
    assert.deepEqual(await sync(), { added: 5, unchanged: 1 });
    for (const [, name, source] of files) {
      assert.equal((await index.search(photo(source)))[0].id, at(name));
      await index.add(at(name), { metadata: { name: source } });
      assert.equal((await index.get(at(name))).metadata.name, source);
    }
    assert.deepEqual(await sync(root, { prune: true }), { unchanged: 6 });

    fs.renameSync(latin('\xe9t\xe9'), latin('\xff'));
    fs.rmSync(latin('\xe8.jpg'));
    assert.deepEqual(await sync(), { unchanged: 4, moved: 1, removed: 1 });
    assert.equal(await index.remove(at('\ufffd%E9.jpg')), 1);
    assert.deepEqual(await state(), {
      'a.jpg': 'a.jpg',
      '\ufffd%FF/\ufffd%E8.jpg': 'coffee',
      '\ufffd.jpg': 'camera',
      [files[4][1]]: 'text',
    });
  },
);
