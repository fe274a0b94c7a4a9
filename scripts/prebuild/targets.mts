import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

/** How the binary of one system is made. */
export interface Target {
  /** The folder in prebuilds/. */
  folder: string;
  libc?: string;
  openmp: boolean;
  /** The compiler and the flags that choose the system. It is installed if need be. */
  compiler(): string[];
  cflags?: string[];
  ldflags?(workFolder: string): string[];
  /** Links objects and flags into the binary, where the compiler's own linker will not do. */
  link?(inputs: string[], binary: string): void;
  /** Puts whatever else the binary needs beside it. */
  finish?(binary: string): void;
}

const NODE_API = createRequire(import.meta.url)('node-api-headers') as {
  include_dir: string;
  symbols: { v8: Record<string, string[]> };
};

export const NODE_HEADERS = NODE_API.include_dir;

export function run([command = '', ...args]: readonly string[], env?: NodeJS.ProcessEnv): string {
  return execFileSync(command, args, {
    encoding: 'utf8',
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim();
}

/** A program from conda-forge, kept in out/. */
function fromConda(name: string, program: string, ...packages: string[]): string {
  const prefix = path.resolve('out', name);
  const file =
    process.platform === 'win32'
      ? path.join(prefix, 'Library', 'bin', `${program}.exe`)
      : path.join(prefix, 'bin', program);
  if (!existsSync(file))
    run([
      'micromamba',
      'create',
      '--yes',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...packages,
    ]);
  return file;
}

const gcc = (program: string): string =>
  fromConda('gcc', program, 'gxx_linux-64=16', 'sysroot_linux-64=2.28', 'libgomp', 'patchelf');

/** Slim images have no libgomp. A name of its own keeps this copy apart from any other in the process. */
function bundleOpenMp(binary: string): void {
  const [patchelf, name] = [gcc('patchelf'), 'libgomp-visual-words.so.1'];
  const [prefix, folder] = [path.join(path.dirname(patchelf), '..'), path.dirname(binary)];
  copyFileSync(path.join(prefix, 'lib', 'libgomp.so.1'), path.join(folder, name));
  run([gcc('x86_64-conda-linux-gnu-strip'), path.join(folder, name)]);
  run([patchelf, '--set-soname', name, '--remove-rpath', path.join(folder, name)]);
  run([patchelf, '--replace-needed', 'libgomp.so.1', name, binary]);
  run([patchelf, '--set-rpath', '$ORIGIN', binary]);
  const licences = path.join(prefix, 'share', 'licenses');
  const [exception = ''] = readdirSync(licences, { recursive: true, encoding: 'utf8' }).filter(
    (file) => file.endsWith('RUNTIME.LIBRARY.EXCEPTION'),
  );
  copyFileSync(path.join(licences, exception), path.join(folder, 'libgomp.exception.txt'));
  writeFileSync(
    path.join(folder, 'libgomp.txt'),
    `${name} is libgomp from GCC (https://gcc.gnu.org), as conda-forge builds it, renamed.\n` +
      'It is licensed under the GNU GPL version 3 (https://www.gnu.org/licenses/gpl-3.0.txt)\nwith the GCC Runtime Library Exception in libgomp.exception.txt.\n',
  );
}

/** Zig has no OpenMP runtime that is safe to ship, so these use standard threads. */
function withZig(folder: string, triple: string, libc?: string): Target {
  return {
    folder,
    libc,
    openmp: false,
    compiler: () => [
      process.env.ZIG ?? fromConda('zig', 'zig', 'zig=0.15'),
      'c++',
      '-target',
      triple,
    ],
    cflags: ['-g0'],
  };
}

/**
 * Zig's linker for macOS takes no list of exports, and exports `new` and `delete`. So LLVM's does
 * the work, with the libraries that Zig says it would use.
 */
function forMac(folder: string, cpu: string, arch: string): Target {
  const oldest = '11.0';
  const target = withZig(folder, `${cpu}-macos.${oldest}`);
  const fromHost = ['-undefined', 'dynamic_lookup'];
  return {
    ...target,
    link(inputs, binary) {
      const [zig = '', ...system] = target.compiler();
      const objects = inputs.filter((each) => each.endsWith('.o'));
      const trial = [...system, '-v', '-shared', '-s', ...objects, ...fromHost, '-o', binary];
      const { status, stderr } = spawnSync(zig, trial, { encoding: 'utf8', maxBuffer: Infinity });
      rmSync(binary, { force: true });
      const libraries = /^zig ld .*/m.exec(stderr)?.[0].match(/\S+\.a(?!\S)/g);
      if (status !== 0 || !libraries) throw new Error(`zig did not link ${binary}:\n${stderr}`);
      run([
        fromConda('lld', 'ld64.lld', 'lld=20'),
        ...['-dylib', '-x', '-dead_strip', '-adhoc_codesign', '-arch', arch],
        ...['-platform_version', 'macos', oldest, oldest],
        ...inputs.flatMap((each) => (each.startsWith('-Wl,') ? each.split(',').slice(1) : each)),
        ...libraries,
        path.join(path.dirname(zig), '..', 'lib', 'zig', 'libc', 'darwin', 'libSystem.tbd'),
        ...fromHost,
        ...['-o', binary],
      ]);
    },
  };
}

/**
 * Node-API comes from the program that loads the addon, which under Electron is not node.exe. So the
 * binary imports none of it, and looks each function up as it is loaded.
 */
function writeHostImports(workFolder: string): string {
  const names = Object.values(NODE_API.symbols.v8).flat();
  const file = path.join(workFolder, 'host.c');
  const lines = [
    '#include <windows.h>',
    ...names.map((name) => `FARPROC __imp_${name};`),
    ...names.map(
      (name) => `__asm__(".text\\n.globl ${name}\\n${name}: jmp *__imp_${name}(%rip)");`,
    ),
    '__attribute__((constructor)) static void find_in_host(void) {',
    ...names.map((name) => `__imp_${name} = GetProcAddress(GetModuleHandleW(NULL), "${name}");`),
    '}',
  ];
  writeFileSync(file, lines.join('\n'));
  return file;
}

export const TARGETS: Record<string, Target> = {
  'linux-x64': {
    folder: 'linux-x64',
    libc: 'glibc',
    openmp: true,
    compiler: () => [gcc('x86_64-conda-linux-gnu-g++')],
    ldflags: () => ['-static-libstdc++', '-static-libgcc'],
    finish: bundleOpenMp,
  },
  'linux-arm64': withZig('linux-arm64', 'aarch64-linux-gnu.2.28', 'glibc'),
  'linux-x64-musl': withZig('linux-x64', 'x86_64-linux-musl', 'musl'),
  'linux-arm64-musl': withZig('linux-arm64', 'aarch64-linux-musl', 'musl'),
  'darwin-arm64': forMac('darwin-arm64', 'aarch64', 'arm64'),
  'darwin-x64': forMac('darwin-x64', 'x86_64', 'x86_64'),
  'win32-x64': {
    ...withZig('win32-x64', 'x86_64-windows-gnu'),
    ldflags: (workFolder) => ['-x', 'c', writeHostImports(workFolder)],
    finish(binary) {
      // The linker leaves an import library beside it.
      for (const name of readdirSync(path.dirname(binary)).filter(
        (each) => !each.endsWith('.node'),
      ))
        rmSync(path.join(path.dirname(binary), name));
    },
  },
};
