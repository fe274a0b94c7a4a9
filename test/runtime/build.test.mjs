// How the binary is built. test/install shows the same from end to end.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ROOT, scratch } from '../support/helpers.mjs';

const WITH_HEADERS = path.join(ROOT, 'scripts', 'with-headers.cjs');

test(
  "the headers beside Node are used, unless they are another's or the user chose",
  { skip: process.platform !== 'linux' && 'it moves Node' },
  () => {
    const prefix = scratch();
    const [node, headers] = [
      path.join(prefix, 'bin', 'node'),
      path.join(prefix, 'include', 'node'),
    ];
    for (const folder of [path.dirname(node), headers]) mkdirSync(folder, { recursive: true });
    copyFileSync(process.execPath, node);
    const nodedir = (env = {}) =>
      execFileSync(node, [WITH_HEADERS, node, '-p', "process.env.npm_config_nodedir ?? ''"], {
        env,
        encoding: 'utf8',
      }).trim();
    const putHeaders = (major) => {
      for (const name of ['node_version.h', 'node_api.h', 'common.gypi'])
        writeFileSync(path.join(headers, name), `#define NODE_MAJOR_VERSION ${major}\n`);
    };
    assert.equal(nodedir(), '');
    putHeaders(12);
    assert.equal(nodedir(), '');
    putHeaders(parseInt(process.versions.node));
    assert.equal(nodedir(), prefix);
    assert.equal(nodedir({ npm_config_nodedir: '/mine' }), '/mine');
    assert.equal(nodedir({ NPM_CONFIG_NODEDIR: '/mine' }), '');
    assert.equal(nodedir({ npm_config_target: '30.0.0' }), '');
  },
);

test('a build that fails is passed on as failed', () => {
  assert.equal(spawnSync(process.execPath, [WITH_HEADERS, 'node', '--no-such-option']).status, 9);
});
