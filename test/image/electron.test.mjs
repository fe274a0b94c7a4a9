// Electron's process on Linux, as far as sharp can tell: the system's GLib is loaded before it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sift } from 'visual-words';
import { finish, near, QUERY, script, start } from '../support/helpers.mjs';

test(
  "under Electron, sharp's own GLib is never loaded",
  { skip: process.platform !== 'linux' && 'only Linux has the clash' },
  async () => {
    const body = `
    process.versions.electron = '46.0.0';
    const { count } = await vw.sift(input);
    const { readFileSync } = await import('node:fs');
    console.log(JSON.stringify([count, readFileSync('/proc/self/maps', 'utf8').includes('libvips')]));`;
    const { stdout, stderr, code } = await finish(
      start(script(body, QUERY), { env: { LD_PRELOAD: 'libgobject-2.0.so.0' } }),
    );
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /GLib|Sharp/);
    const [[count, isLoaded], native] = [JSON.parse(stdout), await sift(QUERY)];
    assert.equal(isLoaded, false);
    near(count, native.count, 0.02 * count);
  },
);
