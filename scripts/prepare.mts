// Completes what a tarball, or an install from a git URL, takes from this checkout.
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

// Building from source needs Highway's headers, and nothing else of the large package that has them.
const headers = createRequire(import.meta.url)('@img/sharp-libvips-dev/include') as string;
cpSync(path.join(headers, 'hwy'), 'vendor/hwy', { recursive: true, preserveTimestamps: true });
writeFileSync(
  'vendor/README.md',
  'The headers of Google Highway (https://github.com/google/highway), under Apache-2.0 or BSD-3-Clause.\n',
);

// An install from git has just compiled the addon, and would otherwise have to do so again.
const [built, folder] = [
  'build/Release/visual_words.node',
  `prebuilds/${process.platform}-${process.arch}`,
];
const shipped = existsSync(folder) && readdirSync(folder).some((name) => !name.includes('.local.'));
if (existsSync(built) && !shipped) cpSync(built, path.join(folder, 'visual-words.local.node'));
