// The one list of sources and flags, for binding.gyp, CMakeLists.txt and the prebuilds.
// Usage: node scripts/build-config.cjs sources|includes|defines|cflags|cxxflags|ldflags
//        node scripts/build-config.cjs exports [the project's folder, as the linker sees it]
const { existsSync, readdirSync } = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..');
const { VISUAL_WORDS_OPENMP, VISUAL_WORDS_PLATFORM, VISUAL_WORDS_SANITIZE, VISUAL_WORDS_WERROR } =
  process.env;
const platform = VISUAL_WORDS_PLATFORM ?? process.platform;
const linux = platform === 'linux';

// Apple's compiler has no OpenMP runtime, so standard threads are the default off Linux.
const openmp = VISUAL_WORDS_OPENMP === undefined ? linux : VISUAL_WORDS_OPENMP === '1';
const shared = [
  ...(openmp ? ['-fopenmp'] : []),
  ...(VISUAL_WORDS_SANITIZE ? [`-fsanitize=${VISUAL_WORDS_SANITIZE}`] : []),
];

/** A checkout has Highway and SQLite as development dependencies; a tarball carries them in vendor/. */
function thirdParty() {
  const list = path.join(__dirname, 'third-party.cjs');
  return existsSync(list) ? Object.values(require(list)) : [path.join(root, 'vendor')];
}

const lists = {
  sources: () =>
    readdirSync(path.join(root, 'native'), { recursive: true })
      .filter((file) => /\.cc?$/.test(file))
      .map((file) => path.join('native', file))
      .sort(),
  includes: () =>
    [
      path.join(root, 'native'),
      ...thirdParty(),
      path.dirname(require.resolve('node-addon-api')),
    ].map((folder) => path.relative(root, folder)),
  defines: () => [
    'NAPI_VERSION=8',
    'NAPI_CPP_EXCEPTIONS',
    'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
    'HWY_HEADER_ONLY',
    'HWY_STATIC_DEFINE',
  ],
  // The only C is SQLite's, whose names must not meet those of Node's own copy.
  cflags: () => ['-O2', '-w', '-fvisibility=hidden'],
  cxxflags: () => [
    '-std=c++23',
    ...(VISUAL_WORDS_SANITIZE ? ['-O1', '-g1', '-fno-sanitize-recover=all'] : ['-O3']),
    '-fexceptions',
    '-fno-math-errno',
    '-fvisibility=hidden',
    '-Wall',
    '-Wextra',
    '-Wno-psabi',
    ...shared,
    ...(VISUAL_WORDS_WERROR === '1' ? ['-Werror'] : []),
  ],
  // The threads outlive any worker that loaded the addon, so its code must never be unmapped.
  ldflags: () => [...(linux ? ['-Wl,-z,nodelete'] : []), ...shared],
  // Hidden visibility leaves the standard library's templates exported, so the linker has the last word.
  // On Windows, only what is marked with dllexport is exported.
  exports: (project = '.') =>
    ({
      darwin: [`-Wl,-exported_symbols_list,${project}/native/bindings/exports.txt`],
      win32: [],
    })[platform] ?? [`-Wl,--version-script=${project}/native/bindings/exports.map`],
};

console.log(lists[process.argv[2]](process.argv[3]).join(' ').replaceAll('\\', '/'));
