import type { Polygon } from '../matching/verdict.js';
import { counted } from './amounts.js';
import { type Markup, markup, page } from './html.js';
import { image, makeThumbnails, outline, type Thumbnail } from './pictures.js';

export interface LocatedScene {
  scene: string;
  places: readonly { region: Polygon; label: string }[];
}

const STYLE = `
.scene { display: block; width: 100%; max-height: 90vh; overflow: visible }
.label { fill: #fff; stroke: #000; stroke-width: .25em; stroke-linejoin: round; paint-order: stroke; font-weight: 600 }
`;

function section({ scene, places }: LocatedScene, picture: Thumbnail | undefined): Markup {
  const size = picture ?? { width: 400, height: 300 };
  const letters = Math.max(size.width, 1.4 * size.height) / 80;
  const marks = places.map(({ region, label }) => {
    const left = Math.max(0, Math.min(...region.map(([x]) => x)));
    const top = Math.min(...region.map(([, y]) => y));
    // Above the outline, so that it hides nothing of a small place, unless there is no room.
    const baseline = Math.max(letters, top - 0.4 * letters);
    return markup`${outline(region)}<text class="label" x="${left.toFixed(1)}" y="${baseline.toFixed(1)}">${label}</text>`;
  });
  return markup`<h2>${scene} <span class="note">${counted(places.length, 'place')}</span></h2>
<svg class="scene" viewBox="-0.5 -0.5 ${size.width} ${size.height}" font-size="${letters}" role="img" aria-label="${scene}">${image(size, picture)}${marks}</svg>`;
}

/** Each scene, with the outline and the label of every place in it. */
export async function placesPage(
  results: readonly LocatedScene[],
  settings: object = {},
): Promise<string> {
  const thumbnails = await makeThumbnails(
    results.map(({ scene }) => scene),
    1600,
  );
  const sections = results.map((result) => section(result, thumbnails.get(result.scene)));
  return page('Places', sections, settings, { style: STYLE });
}
