import { ImageIndex, sift, Vocabulary } from 'visual-words';
import { scratch } from '../support/data.mjs';
import { mean } from '../support/maths.mjs';
import { share } from '../support/peer.mjs';
import { type Benchmark, compare, inFreshProcess, inTurns, time, type Timing } from './bench.mjs';
import { nsOf } from './scale.mjs';
import { HNSW } from './vocabulary.mjs';

interface Watched {
  stallMs: number;
  growthMb: number;
}

/** COLMAP's threshold is 0.02 over three layers. */
const LIKE_COLMAP = { contrastThreshold: 0.02, maxFeatures: 8192, rootSift: true };

let indexes = 0;
const newIndexFile = (): string => scratch(`index-${indexes++}.vwi`);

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
        target: 8,
        ...timings,
      };
    },
  },
  {
    name: 'vocabulary-tree',
    async *run({ data, peer }) {
      // COLMAP takes a second or so for each photo.
      const files = data.files('ukbench').slice(0, 200);
      const theirs = await peer.call<Record<'extract' | 'index' | 'query', Timing>>(
        'retrieve_by_colmap',
        {
          files,
        },
      );
      const counts: number[] = [];
      const extracting = await time(() =>
        inTurns(files, async (file) => counts.push((await sift(file, LIKE_COLMAP)).count)),
      );
      yield {
        work: 'SIFT of 200 photos, from their files',
        peer: 'COLMAP',
        measure: 'keypoints',
        ours: { seconds: extracting.seconds, quality: mean(counts) },
        theirs: theirs.extract,
      };
      await using index = await ImageIndex.open(newIndexFile());
      const beside = { peer: "COLMAP's vocabulary tree", target: 5 };
      const ours = await time(() => index.sync(files));
      yield {
        work: 'index 200 photos',
        label: 'indexing',
        ...beside,
        ours,
        theirs: theirs.index,
      };
      const { seconds, result: quality } = await time(() => nsOf(index, files));
      yield {
        work: 'search for each of them, from its file',
        label: 'searching',
        ...beside,
        measure: 'N-S',
        ours: { seconds, quality },
        theirs: theirs.query,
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
];
