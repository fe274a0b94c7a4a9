// The entry point of a thread that decodes HEIC. The decoder is WebAssembly, and blocks while it works.
import { createRequire } from 'node:module';
import { toError, VisualWordsError } from '../runtime/errors.js';
import { serve } from '../runtime/remote.js';
import { movablePixels } from './decoder-threads.js';
import { decoderFault, loadingFault } from './faults.js';
import type { Rectangle } from './geometry.js';
import type { HeicService, Rgba } from './heic.js';

interface Plane {
  data: Uint8Array;
  width: number;
  height: number;
  stride: number;
}

interface HeifImage {
  handle: unknown;
  get_width(): number;
  get_height(): number;
  is_primary(): boolean;
  free(): void;
}

interface Libheif {
  ready?: Promise<unknown>;
  HeifDecoder: new () => { decode(bytes: Uint8Array): HeifImage[] };
  heif_colorspace: { heif_colorspace_RGB: unknown };
  heif_chroma: { heif_chroma_interleaved_RGBA: unknown };
  heif_js_decode_image2(
    handle: unknown,
    colourspace: unknown,
    chroma: unknown,
  ): Promise<{ image?: unknown; channels?: Plane[]; message?: string }>;
  heif_image_release(image: unknown): void;
}

// The decoder reports damage on the console, which is the user's.
let complaint = '';
console.log = console.error = (...words: unknown[]): void => {
  complaint = words.filter((word) => typeof word === 'string').join(': ');
};

/** heic-decode's libheif itself: the wrapper copies every picture whole, and drops the reason of a fault. */
async function loadLibheif(): Promise<Libheif> {
  try {
    const wrapper = createRequire(__filename).resolve('heic-decode');
    const libheif = createRequire(wrapper)('libheif-js/wasm-bundle') as Libheif;
    await libheif.ready;
    return libheif;
  } catch (cause) {
    throw loadingFault('HEIC', 'heic-decode', cause);
  }
}

/** Copies a part out of the decoder's memory. Each new pixel is the mean of those that it covers. */
function copyOut({ data, stride }: Plane, crop: Rectangle, step: number): Rgba {
  const [width, height] = [Math.floor(crop.width / step), Math.floor(crop.height / step)];
  const out = new Uint8Array(4 * width * height);
  const startOf = (row: number): number => (crop.y + row) * stride + 4 * crop.x;
  const edges = (count: number, length: number): Int32Array =>
    Int32Array.from({ length: count + 1 }, (_, i) => Math.round((i * length) / count));
  const [columns, rows] = [edges(width, crop.width), edges(height, crop.height)];
  for (let y = 0; y < height; y++) {
    if (step === 1) {
      out.set(data.subarray(startOf(y), startOf(y) + 4 * width), 4 * width * y);
      continue;
    }
    const [top = 0, bottom = 0] = rows.subarray(y);
    for (let i = 0; i < 4 * width; i++) {
      const left = columns[i >> 2] ?? 0;
      const across = (columns[(i >> 2) + 1] ?? 0) - left;
      let sum = 0;
      for (let row = top; row < bottom; row++) {
        const first = startOf(row) + 4 * left + (i & 3);
        for (let x = 0; x < across; x++) sum += data[first + 4 * x] ?? 0;
      }
      out[4 * width * y + i] = sum / (across * (bottom - top)) + 0.5;
    }
  }
  return { data: out, width, height };
}

let library: Promise<Libheif> | undefined;
/** It frees each file when it is given the next. */
let reader: InstanceType<Libheif['HeifDecoder']> | undefined;
let images: HeifImage[] = [];
let primary: HeifImage | undefined;

const service: HeicService = {
  async open(bytes) {
    const libheif = await (library ??= loadLibheif());
    for (const image of images) image.free();
    images = (reader ??= new libheif.HeifDecoder()).decode(bytes);
    primary = images.find((image) => image.is_primary()) ?? images[0];
    if (primary === undefined) throw decoderFault('HEIC', complaint || 'it holds no picture');
    return { width: primary.get_width(), height: primary.get_height() };
  },
  async decode(crop, step) {
    const libheif = await (library ??= loadLibheif());
    const { image, channels, message } = await libheif.heif_js_decode_image2(
      primary?.handle,
      libheif.heif_colorspace.heif_colorspace_RGB,
      libheif.heif_chroma.heif_chroma_interleaved_RGBA,
    );
    const [plane] = channels ?? [];
    if (plane === undefined) throw decoderFault('HEIC', message);
    try {
      if (crop.x + crop.width > plane.width || crop.y + crop.height > plane.height)
        throw decoderFault('HEIC', 'it is smaller than it declares');
      return copyOut(plane, crop, step);
    } finally {
      libheif.heif_image_release(image);
    }
  },
  close: () => Promise.resolve(),
};

function explain(thrown: unknown): VisualWordsError {
  if (thrown instanceof VisualWordsError) return thrown;
  const error = toError(thrown);
  const fault = decoderFault('HEIC', error);
  // A trap is the decoder stumbling over the file. Any other error says nothing about the file.
  if (error.name === 'RuntimeError' || fault.code === 'OUT_OF_MEMORY') return fault;
  return loadingFault('HEIC', 'heic-decode', error);
}

serve(() => service, explain, movablePixels);
