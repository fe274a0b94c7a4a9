// The one table of formats. A file's name plays no part.
import { callsOf, type NativeMatrix, type Started } from '../runtime/addon.js';
import { toError, VisualWordsError } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { download, withMatrix } from '../runtime/matrix.js';
import type { Rectangle, Size } from './geometry.js';
import { decodeHeic } from './heic.js';
import { checkPixelCount, type EncodedImage, Pixels } from './input.js';
import { decodeWithSharp } from './sharp.js';

/** Which part of an image is wanted, and at what size. */
export interface Plan {
  crop: Rectangle;
  working: Size;
}

/** The planned part, at any size from its own down to the working one. */
export interface Decoded {
  pixels: Pixels;
  plan: Plan;
}

export type Planner = (size: Size) => Plan;

type Decoder = (bytes: Buffer, makePlan: Planner, signal?: AbortSignal) => Promise<Decoded>;

interface BitmapCalls {
  readBitmap(args: {
    file: NativeMatrix;
    bmp: boolean;
    mostPixels: number;
  }): Started<Size & { channels: number; wide: boolean; pixels: NativeMatrix }>;
}

const calls = callsOf<BitmapCalls>();

export function planned(pixels: Pixels, makePlan: Planner): Decoded {
  const plan = makePlan(pixels.layout);
  return { pixels: pixels.cropped(plan.crop), plan };
}

function bitmapDecoder(bmp: boolean): Decoder {
  return async (data, makePlan, signal) => {
    const { pixels, ...layout } = await withMatrix({ data, dims: data.length }, (file) =>
      runJob(
        () =>
          calls().readBitmap({
            file,
            bmp,
            mostPixels: LIMITS.imagePixels,
          }),
        { signal },
      ),
    );
    checkPixelCount(layout.width, layout.height);
    return planned(
      new Pixels((await withMatrix(pixels, download)).data as Uint8Array, {
        ...layout,
        rowBytes: pixels.dims,
      }),
      makePlan,
    );
  };
}

/** By the file's first bytes, as Latin-1. SVG is left out on purpose: it is a program, not pixels. */
const FORMATS: [name: string, start: RegExp, decoder: Decoder][] = [
  ['JPEG', /^\xff\xd8\xff/, decodeWithSharp],
  ['PNG', /^\x89PNG/, decodeWithSharp],
  ['WebP', /^RIFF.{4}WEBP/s, decodeWithSharp],
  ['GIF', /^GIF8/, decodeWithSharp],
  ['TIFF', /^(II[*+]\0|MM\0[*+])/, decodeWithSharp],
  ['AVIF', /^.{4}ftyp(.{4})*avi[fs]/s, decodeWithSharp],
  [
    'HEIC',
    /^.{4}ftyp(he[iv][cxms]|m[is]f1)/s,
    async (bytes, makePlan, signal) => planned(await decodeHeic(bytes, signal), makePlan),
  ],
  ['BMP', /^BM.{13}\0\0\0/s, bitmapDecoder(true)],
  ['Netpbm', /^P[1-6][\s#]/, bitmapDecoder(false)],
];

export async function decode(
  { bytes, file }: EncodedImage,
  makePlan: Planner,
  signal?: AbortSignal,
): Promise<Decoded> {
  if (bytes.length === 0)
    throw new VisualWordsError('INVALID_IMAGE', 'the file is empty', { file });
  const head = bytes.toString('latin1', 0, 48);
  const [name, , decoder] = FORMATS.find(([, start]) => start.test(head)) ?? [];
  if (decoder === undefined) {
    throw new VisualWordsError(
      'UNSUPPORTED_FORMAT',
      `this is not an image in a known format (${FORMATS.map(([each]) => each).join(', ')})`,
      { file },
    );
  }
  try {
    return await decoder(bytes, makePlan, signal);
  } catch (cause) {
    if (signal?.aborted === true || cause instanceof RangeError) throw cause;
    if (cause instanceof VisualWordsError && cause.code !== 'DAMAGED')
      throw new VisualWordsError(cause.code, cause.reason, { file, cause });
    const [detail = ''] = toError(cause).message.split('\n');
    const precision = /JPEG data precision (\d+)/.exec(toError(cause).message)?.[1];
    if (precision !== undefined)
      throw new VisualWordsError('UNSUPPORTED_FORMAT', `${precision}-bit JPEG is not supported`, {
        file,
        cause,
      });
    throw new VisualWordsError(
      'INVALID_IMAGE',
      `the ${String(name)} image is damaged (${detail})`,
      { file, cause },
    );
  }
}
