// Runs a command that may start node-gyp, which left alone would download Node's headers even where
// they lie beside the running Node.
// Usage: node scripts/with-headers.cjs <command> [argument...]
const { spawnSync } = require('node:child_process');
const { existsSync, readFileSync } = require('node:fs');
const path = require('node:path');

/** The settings of node-gyp that choose headers, in both spellings that npm gives them. */
const CHOICE = /^npm_(config|package_config_node_gyp)_(nodedir|target|tarball)$/i;

/** The folder that holds this Node's bin/ and include/, unless the headers are another Node's. */
function ownPrefix() {
  const prefix = path.dirname(path.dirname(process.execPath));
  const header = (name) => path.join(prefix, 'include', 'node', name);
  if (!['node_version.h', 'node_api.h', 'common.gypi'].map(header).every(existsSync)) return;
  const major = /NODE_MAJOR_VERSION (\d+)/.exec(readFileSync(header('node_version.h'), 'utf8'));
  return major?.[1] === process.versions.node.split('.')[0] ? prefix : undefined;
}

const chosen = Object.entries(process.env).some(([name, value]) => CHOICE.test(name) && value);
const prefix = chosen ? undefined : ownPrefix();
const [command, ...args] = process.argv.slice(2);
const { status, error } = spawnSync(command, args, {
  env: { ...process.env, ...(prefix && { npm_config_nodedir: prefix }) },
  stdio: 'inherit',
  // npm's commands are batch files there.
  shell: process.platform === 'win32',
});
if (error) throw error;
process.exitCode = status ?? 1;
