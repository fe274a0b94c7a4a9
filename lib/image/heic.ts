import { workerScript } from '../runtime/package-root.js';
import { connectWorker } from '../runtime/remote.js';
import { withDecodeSlot } from '../runtime/threads.js';
import { Pixels } from './input.js';

export interface Rgba {
  data: Uint8ClampedArray;
  width: number;
  height: number;
}

export interface HeicService {
  decode(bytes: Uint8Array): Promise<Rgba>;
  close(): Promise<void>;
}

/** WebAssembly never gives memory back, so an idle decoder is ended. */
const IDLE_MS = 2000;

const idle = new Map<HeicService, NodeJS.Timeout>();

export function decodeHeic(bytes: Uint8Array, signal?: AbortSignal): Promise<Pixels> {
  return withDecodeSlot(async () => {
    signal?.throwIfAborted();
    const [service = connectWorker(workerScript('image', 'heic-worker.js')) as HeicService] =
      idle.keys();
    clearTimeout(idle.get(service));
    idle.delete(service);
    const retire = (): void => {
      idle.delete(service);
      void service.close();
    };
    try {
      const { data, width, height } = await service.decode(bytes);
      idle.set(service, setTimeout(retire, IDLE_MS).unref());
      return new Pixels(new Uint8Array(data.buffer), {
        width,
        height,
        channels: 4,
        rowBytes: 4 * width,
      });
    } catch (error) {
      retire();
      throw error;
    }
  });
}
