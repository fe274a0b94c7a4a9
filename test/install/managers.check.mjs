// Every way of installing that the docs name, with every package manager. Run by `npm run test:managers`.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { photo, PHOTO_FOLDER, QUERY, ROOT, scratch } from '../support/helpers.mjs';

/** Its package, and its commands to install a tarball, to run a package's program, and to run a script. */
const MANAGERS = {
  'npm 11': ['npm@11', 'npm install ./vw.tgz', 'npx', 'node'],
  'npm 12': ['npm@12', 'npm install ./vw.tgz', 'npx', 'node'],
  pnpm: ['pnpm', 'pnpm add ./vw.tgz', 'pnpm exec', 'node'],
  'Yarn 1': ['yarn@1', 'yarn add ./vw.tgz', 'yarn --silent', 'node'],
  'Yarn 4': ['@yarnpkg/cli-dist', 'yarn add visual-words@./vw.tgz', 'yarn', 'yarn node'],
  Bun: ['bun', 'bun add ./vw.tgz', 'bunx --bun', 'bun'],
};

// The npm that runs this file must not pass on its settings or its programs.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_TEST_CONTEXT|CI$)/.test(name)),
);
env.PATH = env.PATH.split(path.delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(path.delimiter);
const shell = (cwd, command, more = {}) =>
  execSync(command, { cwd, encoding: 'utf8', env: { ...env, ...more } });

function project(fields = {}) {
  const folder = scratch();
  writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ private: true, ...fields }));
  return folder;
}

/** Runs commands with that package's programs first in the path. */
function using(spec) {
  const folder = project({ allowScripts: { bun: true, pnpm: true, yarn: true } });
  shell(folder, `npm install ${spec}`);
  const PATH = [path.join(folder, 'node_modules', '.bin'), env.PATH].join(path.delimiter);
  return (cwd, command) => shell(cwd, command, { PATH });
}

function assertWorks(run, folder, [, , exec, node]) {
  run(folder, `${exec} visual-words index "${PHOTO_FOLDER}" --index a.vwi`);
  writeFileSync(
    path.join(folder, 'main.mjs'),
    `import { ImageIndex } from 'visual-words';
     const index = await ImageIndex.open('a.vwi');
     console.log((await index.identify(${JSON.stringify(QUERY)})).item);
     await index.close();`,
  );
  assert.equal(run(folder, `${node} main.mjs`).trim(), photo('astronaut'));
}

function clone() {
  const folder = scratch();
  shell(folder, `git clone --quiet "${ROOT}" .`);
  return folder;
}

const packed = scratch();
shell(ROOT, `npm pack --pack-destination "${packed}"`);

for (const [name, manager] of Object.entries(MANAGERS)) {
  test(`${name} installs the tarball`, () => {
    const [run, folder] = [using(manager[0]), project()];
    copyFileSync(path.join(packed, readdirSync(packed)[0]), path.join(folder, 'vw.tgz'));
    run(folder, manager[1]);
    assertWorks(run, folder, manager);
  });
}

test('npm 12 runs the demo in a fresh clone, which can then be installed as a folder', () => {
  const [run, checkout, folder] = [using('npm@12'), clone(), project()];
  assert.match(run(checkout, 'npm install && npm run demo'), /verified.*astronaut/);
  assert.ok(existsSync(path.join(checkout, 'demo.html')));
  run(folder, `npm install "${checkout}"`);
  assertWorks(run, folder, MANAGERS['npm 12']);
});

test('npm 11 installs a folder that has not been built', () => {
  const [run, folder] = [using('npm@11'), project()];
  run(folder, `npm install "${clone()}"`);
  assertWorks(run, folder, MANAGERS['npm 11']);
});

test('npm 11 installs from a git URL', () => {
  const [run, folder] = [using('npm@11'), project()];
  run(folder, `npm install "git+file://${ROOT}"`);
  assertWorks(run, folder, MANAGERS['npm 11']);
});
