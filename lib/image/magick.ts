// JPEG XL and camera RAW, which libjxl and LibRaw read inside the optional WebAssembly ImageMagick.
import type { Cost } from './cost.js';
import { DecoderThreads, WORKER_BYTES } from './decoder-threads.js';
import { type Decoder, handOverBytes, type Inspected, type Planner } from './decoder.js';
import type { Rectangle, Size } from './geometry.js';
import { Pixels } from './input.js';

export interface MagickFile {
  bytes: Uint8Array;
  format: 'JPEG XL' | 'RAW';
}

/** Its size is the upright one. */
export interface MagickHeader extends Size {
  /** As EXIF counts it. */
  orientation: number;
  bitsPerSample: number;
  channels: 3 | 4;
  /** The largest preview of a RAW file, if that is a JPEG. */
  preview?: Uint8Array;
}

export interface MagickPixels {
  data: Uint8Array;
  channels: 3 | 4;
  /** 2 stands for any more than one. */
  pages: number;
  exif?: Uint8Array;
  icc?: Uint8Array;
}

/** Each call fails with `LIMIT` if it takes far more than it is `expected` to. */
export interface MagickService {
  inspect(file: MagickFile, expected: Cost): Promise<MagickHeader>;
  /** A part of the first picture, upright. */
  decode(file: MagickFile, expected: Cost, crop: Rectangle): Promise<MagickPixels>;
  close(): Promise<void>;
}

/** ImageMagick, once it is compiled, is this much larger than other decoders. */
const CODE_BYTES = 64 * 2 ** 20;

const threads = new DecoderThreads<MagickService>('magick-worker.js');

export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, length);

/** The decoder holds a copy of the file, and perhaps one of its preview. */
const openingBytes = ({ bytes }: MagickFile): number => WORKER_BYTES + 2 * bytes.length;

export function magickHeader(file: MagickFile, signal?: AbortSignal): Promise<MagickHeader> {
  const cost = { memory: openingBytes(file), work: file.bytes.length };
  return threads.run(cost.memory, signal, (service) => service.inspect(file, cost));
}

/** Plans to decode all of a file's picture, each pixel of which costs `perPixel`. */
export function inspectedByMagick(
  file: MagickFile,
  { width, height, bitsPerSample, channels }: MagickHeader,
  perPixel: Cost,
  makePlan: Planner,
  signal?: AbortSignal,
): Inspected {
  const plan = makePlan({ width, height });
  const { crop } = plan;
  const area = width * height;
  const cost = { memory: openingBytes(file) + area * perPixel.memory, work: area * perPixel.work };
  return {
    cost: { ...cost, memory: cost.memory + CODE_BYTES + handOverBytes(crop, channels) },
    async decode() {
      const { data, channels, pages, exif, icc } = await threads.run(
        cost.memory,
        signal,
        (service) => service.decode(file, cost, crop),
      );
      const rowBytes = crop.width * channels;
      return {
        pixels: new Pixels(data, { width: crop.width, height: crop.height, channels, rowBytes }),
        plan,
        header: { pages, bitsPerSample, exif: exif && asBuffer(exif), icc: icc && asBuffer(icc) },
      };
    },
  };
}

export const jxlDecoder: Decoder = async (bytes, makePlan, signal) => {
  const file: MagickFile = { bytes, format: 'JPEG XL' };
  const header = await magickHeader(file, signal);
  // The decoder's output, the picture that is made of it, and a copy of that which is turned.
  const memory = header.channels * (2 + Math.ceil(header.bitsPerSample / 8));
  return inspectedByMagick(file, header, { memory, work: 20 * header.channels }, makePlan, signal);
};
