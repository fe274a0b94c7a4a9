// Two nodes, of which the second is killed while images are written and searched.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { sift } from 'visual-words';
import { openIndex } from 'visual-words/opensearch';
import { CLUSTER, newLocation } from '../../support/backend.mjs';
import { collect, photo, QUERY } from '../../support/helpers.mjs';

test('with a replica searches go on and no acknowledged image is lost; without one they fail', async (t) => {
  const survivor = CLUSTER.split(',')[0];
  const location = newLocation();
  const writers = [
    await openIndex(location, { shards: 4, replicas: 1 }),
    await openIndex(location),
  ];
  const reader = await openIndex(location, { readOnly: true });
  const bare = await openIndex(newLocation(), { shards: 4, replicas: 0, timeout: 5000 });
  t.after(() => Promise.all([...writers, reader, bare].map((index) => index.close())));
  assert.ok((await fetch(`${survivor}/_cluster/health?wait_for_status=green`)).ok);
  const shards = await (
    await fetch(`${survivor}/_cat/shards/${path.basename(location)}?format=json`)
  ).json();
  assert.ok(shards.some(({ prirep, node }) => prirep === 'p' && node === 'node-1'));
  for (const index of [writers[0], bare]) await index.add(photo('astronaut'));

  const [image, query] = [await sift(photo('cat')), await sift(QUERY)];
  const [acknowledged, times] = [[], []];
  let running = true;
  function* images(name) {
    for (let i = 0; running; i++) yield { id: name + i, image };
  }
  const inBulk = async () => {
    for await (const { id, error } of writers[0].addAll(images('bulk '))) {
      assert.ifError(error);
      acknowledged.push(id);
    }
  };
  const singly = async () => {
    for (const { id } of images('single '))
      acknowledged.push((await writers[1].add(image, { id })).id);
  };
  const search = async () => {
    while (running) {
      const start = performance.now();
      assert.equal((await reader.search(query))[0].id, photo('astronaut'));
      times.push(performance.now() - start);
    }
  };
  const progress = async () => {
    const [images, searches] = [acknowledged.length + 300, times.length + 10];
    while (running && (acknowledged.length < images || times.length < searches)) await sleep(50);
  };
  const kill = async () => {
    await progress();
    process.kill(Number(process.env.VISUAL_WORDS_TEST_PIDS.split(',')[1]), 'SIGKILL');
    await progress();
  };
  await Promise.all(
    [inBulk, singly, search, kill].map((task) => task().finally(() => (running = false))),
  );

  assert.equal((await (await fetch(`${survivor}/_cluster/health`)).json()).number_of_nodes, 1);
  assert.deepEqual(
    (await collect(reader.entries())).map(({ id }) => id),
    [photo('astronaut'), ...acknowledged].sort(),
  );
  t.diagnostic(
    `${acknowledged.length} images, ${times.length} searches, the slowest ${Math.round(Math.max(...times))} ms`,
  );
  await assert.rejects(bare.search(query), { code: 'UNAVAILABLE' });
  await assert.rejects(bare.info(), { code: 'UNAVAILABLE' });
});
