// What becomes of a file that is already where a model or an export is to go.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Vocabulary, writeLibsvm, writeNpy } from 'visual-words';
import { replaceWith } from '../../dist/formats/files.js';
import { locate } from '../../dist/formats/table.js';
import { scratch } from '../support/helpers.mjs';

const POSIX = { skip: process.platform === 'win32' && 'it needs modes and links' };
const AS_ROOT = { skip: process.getuid?.() !== 0 && 'it needs root' };
const [USER, OTHER_USER, GROUP] = [12345, 12346, 23456];

const vocabulary = await Vocabulary.fromCentroids([
  [1, 2],
  [3, 4],
]);
const WRITERS = {
  model: (file) => vocabulary.save(file),
  npy: (file) => writeNpy(file, [[1, 2]]),
  libsvm: (file) => writeLibsvm(file, [[1, 2]], [1]),
};

function accessOf(file) {
  const { uid, gid, mode } = statSync(file);
  return { uid, gid, mode: mode & 0o7777 };
}

/** Runs `work` without root's powers, in a folder that anyone may write to. */
async function asUser(folder, work) {
  chmodSync(path.dirname(folder), 0o711);
  chmodSync(folder, 0o777);
  process.seteuid(USER);
  try {
    return await work();
  } finally {
    process.seteuid(0);
  }
}

for (const [kind, write] of Object.entries(WRITERS)) {
  test(`${kind}: a replaced file keeps its mode, whatever the umask`, POSIX, async (t) => {
    const before = process.umask(0o022);
    t.after(() => process.umask(before));
    const file = path.join(scratch(), 'file');
    await write(file);
    assert.equal(accessOf(file).mode, 0o644);
    for (const mode of [0o664, 0o600, 0o444, 0o2775]) {
      chmodSync(file, mode);
      await write(file);
      assert.equal(accessOf(file).mode, mode);
    }
  });

  test(`${kind}: root leaves the file to its owner and group`, AS_ROOT, async () => {
    const file = path.join(scratch(), 'file');
    await write(file);
    chownSync(file, USER, GROUP);
    chmodSync(file, 0o600);
    await write(file);
    assert.deepEqual(accessOf(file), { uid: USER, gid: GROUP, mode: 0o600 });
  });

  test(`${kind}: links stay links, and a pipe stays a pipe`, POSIX, async () => {
    const folder = scratch();
    const [link, file, pipe] = ['link', 'file', 'pipe'].map((name) => path.join(folder, name));
    symlinkSync('file', link);
    // The first write finds nothing at the link's end.
    for (let i = 0; i < 2; i++) {
      await write(link);
      assert.ok(lstatSync(link).isSymbolicLink() && statSync(file).size > 0);
    }
    execFileSync('mkfifo', [pipe]);
    await assert.rejects(write(pipe), { code: 'WRONG_KIND' });
    assert.ok(statSync(pipe).isFIFO());
  });

  test(`${kind}: text that only resembles the format is left as it is`, async () => {
    const file = path.join(scratch(), 'mine.csv');
    for (const text of [
      '2024-03-01 10:15:00,21.5\n2024-03-01 10:16:00,21.6\n',
      '20240301 10:15:00\n',
      '1 10:15\n2 11:05\n',
      '1 2:3 1:4\n',
      '1,2,3\n4,5,6\n',
      `${'1 1:0.5\n'.repeat(20_000)}my notes\n`,
      '1 1:0.5\n2024-03-01',
      'VISWORDS, and what to do with them\n',
    ]) {
      writeFileSync(file, text);
      await assert.rejects(write(file), { code: 'WRONG_KIND' }, text.slice(0, 40));
      assert.equal(readFileSync(file, 'utf8'), text);
    }
  });
}

test('any export in LIBSVM format can be replaced by another', async () => {
  const file = path.join(scratch(), 'vectors.txt');
  const value = fc.float({ noNaN: true, noDefaultInfinity: true });
  const labels = fc.array(fc.double({ noNaN: true, noDefaultInfinity: true }), { maxLength: 3 });
  const row = fc.tuple(fc.array(value, { minLength: 3, maxLength: 3 }), labels);
  await writeLibsvm(file, [Array(40_000).fill(0.1)], [1]);
  await fc.assert(
    fc.asyncProperty(fc.array(row), (rows) =>
      writeLibsvm(
        file,
        [...rows.map(([values]) => values), [0, 0, 1]],
        [...rows.map(([, own]) => own), 1],
      ),
    ),
  );
});

test('a file that appears during an export is left as it is', async () => {
  for (const write of [writeNpy, writeLibsvm]) {
    const folder = scratch();
    const file = path.join(folder, 'out');
    const rows = async function* () {
      yield [[1]];
      writeFileSync(file, 'my notes');
    };
    await assert.rejects(write(file, rows(), [1]), { code: 'WRONG_KIND' });
    assert.deepEqual([readdirSync(folder), readFileSync(file, 'utf8')], [['out'], 'my notes']);
  }
});

test(
  'a user can replace their read-only file, but cannot take over that of another',
  AS_ROOT,
  async () => {
    const folder = scratch();
    const file = path.join(folder, 'model');
    await asUser(folder, async () => {
      await vocabulary.save(file);
      chmodSync(file, 0o444);
      await vocabulary.save(file);
    });
    assert.deepEqual(accessOf(file), { uid: USER, gid: process.getegid(), mode: 0o444 });
    chownSync(file, OTHER_USER, GROUP);
    await asUser(folder, () =>
      assert.rejects(vocabulary.save(file), { code: 'IO', message: /keep its owner/ }),
    );
    assert.deepEqual([readdirSync(folder), accessOf(file).uid], [['model'], OTHER_USER]);
  },
);

test(
  'a draft is empty and private from the start, and counts only if it is finished',
  POSIX,
  async () => {
    const folder = scratch();
    const file = path.join(folder, 'file');
    writeFileSync(file, 'old', { mode: 0o640 });
    const fault = new Error('stopped');
    const fill = (fails) => async (draft) => {
      assert.deepEqual(
        [path.dirname(draft), statSync(draft).size, accessOf(draft)],
        [folder, 0, accessOf(file)],
      );
      writeFileSync(draft, 'new');
      if (fails) throw fault;
    };
    await assert.rejects(replaceWith(file, fill(true)), fault);
    assert.deepEqual([readdirSync(folder), readFileSync(file, 'utf8')], [['file'], 'old']);
    await replaceWith(file, fill(false));
    assert.deepEqual([readdirSync(folder), readFileSync(file, 'utf8')], [['file'], 'new']);
  },
);

test("a table's image that cannot be looked at is not taken for missing", POSIX, async () => {
  const folder = scratch();
  const table = path.join(folder, 'labels.csv');
  symlinkSync('loop', path.join(folder, 'loop'));
  assert.deepEqual(await locate('loop', table), { file: path.join(folder, 'loop'), exists: true });
  for (const id of ['gone.jpg', 'x'.repeat(300)])
    assert.equal((await locate(id, table)).exists, false);
});
