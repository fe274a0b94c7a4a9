// Compiles the addon with node-gyp, in a checkout or in an installed package.
const { spawnSync } = require('node:child_process');
const { copyFileSync, existsSync } = require('node:fs');

if (process.platform === 'win32') {
  console.error(
    'MSVC cannot build visual-words. In a checkout, with micromamba installed, run:\n' +
      '  npm ci --ignore-scripts && npm pack',
  );
  process.exit(1);
}

// In its usual place, this file would make package managers ask leave to run an install script.
if (!existsSync('binding.gyp')) copyFileSync('vendor/binding.gyp', 'binding.gyp');
const command = 'scripts/with-headers.cjs node-gyp configure build --jobs max --silent';
process.exitCode =
  spawnSync(process.execPath, command.split(' '), { stdio: 'inherit' }).status ?? 1;
