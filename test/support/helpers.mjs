import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import * as fc from 'fast-check';
import { tsImport } from 'tsx/esm/api';
import { runtimeInfo, setThreads } from 'visual-words';

fc.configureGlobal({ seed: 20, numRuns: 40 });

export const ROOT = realpathSync(fileURLToPath(new URL('../..', import.meta.url)));
export const PHOTO_FOLDER = path.join(ROOT, 'test', 'fixtures', 'photos');
export const PHOTOS = readdirSync(PHOTO_FOLDER).map((name) => path.join(PHOTO_FOLDER, name));
export const QUERY = path.join(ROOT, 'test', 'fixtures', 'query.jpg');
export const photo = (name) => path.join(PHOTO_FOLDER, `${name}.jpg`);

export const { random, project, cornerError, sum, mean } = await tsImport(
  '../../bench/support/maths.mts',
  import.meta.url,
);
export const loadEdits = () => tsImport('../../bench/support/edits.mts', import.meta.url);

const scratchRoot = realpathSync(mkdtempSync(path.join(tmpdir(), 'visual-words-test-')));
process.on('exit', () => rmSync(scratchRoot, { recursive: true, force: true }));

/** A new empty folder. */
export const scratch = () => mkdtempSync(path.join(scratchRoot, 'case-'));

/** ImageMagick. On Windows, `convert` is the system's own program for converting drives. */
export const MAGICK = process.platform === 'win32' ? 'magick' : 'convert';

/** For a test against another program. CI installs them all, so there none is skipped. */
export const needs = (tool, ...args) => ({
  skip: !process.env.CI && spawnSync(tool, args).error !== undefined && `${tool} is not installed`,
});

const { LD_PRELOAD, VISUAL_WORDS_TEST_ELSEWHERE } = process.env;

/** For a test that starves a process. A sanitiser or an emulator would starve too, as do Node's workers on musl. */
export const LIMITS_MEMORY = {
  skip:
    Boolean(process.platform !== 'linux' || LD_PRELOAD || VISUAL_WORDS_TEST_ELSEWHERE) &&
    'it needs a limit on memory',
};

export function near(actual, expected, tolerance, what = 'value') {
  assert.ok(
    Math.abs(actual - expected) <= tolerance,
    `${what}: ${actual} is not within ${tolerance} of ${expected}`,
  );
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Asserts that `work` gives the same result on 1, 2 and 8 threads. */
export async function sameOnAnyThreads(work) {
  const { threads } = runtimeInfo();
  const results = [];
  try {
    for (const count of [1, 2, 8]) {
      setThreads(count);
      results.push(await work());
    }
  } finally {
    setThreads(threads);
  }
  assert.deepEqual(results[1], results[0]);
  assert.deepEqual(results[2], results[0]);
}

export function start(args, options = {}) {
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, ...options.env };
  return spawn(options.command ?? process.execPath, args, { cwd: ROOT, ...options, env });
}

export async function finish(child) {
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { stdout, stderr, code, signal };
}

/** Node's arguments for a script that has the package as `vw` and its input as `input`. */
export function script(body, input = {}) {
  return [
    '--input-type=module',
    '-e',
    `import * as vw from 'visual-words'; const input = ${JSON.stringify(input)}; ${body}`,
  ];
}

/** Runs a script in a process of its own, which must end well, and parses what it prints. */
export async function runScript(body, input, options) {
  const { stdout, stderr, code, signal } = await finish(start(script(body, input), options));
  assert.deepEqual({ code, signal }, { code: 0, signal: null }, stderr);
  return stdout === '' ? undefined : JSON.parse(stdout);
}

export const CLI = path.join(ROOT, 'dist', 'cli', 'main.js');

export async function cli(args, options) {
  const result = await finish(start([CLI, ...args], options));
  const json = args.includes('--json')
    ? result.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line))
    : undefined;
  return { ...result, json };
}

/** A grey image from a function of x and y. */
export function paint(width, height, shade) {
  const data = Uint8ClampedArray.from({ length: width * height }, (_, i) =>
    shade(i % width, Math.floor(i / width)),
  );
  return { data, width, height, channels: 1 };
}

export function rowsOf({ data, dims }) {
  return Array.from({ length: data.length / dims }, (_, i) =>
    data.subarray(i * dims, (i + 1) * dims),
  );
}

export const keypointsOf = ({ keypoints }) =>
  rowsOf({ data: keypoints, dims: 5 }).map(([x, y, size, angle, response]) => ({
    x,
    y,
    size,
    angle,
    response,
  }));

export const descriptorsOf = ({ descriptors }) => rowsOf({ data: descriptors, dims: 128 });

export function squaredDistance(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] - b[i]) ** 2;
  return sum;
}

export const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);

export function cosine(a, b) {
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

/** Points around `clusters` centres, sorted by cluster. */
export function blobs({ count, dims, clusters, spread = 8, seed = 1, Type = Uint8Array }) {
  const next = random(seed);
  const centres = Array.from({ length: clusters }, () =>
    Array.from({ length: dims }, () => 40 + 170 * next()),
  );
  const labels = Array.from({ length: count }, (_, i) => Math.floor((i * clusters) / count));
  const data = Type.from(
    { length: count * dims },
    (_, i) => centres[labels[Math.floor(i / dims)]][i % dims] + spread * (next() + next() - 1),
  );
  return { data, dims, centres, labels };
}

/** Of a polygon. */
export function area(polygon) {
  return (
    polygon.reduce(
      (sum, [x, y], i) =>
        sum + x * polygon[(i + 1) % polygon.length][1] - y * polygon[(i + 1) % polygon.length][0],
      0,
    ) / 2
  );
}
