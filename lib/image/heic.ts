import { workerScript } from '../runtime/package-root.js';
import { connectWorker } from '../runtime/remote.js';
import { withDecodeSlot } from '../runtime/threads.js';
import type { Decoded, Decoder, Plan, Planner } from './decoder.js';
import { decoderFault } from './faults.js';
import type { Rectangle, Size } from './geometry.js';
import { heifLayout } from './headers/heif.js';
import { Pixels } from './input.js';
import { sharpLibrary } from './sharp.js';

export interface Rgba extends Size {
  data: Uint8Array;
}

export interface HeicService {
  /** Reads a file's header, and gives the upright size of its first picture. */
  open(bytes: Uint8Array): Promise<Size>;
  /** A part of that picture, in which each square of `step` pixels a side has become one. */
  decode(crop: Rectangle, step: number): Promise<Rgba>;
  close(): Promise<void>;
}

/** WebAssembly never gives memory back, so an idle decoder is ended, and one that grew large at once. */
const IDLE_MS = 2000;
const MOST_KEPT_BYTES = 160 * 2 ** 20;
/** Of a thread and its copy of the decoder. */
const WORKER_BYTES = 32 * 2 ** 20;
/** A larger picture is shrunk before it is handed over, where the working size allows. */
const MOST_HANDED_OVER = 2 ** 24;

const idle = new Map<HeicService, NodeJS.Timeout>();

async function withService<T>(
  keep: boolean,
  work: (service: HeicService) => Promise<T>,
): Promise<T> {
  const [service = connectWorker(workerScript('image', 'heic-worker.js')) as HeicService] =
    idle.keys();
  clearTimeout(idle.get(service));
  idle.delete(service);
  const retire = (): void => {
    idle.delete(service);
    void service.close();
  };
  try {
    const result = await work(service);
    if (keep) idle.set(service, setTimeout(retire, IDLE_MS).unref());
    return result;
  } finally {
    if (!idle.has(service)) await service.close();
  }
}

/** It leaves at least twice the working size, so that the core's finer filter has the last word. */
function stepFor({ crop, working }: Plan): number {
  if (crop.width * crop.height <= MOST_HANDED_OVER) return 1;
  const shrink = Math.min(crop.width / working.width, crop.height / working.height);
  return Math.max(1, Math.floor(shrink / 2));
}

async function decodeOn(service: HeicService, bytes: Buffer, makePlan: Planner): Promise<Decoded> {
  const plan = makePlan(await service.open(bytes));
  // sharp reads the container, though it has no decoder for the pixels.
  const header = await sharpLibrary()(bytes, { limitInputPixels: false })
    .metadata()
    .catch((cause: unknown) => {
      throw decoderFault('HEIC', cause);
    });
  const { data, width, height } = await service.decode(plan.crop, stepFor(plan));
  return {
    pixels: new Pixels(data, { width, height, channels: 4, rowBytes: 4 * width }),
    plan,
    header,
  };
}

export const heicDecoder: Decoder = (bytes, makePlan, signal) => {
  const { pixels, samples, deep } = heifLayout(bytes);
  // The coded planes and then RGBA. Other than 8-bit 4:2:0 is converted in several steps.
  const pixelBytes = samples <= 1.5 && !deep ? 7 : 4 + 3 * samples * (deep ? 2 : 1);
  const memory = WORKER_BYTES + pixels * pixelBytes;
  return Promise.resolve({
    cost: { memory, work: 15 * pixels * samples },
    asked: pixels <= MOST_HANDED_OVER ? 4 * pixels : 0,
    decode: () =>
      withDecodeSlot(() => {
        signal?.throwIfAborted();
        return withService(memory <= MOST_KEPT_BYTES, (service) =>
          decodeOn(service, bytes, makePlan),
        );
      }),
  });
};
