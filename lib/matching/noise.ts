// How far compression can have moved a picture's pixels, as the pixel check sees them.
import type { Provenance } from '../image/provenance.js';

/** Standard deviations, in grey values. */
export interface Noise {
  luma: number;
  chroma: number;
}

/** Codings that do not state their loss are taken to lose as much as a JPEG with these steps throughout. */
const ASSUMED_STEP = { lossless: 0, palette: 12, lossy: 14, jpeg: 14 };

/** A JPEG coefficient is off by up to half its step, and a blur of `sigma` pixels damps its wave. */
function afterBlur(stepOf: (at: number) => number, sigma: number): number {
  const gain = (frequency: number): number =>
    Math.exp(-((((Math.PI * frequency) / 8) * sigma) ** 2));
  let variance = 0;
  for (let at = 0; at < 64; at++) variance += stepOf(at) ** 2 * gain(at >> 3) * gain(at & 7);
  // A wide blur also averages over several blocks.
  return Math.sqrt(variance / 12 / 64 / (1 + (sigma / 4) ** 2));
}

/** `shrink` is the picture's own size over that of the comparison. */
export function noiseOf({ coding, steps }: Provenance, shrink: number): Noise {
  const stepsOf =
    (channel: number) =>
    (at: number): number =>
      (steps?.[channel] ?? steps?.[0])?.[at] ?? ASSUMED_STEP[coding];
  return { luma: afterBlur(stepsOf(0), shrink), chroma: afterBlur(stepsOf(1), 1.5 * shrink) };
}
