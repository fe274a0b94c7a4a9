// Builds this checkout, and completes what a tarball or an install from git takes from it.
const { execSync } = require('node:child_process');
const { cpSync, existsSync, readdirSync, writeFileSync } = require('node:fs');
const path = require('node:path');

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

// npm links a folder that it is asked to install, and leaves out that folder's own dependencies.
if (!existsSync('node_modules/typescript'))
  run('npm ci --ignore-scripts --include=dev --no-global --prefix .');
run('tsc');

// Building from source needs these files, and nothing else of the large packages that have them.
const { highway, sqlite } = require('./third-party.cjs');
for (const [folder, name] of [
  [highway, 'hwy'],
  [sqlite, 'sqlite3.c'],
  [sqlite, 'sqlite3.h'],
  ['.', 'binding.gyp'],
])
  cpSync(path.join(folder, name), path.join('vendor', name), {
    recursive: true,
    preserveTimestamps: true,
  });
writeFileSync(
  'vendor/README.md',
  'The headers of Google Highway (https://github.com/google/highway), under Apache-2.0 or BSD-3-Clause,\n' +
    'and SQLite (https://www.sqlite.org), which is in the public domain.\n',
);

const folder = `prebuilds/${process.platform}-${process.arch}`;
if (!existsSync(folder) || readdirSync(folder).every((name) => name.includes('.local.'))) {
  run('node scripts/build.cjs');
  // An install from git takes this along, and runs no script of its own.
  cpSync('build/Release/visual_words.node', path.join(folder, 'visual-words.local.node'));
}
