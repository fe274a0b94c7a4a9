// Usage: npm run prebuild -- [target...|--all]. With no target, it builds for this machine.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { NODE_HEADERS, run, type Target, TARGETS } from './targets.mjs';

const { values, positionals } = parseArgs({
  options: { 'if-missing': { type: 'boolean' }, all: { type: 'boolean' } },
  allowPositionals: true,
});

async function build(name: string, target: Target): Promise<void> {
  const env = {
    VISUAL_WORDS_PLATFORM: name.split('-')[0],
    VISUAL_WORDS_OPENMP: target.openmp ? '1' : '0',
  };
  const list = (which: string): string[] =>
    run([process.execPath, 'scripts/build-config.cjs', which], env).split(' ').filter(Boolean);
  const [command = '', ...system] = target.compiler();
  const [c, cxx] = [['-x', 'c', ...list('cflags')], list('cxxflags')];
  const flags = [
    ...(target.cflags ?? []),
    '-fPIC',
    ...[...list('includes'), NODE_HEADERS].map((folder) => `-I${folder}`),
    ...list('defines').map((each) => `-D${each}`),
  ];
  const work = path.join('out', 'objects', name);
  const objectOf = (source: string): string => path.join(work, `${source.replaceAll('/', '-')}.o`);
  mkdirSync(work, { recursive: true });

  const sources = list('sources');
  const rest = sources.values();
  const compile = async (): Promise<void> => {
    for (const source of rest)
      process.stderr.write(
        (
          await promisify(execFile)(command, [
            ...system,
            ...(source.endsWith('.c') ? c : cxx),
            ...flags,
            '-c',
            source,
            '-o',
            objectOf(source),
          ])
        ).stderr,
      );
  };
  await Promise.all(Array.from({ length: availableParallelism() }, compile));

  const binary = path.join(
    'prebuilds',
    target.folder,
    ['visual-words', target.libc, 'node'].filter(Boolean).join('.'),
  );
  mkdirSync(path.dirname(binary), { recursive: true });
  const inputs = [
    ...sources.map(objectOf),
    ...list('ldflags'),
    ...list('exports'),
    ...(target.ldflags?.(work) ?? []),
  ];
  if (target.link) target.link(inputs, binary);
  else run([command, ...system, '-shared', '-s', ...inputs, '-o', binary]);
  target.finish?.(binary);
  console.log(binary);
}

/** With this machine's own compiler. On Linux the binary then needs a C library as new as this one. */
function buildNatively(): void {
  const linux = process.platform === 'linux';
  const flags = [
    '--napi',
    '--strip',
    '--target',
    process.versions.node,
    ...(linux ? ['--tag-libc'] : []),
  ];
  const env = {
    VISUAL_WORDS_OPENMP: '0',
    JOBS: 'max',
    LDFLAGS: linux ? '-static-libstdc++ -static-libgcc' : '',
  };
  run([process.execPath, 'scripts/with-headers.cjs', 'prebuildify', ...flags], env);
}

async function buildForHost(): Promise<void> {
  const host = `${process.platform}-${process.arch}`;
  const folder = path.join('prebuilds', host);
  rmSync(path.join(folder, 'visual-words.local.node'), { force: true });
  if (values['if-missing'] && existsSync(folder) && readdirSync(folder).length > 0) return;
  const glibc = 'glibcVersionRuntime' in (process.report.getReport() as { header: object }).header;
  const portable =
    process.platform === 'win32' ||
    (glibc && spawnSync('micromamba', ['--version']).error === undefined);
  const target = TARGETS[host];
  if (portable && target) await build(host, target);
  else buildNatively();
}

const names = values.all ? Object.keys(TARGETS) : positionals;
if (names.length === 0) await buildForHost();
for (const name of names) {
  const target = TARGETS[name];
  if (target === undefined)
    throw new Error(
      `there is no target ${name}; the targets are ${Object.keys(TARGETS).join(', ')}`,
    );
  await build(name, target);
}
