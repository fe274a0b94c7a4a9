// JPEG, also where a program has left out the end marker.
import type { Decoder } from './decoder.js';
import { hasEveryScan, jpegLayout } from './headers/jpeg.js';
import { jpegCost } from './sharp-costs.js';
import { sharpDecoder } from './sharp.js';

const usual = sharpDecoder('JPEG', 'jpeg', jpegCost);
const strict = sharpDecoder('JPEG', 'jpeg', jpegCost, { failOn: 'warning' });

const END_MARKER = Buffer.of(0xff, 0xd9);
/** The eight bytes that the decoder reads ahead, as ones, which are no code. They last for under two blocks. */
const FILLING = Buffer.alloc(16, Buffer.of(0xff, 0));

/**
 * Pixels that are missing before an end marker cause only a warning, and libvips misses one from the
 * last rows of a single scan. Such a scan needs no marker, but only something to read ahead into.
 */
const unendedDecoder: Decoder = (bytes, ...rest) => {
  const whole = bytes.at(-1) === 0xff ? bytes.subarray(0, -1) : bytes;
  return jpegLayout(bytes).scans > 0
    ? strict(Buffer.concat([whole, END_MARKER]), ...rest)
    : usual(Buffer.concat([whole, FILLING]), ...rest);
};

export const jpegDecoder: Decoder = async (bytes, makePlan, signal) => {
  const inspected = await usual(bytes, makePlan, signal);
  return {
    ...inspected,
    decode: () =>
      inspected.decode().catch(async (error: unknown) => {
        if (!/premature end/i.test(String(error)) || !hasEveryScan(bytes)) throw error;
        return (await unendedDecoder(bytes, makePlan, signal)).decode();
      }),
  };
};
