import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { findDuplicates } from 'visual-words';
import { buildAt, newLocation, openNew } from '../../support/backend.mjs';
import { folderOf, namesOf } from '../../support/copies.mjs';
import { loadEdits, photo } from '../../support/helpers.mjs';
import { vocabulary } from '../../support/library.mjs';

const { applyEdit, COPIES } = await loadEdits();
const [cat, smallCat] = [
  readFileSync(photo('cat')),
  await sharp(photo('cat')).resize(250).toBuffer(),
];

async function indexed(t, files) {
  const [root, index] = [await folderOf(files), await openNew({ vocabulary })];
  t.after(() => index.close());
  await index.sync(root);
  return { root, index, at: (name) => path.join(root, name) };
}

test('an index answers as the files do, also after they have changed', async (t) => {
  const { root, index, at } = await indexed(t, {
    'a.jpg': cat,
    'b.jpg': cat,
    'c.jpg': smallCat,
    'd.jpg': readFileSync(photo('rocket')),
  });
  const expect = async (names) => {
    const groups = await index.duplicates();
    assert.deepEqual(namesOf(groups), names);
    assert.deepEqual(groups, await findDuplicates(root));
  };
  await expect([['a.jpg', 'b.jpg', 'c.jpg']]);
  assert.deepEqual(namesOf(await index.duplicates({ ids: [at('c.jpg')] })), [
    ['a.jpg', 'b.jpg', 'c.jpg'],
  ]);
  assert.deepEqual(await index.duplicates({ ids: [at('d.jpg')] }), []);
  await sharp(photo('rocket')).resize(300).toFile(at('b.jpg'));
  await expect([
    ['a.jpg', 'c.jpg'],
    ['d.jpg', 'b.jpg'],
  ]);
  rmSync(at('a.jpg'));
  await expect([['d.jpg', 'b.jpg']]);
  rmSync(at('b.jpg'));
  symlinkSync(at('d.jpg'), at('b.jpg'));
  await expect([]);
});

test('files on an absent drive are unchecked, and none of them is a keeper', async (t) => {
  const { index, at } = await indexed(t, {
    'drive/a.jpg': cat,
    'here/b.jpg': smallCat,
    'here/c.jpg': smallCat,
  });
  renameSync(at('drive'), at('away'));
  const groups = await index.duplicates();
  assert.deepEqual(namesOf(groups), [
    ['b.jpg', 'c.jpg'],
    ['a.jpg', 'b.jpg'],
  ]);
  const { keep, remove, pairs, images } = groups[1];
  assert.deepEqual(
    [keep, remove, pairs.map(({ relation }) => relation)],
    [null, [], ['unchecked']],
  );
  assert.match(images[0].unread, /a\.jpg/);
});

test('ids of your own are checked through read, as they are now', async (t) => {
  const index = await openNew({ vocabulary });
  t.after(() => index.close());
  const bucket = new Map([
    ['a', cat],
    ['b', cat],
    ['c', smallCat],
    ['d', readFileSync(photo('rocket'))],
  ]);
  await index.addAll(
    Array.from(bucket, ([id, image]) => ({ id, image, metadata: { small: id === 'c' } })),
  );
  const ask = async (options) =>
    (await index.duplicates(options)).map(({ keep, ids }) => [keep, ids.join('')]);
  const read = async (id) => bucket.get(id) ?? assert.fail('no such object');

  assert.deepEqual(await ask(), [[null, 'abc']]);
  assert.deepEqual(await ask({ read }), [['a', 'abc']]);
  assert.deepEqual(await ask({ read, where: { small: false } }), [['a', 'ab']]);
  assert.deepEqual(await ask({ read: () => photo('cat') }), []);
  bucket.set('b', readFileSync(photo('coffee')));
  assert.deepEqual(await ask({ read }), [['a', 'ac']]);
  bucket.delete('c');
  assert.deepEqual(await ask({ read }), [[null, 'ac']]);
});

test('entries that were added as features are paired by them, or checked through read', async (t) => {
  const index = await openNew({ maxFeatures: 300 });
  t.after(() => index.close());
  const sources = [photo('astronaut'), await applyEdit(photo('astronaut'), COPIES.recompressed)];
  const sets = await Promise.all(
    sources.map(async (each) => ({ ...(await index.extract(each)), vectors: undefined })),
  );
  await index.addAll(Array.from({ length: 40 }, (_, i) => ({ id: `${i}`, image: sets[i % 2] })));
  const sizes = async (options) =>
    (await index.duplicates(options)).map(({ kind, ids }) => [kind, ids.length]);
  assert.deepEqual(await sizes(), [['unchecked', 40]]);
  assert.deepEqual(
    await sizes({ read: (id) => readFileSync(photo(id < 30 ? 'astronaut' : 'cat')) }),
    [
      ['copies', 30],
      ['copies', 10],
    ],
  );
});

for (const learned of [false, true]) {
  test(`related finds every kind of edit, with a ${learned ? 'learned' : 'built-in'} vocabulary`, async (t) => {
    const edits = Object.entries(COPIES).filter(([name]) => name !== 'recompressed');
    const root = await folderOf(
      Object.fromEntries([
        ...['astronaut', 'coffee', 'cat', 'camera'].map((name) => [
          `${name}.jpg`,
          readFileSync(photo(name)),
        ]),
        ...['astronaut', 'coffee'].flatMap((scene) =>
          edits.map(([name, edit]) => [`${scene} ${name}.jpg`, applyEdit(photo(scene), edit)]),
        ),
      ]),
    );
    const index = learned
      ? (await buildAt(newLocation(), root, { words: 1000 })).index
      : await openNew();
    t.after(() => index.close());
    await index.sync(root);
    const sizes = async (options) =>
      (await index.duplicates({ related: true, ...options })).map(({ ids }) => ids.length);

    assert.deepEqual(await index.duplicates(), []);
    const groups = await index.duplicates({ related: true });
    assert.deepEqual(
      namesOf(groups).map((names) => [...new Set(names.map((name) => name.split(/[ .]/)[0]))]),
      [['astronaut'], ['coffee']],
    );
    for (const { a, b, mirrored, transform: h } of groups.flatMap(({ pairs }) => pairs)) {
      assert.equal(mirrored, a.includes('mirrored') !== b.includes('mirrored'));
      assert.equal(h[0] * h[4] - h[1] * h[3] < 0, mirrored);
    }
    assert.deepEqual(
      [await sizes(), await sizes({ mirror: false })],
      [
        [6, 6],
        [5, 5],
      ],
    );
    assert.deepEqual(
      await sizes({ ids: ['coffee.jpg', 'cat.jpg'].map((name) => path.join(root, name)) }),
      [6],
    );
    copyFileSync(photo('rocket'), path.join(root, 'coffee captioned.jpg'));
    assert.deepEqual(await sizes(), [6, 5]);
  });
}
