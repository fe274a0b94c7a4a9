// Threads for the decoders that are WebAssembly, which block while they work.
import { workerScript } from '../runtime/package-root.js';
import { Thread } from '../runtime/remote.js';
import { withDecodeSlot } from '../runtime/threads.js';

/** Of a thread and its copy of the decoder. */
export const WORKER_BYTES = 32 * 2 ** 20;

/** WebAssembly never gives memory back, so an idle decoder is ended, and one that grew large at once. */
const IDLE_MS = 2000;
const MOST_KEPT_BYTES = 160 * 2 ** 20;

export class DecoderThreads<Service extends { close(): Promise<void> }> {
  readonly #idle = new Map<Service, NodeJS.Timeout>();

  constructor(private readonly script: string) {}

  /** `memory` is what the work will leave the thread holding. A thread that fails is not used again. */
  run<T>(
    memory: number,
    signal: AbortSignal | undefined,
    work: (service: Service) => Promise<T>,
  ): Promise<T> {
    const idle = this.#idle;
    return withDecodeSlot(async () => {
      signal?.throwIfAborted();
      const [service = new Thread(workerScript('image', this.script)).connect() as Service] =
        idle.keys();
      clearTimeout(idle.get(service));
      idle.delete(service);
      const retire = (): void => {
        idle.delete(service);
        void service.close();
      };
      try {
        const result = await work(service);
        if (memory <= MOST_KEPT_BYTES) idle.set(service, setTimeout(retire, IDLE_MS).unref());
        return result;
      } finally {
        if (!idle.has(service)) await service.close();
      }
    }, signal);
  }
}

/** On such a thread: the pixels of a result, which are handed over and not copied. */
export function movablePixels(result: unknown): ArrayBuffer[] {
  const { data } = Object(result) as { data?: Uint8Array };
  return data ? [data.buffer as ArrayBuffer] : [];
}
