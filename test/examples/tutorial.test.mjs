// Follows docs/tutorial.md: runs each command and script, and compares what it prints with the page.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { CLI, finish, needs, ROOT, scratch, start } from '../support/helpers.mjs';

const page = readFileSync(path.join(ROOT, 'docs', 'tutorial.md'), 'utf8');
const blocks = Array.from(page.matchAll(/^```(\w+)\n(.*?)^```/gms), ([, language, code]) => ({
  language,
  code,
}));

/** Scores, inliers and the order of chance hits may differ with the instruction set. */
const steady = (output) =>
  output
    .replace(/\d\.\d{3} +…\S+/g, 'a chance hit')
    .replace(/\d\.\d{3} +verified \(\d+\) +/g, 'verified ')
    .replace(/\d+ matching/g, 'some matching');

test('the tutorial prints what it says', needs('sh', '-c', ':'), async () => {
  // Links stand in for the first block, since installing would build the package again.
  const [install, ...steps] = blocks;
  assert.match(install.code, /^npm install \.\.\/visual-words$/m);
  const cwd = path.join(scratch(), 'photo-search');
  mkdirSync(path.join(cwd, 'node_modules'), { recursive: true });
  for (const folder of ['..', 'node_modules'])
    symlinkSync(ROOT, path.join(cwd, folder, 'visual-words'), 'junction');

  const run = ({ language, code }) => {
    if (language === 'sh') {
      const npx = 'npx() { shift; "$NODE" "$CLI" "$@"; }';
      const env = { NODE: process.execPath, CLI };
      return start(['-ec', `${npx}\n${code}`], { command: 'sh', cwd, env });
    }
    writeFileSync(path.join(cwd, 'step.mjs'), code);
    return start(['step.mjs'], { cwd });
  };
  let printed = '';
  for (const step of steps) {
    if (step.language === 'text') {
      assert.equal(steady(printed), steady(step.code));
    } else {
      const { stdout, stderr, code } = await finish(run(step));
      assert.deepEqual({ code, stderr }, { code: 0, stderr: '' }, step.code);
      printed = stdout.replaceAll(cwd, '…').replaceAll(path.sep, '/');
    }
  }
  for (const name of ['hits.html', 'match.html']) assert.ok(existsSync(path.join(cwd, name)), name);
});
