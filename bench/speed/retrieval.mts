import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { ImageIndex, runtimeInfo, setThreads, Vocabulary } from 'visual-words';
import { scratch } from '../support/data.mjs';
import { recombined } from '../support/distractors.mjs';
import { share } from '../support/peer.mjs';
import { type Benchmark, compare, inFreshProcess, time, type Timing } from './bench.mjs';
import { HNSW } from './vocabulary.mjs';

interface Watched {
  seconds: number;
  stallMs: number;
  growthMb: number;
  keptMb: number;
}

let indexes = 0;
const newIndexFile = (): string => scratch(`index-${indexes++}.vwi`);

function plainReadSeconds(file: string): number {
  const [handle, buffer, start] = [openSync(file, 'r'), Buffer.alloc(1 << 20), performance.now()];
  while (readSync(handle, buffer) > 0);
  closeSync(handle);
  return (performance.now() - start) / 1e3;
}

function filesOfLists(file: string): string[] {
  const folder = `${file}-lists`;
  return existsSync(folder) ? readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

export const retrievalBenchmarks: Benchmark[] = [
  {
    name: 'index',
    async *run({ data, peer, rounds }) {
      const files = data.files('ukbench').filter((_, i) => i % 4 === 0);
      const centres = share((await Vocabulary.builtin()).centroids);
      const ours = (): Promise<Timing> =>
        time(async () => {
          await using index = await ImageIndex.open(newIndexFile());
          await index.sync(files);
        });
      const timings = await compare(rounds, ours, () =>
        peer.call('index_folder', { files, centres, ...HNSW }),
      );
      yield {
        label: 'indexing a folder',
        work: 'index 250 photos, files to saved index',
        peer: 'OpenCV and faiss HNSW',
        target: 2.5,
        ...timings,
      };
    },
  },
  {
    name: 'stall',
    async *run({ data }) {
      const { stallMs, growthMb } = await inFreshProcess<Watched>('index', {
        folder: data.path('ukbench'),
        file: newIndexFile(),
      });
      yield {
        work: 'indexing 1,000 photos, longest stall of the event loop',
        value: stallMs,
        unit: 'ms',
        limit: 20,
      };
      yield { work: 'indexing 1,000 photos, memory', value: growthMb, unit: 'MB', limit: 300 };
    },
  },
  {
    name: 'scale',
    async *run({ data, peer, rounds }) {
      const [file, photos] = [newIndexFile(), data.files('ukbench')];
      const queries = photos.filter((_, i) => i % 20 === 0);
      let held = photos.length;
      for (const size of [1000, 10_000, 100_000]) {
        const label = `${size.toLocaleString('en')} images`;
        {
          await using writer = await ImageIndex.open(file, { preload: false });
          // Building is not what is timed.
          const { threads } = runtimeInfo();
          setThreads(availableParallelism());
          await writer.addAll(size === held ? photos : recombined(data, size - held, size));
          setThreads(threads);
          held = size;
        }
        const lists = filesOfLists(file);
        for (const each of [file, ...lists]) plainReadSeconds(each);
        const opened = await inFreshProcess<
          Watched & { loadedEntries: number; memoryBytes: number; features: number }
        >('open', { file });
        const limited = size === 100_000;
        yield {
          work: `${label}: open`,
          value: opened.seconds,
          unit: 's',
          limit: limited ? 5 * plainReadSeconds(file) : undefined,
        };
        yield { work: `${label}: the whole process's growth`, value: opened.keptMb, unit: 'MB' };
        yield {
          work: `${label}: memory of the lists`,
          value: opened.memoryBytes / opened.loadedEntries,
          unit: 'bytes an entry',
          limit: 24,
        };
        yield {
          work: `${label}: file`,
          value: statSync(file).size / opened.features,
          unit: 'bytes a feature',
          limit: 64,
        };
        yield {
          work: `${label}: stored lists`,
          value: lists.reduce((sum, each) => sum + statSync(each).size, 0) / opened.features,
          unit: 'bytes a feature',
        };

        await using index = await ImageIndex.open(file, { readOnly: true });
        const ours = (): Promise<Timing> =>
          time(async () => {
            for (const query of queries) await index.search(query);
          });
        const timings = await compare(rounds, ours, () => peer.call('sift', { files: queries }));
        yield {
          work: `${label}: 50 searches, from files, verified`,
          peer: "OpenCV's SIFT alone",
          target: 1,
          ...timings,
        };
      }
    },
  },
];
