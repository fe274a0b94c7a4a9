// `npm run test:transformers` runs this, since Transformers.js is too large to install for everyone.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { ImageIndex, runtimeInfo, setThreads } from 'visual-words';
import { loadEmbedder } from 'visual-words/transformers';
import { gridEmbedder, MODEL_SIDE, writeModel } from '../support/embedders.mjs';
import { cli, near, PHOTOS, runScript, scratch } from '../support/helpers.mjs';
import { crops, saveAsFolders } from '../support/textures.mjs';

/** Red above, and blue below. */
function flag(width = MODEL_SIDE, height = MODEL_SIDE) {
  const data = new Uint8Array(3 * width * height);
  for (let i = 0; i < width * height; i++) data[3 * i + (2 * i < width * height ? 0 : 2)] = 255;
  return { data, width, height, channels: 3 };
}

async function loaded(t, options) {
  const embedder = await loadEmbedder(writeModel(scratch(), options));
  t.after(() => embedder.close());
  return embedder;
}

/** A hub on this machine with the one model `owner/grid`, and the environment of a command that uses it. */
async function hub(t) {
  const [folder, asked] = [writeModel(scratch()), []];
  const server = createServer(({ url }, reply) => {
    asked.push(url);
    const file = path.join(
      folder,
      /^\/owner\/grid\/resolve\/main\/([\w/]+\.\w+)$/.exec(url)?.[1] ?? 'none',
    );
    const body = existsSync(file) ? readFileSync(file) : '';
    reply.writeHead(body ? 200 : 404, { 'content-length': body.length }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const env = { HF_ENDPOINT: `http://127.0.0.1:${server.address().port}`, HF_TOKEN: undefined };
  return { asked, env };
}

test('each kind of output becomes one vector', async (t) => {
  const cells = [1, 1, -1, -1, -1, -1, -1, -1, -1, -1, 1, 1];
  for (const [options, expected] of [
    [{}, cells],
    [{ head: 'tokens', output: 'last_hidden_state' }, [1, -1, -1]],
    [{ head: 'map', output: 'last_hidden_state', type: 'resnet' }, [0, -1, 0]],
    [{ output: 'image_embeds', type: 'clip', file: 'vision_model.onnx' }, cells],
  ]) {
    const embedder = await loaded(t, { cells: 2, ...options });
    assert.equal(embedder.dims, expected.length);
    const black = { ...flag(), data: new Uint8Array(flag().data.length) };
    const vectors = await embedder.embed([black, flag()]);
    vectors[0].forEach((value) => near(value, -1, 1e-5));
    expected.forEach((value, i) => near(vectors[1][i], value, 1e-5));
  }
});

test('pictures that keep their shapes, a new thread budget, and calls that are wrong', async (t) => {
  const size = { shortest_edge: MODEL_SIDE };
  const embedder = await loaded(t, { head: 'map', output: 'last_hidden_state', size });
  const pictures = [flag(), flag(2 * MODEL_SIDE)];
  const [vectors, { threads }] = [await embedder.embed(pictures), runtimeInfo()];
  assert.deepEqual(vectors[0], vectors[1]);
  t.after(() => setThreads(threads));
  setThreads(threads + 1);
  assert.deepEqual(await embedder.embed(pictures), vectors);
  await assert.rejects(embedder.embed([{ ...flag(), width: 7 }]), { code: 'INVALID_ARGUMENT' });
  await embedder.close();
  await assert.rejects(embedder.embed(pictures), { code: 'CLOSED' });
});

test('a missing or broken model is named', async () => {
  await assert.rejects(loadEmbedder(path.join(scratch(), 'none')), { code: 'NOT_FOUND' });
  await assert.rejects(loadEmbedder(scratch()), { code: 'NOT_FOUND' });
  const broken = writeModel(scratch());
  writeFileSync(path.join(broken, 'onnx', 'model.onnx'), 'junk');
  await assert.rejects(loadEmbedder(broken), { file: broken, message: /cannot be loaded/ });
  await assert.rejects(
    loadEmbedder(writeModel(scratch(), { output: 'boxes' })),
    /none of the outputs/,
  );
});

test('a process ends by itself with a model open, and may exit while that is at work', async () => {
  const open = `
    const { loadEmbedder } = await import('visual-words/transformers');
    const embedder = await loadEmbedder(input.folder);`;
  const input = { folder: writeModel(scratch()) };
  await runScript(open, input);
  const busy = `${open}
    const picture = { data: new Uint8Array(3 * 64 * 64), width: 64, height: 64 };
    await Promise.race(Array.from({ length: 50 }, () => embedder.embed(Array(16).fill(picture))));
    process.exit(0);`;
  await runScript(busy, input);
});

test('commands read the embedder from the index, follow a moved folder, and refuse a changed one', async () => {
  const [folder, index] = [
    writeModel(path.join(scratch(), 'model')),
    path.join(scratch(), 'a.vwi'),
  ];
  const run = (...args) => cli([...args, '--index', index, '--json']);
  const similarity = async (...args) =>
    (await run('search', PHOTOS[0], ...args)).json[0].hits[0].similarity;
  await run('index', PHOTOS[0]);
  assert.equal((await run('index', PHOTOS[0], '--embedder', folder)).code, 0);
  near(await similarity(), 1, 1e-4);
  assert.equal(await similarity('--no-embedder'), undefined);
  assert.equal((await cli(['info', index, '--json'])).json[0].embedder.name, folder);
  await run('index', PHOTOS[1]);
  near((await run('identify', PHOTOS[1])).json[0].hit.similarity, 1, 1e-4);

  renameSync(folder, `${folder}-moved`);
  assert.match((await run('search', PHOTOS[0])).stderr, /not at hand.*--embedder/);
  near(await similarity('--embedder', `${folder}-moved`), 1, 1e-4);
  cpSync(`${folder}-moved`, folder, { recursive: true });
  writeModel(folder, { size: { width: MODEL_SIDE + 1, height: MODEL_SIDE } });
  assert.match((await run('search', PHOTOS[0])).stderr, /whose files have changed since/);
});

test('a name is downloaded only if the user gave it', async (t) => {
  const { asked, env } = await hub(t);
  const file = path.join(scratch(), 'foreign.vwi');
  const index = await ImageIndex.open(file, { embedder: gridEmbedder({ name: 'owner/grid' }) });
  await index.add(PHOTOS[0]);
  await index.close();
  const { code, stderr } = await cli(['search', PHOTOS[0], '--index', file], { env });
  assert.ok(code > 0 && /Nothing is downloaded unless you name it/.test(stderr), stderr);
  assert.deepEqual(asked, []);

  const cache = scratch();
  const load = (name, download) =>
    runScript(
      `const { loadEmbedder } = await import('visual-words/transformers');
      const embedder = await loadEmbedder(input.name, input.options).catch((error) => error);
      console.log(JSON.stringify(embedder.dims ?? embedder.code));`,
      { name, options: { cache, download } },
      { env },
    );
  assert.equal(await load('owner/grid', true), 48);
  assert.ok(asked.length > 0 && asked.every((url) => url.startsWith('/owner/grid/')));
  asked.length = 0;
  assert.equal(await load('owner/grid', false), 48);
  assert.deepEqual(asked, []);
  assert.equal(await load('owner/other', true), 'NOT_FOUND');
});

test('a classifier is trained with --embedder, and finds it again', async () => {
  const [images, folder, model] = [scratch(), writeModel(scratch()), path.join(scratch(), 'a.vwm')];
  const [file] = await saveAsFolders(crops(4), images);
  const small = ['--words', '4', '--sample', '1000'];
  const trained = await cli([
    'train',
    images,
    '--model',
    model,
    '--embedder',
    folder,
    ...small,
    '--json',
  ]);
  assert.equal(trained.json[0].embedder.name, folder);
  const [{ label, known }] = (await cli(['classify', file, '--model', model, '--json'])).json;
  assert.deepEqual([label, known], ['brick', true]);
  assert.equal((await cli(['evaluate', images, '--model', model, '--json'])).json[0].count, 12);
});
