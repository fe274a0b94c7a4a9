import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { finish, ROOT, scratch, start } from '../support/helpers.mjs';

const SOUND = {
  'lib/runtime/low.ts': 'export const low = 1;',
  'lib/retrieval/high.ts': "import '../runtime/low.js';",
  'native/runtime/low.h': '',
  'native/simd/high.h': '#include "runtime/low.h"',
};

function check(files) {
  const cwd = scratch();
  for (const [name, text] of Object.entries({ ...SOUND, ...files })) {
    mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    writeFileSync(path.join(cwd, name), text);
  }
  const tsx = path.join(ROOT, 'node_modules', 'tsx', 'dist', 'cli.mjs');
  return finish(start([tsx, path.join(ROOT, 'scripts', 'check-layers.mts')], { cwd }));
}

test('the layer check passes sound code, and names each wrong import and cycle', async () => {
  assert.equal((await check({})).code, 0);
  const { code, stdout } = await check({
    'lib/vocabulary/up.ts': "import type {} from '../retrieval/high.js';",
    'lib/image/a.ts': "import './b.js';",
    'lib/image/b.ts': "import './a.js';",
    'native/runtime/up.cc': '#include "simd/high.h"',
  });
  assert.notEqual(code, 0);
  for (const fault of [/layer-of-vocabulary/, /cycle: lib\/image/, /layer-of-runtime.*up\.cc/])
    assert.match(stdout, fault);
});
