// Installs the package as its users would, outside the checkout. Run by `npm run test:install`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { createPackageWithOptions, extractFile, listPackage, statFile } from '@electron/asar';
import { buildSync } from 'esbuild';
import {
  finish,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  ROOT,
  scratch,
  start,
} from '../support/helpers.mjs';

const HOST = `${process.platform}-${process.arch}`;
const ENTRY_POINTS = ['napi_register_module_v1', 'node_api_module_get_api_version_v1'];

const HEADERS_BESIDE = existsSync(path.join(process.execPath, '../../include/node/node_api.h'));

// As on a new machine: nothing names a folder of headers, and none are cached.
const downloads = scratch();
const userconfig = path.join(scratch(), 'npmrc');
const ownConfig = process.env.npm_config_userconfig ?? path.join(homedir(), '.npmrc');
writeFileSync(
  userconfig,
  existsSync(ownConfig) ? readFileSync(ownConfig, 'utf8').replace(/^\s*nodedir\b.*/gm, '') : '',
  { mode: 0o600 },
);
const env = {
  ...process.env,
  NODE_TEST_CONTEXT: undefined,
  npm_config_userconfig: userconfig,
  npm_config_nodedir: undefined,
  npm_config_devdir: downloads,
};

const run = (cwd, command, ...args) =>
  execFileSync(command, args, {
    cwd,
    encoding: 'utf8',
    env,
  }).trim();

const packed = scratch();
run(ROOT, 'npm', 'pack', '--pack-destination', packed);
const tarball = path.join(packed, readdirSync(packed)[0]);

function install(...args) {
  const folder = scratch();
  writeFileSync(path.join(folder, 'package.json'), '{ "private": true }');
  run(folder, 'npm', 'install', ...args);
  return folder;
}

const SEARCH = `
  const index = await vw.ImageIndex.open();
  await index.addAll(${JSON.stringify(PHOTO_FOLDER)});
  console.log((await index.identify(${JSON.stringify(QUERY)})).hit.id);`;
const BY_REQUIRE = `const vw = require('visual-words'); (async () => { ${SEARCH} })();`;
const BY_IMPORT = `import * as vw from 'visual-words'; ${SEARCH}`;

function assertWorks(folder) {
  assert.equal(run(folder, 'node', '-e', BY_REQUIRE), photo('astronaut'));
  assert.equal(run(folder, 'node', '--input-type=module', '-e', BY_IMPORT), photo('astronaut'));
  run(folder, 'npx', 'visual-words', 'index', PHOTO_FOLDER, '--index', 'a.vwi');
  assert.equal(
    JSON.parse(run(folder, 'npx', 'visual-words', 'search', QUERY, '--index', 'a.vwi', '--json'))
      .hits[0].id,
    photo('astronaut'),
  );
}

function assertExportsOnlyEntryPoints(binary) {
  if (process.platform !== 'linux') return;
  const names = run(ROOT, 'nm', '--dynamic', '--defined-only', '--format=just-symbols', binary);
  assert.deepEqual(names.split('\n'), ENTRY_POINTS);
}

function assertNoHeadersDownloaded() {
  if (HEADERS_BESIDE) assert.deepEqual(readdirSync(downloads), []);
}

const installed = install('--ignore-scripts', tarball);
const inPackage = (folder, ...parts) => path.join(folder, 'node_modules', 'visual-words', ...parts);

function copyOfInstall() {
  const folder = path.join(scratch(), 'app');
  cpSync(installed, folder, { recursive: true, verbatimSymlinks: true });
  return folder;
}

test('the tarball works with no scripts, and needs only the C library', () => {
  assertWorks(installed);
  assert.equal(existsSync(inPackage(installed, 'build')), false);
  if (process.platform !== 'linux') return;
  const needed = run(
    installed,
    'readelf',
    '-d',
    inPackage(installed, 'prebuilds', HOST, 'visual-words.glibc.node'),
  ).match(/(?<=Shared library: \[)[^\]]+/g);
  assert.deepEqual(
    needed.filter(
      (name) => !/^(lib(c|m|dl|rt|pthread)\.so|ld-linux|libgomp-visual-words)/.test(name),
    ),
    [],
  );
});

test(
  'the binary exports only the entry points of Node-API',
  { skip: process.platform !== 'linux' && 'it reads ELF' },
  () => {
    assertExportsOnlyEntryPoints(
      inPackage(installed, 'prebuilds', HOST, 'visual-words.glibc.node'),
    );
  },
);

for (const major of [20, 22, 24, 26]) {
  test(
    `the tarball indexes and searches on Node ${major}`,
    { skip: HOST !== 'linux-x64' && 'it runs Node for linux-x64' },
    (t) => {
      const folder = install('--ignore-scripts', `node-${HOST}@${major}`);
      const node = path.join(folder, 'node_modules', `node-${HOST}`, 'bin', 'node');
      const version = run(folder, node, '--version');
      t.diagnostic(version);
      assert.ok(version.startsWith(`v${major}.`));
      const command = (...args) =>
        JSON.parse(
          run(
            folder,
            node,
            inPackage(installed, 'dist', 'cli', 'main.js'),
            ...args,
            '--index',
            'a.vwi',
            '--json',
          ),
        );
      assert.equal(command('index', PHOTO_FOLDER).added, PHOTOS.length);
      assert.equal(command('search', QUERY).hits[0].id, photo('astronaut'));
    },
  );
}

test('the exports match the types, and the package is well formed', () => {
  const declared = readFileSync(inPackage(installed, 'dist', 'index.d.ts'), 'utf8')
    .match(/(?<=^export \{)[^}]+/gm)
    .flatMap((names) => names.split(',').map((name) => name.trim()));
  assert.deepEqual(
    declared.filter((name) => name !== '' && !name.startsWith('type ')).sort(),
    JSON.parse(
      run(installed, 'node', '-p', "JSON.stringify(Object.keys(require('visual-words')).sort())"),
    ),
  );
  run(ROOT, 'npx', 'publint', '--strict', tarball);
  run(ROOT, 'npx', 'attw', tarball);
});

test("OpenSearch's client is not installed unasked, and its absence is explained", async () => {
  const script = "require('visual-words/opensearch').openIndex('http://127.0.0.1:1/a')";
  const { stderr } = await finish(start(['-e', script], { cwd: installed }));
  assert.match(stderr, /npm install @opensearch-project\/opensearch/);
});

test('Transformers.js is not installed unasked, and its absence is explained', async () => {
  const script = "require('visual-words/transformers').loadEmbedder('a/b', { download: false })";
  const { stderr } = await finish(start(['-e', script], { cwd: installed }));
  assert.match(stderr, /npm install @huggingface\/transformers/);
});

test('with the binaries of another platform, the error names this one and the cure, which works', async () => {
  const folder = copyOfInstall();
  renameSync(inPackage(folder, 'prebuilds', HOST), inPackage(folder, 'prebuilds', 'aix-ppc64'));
  const { stderr } = await finish(start(['-e', BY_REQUIRE], { cwd: folder }));
  const [, cure] = new RegExp(`no binary that loads on ${HOST}.*install again.*run: (.*)`).exec(
    stderr,
  );
  run(folder, 'sh', '-c', cure);
  assertWorks(folder);
  assertExportsOnlyEntryPoints(inPackage(folder, 'build', 'Release', 'visual_words.node'));
  assertNoHeadersDownloaded();
});

test("without sharp's binary, the error blames the install and not the image", async () => {
  const folder = copyOfInstall();
  for (const build of [HOST, 'wasm32'])
    rmSync(path.join(folder, 'node_modules', '@img', `sharp-${build}`), { recursive: true });
  const script = `require('visual-words').sift(${JSON.stringify(QUERY)})`;
  const { stderr } = await finish(start(['-e', script], { cwd: folder }));
  assert.match(stderr, /sharp, does not load.*Install again/);
});

test('a bundle finds the binary and the vocabulary', () => {
  const banner = {
    js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);",
  };
  for (const [contents, outfile, more] of [
    [BY_REQUIRE, 'out/app.cjs', {}],
    [BY_IMPORT, 'out/app.mjs', { format: 'esm', banner }],
  ]) {
    buildSync({
      stdin: { contents, resolveDir: installed },
      bundle: true,
      platform: 'node',
      outfile: path.join(installed, outfile),
      ...more,
    });
    assert.ok(
      readFileSync(path.join(installed, outfile), 'utf8').includes('has no binary that loads'),
    );
    assert.equal(run(scratch(), 'node', path.join(installed, outfile)), photo('astronaut'));
  }
});

test('from an asar archive, the unpacked binary is the one that is loaded', async () => {
  const [folder, resources] = [copyOfInstall(), scratch()];
  const archive = path.join(resources, 'app.asar');
  writeFileSync(path.join(folder, 'main.cjs'), BY_REQUIRE);
  await createPackageWithOptions(folder, archive, { unpackDir: '**/visual-words/prebuilds' });
  // Electron shows an archive as a folder. Node needs a real one, which gets only the packed files.
  const files = listPackage(archive)
    .map((name) => name.slice(1))
    .filter((name) => 'offset' in statFile(archive, name, false));
  const contents = files.map((name) => extractFile(archive, name));
  rmSync(archive);
  for (const [i, name] of files.entries()) {
    cpSync(path.join(folder, name), path.join(archive, name));
    writeFileSync(path.join(archive, name), contents[i]);
  }
  assert.equal(existsSync(inPackage(archive, 'prebuilds')), false);
  assert.equal(run(resources, 'node', path.join(archive, 'main.cjs')), photo('astronaut'));
});

test("it works beside sharp and a second copy of itself, which brings the system's OpenMP", () => {
  const folder = copyOfInstall();
  cpSync(inPackage(folder), path.join(folder, 'node_modules', 'second'), { recursive: true });
  cpSync(
    path.join(ROOT, 'build/Release/visual_words.node'),
    path.join(folder, 'node_modules/second/build/Release/visual_words.node'),
  );
  const script = `
    require('sharp');
    const copies = [require('visual-words'), require('second')];
    const data = Float32Array.from({ length: 64 * 5000 }, (_, i) => Math.sin(i * i));
    Promise.all(copies.map(async (vw) => [(await vw.kmeans({ data, dims: 64 }, { k: 50 })).objective, (await vw.sift(${JSON.stringify(QUERY)})).count]))
      .then((results) => console.log(JSON.stringify(results)));`;
  const [first, second] = JSON.parse(run(folder, 'node', '-e', script));
  // The two come from different compilers.
  for (const i of [0, 1]) assert.ok(Math.abs(second[i] / first[i] - 1) < 0.01);
});
