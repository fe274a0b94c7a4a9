import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

function findRoot(): string {
  // A bundle in ES module form has no __dirname.
  const here =
    typeof __dirname === 'string'
      ? __dirname
      : path.dirname(path.resolve(process.argv[1] ?? 'script'));
  const own = path.join(here, '..', '..');
  if (existsSync(path.join(own, 'dist', 'retrieval', 'store', 'sqlite', 'worker.js'))) return own;
  // This code has been bundled, and the package is to be found from where the bundle is.
  return path.dirname(
    createRequire(path.join(here, 'bundle')).resolve('visual-words/package.json'),
  );
}

let root: string | undefined;

/** A file of the installed package. One that Electron has unpacked from its archive is taken from there. */
export function packagePath(...parts: string[]): string {
  const file = path.join((root ??= findRoot()), ...parts);
  const unpacked = file.replace(/\.asar(?=[\\/])/, '.asar.unpacked');
  return unpacked !== file && existsSync(unpacked) ? unpacked : file;
}

const ownRequire = (): NodeJS.Require =>
  createRequire(path.join((root ??= findRoot()), 'package.json'));

/** Loads a dependency that has files of its own, out of a bundler's sight. */
export function loadDependency(name: string): unknown {
  return ownRequire()(name);
}

/** Loads some of what a dependency needs, each in a turn of its own, so that its own turn is shorter. */
export async function preloadFor(name: string, needs: readonly string[]): Promise<void> {
  const itsRequire = createRequire(ownRequire().resolve(name));
  for (const need of needs) {
    itsRequire(need);
    await sleep(0);
  }
}

/** Makes a dependency find one of its own dependencies empty, unless that is loaded already. */
export function withholdFrom(name: string, unwanted: string): void {
  const itsRequire = createRequire(ownRequire().resolve(name));
  itsRequire.cache[itsRequire.resolve(unwanted)] ??= { loaded: true } as NodeJS.Module;
}

/** The script of a worker. It stays in any archive, where its dependencies are. */
export function workerScript(...parts: string[]): string {
  return path.join((root ??= findRoot()), 'dist', ...parts);
}
