import { execFileSync } from 'node:child_process';
import type { Benchmark } from './bench.mjs';

interface Rate {
  kernel: string;
  unit: string;
  rate: number;
  peak: number;
}

const FOLDER = 'out/kernels';

export const kernelBenchmark: Benchmark = {
  name: 'kernels',
  *run() {
    execFileSync('cmake', ['-S', '.', '-B', FOLDER]);
    execFileSync('cmake', ['--build', FOLDER, '--target', 'kernels', '--parallel', '2']);
    for (const line of execFileSync(`${FOLDER}/kernels`, { encoding: 'utf8' }).trim().split('\n')) {
      const { kernel, unit, rate, peak } = JSON.parse(line) as Rate;
      const [ours, most] = [rate, peak].map((value) => (value / 1e9).toPrecision(3));
      yield {
        work: `${kernel}, ${ours ?? ''} of ${most ?? ''} G ${unit} a second`,
        value: (100 * rate) / peak,
        unit: '%',
      };
    }
  },
};
