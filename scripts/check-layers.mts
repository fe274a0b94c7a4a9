// Checks the layers and cycles of lib/ and native/ below the working folder, by .dependency-cruiser.cjs.
// The tool reads no C++, so each C++ file is shown to it as a module that imports what it includes.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const mirror = path.join('out', 'layers', 'native');
const files = readdirSync('native', { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.(cc|h)$/.test(file))
  .map((file) => file.replaceAll(path.sep, '/'));

rmSync(mirror, { recursive: true, force: true });
for (const file of files) {
  const text = readFileSync(path.join('native', file), 'utf8');
  const up = '../'.repeat(file.split('/').length - 1);
  const imports = Array.from(text.matchAll(/^#include "(.+)"/gm), ([, name = '']) => name)
    .filter((name) => files.includes(name))
    .map((name) => `import '${up}${name}.mjs';\n`);
  mkdirSync(path.dirname(path.join(mirror, file)), { recursive: true });
  writeFileSync(path.join(mirror, `${file}.mjs`), imports.join(''));
}

const tool = path.join(root, 'node_modules/dependency-cruiser/bin/dependency-cruiser.mjs');
const args = [tool, '--config', path.join(root, '.dependency-cruiser.cjs'), 'lib', mirror];
process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1;
