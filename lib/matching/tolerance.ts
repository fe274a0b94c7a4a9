// How much two files of one picture may differ. All values are grey values, of blurred planes.
import type { PlaneDifference } from './calls.js';
import type { Noise } from './noise.js';

/** What can have happened between two files. Nothing changes the pixels of `exact` ones. */
export type Treatment = 'exact' | 'recoded' | 'resized';

/** The share of the local contrast that is forgiven. Chroma is usually stored at half the size. */
export const SLACK: Record<Treatment, { slack: number; colourSlack: number }> = {
  exact: { slack: 0, colourSlack: 0 },
  recoded: { slack: 0.12, colourSlack: 0.4 },
  resized: { slack: 0.18, colourSlack: 0.4 },
};

/** For rounding and for the differences between filters. */
const ROUNDING = { exact: 0.9, mean: 1.05, recoded: 2.5, resized: 4, chroma: 6.5 };
/** No compression explains more. */
const MOST = { luma: 16, chroma: 12 };
/** Standard deviations of the noise: what it reaches at any one spot, at many, and on average. */
const DEVIATIONS = { alone: 5, widespread: 9, mean: 0.5 };
/** How far the worst spot of mere noise stands out from the next. */
const STANDING_OUT = 1.15;

/** The highest peak that lies well away from the very highest. */
function runnerUp({ cells, columns }: PlaneDifference): number {
  const rows = cells.length / columns;
  const top = cells.reduce((best, peak, i) => (peak > (cells[best] ?? 0) ? i : best), 0);
  const [x, y, reach] = [top % columns, Math.floor(top / columns), Math.min(columns, rows) / 8];
  const isAway = (i: number): boolean =>
    Math.abs((i % columns) - x) > reach || Math.abs(Math.floor(i / columns) - y) > reach;
  return cells.reduce((most, peak, i) => (peak > most && isAway(i) ? peak : most), 0);
}

/**
 * The limit of each plane, and the worst difference as a share of its limit. Noise is as high in several
 * places, while an edit stands alone: so a high peak passes only if there is another like it.
 */
export function weigh(
  planes: readonly [PlaneDifference, ...PlaneDifference[]],
  treatment: Treatment,
  noises: readonly Noise[],
): { limits: number[]; excess: number } {
  if (treatment === 'exact') {
    const excess = Math.max(...planes.map(({ peak }) => peak)) / ROUNDING.exact;
    return { limits: planes.map(() => ROUNDING.exact), excess };
  }
  const noiseOf = (channel: keyof Noise): number =>
    Math.hypot(...noises.map((each) => each[channel]));
  const [luma, chroma] = [noiseOf('luma'), noiseOf('chroma')];
  const [second = 0, ...colourSeconds] = planes.map(runnerUp);
  // Where coarse chroma leaves the range of RGB, it spills into the luma.
  const widespread = DEVIATIONS.widespread * luma + Math.max(...colourSeconds);
  const explained = Math.max(DEVIATIONS.alone * luma, Math.min(STANDING_OUT * second, widespread));
  const lumaLimit = Math.min(MOST.luma, ROUNDING[treatment] + explained);
  const chromaLimit = Math.min(MOST.chroma, ROUNDING.chroma + DEVIATIONS.alone * chroma);
  const shares = planes.flatMap(({ peak, mean }, i) => [
    peak / (i === 0 ? lumaLimit : chromaLimit),
    mean / (ROUNDING.mean + DEVIATIONS.mean * (i === 0 ? luma : chroma)),
  ]);
  return { limits: [lumaLimit, chromaLimit, chromaLimit], excess: Math.max(...shares) };
}
