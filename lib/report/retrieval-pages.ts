import type { Rectangle, Size } from '../image/geometry.js';
import type { MatchResult } from '../matching/match.js';
import type { Hit } from '../retrieval/search.js';
import type { Verdict } from '../matching/verdict.js';
import { type Content, markup, page } from './html.js';
import { card, image, makeThumbnails, outline, percent } from './pictures.js';

export interface SearchResult {
  query: string;
  hits: Hit[];
}

const MOST_LINES = 300;

export function describeVerdict({ verified, inliers, coverage, mirrored }: Verdict): string {
  const evidence = `${inliers} inliers, ${percent(coverage)} coverage`;
  return verified ? `verified: ${evidence}${mirrored ? ', mirrored' : ''}` : 'not verified';
}

function corners({ x, y, width, height }: Rectangle): number[][] {
  return [
    [x, y],
    [x + width, y],
    [x + width, y + height],
    [x, y + height],
  ];
}

export async function searchPage(
  results: readonly SearchResult[],
  settings: { region?: Rectangle },
): Promise<string> {
  const thumbnails = await makeThumbnails(
    results.flatMap(({ query, hits }) => [query, ...hits.map(({ id }) => id)]),
  );
  const hitCard = (hit: Hit, rank: number): Content =>
    card(
      {
        id: hit.id,
        size: hit,
        good: hit.verified,
        overlay: hit.verified && outline(hit.region),
        caption: `${rank + 1}. score ${hit.score.toFixed(3)}, ${describeVerdict(hit)}`,
      },
      thumbnails,
    );
  const sections = results.map(
    ({ query, hits }) => markup`<h2>${query}</h2>
<div class="grid">${card({ id: query, caption: 'the query', overlay: settings.region && outline(corners(settings.region)) }, thumbnails)}</div>
<div class="grid">${hits.length === 0 ? markup`<p>No hits.</p>` : hits.map(hitCard)}</div>`,
  );
  return page('Search results', sections, settings);
}

export async function matchPage(
  a: string,
  b: string,
  result: MatchResult,
  settings: object,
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
  const body = markup`<p>${a} and ${b}: <b>${describeVerdict(result)}</b>.
<span class="note">${count} of ${result.tentative} matches agree${shown < count && `; ${shown} are drawn`}.</span></p>
<svg class="wide" viewBox="0 0 ${offset + second.width * scaleB} 1000" role="img" aria-label="the matches">
<g transform="scale(${scaleA})">${image(first, thumbnails.get(a))}</g>
<g transform="translate(${offset}) scale(${scaleB})">${image(second, thumbnails.get(b))}${outline(result.region)}</g>
${lines}</svg>`;
  return page('Match', body, settings);
}
