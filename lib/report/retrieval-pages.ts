import type { Rectangle } from '../image/geometry.js';
import type { Hit } from '../retrieval/search.js';
import type { Verdict } from '../matching/verdict.js';
import { type Content, markup, page } from './html.js';
import { card, makeThumbnails, outline, percent } from './pictures.js';

export interface SearchResult {
  query: string;
  hits: Hit[];
}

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
