// BMP and Netpbm, which the native core reads.
import { callsOf, type NativeMatrix, release, type Started } from '../runtime/addon.js';
import { codeOf } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import { download, withMatrix } from '../runtime/matrix.js';
import { type Decoded, type Decoder, handOverBytes } from './decoder.js';
import { decoderFault } from './faults.js';
import type { Size } from './geometry.js';
import { Pixels } from './input.js';

type Bitmap = Size & { channels: number; wide: boolean; pixels: NativeMatrix };

const calls = callsOf<{
  /** With more than `mostPixels`, only the header is read. */
  readBitmap(args: { file: NativeMatrix; bmp: boolean; mostPixels: number }): Started<Bitmap>;
}>();

const MOST_HEADER_BYTES = 2 ** 20;

export function bitmapDecoder(format: 'BMP' | 'Netpbm'): Decoder {
  const bmp = format === 'BMP';
  return async (bytes, makePlan, signal) => {
    const read = (data: Buffer, mostPixels: number): Promise<Bitmap> =>
      withMatrix({ data, dims: data.length }, (file) =>
        runJob(() => calls().readBitmap({ file, bmp, mostPixels }), { signal }),
      ).catch((error: unknown) => {
        throw codeOf(error) === 'DAMAGED' ? decoderFault(format, error) : error;
      });
    const { pixels: none, ...layout } = await read(bytes.subarray(0, MOST_HEADER_BYTES), 0);
    release(none.handle);
    const plan = makePlan(layout);
    const area = layout.width * layout.height;
    const decode = async (): Promise<Decoded> => {
      const { pixels } = await read(bytes, area);
      const data = (await withMatrix(pixels, download)).data as Uint8Array;
      const whole = new Pixels(data, { ...layout, rowBytes: pixels.dims });
      return { pixels: whole.cropped(plan.crop), plan };
    };
    // Netpbm has no compression, so with less than a bit a pixel it is refused as cut short, at no cost.
    if (!bmp && area > 8 * bytes.length) return { cost: { memory: 0, work: 0 }, decode };
    const memory = handOverBytes(layout, layout.channels * (layout.wide ? 2 : 1));
    return { cost: { memory, work: area * layout.channels }, decode };
  };
}
