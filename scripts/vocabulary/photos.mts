import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';

/** A Debian package. The patterns apply to paths inside it, which have no leading slash. */
interface Source {
  package: string;
  version: string;
  include: string;
  exclude?: string;
  licences: string;
  credit: string;
}

const run = promisify(execFile);

async function regularFiles(directory: string): Promise<string[]> {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** Copies the WebP pictures stored in a Qt resource file to `<file>.<number>.webp`. */
async function extractWebp(file: string): Promise<void> {
  const data = await readFile(file);
  let count = 0;
  for (const { index } of data.toString('latin1').matchAll(/RIFF.{4}WEBP/gs)) {
    const end = index + 8 + data.readUInt32LE(index + 4);
    await writeFile(`${file}.${count++}.webp`, data.subarray(index, end));
  }
}

/** Returns the package's directory, which appears only once it is completely unpacked. */
async function unpack(source: Source, cache: string): Promise<string> {
  const root = resolve(cache, `${source.package}_${source.version.replace(':', '_')}`);
  if (existsSync(root)) return root;
  const work = await mkdtemp(`${root}.partial-`);
  try {
    await run('apt-get', ['download', `${source.package}=${source.version}`], { cwd: work });
    const unpacked = join(work, 'unpacked');
    await run('dpkg-deb', ['-x', ...(await regularFiles(work)), unpacked]);
    for (const file of await regularFiles(unpacked)) {
      if (file.endsWith('.rcc')) await extractWebp(file);
    }
    await rename(unpacked, root);
  } finally {
    await rm(work, { recursive: true, force: true });
  }
  return root;
}

/**
 * Fetches the packages of `sources.json` into `cache` and returns the sorted paths of their
 * training pictures, without byte-identical duplicates. Needs Debian 12's package lists.
 */
export async function fetchPhotos(cache: string): Promise<string[]> {
  const json = await readFile(new URL('sources.json', import.meta.url), 'utf8');
  await mkdir(cache, { recursive: true });
  const photos = new Map<string, string>();
  for (const source of JSON.parse(json) as Source[]) {
    const root = await unpack(source, cache);
    const include = new RegExp(source.include);
    const exclude = source.exclude === undefined ? undefined : new RegExp(source.exclude);
    for (const file of await regularFiles(root)) {
      const path = relative(root, file);
      if (!include.test(path) || exclude?.test(path)) continue;
      const data = await readFile(file);
      const digest = createHash('sha256').update(data).digest('hex');
      if (!photos.has(digest)) photos.set(digest, file);
    }
  }
  return [...photos.values()].sort();
}
