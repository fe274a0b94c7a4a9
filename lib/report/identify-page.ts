import { cornersOf, inverse, mapPolygon } from '../matching/plane.js';
import type { Identification, Possibility } from '../retrieval/identify.js';
import type { Item } from '../retrieval/items.js';
import { type Content, markup, page } from './html.js';
import { card, makeThumbnails, outline, percent } from './pictures.js';

const MOST_SHOWN = 3;

export const describeItem = (item: Item): string =>
  typeof item === 'string' ? item : JSON.stringify(item);

/** Each query with the outline of what it was taken for, beside its candidates. */
export async function identifyPage(
  results: readonly (Identification & { query: string })[],
  settings: object,
): Promise<string> {
  const thumbnails = await makeThumbnails(
    results.flatMap(({ query, candidates }) => [
      query,
      ...candidates.slice(0, MOST_SHOWN).map(({ id }) => id),
    ]),
  );
  const sections = results.map(({ query, status, hit, candidates }) => {
    const toCard = (each: Possibility): Content =>
      card(
        {
          id: each.id,
          size: each,
          good: status === 'match' && each.id === hit?.id,
          overlay: each.verified && outline(each.region),
          caption: `${percent(each.confidence)} sure${each.item === each.id ? '' : `: ${describeItem(each.item)}`}`,
        },
        thumbnails,
      );
    // A map from too few matches would only mislead.
    const found =
      hit?.transform &&
      hit.inliers >= 10 &&
      outline(mapPolygon(inverse(hit.transform), cornersOf(hit)));
    return markup`<h2>${query} <span class="note">${status}</span></h2>
<div class="grid">${card({ id: query, caption: 'the query', overlay: found ?? false }, thumbnails)}${candidates.slice(0, MOST_SHOWN).map(toCard)}</div>`;
  });
  return page('Identified', sections, settings);
}
