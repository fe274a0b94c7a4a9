// Completes what a tarball, or an install from a git URL, takes from this checkout.
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

// Building from source needs these files, and nothing else of the large packages that have them.
const { highway, sqlite } = createRequire(import.meta.url)('./third-party.cjs') as Record<
  'highway' | 'sqlite',
  string
>;
for (const [folder, name] of [
  [highway, 'hwy'],
  [sqlite, 'sqlite3.c'],
  [sqlite, 'sqlite3.h'],
] as const)
  cpSync(path.join(folder, name), path.join('vendor', name), {
    recursive: true,
    preserveTimestamps: true,
  });
writeFileSync(
  'vendor/README.md',
  'The headers of Google Highway (https://github.com/google/highway), under Apache-2.0 or BSD-3-Clause,\n' +
    'and SQLite (https://www.sqlite.org), which is in the public domain.\n',
);

// An install from git has just compiled the addon, and would otherwise have to do so again.
const [built, folder] = [
  'build/Release/visual_words.node',
  `prebuilds/${process.platform}-${process.arch}`,
];
const shipped = existsSync(folder) && readdirSync(folder).some((name) => !name.includes('.local.'));
if (existsSync(built) && !shipped) cpSync(built, path.join(folder, 'visual-words.local.node'));
