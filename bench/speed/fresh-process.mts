// Measurements of memory, which need a process to themselves.
import { readFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { ImageIndex, kmeans, type Matrix, setThreads } from 'visual-words';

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
  args: never;
  threads: number;
};
setThreads(threads);
console.log(JSON.stringify(await tasks[task](args)));
