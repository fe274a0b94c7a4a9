// Usage: tsx scripts/opensearch.mts [--nodes N] [--heap 1g] [--set name=value]... -- <command...>
// Starts a real OpenSearch on loopback, runs the command, and removes the server again. The command
// finds the nodes' URL in VISUAL_WORDS_TEST_CLUSTER, and their processes in VISUAL_WORDS_TEST_PIDS. The server comes
// from conda-forge, through micromamba.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

const PACKAGES = ['opensearch=3.5', 'openjdk=25'];
const START_SECONDS = 240;
/** The server refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

const { values, positionals } = parseArgs({
  options: {
    nodes: { type: 'string', default: '1' },
    heap: { type: 'string', default: '1g' },
    set: { type: 'string', multiple: true, default: [] },
  },
  allowPositionals: true,
});
const [command, ...args] = positionals;
if (command === undefined) throw new Error('give a command to run while the server is up');

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const folder = mkdtempSync(path.join(tmpdir(), 'opensearch-'));
const prefix = path.join(folder, 'packages');
const home = path.join(prefix, 'libexec', 'opensearch');
const log = path.join(folder, 'log');
const nodes: ChildProcess[] = [];
process.on('exit', () => {
  for (const node of nodes) node.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

function startNode(
  name: string,
  settings: Record<string, string | number | boolean>,
): ChildProcess {
  const own = path.join(folder, name);
  cpSync(path.join(home, 'config'), path.join(own, 'config'), { recursive: true });
  if (USER) execFileSync('chown', ['-R', `${USER.uid}:${USER.gid}`, own, path.join(home, 'logs')]);
  const all = {
    ...settings,
    'node.name': name,
    'path.data': `${own}/data`,
    'path.logs': `${own}/logs`,
  };
  const flags = [...Object.entries(all).map((pair) => pair.join('=')), ...values.set];
  const output = openSync(log, 'a');
  return spawn(
    path.join(home, 'bin', 'opensearch'),
    flags.map((flag) => `-E${flag}`),
    {
      ...USER,
      cwd: own,
      stdio: ['ignore', output, output],
      env: {
        PATH: process.env.PATH,
        OPENSEARCH_JAVA_HOME: path.join(prefix, 'lib', 'jvm'),
        OPENSEARCH_JAVA_OPTS: `-Xms${values.heap} -Xmx${values.heap}`,
        OPENSEARCH_PATH_CONF: path.join(own, 'config'),
        OPENSEARCH_TMPDIR: own,
      },
    },
  );
}

async function waitUntilUp(host: string): Promise<void> {
  for (let second = 0; second < START_SECONDS; second++) {
    if (nodes.some(({ exitCode }) => exitCode !== null)) break;
    const health = `http://${host}/_cluster/health?wait_for_nodes=${nodes.length}&timeout=1s`;
    if ((await fetch(health).catch(() => undefined))?.ok) return;
    await sleep(1000);
  }
  throw new Error(`OpenSearch did not start:\n${readFileSync(log, 'utf8').slice(-4000)}`);
}

chmodSync(folder, 0o755);
const channel = ['--override-channels', '--channel', 'conda-forge'];
execFileSync(
  'micromamba',
  ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...PACKAGES],
  {
    stdio: 'inherit',
  },
);
for (const name of ['plugins', 'logs']) mkdirSync(path.join(home, name), { recursive: true });

const transport = await freePorts(2 * Number(values.nodes));
const http = transport.splice(Number(values.nodes));
for (const [i, port] of http.entries()) {
  nodes.push(
    startNode(`node-${i}`, {
      'network.host': '127.0.0.1',
      'http.port': port,
      'transport.port': transport[i] ?? 0,
      'discovery.seed_hosts': `127.0.0.1:${transport[0] ?? 0}`,
      // Two nodes have no majority once either is gone, so only the first one votes.
      'cluster.initial_cluster_manager_nodes': 'node-0',
      'node.roles': i === 0 ? 'cluster_manager,data' : 'data',
      'cluster.routing.allocation.disk.threshold_enabled': false,
    }),
  );
}
const hosts = http.map((port) => `127.0.0.1:${port}`);
for (const host of hosts) await waitUntilUp(host);

const env = {
  ...process.env,
  VISUAL_WORDS_TEST_CLUSTER: `http://${hosts.join()}`,
  VISUAL_WORDS_TEST_PIDS: nodes.map(({ pid }) => pid).join(),
};
const [code] = (await once(spawn(command, args, { stdio: 'inherit', env }), 'exit')) as [
  number | null,
];
process.exit(code ?? 1);
