import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { runtimeInfo, setThreads } from 'visual-words';
import type { Data } from '../support/data.mjs';
import { median } from '../support/maths.mjs';
import type { Peer } from '../support/peer.mjs';

export interface Timing {
  seconds: number;
  quality?: number;
  /** Of our side on several threads: how many times as fast as one it is. */
  gain?: number;
}

/** A piece of work beside its peer. */
export interface Comparison {
  work: string;
  /** Its name in the chart, if it is shown there. */
  label?: string;
  peer: string;
  target?: number;
  /** What the quality figures are. */
  measure?: string;
  ours: Timing;
  theirs: Timing;
}

/** A figure that has a limit and no peer. */
export interface Reading {
  work: string;
  value: number;
  unit: string;
  limit?: number;
}

export interface Environment {
  data: Data;
  peer: Peer;
  rounds: number;
}

export interface Benchmark {
  name: string;
  run(environment: Environment): AsyncIterable<Comparison | Reading> | Iterable<Reading>;
}

/** With one thread, the process's CPU time counts if it is more: decoding and SQLite have threads of their own. */
export async function time<T>(work: () => PromiseLike<T>): Promise<{ seconds: number; result: T }> {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(cpu);
  const wall = (performance.now() - start) / 1e3;
  return {
    seconds: runtimeInfo().threads === 1 ? Math.max(wall, (user + system) / 1e6) : wall,
    result,
  };
}

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** On one thread the command's CPU time counts if it is more, as for every other row. */
export async function timeCommand(...command: string[]): Promise<Timing> {
  const env = { ...process.env, TIMEFORMAT: '%R %U %S', LC_ALL: 'C' };
  const { stderr } = await promisify(execFile)(
    'bash',
    ['-c', 'time "$@" >/dev/null', '', ...command],
    { env },
  );
  const [wall = 0, user = 0, system = 0] = (stderr.trim().split('\n').at(-1) ?? '')
    .split(' ')
    .map(Number);
  return { seconds: runtimeInfo().threads === 1 ? Math.max(wall, user + system) : wall };
}

/** Works through items with two calls in flight for each thread, so that none waits for JavaScript. */
export async function inTurns<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const rest = items.values();
  const lanes = Array.from({ length: 2 * runtimeInfo().threads }, async () => {
    for (const item of rest) await work(item);
  });
  await Promise.all(lanes);
}

/** The peers' OpenMP threads keep their cores for 200 ms after their work has ended. */
const SPINNING_MS = 250;

const LEAST_PAIRING_MS = 2000;

/** The median over pairs of calls, on one thread and on all, that follow each other at once. */
async function gainOverOneThread(
  rounds: number,
  work: () => Promise<Timing>,
): Promise<number | undefined> {
  const { threads } = runtimeInfo();
  if (threads === 1) return undefined;
  await sleep(SPINNING_MS);
  const [gains, end] = [[] as number[], performance.now() + LEAST_PAIRING_MS];
  while (gains.length < rounds || performance.now() < end) {
    setThreads(1);
    const alone = await work();
    setThreads(threads);
    gains.push(alone.seconds / (await work()).seconds);
  }
  return median(gains);
}

/** Runs both sides by turns, and gives their medians. */
export async function compare(
  rounds: number,
  ours: () => Promise<Timing>,
  theirs: () => Promise<Timing>,
): Promise<Pick<Comparison, 'ours' | 'theirs'>> {
  const runs: [Timing[], Timing[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    await sleep(SPINNING_MS);
    runs[0].push(await ours());
    runs[1].push(await theirs());
  }
  const middle = (timings: Timing[]): Timing => ({
    seconds: median(timings.map(({ seconds }) => seconds)),
    quality: timings[0]?.quality,
  });
  return {
    ours: { ...middle(runs[0]), gain: await gainOverOneThread(rounds, ours) },
    theirs: middle(runs[1]),
  };
}

/** Runs a task of fresh-process.mts, whose memory and start-up nothing earlier has touched. */
export async function inFreshProcess<T>(task: string, args: object): Promise<T> {
  // Compiled beforehand: a loader of TypeScript would slow every require, and be measured too.
  const script = fileURLToPath(new URL('../../out/fresh-process.mjs', import.meta.url));
  buildSync({
    entryPoints: [fileURLToPath(new URL('fresh-process.mts', import.meta.url))],
    outfile: script,
    target: 'node20',
  });
  const request = JSON.stringify({ task, args, threads: runtimeInfo().threads });
  const { stdout } = await promisify(execFile)(process.execPath, [script, request]);
  return JSON.parse(stdout) as T;
}
