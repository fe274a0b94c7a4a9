// Mixed searches, adds and removals, 64 at a time, for LOAD_SECONDS. It prints the event loop's delay.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { ImageIndex, kmeans } from 'visual-words';
import { blobs, photo, PHOTOS, QUERY, random, runScript, scratch } from '../support/helpers.mjs';

// The start and end of each stall over 20 ms, on the clock that all processes share.
const WATCH = `
  const [stalls, now] = [[], () => Number(process.hrtime.bigint()) / 1e6];
  let last;
  const watch = () => setInterval(() => {
    if (now() - last > 20) stalls.push([last, now()]);
    last = now();
  }, 1);`;

// What stalls an idle process as well is a pause of the whole machine.
const IDLE = `${WATCH}
  const timer = watch();
  await new Promise((resolve) => setTimeout(resolve, 1000 * input.seconds + 2000));
  clearInterval(timer);
  console.log(JSON.stringify(stalls));`;

// It has a process of its own, since the test runner hooks every promise and would be measured too.
const LOAD = `${WATCH}
  import { readFileSync } from 'node:fs';
  import { monitorEventLoopDelay } from 'node:perf_hooks';
  const index = await vw.ImageIndex.open(input.file);
  await index.add(input.wanted);
  const [query, ...others] = [input.query, ...input.others].map((file) => readFileSync(file));
  const next = (${random})(1);
  const [peaks, counts] = [[0, 0, 0, 0], { search: 0, add: 0, remove: 0, wrong: 0 }];
  const calls = {
    search: async () => {
      if ((await index.search(query))[0].id !== input.wanted) counts.wrong++;
    },
    add: (id) => index.add(others[id % others.length], { id: String(id) }),
    remove: (id) => index.remove(String(id)),
  };
  const [delay, began] = [monitorEventLoopDelay({ resolution: 1 }), performance.now()];
  const client = async () => {
    for (let quarter; (quarter = Math.floor((performance.now() - began) / 250 / input.seconds)) < 4; ) {
      const kind = Object.keys(calls)[Math.floor(3 * next())];
      await calls[kind](Math.floor(600 * next()));
      counts[kind]++;
      peaks[quarter] = Math.max(peaks[quarter], Math.round(process.memoryUsage.rss() / 2 ** 20));
    }
  };
  delay.enable();
  const timer = watch();
  await Promise.all(Array.from({ length: 64 }, client));
  const delays = [99.9, 99.99, 100].map((share) => (delay.percentile(share) / 1e6).toFixed(1));
  clearInterval(timer);
  await index.close();
  console.log(JSON.stringify({ counts, peaks, delays, stalls }));`;

test('a busy index gives right answers in level memory', async (t) => {
  const seconds = Number(process.env.LOAD_SECONDS ?? 600);
  const idle = runScript(IDLE, { seconds });
  const { counts, peaks, delays, stalls } = await runScript(LOAD, {
    file: path.join(scratch(), 'index.vwi'),
    wanted: photo('astronaut'),
    query: QUERY,
    others: PHOTOS.slice(1),
    seconds,
  });
  t.diagnostic(`${JSON.stringify(counts)}; peak MB by quarter ${peaks.join(', ')}`);
  t.diagnostic(`event-loop delay in ms, of 99.9%, 99.99% and all turns: ${delays.join(', ')}`);
  const pauses = await idle;
  for (const [start, end] of stalls) {
    const shared = pauses.reduce(
      (sum, [from, to]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)),
      0,
    );
    t.diagnostic(
      `a stall of ${Math.round(end - start)} ms; an idle process stood still for ${Math.round(shared)} of them`,
    );
  }
  assert.ok(counts.search > 0);
  assert.equal(counts.wrong, 0);
  // Memory needs a minute or so to reach its level.
  if (seconds >= 120) assert.ok(peaks[3] < 1.15 * peaks[1]);
});

test('training does not starve a search', async (t) => {
  const index = await ImageIndex.open();
  await index.addAll(PHOTOS);
  const stop = new AbortController();
  const points = blobs({ count: 30_000, dims: 64, clusters: 1, spread: 39 });
  const training = (async () => {
    for (;;)
      await kmeans(points, { k: 3000, algorithm: 'lloyd', init: 'random', signal: stop.signal });
  })();
  const times = [];
  for (let i = 0; i < 10; i++) {
    const start = performance.now();
    assert.equal((await index.search(QUERY))[0].id, photo('astronaut'));
    times.push(Math.round(performance.now() - start));
  }
  stop.abort();
  await assert.rejects(training, { name: 'AbortError' });
  t.diagnostic(`searches during training, ms: ${times.join(', ')}`);
  await index.close();
});
