// What the commands write over, and what they say when they cannot finish.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  CLI,
  cli,
  finish,
  photo,
  PHOTO_FOLDER,
  QUERY,
  ROOT,
  scratch,
  start,
} from '../support/helpers.mjs';

const match = (page) => cli(['match', QUERY, photo('astronaut'), '--html', page]);

test("--html replaces the product's own pages, also those of release 0.1.0", async () => {
  const page = path.join(scratch(), 'page.html');
  copyFileSync(path.join(ROOT, 'test', 'fixtures', 'page-0.1.0.txt'), page);
  for (let i = 0; i < 2; i++) {
    assert.equal((await match(page)).code, 0);
    assert.match(readFileSync(page, 'utf8'), /<title>Match</);
  }
});

test("--html leaves the user's own page, whatever its name", async () => {
  const text =
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>On visual-words</title>\n';
  for (const name of ['index.html', 'page']) {
    const page = path.join(scratch(), name);
    writeFileSync(page, text);
    const { code, stdout, stderr } = await match(page);
    assert.deepEqual([code, stdout, readFileSync(page, 'utf8')], [1, '', text]);
    assert.match(stderr, /not a page that visual-words wrote/);
  }
});

test('--html does not replace what the same command has just saved', async () => {
  const [measured, out] = [path.join(scratch(), 'measured'), path.join(scratch(), 'out')];
  await cli(['compress', QUERY, '--out', measured, '--max-pixels', '1024']);
  const { code } = await cli(['reconstruct', measured, '--out', out, '--html', out]);
  assert.deepEqual([code, readFileSync(out, 'latin1').slice(1, 4)], [1, 'PNG']);
});

test(
  'a full stdout gives one line and exit status 1',
  { skip: !existsSync('/dev/full') && 'it needs /dev/full' },
  (t) => {
    const [full, cwd] = [openSync('/dev/full', 'w'), scratch()];
    t.after(() => closeSync(full));
    for (const args of [
      ['--version'],
      ['search', '--help'],
      ['match', QUERY, photo('astronaut')],
      ['export', 'descriptors', PHOTO_FOLDER, '--out', 'all.npy'],
    ]) {
      const { status, stderr } = spawnSync(process.execPath, [CLI, ...args], {
        cwd,
        stdio: ['ignore', full, 'pipe'],
        encoding: 'utf8',
      });
      assert.deepEqual(
        [status, stderr],
        [1, 'error: standard output: the disk is full\n'],
        args[0],
      );
    }
    assert.deepEqual(readdirSync(cwd), []);
  },
);

test(
  'Ctrl-C claims to keep nothing that is lost',
  { skip: process.platform === 'win32' && 'it needs signals' },
  async () => {
    const cwd = scratch();
    const child = start(
      [CLI, 'export', 'descriptors', ...Array(500).fill(QUERY), '--out', 'all.npy'],
      { cwd },
    );
    await once(child.stdout, 'readable');
    child.kill('SIGINT');
    const { code, stderr } = await finish(child);
    assert.deepEqual([code, stderr, readdirSync(cwd)], [130, 'stopped\n', []]);
  },
);
