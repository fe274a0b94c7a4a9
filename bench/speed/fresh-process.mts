// Measurements of memory, which need a process to themselves.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import {
  ImageClassifier,
  ImageIndex,
  kmeans,
  type Matrix,
  setThreads,
  TopicModel,
  type WordDocument,
} from 'visual-words';

const megabytes = (bytes: number): number => bytes / 2 ** 20;

async function watch(work: () => PromiseLike<unknown>): Promise<object> {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const [before, start] = [process.memoryUsage.rss(), performance.now()];
  let peak = before;
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 20);
  delay.enable();
  await work();
  clearInterval(sampler);
  return {
    seconds: (performance.now() - start) / 1e3,
    stallMs: delay.max / 1e6,
    growthMb: megabytes(peak - before),
    keptMb: megabytes(process.memoryUsage.rss() - before),
  };
}

type Task = (args: object) => Promise<object>;

const tasks = {
  async index({ folder, file }: { folder: string; file: string }): Promise<object> {
    await using index = await ImageIndex.open(file);
    return await watch(() => index.sync(folder));
  },

  async open({ file }: { file: string }): Promise<object> {
    let index: ImageIndex | undefined;
    const result = await watch(
      async () => (index = await ImageIndex.open(file, { readOnly: true })),
    );
    return { ...result, ...(await index?.info()) };
  },

  async classifier({ files, count }: { files: string[]; count: number }): Promise<object> {
    const items = Array.from({ length: count }, (_, i) => ({
      image: files[i % files.length] ?? '',
      label: path.basename(path.dirname(files[i % files.length] ?? '')),
    }));
    return watch(() => ImageClassifier.train(items));
  },

  async topics({ images }: { images: number }): Promise<object> {
    function* grids(): Generator<WordDocument> {
      for (let i = 0; i < images; i++)
        yield {
          words: Int32Array.from({ length: 4400 }, (_, site) => (site * 7 + i) % 1000),
          columns: 80,
        };
    }
    return watch(() => TopicModel.train(grids(), { sweeps: 2 }));
  },

  async streamKMeans({ file, repeats }: { file: string; repeats: number }): Promise<object> {
    const batch = { data: readFileSync(file), dims: 128 };
    function* batches(): Generator<Matrix> {
      for (let i = 0; i < repeats; i++) yield batch;
    }
    return watch(() => kmeans(batches, { k: 1000, iterations: 1 }));
  },
};

const { task, args, threads } = JSON.parse(process.argv[2] ?? '') as {
  task: keyof typeof tasks;
  args: object;
  threads: number;
};
setThreads(threads);
console.log(JSON.stringify(await (tasks[task] as Task)(args)));
