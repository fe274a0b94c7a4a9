import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { sift, Vocabulary } from 'visual-words';
import { buildAt, newLocation, openAt } from '../../support/backend.mjs';
import {
  collect,
  paint,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  scratch,
} from '../../support/helpers.mjs';
import { needsLinks } from '../../support/links.mjs';

const vocabulary = await Vocabulary.train(PHOTO_FOLDER, { words: 500, iterations: 3 });
const cat = await sift(photo('cat'));
const ids = async (index, options) => (await collect(index.entries(options))).map(({ id }) => id);

async function open(t, location = newLocation(), options = {}) {
  const index = await openAt(location, { vocabulary, ...options });
  t.after(() => index.close());
  return index;
}

test('a file is known by its real path, and by any other path to it', needsLinks, async (t) => {
  const index = await open(t);
  const link = path.join(scratch(), 'link.jpg');
  symlinkSync(photo('cat'), link);
  const entry = await index.add(path.relative('.', link), { metadata: { tags: ['pet'] } });
  assert.deepEqual(entry, {
    id: photo('cat'),
    metadata: { tags: ['pet'] },
    width: cat.width,
    height: cat.height,
    features: 1000,
  });
  assert.deepEqual(await index.get(link), entry);
  assert.equal(await index.remove(path.relative('.', photo('cat'))), 1);
  assert.equal(await index.has(photo('cat')), false);
});

test('ids are replaced, renamed and checked', async (t) => {
  const index = await open(t);
  await assert.rejects(index.add(readFileSync(photo('cat'))), /needs an id/);
  for (const id of ['', 'a\0b', '\ud800', 7])
    await assert.rejects(index.add(cat, { id }), TypeError);
  await index.add(cat, { id: 'a', metadata: { old: true } });
  await index.add(photo('astronaut'), { id: 'a' });
  await index.add(
    paint(9, 9, () => 0),
    { id: '空白' },
  );
  assert.deepEqual((await index.get('a')).metadata, {});
  await assert.rejects(index.rename('a', '空白'), { code: 'ID_EXISTS' });
  await assert.rejects(index.rename('b', 'c'), { code: 'NOT_FOUND' });
  await index.rename('a', 'b');
  assert.deepEqual(await ids(index), ['b', '空白']);
  assert.deepEqual(
    (await index.search(QUERY)).map(({ id, verified }) => [id, verified]),
    [['b', true]],
  );
});

test('metadata that JSON would lose, or that is too large, is refused', async (t) => {
  const index = await open(t);
  for (const metadata of [{ a: NaN }, { a: new Map() }, { a: 1n }, { a: () => 1 }, [1], 'text'])
    await assert.rejects(index.add(cat, { id: 'a', metadata }), TypeError);
  await assert.rejects(index.add(cat, { id: 'a', metadata: { a: 'x'.repeat(70_000) } }), {
    code: 'LIMIT',
  });
  const circle = {};
  circle.self = circle;
  assert.equal((await index.addAll([{ id: 'a', image: cat, metadata: circle }])).failed, 1);
  assert.deepEqual(await ids(index), []);
});

test('where applies before the shortlist, and to entries and remove', async (t) => {
  const index = await open(t);
  await index.addAll(
    Array.from({ length: 50 }, (_, i) => ({
      id: `cat ${i}`,
      image: cat,
      metadata: { owner: 'ann', n: i },
    })),
  );
  await index.add(photo('coffee'), {
    id: 'cup',
    metadata: { owner: 'bo', tags: ['hot', 'drink'], n: '1' },
  });
  await index.add(photo('rocket'), { id: 'bare' });
  const cases = [
    [{ owner: 'bo' }, ['cup']],
    [{ owner: { not: 'ann' } }, ['bare', 'cup']],
    [{ n: 1 }, ['cat 1']],
    [{ n: { in: [2, 3, '1'] }, owner: 'ann' }, ['cat 2', 'cat 3']],
    [{ n: [4], owner: { not: ['bo'] } }, ['cat 4']],
    [{ tags: 'hot' }, ['cup']],
    [{ n: [] }, []],
    [{ constructor: 'Object' }, []],
  ];
  for (const [where, expected] of cases) {
    assert.deepEqual(
      (await index.search(cat, { where, top: 2, shortlist: 2 })).map(({ id }) => id).sort(),
      expected,
    );
    assert.deepEqual(await ids(index, { where }), expected);
  }
  for (const where of [{ owner: undefined }, { n: { above: 1 } }, { n: {} }, 'owner'])
    await assert.rejects(index.search(cat, { where }), TypeError);
  for (const target of [{ where: {} }, { where: undefined }, {}])
    await assert.rejects(index.remove(target), TypeError);
  assert.equal(await index.remove({ where: { owner: 'ann' } }), 50);
  assert.deepEqual(await ids(index), ['bare', 'cup']);
});

test('addAll runs whether it is awaited, iterated or left alone', async (t) => {
  const index = await open(t);
  const source = (name) => [
    { id: name, image: cat },
    { id: 'bad', image: Buffer.from('junk') },
    cat,
  ];
  const counts = { added: 1, failed: 1, unsupported: 1, passedOver: {} };
  assert.deepEqual(await index.addAll(source('awaited')), counts);
  const batch = index.addAll(source('iterated'));
  assert.deepEqual(
    (await collect(batch)).map(({ id, error }) => [id, error?.name]),
    [
      ['iterated', undefined],
      ['bad', 'VisualWordsError'],
      ['2', 'TypeError'],
    ],
  );
  assert.deepEqual(await batch, counts);
  const unwatched = index.addAll(source('left'));
  while (!(await index.has('left'))) await sleep(5);
  assert.equal((await collect(unwatched)).length, 3);
});

test('addAll keeps its order, stops when it is left, and rejects when its source throws', async (t) => {
  const index = await open(t);
  await index.addAll([
    { id: 'same', image: photo('gravel') },
    { id: 'same', image: cat, metadata: { last: true } },
  ]);
  assert.deepEqual((await index.get('same')).metadata, { last: true });

  let given = 0;
  function* endless() {
    for (;;) yield { id: `${given++}`, image: cat };
  }
  for await (const { id } of index.addAll(endless())) if (id === '3') break;
  const stopped = given;
  await sleep(200);
  assert.ok(given <= stopped + 1 && stopped < 400);

  async function* failing() {
    yield { id: 'kept', image: cat };
    throw new Error('the source broke');
  }
  await assert.rejects(async () => await index.addAll(failing()), /the source broke/);
  assert.ok(await index.has('kept'));
  await assert.rejects(collect(index.addAll(path.join(scratch(), 'missing'))), {
    code: 'NOT_FOUND',
  });
});

test('closing rejects searches and later calls, but lets an add finish', async (t) => {
  const file = newLocation();
  const index = await open(t, file);
  const searching = assert.rejects(index.search(QUERY), { code: 'CLOSED' });
  const stalled = index.addAll({
    [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }),
  });
  const batch = assert.rejects(async () => await stalled, { code: 'CLOSED' });
  const adding = index.add(photo('cat'));
  await Promise.all([index.close(), index.close(), searching, batch, adding]);
  const calls = [
    () => index.add(cat, { id: 'a' }),
    () => index.search(cat),
    () => index.identify(cat),
    () => index.get('a'),
    () => index.remove('a'),
    () => index.rename('a', 'b'),
    () => index.rebase('a', 'b'),
    () => index.sync(PHOTO_FOLDER),
    () => index.addAll([]),
    () => index.duplicates(),
    () => index.info(),
    () => index.extract(QUERY),
    () => ids(index),
  ];
  for (const call of calls) await assert.rejects(async () => await call(), { code: 'CLOSED' });
  assert.deepEqual(await ids(await open(t, file)), [photo('cat')]);
});

test('an index carries its vocabulary and settings, and refuses others', async (t) => {
  const file = newLocation();
  const { index: built, added } = await buildAt(file, PHOTO_FOLDER, {
    words: 200,
    rootSift: false,
    maxFeatures: Infinity,
    maxPixels: 90_000,
  });
  const hits = await built.search(QUERY);
  await built.close();
  assert.deepEqual(added, PHOTOS.length);

  const index = await open(t, file, { vocabulary: undefined, readOnly: true });
  assert.deepEqual(await index.search(QUERY), hits);
  assert.deepEqual([index.settings.words, index.settings.maxFeatures], [200, Infinity]);
  await assert.rejects(index.search(cat), { code: 'SETTINGS_MISMATCH' });
  await assert.rejects(index.add(QUERY), { code: 'READ_ONLY' });
  for (const options of [{ rootSift: true }, { scoring: 'tfidf' }, { vocabulary }])
    await assert.rejects(openAt(file, options), { code: 'SETTINGS_MISMATCH', file });
  await assert.rejects(buildAt(file, PHOTO_FOLDER), /already there/);
  await assert.rejects(openAt(newLocation(), { rootSift: false }), { code: 'SETTINGS_MISMATCH' });
});

test('a missing index is not created for a reader', async () => {
  const missing = newLocation();
  for (const options of [{ readOnly: true }, { create: false }, { readOnly: true }])
    await assert.rejects(openAt(missing, options), { code: 'NOT_FOUND', file: missing });
});

test('any id and any metadata come back as they went in, and are found by their values', async (t) => {
  const index = await open(t);
  const blank = await sift(paint(1, 1, () => 0));
  const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((id) => !id.includes('\0'));
  const items = (
    await fc.sample(
      fc.record({ id: text, metadata: fc.dictionary(fc.string(), fc.jsonValue()) }),
      40,
    )
  )
    .concat({
      id: 'é'.repeat(2000),
      metadata: { ['__proto__']: 'x'.repeat(40_000), 'a.b': 1, a: null },
    })
    .map(({ id, metadata }, i) => ({ id: id + i, metadata: JSON.parse(JSON.stringify(metadata)) }));
  await index.addAll(items.map((item) => ({ ...item, image: blank })));
  assert.deepEqual(
    (await collect(index.entries())).map(({ id, metadata }) => ({ id, metadata })),
    items.toSorted((a, b) => Buffer.compare(Buffer.from(a.id), Buffer.from(b.id))),
  );
  assert.equal(await index.remove({ where: { a: { not: null }, 'a.b': 1 } }), 0);
  const where = { ['__proto__']: 'x'.repeat(40_000), 'a.b': 1, a: null };
  assert.equal(await index.remove({ where }), 1);
  assert.equal((await index.info()).images, 40);
});

test('entries and remove reach past their first page', async (t) => {
  const index = await open(t);
  const image = await sift(paint(1, 1, () => 0));
  const all = Array.from({ length: 1200 }, (_, i) => `${1000 + i}`);
  await index.addAll(all.map((id) => ({ id, image, metadata: { kept: id < '1010' } })));
  assert.deepEqual(await ids(index), all);
  assert.equal(await index.remove({ where: { kept: false } }), 1190);
  assert.deepEqual(await ids(index), all.slice(0, 10));
});

test('of two renames of one image, one wins', async (t) => {
  const index = await open(t);
  for (const targets of [
    ['y', 'z'],
    ['y', 'y'],
  ]) {
    await index.add(cat, { id: 'x' });
    const results = await Promise.allSettled(targets.map((to) => index.rename('x', to)));
    const winners = targets.filter((_, i) => results[i].status === 'fulfilled');
    assert.deepEqual([winners.length, await ids(index)], [1, winners]);
    await index.remove(winners);
  }
});
