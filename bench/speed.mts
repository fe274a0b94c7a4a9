// Usage: npm run bench -- <data folder> [--threads N] [--rounds N] [name...]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { runtimeInfo, setThreads } from 'visual-words';
import type { Comparison, Reading, Timing } from './speed/bench.mjs';
import { featureBenchmarks } from './speed/features.mjs';
import { modelBenchmarks } from './speed/models.mjs';
import { retrievalBenchmarks } from './speed/retrieval.mjs';
import { vocabularyBenchmarks } from './speed/vocabulary.mjs';
import { Data } from './support/data.mjs';
import { Peer } from './support/peer.mjs';

const { values, positionals } = parseArgs({
  options: { threads: { type: 'string', default: '1' }, rounds: { type: 'string', default: '3' } },
  allowPositionals: true,
});
const [folder, ...names] = positionals;
if (folder === undefined)
  throw new Error('usage: npm run bench -- <data folder> [--threads N] [--rounds N] [name...]');

const short = (value: number, digits = 3): string =>
  Number(value.toPrecision(digits)).toLocaleString('en', { maximumFractionDigits: 6 });

function describe(row: Comparison | Reading): string {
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
    row.target === undefined
      ? ''
      : ` (target ${row.target}×${ratio < row.target ? ', MISSED' : ''})`;
  return `${row.work}: ${short(ratio)}×${verdict} | ours ${side(row.ours)} | ${row.peer} ${side(row.theirs)}`;
}

const threads = Number(values.threads);
const environment = { data: new Data(folder), peer: new Peer(), rounds: Number(values.rounds) };
setThreads(threads);
await environment.peer.call('set_threads', { threads });
console.log(
  `${cpus()[0]?.model ?? ''}, ${runtimeInfo().simd}, ${threads} thread(s), Node ${process.versions.node}`,
  await environment.peer.call('versions'),
);

for (const benchmark of [
  ...featureBenchmarks,
  ...vocabularyBenchmarks,
  ...modelBenchmarks,
  ...retrievalBenchmarks,
]) {
  if (names.length > 0 && !names.includes(benchmark.name)) continue;
  for await (const row of benchmark.run(environment)) console.log(describe(row));
}
environment.peer.close();
