import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ImageIndex, runtimeInfo, setThreads, sift } from 'visual-words';
import { embed } from '../../dist/features/embedder.js';
import { calls } from '../../dist/retrieval/calls.js';
import { oddsOf } from '../../dist/retrieval/confidence.js';
import { changedTable, nearestIn } from '../../dist/retrieval/store/embeddings.js';
import { addon } from '../../dist/runtime/addon.js';
import { withAllThreads } from '../../dist/runtime/threads.js';
import { cosine, near, paint, random } from '../support/helpers.mjs';
import { vocabulary } from '../support/library.mjs';

test('what is no embedder is refused at once', async () => {
  const good = { name: 'a', dims: 2, embed: () => [] };
  for (const [embedder, message] of [
    ['owner/model', /must be { name, dims, embed }/],
    [{ ...good, name: '' }, /embedder.name must be text/],
    [{ ...good, dims: 1.5 }, /embedder.dims must be a whole number/],
  ])
    await assert.rejects(ImageIndex.open({ embedder }), { code: 'INVALID_ARGUMENT', message });
});

test('waiting pictures share batches that never overlap, and an aborted one is left out', async () => {
  const [sizes, stopper] = [[], new AbortController()];
  let running = 0;
  const embedder = {
    name: 'a',
    dims: 2,
    async embed(pictures) {
      assert.equal(++running, 1);
      await nextTurn();
      running--;
      sizes.push(pictures.length);
      return pictures.map(({ width }) => [width * 1e300, 1e300]);
    },
  };
  const stopped = embed(embedder, { width: 0 }, stopper.signal);
  const all = Promise.all(Array.from({ length: 20 }, (_, width) => embed(embedder, { width })));
  stopper.abort(new Error('enough'));
  await assert.rejects(stopped, /enough/);
  for (const [i, vector] of (await all).entries()) near(vector[0], i / Math.hypot(i, 1), 1e-6);
  assert.deepEqual(sizes, [15, 5]);
});

test('an embedder is shown small RGB pictures, white where they are masked', async (t) => {
  const shown = [];
  const embed = (pictures) => pictures.map((picture) => [shown.push(picture)]);
  const index = await ImageIndex.open({ vocabulary, embedder: { name: 'a', dims: 1, embed } });
  t.after(() => index.close());
  const dark = (width, height) => paint(width, height, () => 9);
  await index.add(dark(1024, 1024), { id: 'large' });
  await index.add(dark(3000, 2), { id: 'strip' });
  await index.add(dark(40, 40), { id: 'masked', mask: paint(2, 2, (x, y) => 255 * (x === y)) });
  assert.deepEqual(
    shown.map(({ width, height, data }) => [width, height, data.length / width / height]),
    [
      [512, 512, 3],
      [8, 2, 3],
      [40, 40, 3],
    ],
  );
  assert.deepEqual([shown[2].data[0], shown[2].data[3 * 39]], [9, 255]);
});

test('the scan equals plain cosines, across blocks, removals and filters', async () => {
  const [next, dims, live] = [random(1), 37, new Map()];
  const vector = () => Int8Array.from({ length: dims }, () => 254 * next() - 127);
  const bytes = ({ buffer }) => new Uint8Array(buffer);
  let [table, last] = [calls().createEmbeddingTable({ dims }), 0];
  for (const [count, share] of [
    [3000, 0],
    [1, 0],
    [2000, 0.3],
    [0, 0.001],
    [5, 1],
  ]) {
    const removed = [...live.keys()].filter(() => next() < share);
    const added = Array.from({ length: count }, () => ({ key: ++last, values: vector() }));
    for (const key of removed) live.delete(key);
    for (const { key, values } of added) live.set(key, values);
    table = await changedTable(
      table,
      removed,
      added.map(({ key, values }) => ({ key, embedding: bytes(values) })),
    );
    const query = vector();
    for (const keys of [undefined, [...live.keys()].filter((key) => key % 3 === 0)]) {
      const expected = (keys ?? [...live.keys()])
        .map((key) => ({ key, score: cosine(query, live.get(key)) }))
        .sort((a, b) => b.score - a.score)
        .slice(0, 20);
      const found = await nearestIn(table, bytes(query), 20, keys && Float64Array.from(keys));
      assert.deepEqual(
        found.map(({ key }) => key),
        expected.map(({ key }) => key),
      );
      found.forEach(({ score }, i) => near(score, expected[i].score, 1e-5));
    }
  }
});

test('work that borrows all threads has them to itself, and in its turn', async (t) => {
  const { threads } = runtimeInfo();
  t.after(() => setThreads(threads));
  setThreads(3);
  const order = [];
  await addon().acquireDecodeSlot({});
  const loan = withAllThreads(async (lent) => {
    order.push(`lent ${lent}`);
    for (let turn = 0; turn < 200; turn++) await nextTurn();
    order.push('returned');
  });
  const later = addon()
    .acquireDecodeSlot({})
    .then(() => order.push('later'));
  for (let turn = 0; turn < 200; turn++) await nextTurn();
  order.push('earlier');
  addon().releaseDecodeSlot({});
  await Promise.all([loan, later]);
  addon().releaseDecodeSlot({});
  assert.deepEqual(order, ['earlier', 'lent 3', 'returned', 'later']);
  assert.equal((await sift(paint(8, 8, () => 0))).count, 0);
});

test("an embedding moves an unverified image's odds, but needs rivals to be judged against", () => {
  const odds = (nearness, { verified = false, rivals = 4 } = {}) => {
    const witnesses = [nearness, ...Array(rivals).fill(0.5)].map((each) => ({
      hit: { verified, transform: null },
      colour: 0.7,
      likeness: each === undefined ? undefined : { nearness: each },
    }));
    return oddsOf(witnesses, Object.keys(witnesses))[0];
  };
  assert.ok(odds(0) < odds(undefined) && odds(undefined) < odds(1.5));
  for (const options of [{ verified: true }, { rivals: 2 }])
    assert.equal(odds(0, options), odds(undefined, options));
});
