// What the file system, and other programs, can do to an index in a file.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ImageIndex, sift } from 'visual-words';
import { unpackGolden } from '../../support/golden.mjs';
import {
  collect,
  finish,
  paint,
  photo,
  random,
  runScript,
  scratch,
  script,
  start,
} from '../../support/helpers.mjs';
import { library, vocabulary } from '../../support/library.mjs';
import { runSql } from '../../support/sql.mjs';

const POSIX = { skip: process.platform === 'win32' && 'Windows does not allow it' };
const [cat, blank] = [await sift(photo('cat')), await sift(paint(1, 1, () => 0))];
const newFile = () => path.join(scratch(), 'index.vwi');

async function using(file, work, options) {
  const index = await ImageIndex.open(file, options);
  return Promise.resolve(work(index)).finally(() => index.close());
}
const add = (file, id) => using(file, (index) => index.add(cat, { id }), { vocabulary });
const idsIn = (file) =>
  using(file, async (index) => (await collect(index.entries())).map(({ id }) => id));

async function addAndDie(file) {
  const body = `const index = await vw.ImageIndex.open(input.file);
    for (const id of 'xyz') await index.add(input.photo, { id });
    process.kill(process.pid, 'SIGKILL');`;
  await finish(start(script(body, { file, photo: photo('cat') })));
}

test("a killed writer's log is replayed into its own file, and into no other", async () => {
  const others = {
    'an earlier copy': (file, other) => fs.copyFileSync(file, other),
    'an earlier backup': (file, other) => using(file, (index) => index.backup(other)),
    'another index': (_, other) => add(other, 'a'),
    'an index of format 1': (_, other) => fs.copyFileSync(unpackGolden('asmk.vwi'), other),
  };
  for (const [what, make] of Object.entries(others))
    for (const put of [fs.copyFileSync, fs.renameSync]) {
      const [file, other, own] = [newFile(), newFile(), newFile()];
      await add(file, 'a');
      await make(file, other);
      const expected = await idsIn(other);
      await add(file, 'b');
      await addAndDie(file);
      fs.copyFileSync(file, own);
      put(other, file);
      const both = () => ['', '-wal'].map((end) => fs.readFileSync(file + end));
      const before = both();
      for (const readOnly of [true, false])
        await assert.rejects(
          ImageIndex.open(file, { readOnly }),
          { code: 'WRONG_KIND', message: /delete the log/ },
          what,
        );
      assert.deepEqual(both(), before);

      fs.renameSync(`${file}-wal`, `${own}-wal`);
      assert.deepEqual([await idsIn(file), await idsIn(own)], [expected, [...'abxyz']]);
    }
});

test('a log of format 1 is not replayed into a later file', async () => {
  const [file, other] = [unpackGolden('killed.vwi'), newFile()];
  await add(other, 'a');
  fs.renameSync(other, file);
  await assert.rejects(ImageIndex.open(file), { code: 'WRONG_KIND' });
});

test('an index that is restored or replaced while open spoils neither file', POSIX, async () => {
  for (const inLocation of [true, false]) {
    const [file, backup, old] = [newFile(), newFile(), newFile()];
    await add(file, 'a');
    await using(file, async (index) => {
      await index.backup(backup);
      await index.add(cat, { id: 'b' });
      if (!inLocation) fs.renameSync(file, old);
      fs.copyFileSync(backup, file);
      await assert.rejects(index.add(cat, { id: 'c' }), { code: 'IO' });
    });
    assert.ok(fs.readFileSync(file).equals(fs.readFileSync(backup)));
    if (!inLocation) assert.deepEqual(await idsIn(old), ['a', 'b']);
  }
});

test('once a writer is idle, the file is whole without its log', async () => {
  const [file, copy] = [newFile(), newFile()];
  await using(
    file,
    async (index) => {
      const { size } = fs.statSync(file);
      await index.add(cat, { id: 'a' });
      while (fs.statSync(file).size === size) await sleep(50);
      await index.info();
      fs.copyFileSync(file, copy);
    },
    { vocabulary },
  );
  assert.deepEqual(await idsIn(copy), ['a']);
});

test('an index in memory, or of format 1, is backed up too, and as privately', async () => {
  const [old, ...copies] = [unpackGolden('asmk.vwi'), newFile(), newFile()];
  fs.chmodSync(old, 0o600);
  await using(old, (index) => index.backup(copies[0]), { readOnly: true });
  await using(undefined, (index) =>
    index.add(cat, { id: 'a' }).then(() => index.backup(copies[1])),
  );
  assert.deepEqual([await idsIn(copies[0]), await idsIn(copies[1])], [await idsIn(old), ['a']]);
  assert.equal(fs.statSync(copies[0]).mode, fs.statSync(old).mode);
});

test('what is removed cannot be read from the closed file, however its rows have moved', async () => {
  const [file, next] = [unpackGolden('asmk.vwi'), random(3)];
  const item = (n) => ({
    id: `${Math.floor(1e6 * next())} <id ${n}>`,
    image: blank,
    metadata: { text: `<secret ${n}>`.padEnd(20 + 900 * next() ** 3), n },
  });
  const items = Array.from({ length: 3000 }, (_, n) => item(n));
  const kept = new Set(items.keys());
  await using(file, async (index) => {
    await index.addAll(items);
    for (let round = 0; round < 4; round++) {
      const some = [...kept].filter(() => next() < 0.3);
      for (const n of some) kept.delete(n);
      await index.remove(round % 2 ? some.map((n) => items[n].id) : { where: { n: some } });
    }
    await index.remove({ where: { name: 'rocket' } });
  });
  const text = fs.readFileSync(file, 'latin1');
  for (const pattern of [/<secret (\d+)>/g, /<id (\d+)>/g])
    assert.deepEqual(new Set([...text.matchAll(pattern)].map(([, n]) => Number(n))), kept);
  assert.doesNotMatch(text, /rocket|an old secret/);
});

test('nor can what prune forgets, or what was edited and moved before its removal', async (t) => {
  const { root, at, location, index, sync } = await library(t, {
    'one.jpg': 'cat',
    'two.jpg': 'text',
    'c.jpg': 'rocket',
  });
  fs.rmSync(at('one.jpg'));
  fs.copyFileSync(photo('coffee'), at('two.jpg'));
  await sync();
  fs.renameSync(at('two.jpg'), at('moved.jpg'));
  await sync(root, { prune: true });
  await index.remove(at('moved.jpg'));
  await index.close();
  assert.deepEqual([...new Set(fs.readFileSync(location, 'latin1').match(/\w+\.jpg/g))], ['c.jpg']);
});

test('a listing that fails removes nothing, even with prune', POSIX, async (t) => {
  const faults = {
    'no descriptor': `const taken = [];
      try { for (;;) taken.push(fs.openSync('/dev/null')); } catch {}
      for (const each of taken.splice(0, input.spare)) fs.closeSync(each);`,
    'no permission': `fs.chmodSync(input.root + '/renamed', 0);
      if (process.getuid() === 0) process.seteuid(65534);`,
  };
  for (const [fault, spare] of [['no descriptor', 0], ['no descriptor', 1], ['no permission']]) {
    const { root, at, location, sync, state } = await library(t, {
      'a.jpg': 'cat',
      'sub/b.jpg': 'text',
      'sub/c.jpg': 'rocket',
    });
    fs.renameSync(at('sub'), at('renamed'));
    for (const place of [root, location])
      for (const up of ['..', '../..']) fs.chmodSync(path.join(place, up), 0o755);
    const body = `import fs from 'node:fs';
      const index = await vw.ImageIndex.open(input.location);
      await index.extract(input.root + '/a.jpg');
      const { stdout } = process;
      ${faults[fault]}
      stdout.write(JSON.stringify(await index.sync(input.root, { prune: true })));`;
    const args = [
      '-c',
      'ulimit -n 200; exec "$@"',
      'sh',
      process.execPath,
      ...script(body, { root, location, spare }),
    ];
    const { stdout, stderr } = await finish(start(args, { command: 'sh' }));
    assert.equal(JSON.parse(stdout || assert.fail(stderr)).removed, 0, fault);
    fs.chmodSync(at('renamed'), 0o755);
    await sync();
    assert.deepEqual(await state(), {
      'a.jpg': 'a.jpg',
      'renamed/b.jpg': 'sub/b.jpg',
      'renamed/c.jpg': 'sub/c.jpg',
    });
  }
});

test(
  'a file of lists that is cut short or overwritten while open changes no answer',
  POSIX,
  async () => {
    const body = `import fs from 'node:fs';
    const index = await vw.ImageIndex.open(input.file, { readOnly: true });
    const ask = async () => JSON.stringify(await index.search({ id: 'own id ✓' }, { verify: false }));
    const expected = await ask();
    fs.chmodSync(input.lists, 0o600);
    const { size } = fs.statSync(input.lists);
    // Under another name, only the fault that reading it raises can tell of it.
    if (input.moved) fs.renameSync(input.lists, (input.lists += '.moved'));
    if (input.cut) fs.truncateSync(input.lists, 0);
    else fs.writeFileSync(input.lists, Buffer.alloc(size, 255), { flag: 'r+' });
    console.log(JSON.stringify([await ask(), await ask()].map((answer) => answer === expected)));`;
    for (const [cut, moved] of [
      [true, false],
      [true, true],
      [false, false],
      [false, true],
    ]) {
      const file = unpackGolden('listed.vwi');
      const [name] = fs.readdirSync(`${file}-lists`);
      const same = await runScript(body, {
        file,
        lists: path.join(`${file}-lists`, name),
        cut,
        moved,
      });
      // Once it has another name, a change of its bytes cannot be seen. The process must still live.
      if (cut || !moved) assert.deepEqual(same, [true, true]);
    }
  },
);

test('upkeep that fails is reported, and the change itself succeeds', async () => {
  const file = unpackGolden('listed.vwi');
  fs.rmSync(`${file}-lists`, { recursive: true });
  fs.writeFileSync(`${file}-lists`, 'in the way');
  runSql(file, 'DELETE FROM lists');
  const warned = once(process, 'warning');
  assert.deepEqual(await using(file, (index) => index.addAll([{ id: 'a', image: cat }])), {
    added: 1,
    failed: 0,
    unsupported: 0,
    passedOver: {},
  });
  const [{ name, message }] = await warned;
  assert.equal(name, 'VisualWordsWarning');
  assert.match(message, /upkeep.*listed\.vwi-lists/);
});
