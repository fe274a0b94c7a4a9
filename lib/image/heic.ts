import { DecoderThreads, WORKER_BYTES } from './decoder-threads.js';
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
  /** Reads a file's header, and gives the upright size of its primary picture. */
  open(bytes: Uint8Array): Promise<Size>;
  /** A part of that picture, in which each square of `step` pixels a side has become one. */
  decode(crop: Rectangle, step: number): Promise<Rgba>;
  close(): Promise<void>;
}

/** A larger picture is shrunk before it is handed over, where the working size allows. */
const MOST_HANDED_OVER = 2 ** 24;

const threads = new DecoderThreads<HeicService>('heic-worker.js');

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
    decode: () => threads.run(memory, signal, (service) => decodeOn(service, bytes, makePlan)),
  });
};
