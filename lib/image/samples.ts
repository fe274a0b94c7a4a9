// Signed, 32-bit and floating samples. They are measurements, with no agreed black or white.
import { setImmediate as nextTurn } from 'node:timers/promises';

const WHITE = 2 ** 16 - 1;
/** Maps mark a missing value with the largest number that there is. */
const NO_DATA = 1e30;
const SAMPLES_PER_TURN = 2 ** 20;

async function inTurns(count: number, work: (from: number, to: number) => void): Promise<void> {
  for (let from = 0; from < count; from += SAMPLES_PER_TURN) {
    work(from, Math.min(count, from + SAMPLES_PER_TURN));
    await nextTurn();
  }
}

/**
 * Floats as 16-bit samples. The least becomes black and the greatest white, unless all lie between 0
 * and 1 and use a quarter of that range. What is no number becomes black.
 */
export async function stretchedTo16Bits(floats: Uint8Array): Promise<Uint8Array> {
  const samples = new Float32Array(floats.buffer, floats.byteOffset, floats.length / 4);
  const range = { least: Infinity, most: -Infinity };
  await inTurns(samples.length, (from, to) => {
    for (let i = from; i < to; i++) {
      const value = samples[i] ?? 0;
      if (!(Math.abs(value) < NO_DATA)) continue;
      if (value < range.least) range.least = value;
      if (value > range.most) range.most = value;
    }
  });
  const { least, most } = range;
  const isUnit = least >= 0 && most <= 1 && (most === least || most - least >= 1 / 4);
  const [black, scale] = isUnit ? [0, WHITE] : [least, WHITE / (most - least)];
  const result = new Uint16Array(samples.length);
  await inTurns(samples.length, (from, to) => {
    for (let i = from; i < to; i++) {
      const value = samples[i] ?? 0;
      if (Math.abs(value) < NO_DATA) result[i] = (value - black) * scale + 0.5;
    }
  });
  return new Uint8Array(result.buffer);
}
