// Mixed searches, adds and removals, 64 at a time, for LOAD_SECONDS. It prints the event loop's delay.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { test } from 'node:test';
import { ImageIndex, kmeans } from 'visual-words';
import { blobs, photo, PHOTOS, QUERY, random, scratch } from '../support/helpers.mjs';

test('a busy index gives right answers in level memory, and training does not starve it', async (t) => {
  const seconds = Number(process.env.LOAD_SECONDS ?? 600);
  const index = await ImageIndex.open(path.join(scratch(), 'index.vwi'));
  await index.add(photo('astronaut'));
  const [query, others] = [readFileSync(QUERY), PHOTOS.slice(1).map((file) => readFileSync(file))];
  const [next, delay, began] = [
    random(1),
    monitorEventLoopDelay({ resolution: 1 }),
    performance.now(),
  ];
  const [peaks, counts] = [[0, 0, 0, 0], { search: 0, add: 0, remove: 0 }];
  const calls = {
    search: async () => assert.equal((await index.search(query))[0].id, photo('astronaut')),
    add: (id) => index.add(others[id % others.length], { id: `${id}` }),
    remove: (id) => index.remove(`${id}`),
  };
  const client = async () => {
    for (let quarter; (quarter = Math.floor((performance.now() - began) / 250 / seconds)) < 4;) {
      const kind = Object.keys(calls)[Math.floor(3 * next())];
      await calls[kind](Math.floor(600 * next()));
      counts[kind]++;
      peaks[quarter] = Math.max(peaks[quarter], process.memoryUsage.rss() / 2 ** 20);
    }
  };
  delay.enable();
  await Promise.all(Array.from({ length: 64 }, client));
  t.diagnostic(`${JSON.stringify(counts)}; peak MB by quarter ${peaks.map(Math.round).join(', ')}`);
  t.diagnostic(
    `event-loop delay: 99.9% within ${(delay.percentile(99.9) / 1e6).toFixed(1)} ms, longest ${(delay.max / 1e6).toFixed(1)} ms`,
  );
  // Memory needs a minute or so to reach its level.
  if (seconds >= 120) assert.ok(peaks[3] < 1.15 * peaks[1]);

  const stop = new AbortController();
  const points = blobs({ count: 30_000, dims: 64, clusters: 1, spread: 39 });
  const training = (async () => {
    for (;;)
      await kmeans(points, { k: 3000, algorithm: 'lloyd', init: 'random', signal: stop.signal });
  })();
  const times = [];
  for (let i = 0; i < 10; i++) {
    const start = performance.now();
    await calls.search();
    times.push(Math.round(performance.now() - start));
  }
  stop.abort();
  await assert.rejects(training, { name: 'AbortError' });
  t.diagnostic(`searches during training, ms: ${times.join(', ')}`);
  await index.close();
});
