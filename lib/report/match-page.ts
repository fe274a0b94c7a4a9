import type { Size } from '../image/geometry.js';
import { isEpipolar } from '../matching/geometry.js';
import type { MatchOptions, MatchResult } from '../matching/match.js';
import { type Content, markup, type Markup, page } from './html.js';
import { image, makeThumbnails, outline } from './pictures.js';
import { describeVerdict } from './retrieval-pages.js';

const MOST_LINES = 300;
const MOST_EPIPOLAR_LINES = 16;

const SCENES = {
  deep: 'a scene with depth',
  flat: 'a flat or far scene, or a camera that only turned',
  rotation: 'the camera only turned',
};

/** `epipolar` says whether a scene with depth was allowed for. */
export function describeMatch(result: MatchResult, epipolar: boolean): string {
  const verdict = describeVerdict(result);
  return epipolar && result.scene ? `${verdict}; ${SCENES[result.scene]}` : verdict;
}

/** The part of the line a x + b y + c = 0 that lies within an image, as x1, y1, x2, y2. */
function withinImage([a = 0, b = 0, c = 0]: number[], { width, height }: Size): number[] {
  const crossings = [
    ...[0, width].map((x) => [x, -(a * x + c) / b] as const),
    ...[0, height].map((y) => [-(b * y + c) / a, y] as const),
  ].filter(([x, y]) => x >= 0 && x <= width && y >= 0 && y <= height);
  return [...(crossings[0] ?? []), ...(crossings.at(-1) ?? [])];
}

/** Some inliers in one image, each with the line that its partner in the other image gives. */
function epipolarLines({ fundamental, points }: MatchResult, side: 0 | 1, size: Size): Markup[] {
  const pairs = Array.from({ length: points.length / 4 }, (_, i) =>
    points.subarray(4 * i, 4 * i + 4),
  ).sort((p, q) => (p[1] ?? 0) - (q[1] ?? 0));
  const shown = Math.min(pairs.length, MOST_EPIPOLAR_LINES);
  const entry = (i: number, j: number): number => fundamental?.[side ? 3 * i + j : 3 * j + i] ?? 0;
  return Array.from({ length: shown }, (_, n) => {
    const pair = pairs[Math.floor(((n + 0.5) * pairs.length) / shown)];
    const [x = 0, y = 0] = pair?.subarray(2 * side) ?? [];
    const [u = 0, v = 0] = pair?.subarray(2 - 2 * side) ?? [];
    const line = [0, 1, 2].map((i) => entry(i, 0) * u + entry(i, 1) * v + entry(i, 2));
    const [x1, y1, x2, y2] = withinImage(line, size).map((value) => value.toFixed(1));
    return markup`<g class="epipolar" stroke="hsl(${(n * 137) % 360} 100% 55%)" fill="none"><line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}"/><circle cx="${x.toFixed(1)}" cy="${y.toFixed(1)}" r="${size.height / 80}" stroke-width="${size.height / 300}"/></g>`;
  });
}

export async function matchPage(
  a: string,
  b: string,
  result: MatchResult,
  settings: MatchOptions,
): Promise<string> {
  const thumbnails = await makeThumbnails([a, b], 1000);
  const [first, second] = [a, b].map(
    (file): Size => thumbnails.get(file) ?? { width: 400, height: 300 },
  ) as [Size, Size];
  // Both are drawn 1,000 units high.
  const [scaleA, scaleB] = [1000 / first.height, 1000 / second.height];
  const offset = first.width * scaleA + 20;
  const count = result.points.length / 4;
  const shown = Math.min(count, MOST_LINES);
  const lines = Array.from({ length: shown }, (_, i) => {
    const at = 4 * Math.floor((i * count) / shown);
    const [xa = 0, ya = 0, xb = 0, yb = 0] = result.points.subarray(at, at + 4);
    const [x1, y1, x2, y2] = [xa * scaleA, ya * scaleA, offset + xb * scaleB, yb * scaleB].map(
      Math.round,
    );
    return markup`<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="hsl(${Math.round(ya * scaleA * 0.3)} 100% 55% / .7)"/>`;
  });
  const sideBySide = (label: string, inA: Content, inB: Content, across?: Content): Markup =>
    markup`<svg class="wide" viewBox="0 0 ${offset + second.width * scaleB} 1000" role="img" aria-label="${label}">
<g transform="scale(${scaleA})">${image(first, thumbnails.get(a))}${inA}</g>
<g transform="translate(${offset}) scale(${scaleB})">${image(second, thumbnails.get(b))}${inB}</g>
${across}</svg>`;
  const epipolar =
    result.fundamental &&
    markup`<h2>Epipolar lines</h2>
<p class="note">A ringed point's match must lie on the line of its colour in the other image.</p>
${sideBySide('the epipolar lines', epipolarLines(result, 0, first), epipolarLines(result, 1, second))}`;
  const body = markup`<p>${a} and ${b}: <b>${describeMatch(result, isEpipolar(settings.model))}</b>.
<span class="note">${count} of ${result.tentative} matches agree${shown < count && `; ${shown} are drawn`}.</span></p>
${sideBySide('the matches', undefined, outline(result.region), lines)}${epipolar ?? undefined}`;
  return page('Match', body, settings);
}
