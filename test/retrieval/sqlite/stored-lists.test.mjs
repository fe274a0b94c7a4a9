// The oracle is the same index without its files of lists, which then builds them from its rows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { ImageIndex, Vocabulary } from 'visual-words';
import { finish, random, scratch, script, start } from '../../support/helpers.mjs';
import { querySql, runSql } from '../../support/sql.mjs';

// A run is full at 2²¹ features, so 128 of these images make one.
const [FEATURES, RUN, IMAGES] = [2 ** 14, 128, 260];
const POSIX = process.platform !== 'win32';
const next = random(5);
const pool = Uint8Array.from({ length: 128 * 3 * FEATURES }, () => 256 * next());
const keypoints = new Float32Array(5 * FEATURES).fill(2);
const image = (n) => ({
  count: FEATURES,
  keypoints,
  descriptors: pool.subarray(128 * 100 * n, 128 * (100 * n + FEATURES)),
  width: 9,
  height: 9,
  settings: { rootSift: true, maxPixels: Infinity },
});
const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);
const items = (numbers) =>
  numbers.map((n) => ({ id: `${n}`, image: image(n), metadata: { odd: n % 2 } }));

const folderOf = (file) => `${file}-lists`;
const listsOf = (file) =>
  fs.readdirSync(folderOf(file)).map((name) => path.join(folderOf(file), name));

async function using(file, options, work) {
  const index = await ImageIndex.open(file, options);
  try {
    return await work(index);
  } finally {
    await index.close();
  }
}

const rankings = (index) =>
  Promise.all([
    index.search({ id: '100' }, { top: Infinity, verify: false }),
    index.search({ id: '200' }, { top: 9, verify: false, where: { odd: 1 } }),
  ]);
const rankingsOf = (file) => using(file, { readOnly: true }, rankings);

async function rankingsFromRows(file) {
  fs.renameSync(folderOf(file), `${file}-aside`);
  const result = await rankingsOf(file);
  assert.ok(!fs.existsSync(folderOf(file)), 'a reader creates nothing');
  fs.renameSync(`${file}-aside`, folderOf(file));
  return result;
}

let original, expected;

function copy() {
  const [plain, folder] = [scratch(), path.join(scratch(), 'répertoire')];
  // On Windows, Node 22's cpSync garbles such a name.
  fs.cpSync(path.dirname(original), plain, { recursive: true });
  fs.renameSync(plain, folder);
  return path.join(folder, path.basename(original));
}

before(async () => {
  original = path.join(scratch(), 'index.vwi');
  fs.writeFileSync(original, '', { mode: 0o600 });
  const vocabulary = await Vocabulary.fromCentroids({ data: pool.slice(0, 128 * 64), dims: 128 });
  await using(original, { vocabulary }, (index) => index.addAll(items(range(0, IMAGES))));
  expected = await rankingsFromRows(original);
  assert.equal(expected[0].length, IMAGES);
});

test('each full run gets a file as private as the index, and opening uses it', async () => {
  assert.equal(listsOf(original).length, 2);
  if (POSIX)
    for (const lists of listsOf(original)) assert.equal(fs.statSync(lists).mode & 0o777, 0o400);
  const file = copy();
  // Opening reads no sketch of a stored run.
  runSql(file, 'DELETE FROM sketches WHERE key IN (1, 256)');
  await using(file, { readOnly: true }, () => undefined);
  fs.rmSync(folderOf(file), { recursive: true });
  await assert.rejects(ImageIndex.open(file, { readOnly: true }), { code: 'DAMAGED' });
});

test('changes reach mapped images, and a hollow file is written anew under a reader', async () => {
  const file = copy();
  const first = listsOf(file);
  await using(file, { readOnly: true }, async (reader) => {
    await using(file, { preload: false }, async (writer) => {
      await writer.remove('3');
      await writer.rename('4', 'four');
      await writer.add(image(300), { id: '130' });
    });
    assert.deepEqual(listsOf(file), first);
    const changed = await rankingsFromRows(file);
    assert.deepEqual(await rankings(reader), changed);
    assert.deepEqual(await rankingsOf(file), changed);

    await using(file, { preload: false }, async (writer) => {
      for (const n of [...range(10, 40), ...range(140, 170)]) await writer.remove(`${n}`);
    });
    const kept = listsOf(file).filter((lists) => first.includes(lists));
    assert.equal(listsOf(file).length - kept.length, 1);
    // Windows deletes no file while it is mapped.
    if (POSIX) assert.deepEqual(kept, []);
    const hollowed = await rankingsFromRows(file);
    assert.deepEqual(await rankings(reader), hollowed);
    assert.deepEqual(await rankingsOf(file), hollowed);
  });
});

test('eight files become one, under a reader and without the images that have gone', async () => {
  const file = path.join(scratch(), 'merged.vwi');
  const vocabulary = await Vocabulary.fromCentroids({ data: pool.slice(0, 128 * 64), dims: 128 });
  // A run is also full at 2¹² images.
  const small = (from, to) =>
    range(from, to).map((n) => ({
      id: `${n}`,
      metadata: { odd: n % 2 },
      image: {
        ...image(0),
        count: 3,
        keypoints: keypoints.subarray(0, 15),
        descriptors: pool.subarray(128 * n, 128 * (n + 3)),
      },
    }));
  const best = (index) =>
    Promise.all(
      ['6', '20000', '28000'].map((id) => index.search({ id }, { top: 5, verify: false })),
    );
  await using(file, { vocabulary }, (index) => index.addAll(small(0, 7 * 2 ** 12)));
  assert.equal(listsOf(file).length, 7);
  const followed = await using(file, { readOnly: true }, async (reader) => {
    await using(file, { preload: false }, async (writer) => {
      await writer.remove('7');
      await writer.addAll(small(7 * 2 ** 12, 8 * 2 ** 12));
    });
    return best(reader);
  });
  // The tests' own SQLite must not meet an index that this process has open.
  assert.equal(querySql(file, 'SELECT name FROM lists').length, 1);
  if (POSIX) assert.equal(listsOf(file).length, 1);
  assert.deepEqual(await using(file, { readOnly: true }, best), followed);
  runSql(file, 'DELETE FROM lists');
  assert.deepEqual(await using(file, { readOnly: true }, best), followed);
  assert.ok(followed[0].length > 1 && followed[0].every(({ id }) => id !== '7'));
});

test('damaged and forged files are passed over, and the next writer replaces them', async () => {
  const file = copy();
  const [lists] = listsOf(file);
  const intact = fs.readFileSync(lists);
  const edited = (at, value) => Buffer.from(intact).fill(value, at, at + 1);
  const replace = (bytes, checksum) => {
    fs.rmSync(lists);
    fs.writeFileSync(lists, bytes);
    runSql(
      file,
      `UPDATE lists SET checksum = ${crc32(checksum)} WHERE name = '${path.basename(lists)}'`,
    );
  };
  const [keys, starts] = [16, 16 + 12 * RUN];
  for (const forged of [
    Buffer.alloc(0),
    intact.subarray(0, -2),
    edited(0, 9),
    edited(12, 255),
    edited(keys + 3, 1),
    edited(starts + 7, 1),
    edited(intact.length - 131, 255),
  ]) {
    replace(forged, forged);
    assert.deepEqual(await rankingsOf(file), expected);
  }
  replace(Buffer.from(intact).fill(0, 4000, 9000), intact);
  assert.deepEqual(await rankingsOf(file), expected);

  await using(file, {}, (index) => index.addAll(items([IMAGES - 1])));
  assert.equal(listsOf(file).length, 2);
  assert.ok(!listsOf(file).includes(lists));
  assert.deepEqual(await rankingsOf(file), expected);
});

test('an index that has no such files gets them, also from two writers at once', async () => {
  const file = copy();
  runSql(file, 'DELETE FROM lists');
  const notes = path.join(folderOf(file), 'notes.txt');
  fs.writeFileSync(notes, 'mine');
  const orphans = listsOf(file);
  for (const each of orphans) fs.utimesSync(each, 0, 0);
  assert.deepEqual(await rankingsOf(file), expected);

  const add = () => using(file, { preload: false }, (index) => index.addAll(items([IMAGES - 1])));
  await Promise.all([add(), add()]);
  assert.equal(listsOf(file).length, 3);
  assert.deepEqual(
    listsOf(file).filter((each) => orphans.includes(each)),
    [notes],
  );
  assert.deepEqual(await rankingsOf(file), expected);
});

test('an index works on where its files of lists cannot be written', async () => {
  const file = copy();
  fs.rmSync(folderOf(file), { recursive: true });
  fs.writeFileSync(folderOf(file), 'in the way');
  await using(file, {}, async (index) => {
    assert.deepEqual(await index.addAll(items([IMAGES - 1])), {
      added: 1,
      failed: 0,
      unsupported: 0,
      passedOver: {},
    });
    assert.deepEqual(await rankings(index), expected);
  });
  assert.equal(fs.readFileSync(folderOf(file), 'utf8'), 'in the way');
});

test('a new index deletes the files that an earlier one of its name has left', async () => {
  const file = copy();
  fs.rmSync(file);
  await using(file, {}, () => assert.deepEqual(listsOf(file), []));
});

test('the folder follows the owner and permissions of its index', { skip: !POSIX }, async () => {
  const file = copy();
  const add = () => using(file, { preload: false }, (index) => index.addAll(items([IMAGES - 1])));
  fs.rmSync(folderOf(file), { recursive: true });
  fs.chmodSync(file, 0o660);
  if (process.getuid() === 0) fs.chownSync(file, 65534, 65534);
  await add();
  assert.equal(listsOf(file).length, 2);
  assert.equal(fs.statSync(folderOf(file)).mode & 0o777, 0o770);
  for (const each of [folderOf(file), ...listsOf(file)])
    assert.equal(fs.statSync(each).uid, fs.statSync(file).uid);
  fs.chmodSync(file, 0o600);
  await add();
  assert.equal(fs.statSync(folderOf(file)).mode & 0o777, 0o700);
});

test('a writer that is killed while it stores a file loses nothing', async () => {
  const file = copy();
  const changeOne = `
    const index = await vw.ImageIndex.open(input.file, { preload: false });
    await index.add({ data: new Uint8Array(64), width: 8, height: 8 }, { id: 'blank' });
    await index.remove('blank');
    await index.close();`;
  for (const delay of [0, 10, 60]) {
    for (const each of listsOf(file)) fs.rmSync(each);
    const child = start(script(changeOne, { file }));
    const ended = finish(child);
    while (listsOf(file).length === 0 && child.exitCode === null) await sleep(1);
    await sleep(delay);
    child.kill('SIGKILL');
    assert.equal((await ended).stderr, '');
    assert.notEqual(listsOf(file).length, 0);
    assert.deepEqual(await rankingsOf(file), expected);
  }
});
