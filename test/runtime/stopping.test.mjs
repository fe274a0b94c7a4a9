import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vw from 'visual-words';
import { collect, paint, photo, PHOTOS, runScript } from '../support/helpers.mjs';

/** Each kind of source, made from a function that gives its next item. */
const KINDS = {
  'a Node stream': (next, released, objectMode) =>
    new Readable({
      objectMode,
      read() {
        void next().then((item) => this.push(item));
      },
      destroy(error, done) {
        released();
        done(error);
      },
    }),
  'a web stream': (next, released) =>
    new ReadableStream({ pull: async (stream) => stream.enqueue(await next()), cancel: released }),
  'an async iterable': (next, released) => ({
    [Symbol.asyncIterator]: () => ({
      next: async () => ({ value: await next() }),
      return: async () => ({ done: true, value: released() }),
    }),
  }),
};

function watched(kind, item, stalls) {
  const state = { reads: 0, released: 0 };
  const next = () => (++state.reads > 1 && stalls ? new Promise(() => {}) : sleep(1, item));
  const release = () => {
    state.released++;
  };
  return [KINDS[kind](next, release, !Buffer.isBuffer(item)), state];
}

const tiny = paint(32, 32, (x, y) => x * y);
const CALLS = {
  sift: [Buffer.alloc(100), vw.sift],
  extractFeatures: [tiny, (...all) => collect(vw.extractFeatures(...all))],
  'ImageClassifier.train': [{ image: tiny, label: 'a' }, vw.ImageClassifier.train],
  'TopicModel.train on images': [tiny, vw.TopicModel.train],
  'TopicModel.train on words': [[1, 2, 3], vw.TopicModel.train],
  'FisherEncoder.train': [await vw.denseSift(tiny), (...all) => vw.FisherEncoder.train(...all)],
  kmeans: [[[1, 2]], (source, job) => vw.kmeans(() => source, { k: 1, ...job })],
  addAll: [
    { id: 'a', image: tiny },
    async (...all) => {
      const index = await vw.ImageIndex.open();
      await index.addAll(...all).finally(() => index.close());
    },
  ],
};

for (const [name, [item, call]] of Object.entries(CALLS)) {
  test(`an abort of ${name} stops and releases its source`, { timeout: 60_000 }, async () => {
    for (const kind of Object.keys(KINDS)) {
      for (const stalls of [true, false]) {
        const what = `${kind} that ${stalls ? 'stalls' : 'flows'}`;
        const [[source, state], controller] = [watched(kind, item, stalls), new AbortController()];
        const rejected = assert.rejects(
          call(source, { signal: controller.signal }),
          { name: 'AbortError' },
          what,
        );
        while (state.reads < (kind === 'a web stream' && !stalls ? 4 : 2)) await sleep(2);
        await sleep(20);
        controller.abort();
        await rejected;
        await sleep(10);
        const { reads } = state;
        await sleep(30);
        assert.deepEqual(state, { reads, released: 1 }, what);
      }
    }
  });
}

test('a signal that has already aborted releases the stream too', async () => {
  const [source, state] = watched('a Node stream', Buffer.alloc(1), true);
  await assert.rejects(vw.sift(source, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  assert.deepEqual(state, { reads: 0, released: 1 });
});

test('an abort is heard while a stream always has a chunk ready', async () => {
  let chunks = 0;
  async function* endless() {
    while (++chunks < 5e6) yield Buffer.alloc(1);
  }
  await assert.rejects(vw.sift(endless(), { signal: AbortSignal.timeout(20) }), {
    name: 'TimeoutError',
  });
  assert.ok(chunks < 5e6);
});

test('leaving the results early releases a stalled source', async () => {
  const [source, state] = watched('a Node stream', tiny, true);
  const results = vw.extractFeatures(source);
  await results.next();
  await results.return();
  await sleep(10);
  assert.equal(state.released, 1);
});

test('a server can still answer an upload that it stopped reading', async (t) => {
  const server = createServer((upload, response) => {
    vw.sift(upload, { signal: AbortSignal.timeout(30) }).catch(() => response.writeHead(408).end());
  }).listen(0, '127.0.0.1');
  t.after(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const upload = request({ host: '127.0.0.1', port: server.address().port, method: 'POST' });
  upload.write('a start');
  const [response] = await once(upload, 'response');
  upload.destroy();
  assert.equal(response.statusCode, 408);
});

test('cancelling stops the native work itself', async () => {
  const { busy, after } = await runScript(
    `import { setTimeout as sleep } from 'node:timers/promises';
     vw.setThreads(1);
     const cpuDuring = async (ms) => { const start = process.cpuUsage(); await sleep(ms); return process.cpuUsage(start).user; };
     const projection = await vw.RandomProjection2D.create({ width: 512, height: 512, columns: 256, rows: 256 });
     const measurements = await projection.project(input);
     const controller = new AbortController();
     const ended = projection.reconstruct(measurements, { iterations: 10000, signal: controller.signal }).catch((error) => error.name);
     const busy = await cpuDuring(500);
     controller.abort();
     if ((await ended) !== 'AbortError') throw new Error('it ended by itself');
     await sleep(500);
     console.log(JSON.stringify({ busy, after: await cpuDuring(500) }));
     process.exit();`,
    photo('cat'),
  );
  assert.ok(after < busy / 5, `${after} µs of CPU time after the abort, and ${busy} before`);
});

test('iterating a batch gives all of its items or an error', async () => {
  const [index, files] = [await vw.ImageIndex.open(), PHOTOS.slice(0, 2)];
  const awaited = index.addAll(files);
  await awaited;
  await assert.rejects(collect(awaited), { name: 'TypeError', message: /iterate it first/ });

  const both = index.addAll(files);
  const [counts, items] = await Promise.all([both.then(), collect(both)]);
  assert.deepEqual([counts.added, items.map(({ id }) => id)], [2, files]);
  await assert.rejects(collect(both), { name: 'TypeError', message: /only once/ });
  await index.close();
});
