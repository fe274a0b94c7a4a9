// Every call that takes `where` agrees with a plain reading of its rules.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ImageIndex, sift, Vocabulary } from 'visual-words';
import { CLUSTER, newLocation, openAt, openNew } from '../../support/backend.mjs';
import { restoreDump, unpackGolden } from '../../support/golden.mjs';
import { cli, collect, photo, PHOTO_FOLDER, random } from '../../support/helpers.mjs';

const vocabulary = await Vocabulary.train(PHOTO_FOLDER, { words: 200, iterations: 2 });
const cat = await sift(photo('cat'));

/** Some of the cat's features, so that all images share words and their scores differ. */
const part = (from, count) => ({
  ...cat,
  count,
  keypoints: cat.keypoints.slice(5 * from, 5 * (from + count)),
  descriptors: cat.descriptors.slice(128 * from, 128 * (from + count)),
});

const sortable = (text) =>
  Array.from(text, (each) => each.codePointAt(0).toString(16).padStart(6, '0')).join('');
const ORDERS = {
  gt: (a, b) => a > b,
  gte: (a, b) => a >= b,
  lt: (a, b) => a < b,
  lte: (a, b) => a <= b,
};

function isWithin(item, operator, given) {
  const bound = given instanceof Date ? given.toISOString() : given;
  if (typeof item !== typeof bound) return false;
  return ORDERS[operator](...[item, bound].map((x) => (typeof x === 'string' ? sortable(x) : x)));
}

function meets(metadata, where) {
  return Object.entries(where).every(([field, given]) => {
    const items = Object.hasOwn(metadata, field) ? [metadata[field]].flat() : [];
    const has = (values) => items.some((item) => [values].flat().includes(item));
    if (given?.constructor !== Object) return has(given);
    const { in: among, not = [], ...rest } = given;
    const bounds = Object.entries(rest);
    const isInside = (item) => bounds.every((bound) => isWithin(item, ...bound));
    return (!among || has(among)) && !has(not) && (bounds.length === 0 || items.some(isInside));
  });
}

const LONG = 'p'.repeat(64);
const DATES = ['1999-12-31', '2024-02-29'].map((day) => new Date(day));
const NUMBERS = [
  -Number.MAX_VALUE,
  -2.5,
  -1,
  -5e-324,
  -0,
  0,
  5e-324,
  0.1,
  1,
  2,
  10,
  2 ** 53,
  1e308,
];
const STRINGS = [
  ...['', '\0', '1', '10', '2', 'a', 'a\0', 'a\0b', 'A', `'"); --*\\`, 'é', '\ud7ff', '\ufffd'],
  ...['😀', '\ud83d', '\ud83d\ufffd', '\ude00', '\ud83e'],
  ...[LONG.slice(1), `${LONG.slice(1)}é`, `${LONG.slice(1)}😀`, LONG, `${LONG}\0`],
  ...['a', 'b', 'c', '\ud83d', '\ud83e'].map((end) => LONG + end),
  ...DATES.map((date) => date.toISOString()),
];
const FIELDS = ['a', 'a.b', '__proto__', '', '\ud83d', '\ud83e'];

function generators(seed) {
  const next = random(seed);
  const pick = (list) => list[Math.floor(next() * list.length)];
  const some = (most, make) => Array.from({ length: Math.floor(next() * (most + 1)) }, make);
  const scalar = () => pick(pick([NUMBERS, NUMBERS, STRINGS, STRINGS, [null, true, false]]));
  const value = () => {
    if (next() < 0.05) return [scalar(), ...Array.from({ length: 300 }, (_, i) => 20 + i)];
    return pick([scalar, scalar, () => some(4, scalar), () => [[scalar()], { a: 1 }]])();
  };
  const metadata = () => {
    const filler = Array.from({ length: next() < 0.03 ? 300 : 0 }, (_, i) => [`f${i}`, i]);
    const fields = FIELDS.filter(() => next() < 0.8).map((field) => [field, value()]);
    return JSON.parse(JSON.stringify(Object.fromEntries([...fields, ...filler])));
  };
  const range = () => {
    const bounds = pick([NUMBERS, [...STRINGS, ...DATES]]);
    const bound = () => [pick(Object.keys(ORDERS)), pick(bounds)];
    return Object.fromEntries([bound(), ...some(2, bound)]);
  };
  const among = () => ({ in: some(12, scalar) });
  const not = () => ({ not: next() < 0.5 ? scalar() : some(30, scalar) });
  const mixed = () => ({ ...range(), ...pick([among, not])() });
  const condition = () => [pick(FIELDS), pick([scalar, among, not, range, range, mixed])()];
  const where = () =>
    Object.fromEntries([condition(), ...(next() < 0.5 ? some(2, condition) : [])]);
  return { next, metadata, where };
}

const idsOf = (items) => items.map(({ id }) => id);
const listed = async (index, where) => idsOf(await collect(index.entries({ where })));

/** `all` has every entry, and `ranking` every hit of `query`. */
async function assertAgrees(index, where, { all, query, ranking }, top) {
  const passes = ({ metadata }) => meets(metadata, where);
  const message = JSON.stringify(where);
  assert.deepEqual(await listed(index, where), idsOf(all.filter(passes)), message);
  const hits = await index.search(query, { where, top, verify: false });
  assert.deepEqual(idsOf(hits), idsOf(ranking.filter(passes).slice(0, top)), message);
}

const stateOf = async (index, query) => ({
  query,
  all: await collect(index.entries()),
  ranking: await index.search(query, { top: 5000, verify: false }),
});

const STORES = { stored: openNew, 'in memory': (options) => ImageIndex.open(undefined, options) };

for (const [name, open] of Object.entries(STORES).slice(0, CLUSTER ? 1 : 2)) {
  test(`random conditions on changing metadata, ${name}`, async (t) => {
    const make = generators(Number(process.env.SEED ?? name.length));
    const index = await open({ vocabulary });
    t.after(() => index.close());
    const standing = Array.from({ length: 4 }, make.where);
    for (let round = 0; round < 5; round++) {
      const numbers = [...Array(350).keys()].filter(() => round === 0 || make.next() < 0.4);
      await index.addAll(
        numbers.map((n) => ({ id: `${n}`, image: part(n, 12), metadata: make.metadata() })),
      );
      await index.rename(`${numbers[0]}`, `renamed ${round}`);
      const state = await stateOf(index, part(0, 400));
      const fresh = Array.from({ length: CLUSTER ? 20 : 50 }, make.where);
      for (const where of [...standing, ...fresh, ...standing])
        await assertAgrees(index, where, state, make.next() < 0.7 ? 3 : 400);

      const where = fresh.find((each) => state.all.some(({ metadata }) => meets(metadata, each)));
      const left = state.all.filter(({ metadata }) => !meets(metadata, where));
      assert.equal(await index.remove({ where }), state.all.length - left.length);
      assert.deepEqual(await listed(index), idsOf(left));
    }
  });
}

test('conditions reach past many pages, and past better images that fail them', async (t) => {
  const index = await openNew({ vocabulary });
  t.after(() => index.close());
  const numbers = Array.from({ length: 2500 }, (_, i) => 1000 + i);
  await index.addAll(
    numbers.map((n) => ({
      id: `${n}`,
      image: n < 2200 ? part(0, 12) : part(8, 12),
      metadata: { n, long: LONG + n },
    })),
  );
  for (const [where, from, to] of [
    [{ n: { gte: 2200 } }, 2200, 3500],
    [{ n: { gte: 2200, lt: 2900 } }, 2200, 2900],
    [{ long: { gt: `${LONG}3496` } }, 3497, 3500],
    [{ long: { gte: `${LONG}2200` } }, 2200, 3500],
    [{ n: { lt: 3499 }, long: [`${LONG}3498`, `${LONG}3499`] }, 3498, 3499],
  ]) {
    const expected = numbers.filter((n) => n >= from && n < to).map(String);
    assert.deepEqual(await listed(index, where), expected);
    const hits = await index.search(part(0, 12), { where, top: 3, verify: false });
    assert.equal(hits.length, Math.min(3, expected.length));
    assert.ok(hits.every(({ id }) => expected.includes(id)));
  }
  assert.equal(await index.remove({ where: { long: { gte: `${LONG}3490` } } }), 10);
});

test('an index of format 1 answers ranges, before its migration and after', async (t) => {
  const location = CLUSTER ? await restoreDump(newLocation()) : unpackGolden('asmk.vwi');
  // With so few proposals, images that fail a range would crowd out those that meet it.
  const reader = await openAt(location, { readOnly: true, ...(CLUSTER && { rescore: 1 }) });
  const writer = await openAt(location);
  t.after(() => Promise.all([reader.close(), writer.close()]));
  const check = async () => {
    const state = await stateOf(writer, cat);
    const values = state.all.flatMap(({ metadata }) => Object.entries(metadata));
    const bounds = values.filter(([, value]) => ['number', 'string'].includes(typeof value));
    assert.ok(bounds.length > 3);
    for (const [field, value] of bounds) {
      for (const range of [{ gt: value }, { lte: value }, { gte: value, lte: value }]) {
        const count = state.all.filter(({ metadata }) =>
          meets(metadata, { [field]: range }),
        ).length;
        await assertAgrees(reader, { [field]: range }, state, Math.max(1, count));
      }
    }
    return state.all;
  };
  await check();
  await writer.add(cat, { id: 'new', metadata: { name: 'zebra' } });
  const where = { name: { gte: 'd' } };
  const all = await check();
  const left = all.filter(({ metadata }) => !meets(metadata, where));
  assert.ok(left.length > 0 && left.length < all.length - 1);
  assert.equal(await writer.remove({ where }), all.length - left.length);
  assert.deepEqual(await listed(reader), idsOf(left));
});

test('identify, duplicates and the command line take ranges', async () => {
  const location = newLocation();
  const index = await openAt(location, { vocabulary });
  for (const year of [2021, 2022, 2023])
    await index.add(photo('cat'), { id: `${year}`, metadata: { taken: new Date(`${year}`) } });
  const where = { taken: { gte: new Date('2022') } };
  const { candidates } = await index.identify(cat, { where: { taken: { gt: new Date('2022') } } });
  assert.deepEqual(idsOf(candidates), ['2023']);
  const groups = await index.duplicates({ where, read: () => readFileSync(photo('cat')) });
  assert.deepEqual(
    groups.map(({ ids }) => ids.toSorted()),
    [['2022', '2023']],
  );
  await index.close();
  const { json } = await cli([
    'remove',
    '--index',
    location,
    '--where',
    JSON.stringify(where),
    '--json',
  ]);
  assert.equal(json[0].removed, 2);
});

test('a wrong bound is refused by its name', async (t) => {
  const index = await openNew({ vocabulary });
  t.after(() => index.close());
  const refuses = (n, message) =>
    assert.rejects(index.remove({ where: { n } }), { name: 'TypeError', message });
  for (const gt of [undefined, null, true, NaN, Infinity, 1n, [1], {}, new Date(NaN)])
    await refuses({ lt: 5, gt }, /where\.n\.gt must be a finite number, a string or a valid Date/);
  await refuses({ gt: 1, lt: '5' }, /where\.n must be bounded by numbers alone/);
  await refuses({ ge: 1 }, /in, not, gt, gte, lt, lte/);
  await refuses({ not: { gt: 1 } }, /where\.n must be/);
});
