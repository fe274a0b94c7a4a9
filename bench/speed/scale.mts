// Large indexes: `ukbench` among made-up images. With KEEP naming a folder, they are built there once.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { type Features, ImageIndex, runtimeInfo, setThreads } from 'visual-words';
import { openContext } from '../../dist/retrieval/open.js';
import { sqliteLocation } from '../../dist/retrieval/store/sqlite/client.js';
import { mapAll } from '../../dist/runtime/streams.js';
import { type Data, scratch } from '../support/data.mjs';
import { mean, median, sum } from '../support/maths.mjs';
import { distractors } from '../support/packed-distractors.mjs';
import { type Benchmark, compare, inFreshProcess, time, type Timing } from './bench.mjs';

/** The most that a search may take, as a share of the time of OpenCV's SIFT alone. */
const SHARES = new Map([
  [100_000, 0.5],
  [1_000_000, 1.5],
]);

const PUTS_IN_FLIGHT = 512;

function diskBytes(file: string): number {
  const folder = `${file}-lists`;
  const lists = existsSync(folder)
    ? readdirSync(folder).map((name) => path.join(folder, name))
    : [];
  return sum([file, ...lists].map((each) => statSync(each).size));
}

/** For what is not timed. */
async function onAllThreads<T>(work: () => Promise<T>): Promise<T> {
  const { threads } = runtimeInfo();
  setThreads(availableParallelism());
  return work().finally(() => {
    setThreads(threads);
  });
}

async function build(data: Data, size: number): Promise<string> {
  const name = `${size}.vwi`;
  const file = process.env.KEEP ? path.join(process.env.KEEP, name) : scratch(name);
  {
    await using index = await ImageIndex.open(file, { preload: false });
    await index.sync(data.path('ukbench'));
  }
  const context = await openContext(sqliteLocation(file), { preload: false });
  const { store } = context;
  await mapAll(distractors(context, data, size), PUTS_IN_FLIGHT, (record) =>
    store.put(record, { batched: true }),
  );
  await store.tidy();
  await store.close();
  return file;
}

export async function openAmongDistractors(data: Data, size: number): Promise<ImageIndex> {
  return ImageIndex.open(await build(data, size), { readOnly: true });
}

/** The mean number of a photo's group among its first four hits. */
export async function nsOf(index: ImageIndex, photos: string[]): Promise<number> {
  const counts = await mapAll(photos.entries(), 8, async ([i, photo]) => {
    const hits = await index.search(photo, { top: 4 });
    return hits.filter(({ id }) => photos.indexOf(id) >> 2 === i >> 2).length;
  });
  return mean(counts);
}

const ofSizes = (name: string, sizes: number[]): Benchmark => ({
  name,
  async *run({ data, peer, rounds }) {
    const photos = data.files('ukbench');
    const queries = photos.filter((_, i) => i % 20 === 0);
    const empty = scratch('empty.vwi');
    await (await ImageIndex.open(empty)).close();
    for (const size of sizes) {
      const label = `${size.toLocaleString('en')} images`;
      const file = await onAllThreads(() => build(data, size));
      const open = (): Promise<{ seconds: number; keptMb: number; memoryBytes: number }> =>
        inFreshProcess('open', { file });
      // The first opening brings the files into the system's cache.
      const { seconds, keptMb, memoryBytes } = await open().then(open);
      yield { work: `${label}: open`, value: seconds, unit: 's' };
      yield { work: `${label}: the whole process's growth`, value: keptMb, unit: 'MB' };
      const unit = 'kB an image';
      yield { work: `${label}: memory`, value: memoryBytes / size / 1e3, unit, limit: 11 };
      const disk = diskBytes(file) - diskBytes(empty);
      yield { work: `${label}: disk`, value: disk / size / 1e3, unit, limit: 30 };

      await using index = await ImageIndex.open(file, { readOnly: true });
      const inTurn = async (all: (string | Features)[]): Promise<void> => {
        for (const query of all) await index.search(query);
      };
      const share = SHARES.get(size);
      yield {
        work: `${label}: 50 searches, from files, verified`,
        peer: "OpenCV's SIFT alone",
        target: share && 1 / share,
        ...(await compare(
          rounds,
          () => time(() => inTurn(queries)),
          () => peer.call('sift', { files: queries }),
        )),
      };
      const together = (): Promise<Timing> =>
        time(() => Promise.all(queries.map((query) => index.search(query))));
      yield { work: `${label}: the same at once`, value: (await together()).seconds, unit: 's' };
      if (runtimeInfo().threads === 1)
        yield { work: label, value: await onAllThreads(() => nsOf(index, photos)), unit: 'N-S' };
    }
  },
});

const busyBenchmark: Benchmark = {
  name: 'busy',
  async *run({ data }) {
    const photos = data.files('ukbench');
    await using index = await ImageIndex.open(scratch(`busy-${runtimeInfo().threads}.vwi`));
    await index.addAll(photos.slice(0, 100));
    const waits = async (): Promise<number> => {
      const times: number[] = [];
      for (const query of photos.slice(0, 15)) {
        const start = performance.now();
        await index.search(query);
        times.push(performance.now() - start);
      }
      return median(times);
    };
    yield { work: 'a search, alone', value: await waits(), unit: 'ms' };
    const adding = Promise.all(photos.slice(100, 500).map((photo) => index.add(photo)));
    yield { work: 'a search, with 400 adds queued', value: await waits(), unit: 'ms' };
    await adding;
  },
};

const reweighingBenchmark: Benchmark = {
  name: 'reweighing',
  async *run({ data }) {
    await using index = await ImageIndex.open({ scoring: 'tfidf' });
    const all = await Promise.all(data.files('msrc', 'images').map((file) => index.extract(file)));
    const image = (i: number): Features => all[i % all.length] as Features;
    await index.addAll(Array.from({ length: 5000 }, (_, i) => ({ id: `${i}`, image: image(i) })));
    await index.search(image(0));
    for (const adds of [false, true]) {
      let total = 0;
      for (let i = 0; i < 50; i++) {
        if (adds) await index.add(image(i), { id: `new ${i}` });
        total += (await time(() => index.search(image(i), { verify: false }))).seconds;
      }
      const work = `TF-IDF, a search of 5,000 images${adds ? ' after an add' : ''}`;
      yield { work, value: (1000 * total) / 50, unit: 'ms' };
    }
  },
};

export const scaleBenchmarks = [
  ofSizes('scale', [1000, 10_000, 100_000]),
  busyBenchmark,
  reweighingBenchmark,
];
export const millionBenchmark = ofSizes('million', [1_000_000]);
