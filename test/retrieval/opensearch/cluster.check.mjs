// What is particular to an index on a cluster. The server is real; a gateway stands before it
// where a test needs TLS, a password or a bad network.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Client } from '@opensearch-project/opensearch';
import { ImageIndex, sift, Vocabulary } from 'visual-words';
import { buildIndex, openIndex } from 'visual-words/opensearch';
import { CLUSTER, newLocation } from '../../support/backend.mjs';
import {
  CLI,
  cli,
  finish,
  collect,
  loadEdits,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  scratch,
  start,
} from '../../support/helpers.mjs';

const vocabulary = await Vocabulary.train(PHOTO_FOLDER, { words: 500, iterations: 3 });
const cat = await sift(photo('cat'));
const cats = (count) => Array.from({ length: count }, (_, i) => ({ id: `${i}`, image: cat }));
const idsOf = (items) => items.map(({ id }) => id);

async function open(t, location, options) {
  const index = await openIndex(location, { vocabulary, ...options });
  t.after(() => index.close());
  return index;
}

async function ask(method, url, body) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}

/** Passes requests on to the server. `state.handle` may interfere: it gets the request, and a function that passes it on. */
async function gateway(t, tls) {
  const state = { handle: (_, pass) => pass() };
  const server = (tls ? https : http).createServer(tls ?? {}, async (request, response) => {
    const received = await buffer(request);
    const pass = async (body = received) => {
      const reply = await fetch(CLUSTER + request.url, {
        method: request.method,
        headers: { 'content-type': 'application/json' },
        body: body.length > 0 ? body : undefined,
      });
      return { status: reply.status, body: await reply.json() };
    };
    const reply = await state.handle(Object.assign(request, { received }), pass);
    if (reply === undefined) response.destroy();
    else
      response
        .writeHead(reply.status, { 'content-type': 'application/json' })
        .end(JSON.stringify(reply.body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return Object.assign(state, {
    location: newLocation().replace(CLUSTER, `${tls ? 'https' : 'http'}://${host}`),
  });
}

test('hits equal those of the embedded index, also when most images are never rescored', async (t) => {
  const { applyEdit, COPIES } = await loadEdits();
  const location = newLocation();
  const [embedded, whole] = [
    await ImageIndex.open(),
    await open(t, location, { vocabulary: undefined, shards: 3 }),
  ];
  const narrow = await open(t, location, { vocabulary: undefined, rescore: 1 });
  for (const index of [embedded, whole]) await index.addAll(PHOTO_FOLDER);
  for (const [i, edit] of Object.values(COPIES).entries()) {
    const query = await applyEdit(PHOTOS[i], edit);
    const expected = await embedded.search(query, { mirror: true });
    assert.deepEqual(await whole.search(query, { mirror: true }), expected);
    assert.deepEqual(
      await narrow.search(query, { mirror: true, top: 1, shortlist: 1 }),
      expected.slice(0, 1),
    );
  }
  for (const id of PHOTOS)
    assert.deepEqual(idsOf(await narrow.search({ id }, { top: 1, shortlist: 1 })), [id]);
  await embedded.close();
});

test('the cluster proposes a copy before its near copies, and a part before larger strangers', async (t) => {
  const index = await open(t, newLocation(), { vocabulary: undefined, rescore: 1 });
  const first = ({ keypoints, descriptors, ...rest }, count) => ({
    ...rest,
    count,
    keypoints: keypoints.slice(0, 5 * count),
    descriptors: descriptors.slice(0, 128 * count),
  });
  const [query, ...others] = await Promise.all(PHOTOS.map((file) => index.extract(file)));
  const best = async () => idsOf(await index.search(query, { top: 1, shortlist: 1 }));
  await index.addAll(others.map((image, i) => ({ id: `stranger ${i}`, image })));
  await index.add(first(query, 12), { id: 'part' });
  assert.deepEqual(await best(), ['part']);
  for (const share of [0.5, 0.7, 0.9, 1])
    await index.add(first(query, Math.floor(share * query.count)), { id: `${share}` });
  assert.deepEqual(await best(), ['1']);
});

test('of two vocabularies that race for one index, one wins and the other is refused', async (t) => {
  const location = newLocation();
  const other = await Vocabulary.train(PHOTOS.slice(0, 2), { words: 100, iterations: 1 });
  const results = await Promise.allSettled([
    open(t, location),
    open(t, location, { vocabulary: other }),
  ]);
  assert.deepEqual(results.map(({ reason }) => reason?.code).sort(), [
    'SETTINGS_MISMATCH',
    undefined,
  ]);
  assert.equal((await ask('GET', `${location}/_count`)).count, 2);
});

test('an index that was deleted or replaced is noticed, and is not written to', async (t) => {
  const location = newLocation();
  const stale = await open(t, location);
  await ask('DELETE', location);
  for (const call of [() => stale.add(cat, { id: 'a' }), () => stale.search(cat)])
    await assert.rejects(call, { code: 'NOT_FOUND' });
  const fresh = await open(t, location, { maxFeatures: 500 });
  for (const call of [() => stale.add(cat, { id: 'a' }), () => stale.search(cat)])
    await assert.rejects(call, { code: 'SETTINGS_MISMATCH' });
  assert.equal((await fresh.info()).images, 0);
});

test('a foreign index, a later one and TF-IDF are refused, and nothing is written', async () => {
  for (const [_meta, code] of [
    [{}, 'WRONG_KIND'],
    [{ 'visual-words': 99 }, 'NEWER_VERSION'],
  ]) {
    const location = newLocation();
    await ask('PUT', location, { mappings: { _meta } });
    await assert.rejects(openIndex(location), { code, file: location });
    await ask('POST', `${location}/_refresh`);
    assert.equal((await ask('GET', `${location}/_count`)).count, 0);
  }
  const location = newLocation();
  await assert.rejects(openIndex(location, { scoring: 'tfidf' }), RangeError);
  await assert.rejects(buildIndex(location, PHOTOS, { scoring: 'tfidf' }), RangeError);
  assert.equal((await fetch(location)).status, 404);
});

test("the server's own reindex keeps every image searchable", async (t) => {
  const [from, to] = [newLocation(), newLocation()];
  const [source, target] = [await open(t, from), await open(t, to, { shards: 3 })];
  await source.addAll(PHOTO_FOLDER);
  await ask('POST', `${CLUSTER}/_reindex?refresh`, {
    source: { index: path.basename(from) },
    dest: { index: path.basename(to) },
  });
  const hits = await target.search(QUERY);
  assert.deepEqual([hits[0].id, hits], [photo('astronaut'), await source.search(QUERY)]);
});

test("searches keep to the server's clause limit, whatever the filter", async (t) => {
  const index = await open(t, newLocation(), { rescore: 1 });
  await index.addAll(PHOTOS.map((image, n) => ({ image, metadata: { n } })));
  const limit = (count) =>
    ask('PUT', `${CLUSTER}/_cluster/settings`, {
      transient: { 'indices.query.bool.max_clause_count': count },
    });
  t.after(() => limit(null));
  const where = {
    n: Array.from({ length: 40_000 }, (_, i) => i),
    ...Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`field ${i}`, { not: [1, 2, 3] }])),
  };
  for (const count of [1024, 300]) {
    await limit(count);
    for (const options of [{}, { where }])
      assert.deepEqual(idsOf(await index.search(QUERY, { top: 1, shortlist: 1, ...options })), [
        photo('astronaut'),
      ]);
  }
});

test('requests shrink to what the server takes, and an image that is too large fails alone', async (t) => {
  const index = await open(t, newLocation());
  const count = 120_000;
  const repeat = (array, width) =>
    array.constructor.from({ length: width * count }, (_, i) => array[i % array.length]);
  const huge = {
    ...cat,
    count,
    keypoints: repeat(cat.keypoints, 5),
    descriptors: repeat(cat.descriptors, 128),
  };
  const results = await collect(
    index.addAll(cats(100).toSpliced(50, 0, { id: 'huge', image: huge })),
  );
  assert.deepEqual(
    results.flatMap(({ id, error }) => (error ? [id, error.code] : [])),
    ['huge', 'LIMIT'],
  );
  assert.equal((await index.info()).images, 100);
});

test('each write to a blocked index is reported, and it works again afterwards', async (t) => {
  const location = newLocation();
  const index = await open(t, location);
  for (const [block, code] of [
    ['write', 'READ_ONLY'],
    ['read_only_allow_delete', 'DISK_FULL'],
  ]) {
    await ask('PUT', `${location}/_settings`, { [`index.blocks.${block}`]: true });
    const results = await collect(index.addAll(cats(3)));
    assert.deepEqual(
      results.map(({ error }) => error?.code),
      [code, code, code],
    );
    await ask('PUT', `${location}/_settings`, { [`index.blocks.${block}`]: null });
  }
  assert.deepEqual(await index.addAll(cats(3)), {
    added: 3,
    failed: 0,
    unsupported: 0,
    passedOver: {},
  });
});

test('writes outlast rejections and lost replies, and hold their source back meanwhile', async (t) => {
  const gate = await gateway(t);
  const index = await open(t, gate.location);
  const half = async ({ received }, pass) => {
    // The server gets the first item, and the others are turned away as a full queue does.
    const lines = received.toString().split('\n');
    const reply = await pass(`${lines[0]}\n${lines[1]}\n`);
    const error = { type: 'rejected_execution_exception', reason: 'the queue is full' };
    reply.body.items.push(...Array((lines.length - 3) / 2).fill({ index: { status: 429, error } }));
    return reply;
  };
  let [given, heldAt] = [0, Infinity];
  const stall = () => sleep(1500).then(() => void (heldAt = given));
  const troubles = [
    stall,
    half,
    () => ({ status: 429 }),
    (_, pass) => pass().then(() => undefined),
    half,
    () => ({ status: 503 }),
  ];
  gate.handle = (request, pass) =>
    request.url.includes('_bulk') && troubles.length > 0 ? troubles.shift()(request, pass) : pass();
  const few = {
    ...cat,
    count: 50,
    keypoints: cat.keypoints.slice(0, 250),
    descriptors: cat.descriptors.slice(0, 6400),
  };
  function* source() {
    while (given < 400) yield { id: `${given++}`, image: few };
  }
  assert.deepEqual(await index.addAll(source()), {
    added: 400,
    failed: 0,
    unsupported: 0,
    passedOver: {},
  });
  assert.deepEqual([troubles, (await index.info()).images, heldAt < 200], [[], 400, true]);
});

test('a search that is partial, timed out or unanswered is an error', async (t) => {
  const gate = await gateway(t);
  const index = await open(t, gate.location, { timeout: 1500, shards: 2 });
  await index.addAll(cats(4));
  const faults = [
    ['_search', ({ body }) => (body.timed_out = true), /time-out/],
    ['_search', ({ body }) => body._shards.successful--, /not every shard/],
    [
      '_mget',
      ({ body }) => (body.docs[0] = { error: { type: 'no_shard_available_action_exception' } }),
      /no_shard/,
    ],
    ['_search', () => sleep(2000), /in time/],
  ];
  for (const [endpoint, spoil, message] of faults) {
    gate.handle = async ({ url }, pass) => {
      const reply = await pass();
      if (url.includes(endpoint)) await spoil(reply);
      return reply;
    };
    await assert.rejects(index.search(cat), { code: 'UNAVAILABLE', message });
  }
});

test('a rebase that is cut off loses nothing, and running it again finishes it', async (t) => {
  const gate = await gateway(t);
  const index = await open(t, gate.location);
  const [from, to] = [scratch(), scratch()];
  const under = (folder) => ['a', 'b', 'c'].map((name) => path.join(folder, name));
  await index.addAll(under(from).map((id) => ({ id, image: cat })));
  gate.handle = ({ received }, pass) => (received.includes('{"delete"') ? { status: 400 } : pass());
  await assert.rejects(index.rebase(from, to), { code: 'IO' });
  assert.deepEqual(idsOf(await collect(index.entries())), [...under(from), ...under(to)].sort());
  gate.handle = (_, pass) => pass();
  assert.equal(await index.rebase(from, to), 3);
  assert.deepEqual(idsOf(await collect(index.entries())), under(to));
});

test('TLS is verified, and credentials reach the server but no message or log', async (t) => {
  const [key, cert] = ['key', 'cert'].map((name) => path.join(scratch(), name));
  const request =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], {
    stdio: 'ignore',
  });
  const gate = await gateway(t, { key: readFileSync(key), cert: readFileSync(cert) });
  const password = 's3cr3t/p@ss:#?';
  const token = btoa(`ann:${password}`);
  const seen = [];
  gate.handle = ({ headers }, pass) => {
    seen.push(headers.authorization);
    return headers.authorization === `Basic ${token}`
      ? pass()
      : { status: 401, body: { error: { type: 'denied', reason: headers.authorization } } };
  };
  const as = (secret) => gate.location.replace('//', `//ann:${secret}@`);
  const assertClean = (text) =>
    assert.doesNotMatch(text, new RegExp(`s3cr3t|${token.slice(0, 12)}`));

  const error = await openIndex(as(password)).catch((caught) => caught);
  assert.deepEqual([error.code, error.file, seen], ['UNAVAILABLE', gate.location, []]);
  assert.match(error.message, /certificate/);
  assertClean(inspect(error, { depth: Infinity, showHidden: true }));

  const run = async (args, env) => {
    const result = await cli(args, { env: { NODE_EXTRA_CA_CERTS: cert, DEBUG: '*', ...env } });
    assertClean(result.stdout + result.stderr);
    return result;
  };
  assert.equal(
    (await run(['index', photo('cat'), '--index', as(password), '--words', '50'])).code,
    0,
  );
  assert.match(
    (
      await run([
        'index',
        photo('cat'),
        '--index',
        as(encodeURIComponent(password)),
        '--words',
        '60',
      ])
    ).stderr,
    /50 words, not 60/,
  );
  const fromEnvironment = { VISUAL_WORDS_USERNAME: 'ann', VISUAL_WORDS_PASSWORD: password };
  assert.equal((await run(['info', gate.location, '--json'], fromEnvironment)).json[0].images, 1);
  // The client's debugging output shows every reply, and this gateway's quotes the password.
  const refused = await run(['info', as('s3cr3t-wrong')], { DEBUG: '' });
  assert.match(refused.stderr, /refused the user name and password/);

  const client = new Client({
    node: new URL(gate.location).origin,
    ssl: { ca: readFileSync(cert) },
    auth: { username: 'ann', password },
  });
  const index = await openIndex(path.basename(gate.location), { client });
  assert.deepEqual(idsOf(await index.search(cat)), [photo('cat')]);
  await index.close();
  assert.equal((await client.info()).statusCode, 200);
  await client.close();
});

test('every command takes a URL where it takes an index file', async () => {
  const [location, folder] = [newLocation(), scratch()];
  const run = async (...args) => {
    const { code, json, stderr } = await cli([...args, '--json']);
    assert.equal(code, 0, stderr);
    return json[0];
  };
  const on = ['--index', location];
  assert.equal((await cli(['search', QUERY, ...on])).code, 1);
  assert.equal(
    (await run('index', PHOTO_FOLDER, QUERY, ...on, '--shards', '2', '--replicas', '0')).added,
    PHOTOS.length + 1,
  );
  const { status, active_shards } = await ask(
    'GET',
    `${CLUSTER}/_cluster/health/${path.basename(location)}`,
  );
  assert.deepEqual([status, active_shards], ['green', 2]);
  assert.equal((await run('index', PHOTO_FOLDER, ...on)).unchanged, PHOTOS.length);
  assert.equal(
    (await run('search', QUERY, ...on, '--rescore', '5')).hits[1].id,
    photo('astronaut'),
  );
  assert.deepEqual((await run('duplicates', '--related', ...on)).ids.toSorted(), [
    photo('astronaut'),
    QUERY,
  ]);
  const truth = path.join(folder, 'truth.csv');
  writeFileSync(truth, `image,group\n${QUERY},a\n${photo('astronaut')},a\n`);
  assert.equal((await run('evaluate', ...on, '--truth', truth)).top1, 1);
  assert.equal(
    (await run('export', 'centres', location, '--out', path.join(folder, 'c.npy'))).dims,
    128,
  );
  assert.equal((await run('remove', QUERY, ...on)).removed, 1);
  assert.equal((await run('rebase', PHOTO_FOLDER, folder, ...on)).moved, PHOTOS.length);
  assert.equal((await run('info', location)).images, PHOTOS.length);
});

test('a swap of two files that is cut off at any point is finished by the next sync', async (t) => {
  const gate = await gateway(t);
  const index = await open(t, gate.location);
  const folder = scratch();
  const [a, b, spare] = ['a.jpg', 'b.jpg', 'spare'].map((name) => path.join(folder, name));
  copyFileSync(photo('astronaut'), a);
  copyFileSync(photo('cat'), b);
  await index.sync(folder);
  for (let cut = 0; cut < 6; cut++) {
    for (const [from, to] of [
      [a, spare],
      [b, a],
      [spare, b],
    ])
      renameSync(from, to);
    let writes = 0;
    gate.handle = ({ url }, pass) =>
      url.includes('_bulk') && writes++ === cut ? { status: 400 } : pass();
    await assert.rejects(async () => await index.sync(folder), { code: 'IO' });
    await index.sync(folder);
    assert.deepEqual(idsOf(await collect(index.entries())), [a, b]);
    assert.equal((await index.search(QUERY))[0].id, cut % 2 === 0 ? b : a);
  }
});

test('a lost reply changes neither the result of a rename nor that of a removal', async (t) => {
  const gate = await gateway(t);
  const index = await open(t, gate.location);
  await index.add(cat, { id: 'a' });
  let writes = 0;
  gate.handle = ({ url }, pass) =>
    pass().then((reply) => (url.includes('_bulk') && writes++ % 2 === 0 ? undefined : reply));
  await index.rename('a', 'b');
  assert.deepEqual(
    [idsOf(await collect(index.entries())), await index.remove('b'), writes],
    [['b'], 1, 6],
  );
});

test('a silent server holds up neither an abort, nor close, nor Ctrl-C', async (t) => {
  const gate = await gateway(t);
  // Were any of them to wait for this time-out, the test would never end.
  const timeout = 2e9;
  const index = await open(t, gate.location, { timeout });
  const silence = (endpoint) =>
    new Promise((heard) => {
      gate.handle = ({ url }, pass) =>
        url.includes(endpoint) ? new Promise(() => heard()) : pass();
    });

  const batch = assert.rejects(async () => await index.addAll(cats(3)), { code: 'CLOSED' });
  await silence('_bulk');
  await Promise.all([index.close(), batch]);

  const stop = new AbortController();
  void silence('_mapping').then(() => stop.abort());
  await assert.rejects(openIndex(gate.location, { timeout, signal: stop.signal }), {
    name: 'AbortError',
  });

  const child = start([CLI, 'search', QUERY, '--index', gate.location, '--timeout', `${timeout}`]);
  await silence('_mapping');
  child.kill('SIGINT');
  assert.equal((await finish(child)).code, 130);
});

test('a template that drops part of the source is refused before anything is stored', async (t) => {
  const location = newLocation();
  const template = `${CLUSTER}/_index_template/${path.basename(location)}`;
  await ask('PUT', template, {
    index_patterns: [path.basename(location)],
    template: { mappings: { _source: { excludes: ['entries'] } } },
  });
  t.after(() => ask('DELETE', template));
  await assert.rejects(openIndex(location), { code: 'WRONG_KIND', message: /_source/ });
});
