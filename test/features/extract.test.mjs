import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { extractFeatures, runtimeInfo, sift } from 'visual-words';
import { collect, paint, photo, PHOTO_FOLDER, PHOTOS } from '../support/helpers.mjs';

const tiny = paint(16, 16, (x, y) => x * y);

test('a folder gives what each image gives alone, in order, with progress', async () => {
  const progress = [];
  const results = await collect(
    extractFeatures(PHOTO_FOLDER, { maxFeatures: 50, onProgress: (each) => progress.push(each) }),
  );
  assert.deepEqual(
    results.map(({ id }) => id),
    PHOTOS,
  );
  for (const { id, features } of results)
    assert.deepEqual(features, await sift(id, { maxFeatures: 50 }));
  assert.deepEqual(progress.at(-1), {
    stage: 'extracting',
    done: PHOTOS.length,
    total: PHOTOS.length,
  });
});

test('as a pipeline stage, a bad item gives its own error', async () => {
  const items = [
    { id: 'cat', image: photo('cat') },
    Buffer.from('no image'),
    '/no/such/file.jpg',
    tiny,
  ];
  const results = await pipeline(Readable.from(items), extractFeatures(), collect);
  assert.deepEqual(
    results.map(({ id, error }) => [id, error?.code]),
    [
      ['cat', undefined],
      ['1', 'UNSUPPORTED_FORMAT'],
      ['/no/such/file.jpg', 'NOT_FOUND'],
      ['3', undefined],
    ],
  );
});

test('an endless source is read only as fast as results are taken, and is closed', async () => {
  let [taken, closed] = [0, false];
  function* endless() {
    try {
      for (; ; taken++) yield tiny;
    } finally {
      closed = true;
    }
  }
  const results = extractFeatures(endless());
  await results.next();
  await sleep(100);
  assert.ok(taken <= 2 * runtimeInfo().threads + 3, `${taken} were read`);
  await results.return();
  await sleep(10);
  assert.ok(closed);
});

test('a result arrives while the source is waiting, and aborting ends the wait', async () => {
  const source = new Readable({ objectMode: true, read() {} });
  source.push(tiny);
  const controller = new AbortController();
  const results = extractFeatures(source, { signal: controller.signal });
  assert.equal((await results.next()).value.id, '0');
  const waiting = results.next();
  controller.abort();
  await assert.rejects(waiting, { name: 'AbortError' });
});

test('a source or a callback that throws rejects, after the earlier results', async () => {
  async function* failing() {
    yield tiny;
    throw new Error('the source broke');
  }
  const results = extractFeatures(failing());
  assert.ok((await results.next()).value.features);
  await assert.rejects(results.next(), /the source broke/);
  await assert.rejects(
    collect(extractFeatures([tiny], { onProgress: () => assert.fail('the callback broke') })),
    /the callback broke/,
  );
});
