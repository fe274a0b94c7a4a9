import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { test } from 'node:test';
import { ImageIndex } from 'visual-words';
import { cli, collect, photo, QUERY, scratch } from '../../support/helpers.mjs';
import { library } from '../../support/library.mjs';

const newFile = () => path.join(scratch(), 'copy.vwi');
const namesBeside = (file) => fs.readdirSync(path.dirname(file));

test('a backup during adds is one file with all that was acknowledged, and what is set aside', async (t) => {
  const { root, at, index, sync } = await library(t, { 'a.jpg': 'astronaut', 'b.jpg': 'cat' });
  fs.rmSync(at('b.jpg'));
  await sync();
  const [image, acknowledged, file] = [await index.extract(photo('coffee')), [], newFile()];
  const add = async () =>
    acknowledged.push((await index.add(image, { id: `${acknowledged.length}` })).id);
  for (let i = 0; i < 10; i++) await add();
  let done = false;
  const backup = index.backup(file).finally(() => (done = true));
  while (!done) await add();
  await backup;
  assert.deepEqual(namesBeside(file), ['copy.vwi']);

  const copy = await ImageIndex.open(file);
  t.after(() => copy.close());
  const ids = (await collect(copy.entries()))
    .map(({ id }) => id)
    .filter((id) => id !== at('a.jpg'));
  assert.ok(ids.length >= 10);
  assert.deepEqual(ids, acknowledged.slice(0, ids.length).sort());
  assert.deepEqual((await copy.search(QUERY))[0], (await index.search(QUERY))[0]);
  fs.copyFileSync(photo('cat'), at('c.jpg'));
  await copy.sync(root);
  assert.deepEqual((await copy.get(at('c.jpg'))).metadata, { name: 'b.jpg' });
});

test('a backup replaces only a closed index, and one that is stopped leaves nothing', async (t) => {
  const { location, index } = await library(t, { 'a.jpg': 'cat' });
  const [file, notes] = [newFile(), newFile()];
  await index.backup(file);
  await index.add(photo('text'));
  assert.deepEqual((await cli(['backup', file, '--index', location, '--json'])).json, [
    { images: 2, setAside: 0 },
  ]);
  const before = fs.readFileSync(file);

  const stopper = new AbortController();
  const stopped = index.backup(file, { signal: stopper.signal });
  stopper.abort();
  await assert.rejects(stopped, { name: 'AbortError' });
  assert.deepEqual([namesBeside(file), fs.readFileSync(file).equals(before)], [['copy.vwi'], true]);

  const open = await ImageIndex.open(file);
  await open.add(photo('rocket'));
  await assert.rejects(index.backup(file), { code: 'BUSY' });
  await assert.rejects(open.backup(file), TypeError);
  await open.close();
  fs.writeFileSync(notes, 'my notes');
  await assert.rejects(index.backup(notes), { code: 'WRONG_KIND' });
  assert.equal(fs.readFileSync(notes, 'utf8'), 'my notes');
});

test('close ends an add whose stream has stalled or never ends, and lets a short one finish', async (t) => {
  const { index } = await library(t, {});
  const endless = new Readable({ read: () => setTimeout(() => endless.push('x'), 5) });
  const streams = [new PassThrough(), endless];
  const adds = streams.map((stream, i) =>
    assert.rejects(index.add(stream, { id: `${i}` }), { code: 'CLOSED' }),
  );
  const short = index.add(fs.createReadStream(photo('cat')), { id: 'cat' });
  await Promise.all([index.close(), short, ...adds]);
  assert.deepEqual(
    streams.map(({ destroyed }) => destroyed),
    [true, true],
  );
});

test('every call that reads an image keeps to pixelLimit', async (t) => {
  const { root, index } = await library(t, { 'a.jpg': 'cat' });
  const options = { pixelLimit: 1000 };
  for (const verb of ['add', 'search', 'identify', 'extract'])
    await assert.rejects(index[verb](QUERY, options), { code: 'LIMIT' });
  fs.copyFileSync(QUERY, path.join(root, 'b.jpg'));
  for (const batch of [() => index.addAll([QUERY], options), () => index.sync(root, options)])
    assert.deepEqual(
      (await collect(batch())).flatMap(({ error }) => error?.code ?? []),
      ['LIMIT'],
    );
});
