// Keeps costly images from adding up: they take turns, while ordinary ones are decoded side by side.
import { LIMITS } from './limits.js';
import { runtimeInfo } from './threads.js';

/** Enough that photos from a phone keep every thread busy. */
const BYTES_PER_THREAD = 128 * 2 ** 20;

const waiting: { bytes: number; start: () => void }[] = [];
let taken = 0;

/** In the order of asking, so that small work cannot keep large work waiting for ever. */
function admit(): void {
  const budget = Math.max(LIMITS.smallDecodeBytes, runtimeInfo().threads * BYTES_PER_THREAD);
  for (
    let [next] = waiting;
    next && (taken === 0 || taken + next.bytes <= budget);
    [next] = waiting
  ) {
    waiting.shift();
    taken += next.bytes;
    next.start();
  }
}

/** Runs work once the memory that it needs is free. Work that needs more than there is runs alone. */
export async function withinMemory<T>(need: number, work: () => Promise<T>): Promise<T> {
  const bytes = Math.ceil(need);
  await new Promise<void>((start) => {
    waiting.push({ bytes, start });
    admit();
  });
  try {
    return await work();
  } finally {
    taken -= bytes;
    admit();
  }
}
