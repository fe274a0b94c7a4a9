// Each command from a cold start, on a small input, beside a Node that does nothing.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { runtimeInfo } from 'visual-words';
import { scratch } from '../support/data.mjs';
import { median } from '../support/maths.mjs';
import { type Benchmark, CLI } from './bench.mjs';

function milliseconds(args: string[]): number {
  const start = performance.now();
  execFileSync(process.execPath, args, { stdio: 'pipe' });
  return performance.now() - start;
}

export const commandBenchmark: Benchmark = {
  name: 'commands',
  *run({ data, rounds }) {
    const covers = data.files('books', 'reference').slice(0, 10);
    const [cover = '', query = ''] = [covers[0], data.files('books', 'query')[0]];
    const [index, model, truth, sensed] = [
      scratch('cold.vwi'),
      scratch('cold.vwm'),
      scratch('cold.csv'),
      scratch('cold.vws'),
    ];
    writeFileSync(truth, `image,label\n${covers.map((file, i) => `${file},${i % 2}\n`).join('')}`);
    const commands: [string, string[], (() => void)?][] = [
      [
        'index, 10 new photos',
        ['index', ...covers, '--index', index],
        () => {
          rmSync(index, { force: true });
        },
      ],
      ['index, nothing new', ['index', ...covers, '--index', index]],
      ['search', ['search', query, '--index', index]],
      ['duplicates', ['duplicates', '--index', index]],
      ['info', ['info', index]],
      ['rebase', ['rebase', scratch('a'), scratch('b'), '--index', index]],
      ['remove', ['remove', '--where', '{"a":1}', '--index', index]],
      ['match', ['match', query, cover]],
      [
        'vocabulary, 10 photos',
        ['vocabulary', ...covers, '--words', '1000', '--out', scratch('cold.vwv')],
      ],
      ['train, 10 photos', ['train', truth, '--model', model]],
      ['classify', ['classify', query, '--model', model]],
      ['evaluate, 10 photos', ['evaluate', truth, '--model', model]],
      ['topics, 10 photos', ['topics', ...covers]],
      ['compress', ['compress', cover, '--out', sensed]],
      ['reconstruct', ['reconstruct', sensed, '--original', cover]],
      ['export descriptors', ['export', 'descriptors', query, '--out', scratch('cold.npy')]],
    ];
    const timed = (args: string[], before?: () => void): number =>
      median(Array.from({ length: rounds }, () => (before?.(), milliseconds(args))));
    yield { work: 'node alone', value: timed(['-e', '0']), unit: 'ms' };
    yield { work: '--version', value: timed([CLI, '--version']), unit: 'ms' };
    for (const [work, args, before] of commands)
      yield {
        work,
        value: timed([CLI, ...args, '--threads', String(runtimeInfo().threads)], before),
        unit: 'ms',
      };
  },
};
