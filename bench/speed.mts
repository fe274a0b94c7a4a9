// Usage: npm run bench -- <data folder> [--threads 1,2] [--rounds N] [--avx2] [--chart FILE] [name or group...]
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { runtimeInfo, setThreads } from 'visual-words';
import type { Benchmark, Comparison, Reading, Timing } from './speed/bench.mjs';
import { type Bar, drawChart } from './speed/chart.mjs';
import { commandBenchmark } from './speed/commands.mjs';
import { duplicateBenchmarks } from './speed/duplicates.mjs';
import { featureBenchmarks } from './speed/features.mjs';
import { formatBenchmark } from './speed/formats.mjs';
import { growthBenchmark } from './speed/growth.mjs';
import { interfaceBenchmarks } from './speed/interfaces.mjs';
import { kernelBenchmark } from './speed/kernels.mjs';
import { locatingBenchmark } from './speed/locating.mjs';
import { modelBenchmarks } from './speed/models.mjs';
import { retrievalBenchmarks } from './speed/retrieval.mjs';
import { millionBenchmark, scaleBenchmarks } from './speed/scale.mjs';
import { twoViewBenchmarks } from './speed/two-views.mjs';
import { vocabularyBenchmarks } from './speed/vocabulary.mjs';
import { wideBenchmarks } from './speed/wide.mjs';
import { Data } from './support/data.mjs';
import { Peer } from './support/peer.mjs';

const main = [
  ...featureBenchmarks,
  ...vocabularyBenchmarks,
  ...modelBenchmarks,
  ...retrievalBenchmarks,
  ...duplicateBenchmarks,
  locatingBenchmark,
];
const isLarge = ({ name }: Benchmark): boolean =>
  ['stream', 'memory', 'stall', 'duplicates-in-index'].includes(name);
const GROUPS = {
  peers: main.filter((benchmark) => !isLarge(benchmark)),
  views: twoViewBenchmarks,
  large: [...main.filter(isLarge), ...scaleBenchmarks],
  huge: [millionBenchmark],
  wide: [
    ...wideBenchmarks,
    growthBenchmark,
    formatBenchmark,
    commandBenchmark,
    ...interfaceBenchmarks,
    kernelBenchmark,
  ],
};

const { values, positionals } = parseArgs({
  options: {
    threads: { type: 'string', default: '1,2' },
    rounds: { type: 'string', default: '3' },
    avx2: { type: 'boolean' },
    chart: { type: 'string' },
  },
  allowPositionals: true,
});
const [folder, ...given] = positionals;
const names = given.length > 0 ? given : ['peers'];
const chosen = Object.entries(GROUPS).flatMap(([group, benchmarks]) =>
  benchmarks.filter(({ name }) => names.includes(name) || names.includes(group)),
);
if (folder === undefined || chosen.length === 0) {
  const lines = Object.entries(GROUPS).map(
    ([group, all]) => `${group}: ${all.map(({ name }) => name).join(' ')}`,
  );
  throw new Error(`give the data folder, and any of these groups or names:\n${lines.join('\n')}`);
}

/** By these, each side leaves AVX-512 and what came with it unused. */
const HELD_TO_AVX2 = {
  VISUAL_WORDS_SIMD: 'AVX2',
  OPENCV_CPU_DISABLE: 'AVX512-SKX,AVX512-CLX,AVX_VNNI',
  OPENCV_IPP: 'avx2',
  FAISS_SIMD_LEVEL: 'AVX2',
  NPY_DISABLE_CPU_FEATURES: 'X86_V4 AVX512_ICL AVX512_SPR',
  JAVA_TOOL_OPTIONS: '-XX:UseAVX=2',
};
if (values.avx2) Object.assign(process.env, HELD_TO_AVX2);

const short = (value: number, digits = 3): string =>
  Number(value.toPrecision(digits)).toLocaleString('en', { maximumFractionDigits: 6 });

function describe(row: Comparison | Reading, threads: number): string {
  if ('unit' in row) {
    const verdict =
      row.limit === undefined
        ? ''
        : ` (limit ${short(row.limit)}${row.value > row.limit ? ', MISSED' : ''})`;
    return `${row.work}: ${short(row.value)} ${row.unit}${verdict}`;
  }
  const side = ({ seconds, quality }: Timing): string =>
    `${short(seconds)} s${row.measure && quality !== undefined ? `, ${row.measure} ${short(quality, 4)}` : ''}`;
  const ratio = row.theirs.seconds / row.ours.seconds;
  const verdict =
    row.target === undefined || threads > 1
      ? ''
      : ` (target ${row.target}×${ratio < row.target ? ', MISSED' : ''})`;
  return `${row.work}: ${short(ratio)}×${verdict} | ours ${side(row.ours)} | ${row.peer} ${side(row.theirs)}`;
}

const environment = { data: new Data(folder), peer: new Peer(), rounds: Number(values.rounds) };
const machine = `${cpus()[0]?.model ?? ''}, ${runtimeInfo().simd}`;
console.log(`${machine}, Node ${process.versions.node}`, await environment.peer.call('versions'));

const bars: Bar[] = [];
for (const benchmark of chosen) {
  for (const threads of values.threads.split(',').map(Number)) {
    setThreads(threads);
    await environment.peer.call('set_threads', { threads });
    for await (const row of benchmark.run(environment)) {
      let gain = '';
      if ('ours' in row) {
        const { label, peer, ours, theirs } = row;
        if (ours.gain !== undefined) gain = ` | ${short(ours.gain)}× one thread`;
        if (threads === 1 && label !== undefined)
          bars.push({ label, peer: peer.replace(/,.*/, ''), ratio: theirs.seconds / ours.seconds });
      }
      console.log(`[${threads}] ${describe(row, threads)}${gain}`);
    }
  }
}
environment.peer.close();
if (values.chart !== undefined)
  writeFileSync(
    values.chart,
    drawChart(`Times as fast as the peer, on one thread (${machine})`, bars),
  );
