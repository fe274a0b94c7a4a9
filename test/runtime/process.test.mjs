import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import * as imported from 'visual-words';
import { finish, photo, ROOT, runScript, scratch, start } from '../support/helpers.mjs';

const linuxOnly = { skip: process.platform !== 'linux' && 'it reads /proc' };

test('import and require give the same objects', () => {
  const required = createRequire(import.meta.url)('visual-words');
  assert.ok(Object.keys(required).includes('ImageIndex'));
  for (const [name, value] of Object.entries(required)) assert.equal(imported[name], value, name);
});

test('workers can be terminated in the middle of their jobs, 50 times', async () => {
  const worker = `
    const { parentPort, workerData } = require('node:worker_threads');
    const vw = require('visual-words');
    const data = Uint8Array.from({ length: 64 * 4000 }, (_, i) => (i * i) % 251);
    const forever = async (work) => { for (;;) await work(); };
    (async () => {
      forever(() => vw.kmeans({ data, dims: 64 }, { k: 200, tolerance: 0 }));
      for (let i = 0; i < 3; i++) forever(() => vw.sift(workerData.photo));
      if (workerData.round % 5 === 0) {
        const index = await vw.ImageIndex.open({ vocabulary: await vw.Vocabulary.fromCentroids({ data: data.subarray(0, 1280), dims: 128 }) });
        const features = await index.extract(workerData.photo);
        forever(() => index.add(features, { id: 'a' }));
        forever(() => index.search(features));
      }
      await vw.sift(workerData.photo);
      parentPort.postMessage('busy');
    })();`;
  const main = `
    const { Worker } = require('node:worker_threads');
    const { once } = require('node:events');
    (async () => {
      for (let round = 0; round < 50; round++) {
        const worker = new Worker(${JSON.stringify(worker)}, { eval: true, workerData: { round, photo: ${JSON.stringify(photo('cat'))} } });
        await once(worker, 'message');
        await new Promise((resolve) => setTimeout(resolve, round % 17));
        await worker.terminate();
      }
      console.log('done');
    })();`;
  assert.deepEqual(await finish(start(['-e', main])), {
    stdout: 'done\n',
    stderr: '',
    code: 0,
    signal: null,
  });
});

/** Keeps the thread of an index inside SQLite nearly all the time, and then runs `end`. */
const inSqlite = (file, end) => `
  const vw = require('visual-words');
  (async () => {
    const index = await vw.ImageIndex.open(${JSON.stringify(file)});
    for (let i = 0; i < 4; i++) (async () => { for (;;) await index.remove({ where: { absent: 1 } }); })();
    setTimeout(() => ${end}, 20);
  })();`;

async function smallIndex() {
  const file = path.join(scratch(), 'index.vwi');
  const vocabulary = await imported.Vocabulary.fromCentroids({
    data: new Uint8Array(128),
    dims: 128,
  });
  const index = await imported.ImageIndex.open(file, { vocabulary });
  const image = { data: new Uint8Array(64), width: 8, height: 8, channels: 1 };
  await index.addAll(Array.from({ length: 200 }, (_, i) => ({ id: `${i}`, image })));
  await index.close();
  return file;
}

test('a worker that is terminated inside a commit leaves the process alive and the index unlocked', async () => {
  const worker = inSqlite(
    await smallIndex(),
    "require('node:worker_threads').parentPort.postMessage(0)",
  );
  const ended = await runScript(
    `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    let ended = 0;
    for (; ended < 8; ended++) {
      const worker = new Worker(input.worker, { eval: true, execArgv: [] });
      await once(worker, 'message');
      await worker.terminate();
    }
    console.log(ended);`,
    { worker },
  );
  assert.equal(ended, 8);
});

test('process.exit() inside a commit exits with its code', async () => {
  const script = inSqlite(await smallIndex(), 'process.exit(7)');
  for (let round = 0; round < 4; round++)
    assert.deepEqual(await finish(start(['-e', script])), {
      stdout: '',
      stderr: '',
      code: 7,
      signal: null,
    });
});

test(
  '8 workers with 50 calls each share one budget, and files can still be read',
  linuxOnly,
  async () => {
    const { threads, reads, results } = await runScript(
      `
    import { readdirSync, readFileSync } from 'node:fs';
    import { readFile } from 'node:fs/promises';
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    vw.setThreads(2);
    const code = "const { parentPort, workerData } = require('node:worker_threads');" +
      "Promise.all(Array.from({ length: 50 }, () => require('visual-words').sift(workerData))).then((all) => parentPort.postMessage(all.length));";
    const work = Promise.all(Array.from({ length: 8 }, () => once(new Worker(code, { eval: true, execArgv: [], workerData: input.photo }), 'message')));
    const isOurs = (task) => { try { return readFileSync('/proc/self/task/' + task + '/stat', 'utf8').includes('(visual-words)'); } catch { return false; } };
    let [threads, reads, results] = [0, 0];
    work.then((all) => (results = all.flat()));
    for (; !results; reads++) {
      await readFile(input.photo);
      threads = Math.max(threads, readdirSync('/proc/self/task').filter(isOurs).length);
    }
    console.log(JSON.stringify({ threads, reads, results }));`,
      { photo: photo('cat') },
    );
    assert.deepEqual(results, Array(8).fill(50));
    // Two runners and one helper. A job that is paused on a busy machine keeps a thread, asleep.
    assert.ok(threads >= 2 && threads <= 2 + 1 + 4, `${threads} threads`);
    assert.ok(reads > 100, `only ${reads} reads got through beside 400 decodes`);
  },
);

test('a short job gets in while a long one holds the only thread', async () => {
  const order = await runScript(
    `
    vw.setThreads(1);
    const data = Uint8Array.from({ length: 128 * 60000 }, (_, i) => Math.imul(i, i) >> 9);
    const vocabulary = await vw.Vocabulary.fromCentroids({ data, dims: 128 });
    const [order, controller] = [[], new AbortController()];
    let started;
    const onProgress = () => (started ??= vw.sift(input.photo).then(() => { order.push('short'); controller.abort(); }));
    await vocabulary.quantize({ data, dims: 128 }, { method: 'exact', k: 50, signal: controller.signal, onProgress }).then(() => order.push('long'), ({ name }) => order.push(name));
    console.log(JSON.stringify(order));`,
    { photo: photo('cat') },
  );
  assert.deepEqual(order, ['short', 'AbortError']);
});

test('memory levels off over 2,000 extractions of mixed sizes', async () => {
  const [half, end] = await runScript(
    `
    const images = await Promise.all([900, 20000, 60000, 5000, 110000].map((maxPixels) => vw.readImage(input.photo, { maxPixels })));
    const peaks = [0, 0];
    let done = 0;
    for await (const _ of vw.extractFeatures(Array.from({ length: 2000 }, (_, i) => images[i % 5]))) {
      const half = Math.floor(done++ / 1000);
      peaks[half] = Math.max(peaks[half], process.memoryUsage.rss());
    }
    console.log(JSON.stringify(peaks));`,
    { photo: photo('astronaut') },
  );
  assert.ok(end - half < 40 * 2 ** 20, `it grew from ${half} to ${end}`);
});

test('a 50 MP photo and a very long screenshot take bounded memory, and the screenshot is found', async () => {
  const [huge, long] = ['huge.jpg', 'long.png'].map((name) => path.join(scratch(), name));
  await sharp(photo('astronaut')).resize(8660, 5774, { fit: 'fill' }).toFile(huge);
  const tiles = await Promise.all(
    ['astronaut', 'coffee', 'camera', 'cat', 'rocket'].map(async (name, i) => ({
      input: await sharp(photo(name)).resize(1000).toBuffer(),
      left: 0,
      top: 6000 * i,
    })),
  );
  await sharp({ create: { width: 1000, height: 30_000, channels: 3, background: '#fff' } })
    .composite(tiles)
    .png({ compressionLevel: 1 })
    .toFile(long);
  const { megabytes, size, hit } = await runScript(
    `
    const { width, height, count } = await vw.sift(input.huge);
    const index = await vw.ImageIndex.open();
    await index.addAll([input.long, input.other]);
    const [hit] = await index.search(input.part);
    console.log(JSON.stringify({ size: [width, height, count > 500], hit, megabytes: process.resourceUsage().maxRSS / 1024 }));`,
    { huge, long, other: photo('seeding'), part: photo('astronaut') },
  );
  assert.deepEqual(size, [8660, 5774, true]);
  assert.deepEqual([hit.id, hit.verified, hit.height], [long, true, 30_000]);
  assert.ok(megabytes < 500, `${megabytes} MB`);
});

test('every instruction set of this CPU passes the tests of the kernels', async (t) => {
  const files = [
    'features/sift',
    'image/read',
    'vocabulary/neighbours',
    'retrieval/scoring',
    'features/dense',
    'encoding/encoders',
    'learning/svm',
    'topics/sampler',
    'learning/subspace',
  ].map((name) => path.join(ROOT, 'test', `${name}.test.mjs`));
  const { simd, simdTargets } = imported.runtimeInfo();
  assert.ok(simdTargets.includes(simd));
  for (const target of simdTargets.filter((each) => each !== simd)) {
    await t.test(target, async () => {
      const env = { VISUAL_WORDS_SIMD: target };
      assert.equal(
        await runScript('console.log(JSON.stringify(vw.runtimeInfo().simd))', {}, { env }),
        target,
      );
      const { code, stdout } = await finish(
        start(['--test', '--test-concurrency=2', '--test-reporter=dot', ...files], { env }),
      );
      assert.equal(code, 0, stdout);
    });
  }
});
