import { addon, type RuntimeInfo } from './addon.js';
import { isUrgent } from './jobs.js';
import { whole } from './options.js';

/**
 * Sets how many threads may work at once, in the whole process and all its workers.
 * The default is the number of cores that the process may use. Results do not depend on it.
 */
export function setThreads(threads: number): void {
  addon().setThreads({ threads: whole(1, 1, 1024).check(threads, 'threads') });
}

/** The thread budget and the instruction set in use. */
export function runtimeInfo(): RuntimeInfo {
  return addon().describe({});
}

/** How many images a pipeline keeps in hand: enough that no thread waits for a file. */
export function pipelineWidth(): number {
  return 2 * runtimeInfo().threads + 1;
}

const newPipeline = (): { inside: number; waiting: Set<() => void> } => ({
  inside: 0,
  waiting: new Set(),
});
const pipelines = { urgent: newPipeline(), other: newPipeline() };

/**
 * Runs work on a decoded image once fewer than a pipeline's width of others are. Jobs start in
 * their order, so a burst of calls would otherwise decode all of its images before it used any.
 * Urgent work has a pipeline of its own.
 */
export async function withinPipeline<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const pipeline = isUrgent(signal) ? pipelines.urgent : pipelines.other;
  if (pipeline.inside < pipelineWidth()) pipeline.inside++;
  else await new Promise<void>((resolve) => pipeline.waiting.add(resolve));
  try {
    return await work();
  } finally {
    const [next] = pipeline.waiting;
    if (next && pipeline.waiting.delete(next)) next();
    else pipeline.inside--;
  }
}

/** Runs a decode, which is not the core's own work, within the core's budget. */
export async function withDecodeSlot<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  await addon().acquireDecodeSlot({ urgent: isUrgent(signal) });
  try {
    return await work();
  } finally {
    addon().releaseDecodeSlot({});
  }
}

/** Lends the whole budget to work that has threads of its own. It must wait for no job or decode. */
export async function withAllThreads<T>(work: (threads: number) => Promise<T>): Promise<T> {
  const threads = await addon().acquireAllSlots({});
  try {
    return await work(threads);
  } finally {
    addon().releaseAllSlots({});
  }
}
