import path from 'node:path';
import type { RegionWindow } from '../classification/regions.js';
import { sharpLibrary } from '../image/sharp.js';
import type { Rectangle } from '../image/geometry.js';
import { mapAll } from '../runtime/streams.js';
import { withDecodeSlot } from '../runtime/threads.js';
import type { TopicMap } from '../topics/documents.js';
import { figure, hueOf, swatch } from './evaluation-page.js';
import { type Content, markup, type Markup, page } from './html.js';
import { galleryPage, image, makeThumbnails, type Thumbnails } from './pictures.js';

/** One model's topics for each of the page's images. */
export interface TopicView {
  name: string;
  maps: TopicMap[];
}

const PATCHES = 8;
const PATCH_SITES = 6;

const box = ({ x, y, width, height }: Rectangle): Markup =>
  markup`x="${x.toFixed(1)}" y="${y.toFixed(1)}" width="${width.toFixed(1)}" height="${height.toFixed(1)}"`;

/** The colour of `swatch`, as red, green and blue. */
function colourOf(topic: number): number[] {
  return [0, 8, 4].map((shift) => {
    const k = (shift + hueOf(topic) / 30) % 12;
    return 255 * (0.48 - 0.36 * Math.max(-1, Math.min(k - 3, 9 - k, 1)));
  });
}

async function drawMap({ topics, theta, columns, rows, area }: TopicMap): Promise<Content> {
  if (area === undefined || topics.length === 0) return undefined;
  const palette = Array.from(theta, (_, topic) => colourOf(topic));
  const pixels = new Uint8Array(3 * topics.length);
  topics.forEach((topic, site) => {
    pixels.set(palette[topic] ?? [], 3 * site);
  });
  const png = await withDecodeSlot(() =>
    sharpLibrary()(pixels, { raw: { width: columns, height: rows, channels: 3 } })
      .png()
      .toBuffer(),
  );
  return markup`<image ${box(area)} preserveAspectRatio="none" style="image-rendering:pixelated" href="data:image/png;base64,${png.toString('base64')}"/>`;
}

/** For each topic, the square of sites in this image that holds most of it. */
function purestPatches({
  topics,
  columns,
  rows,
  area,
}: TopicMap): Map<number, Rectangle & { count: number }> {
  const best = new Map<number, Rectangle & { count: number }>();
  for (let top = 0; area && top + PATCH_SITES <= rows; top += 2) {
    for (let left = 0; left + PATCH_SITES <= columns; left += 2) {
      const counts = new Map<number, number>();
      for (let i = 0; i < PATCH_SITES ** 2; i++) {
        const topic =
          topics[(top + Math.floor(i / PATCH_SITES)) * columns + left + (i % PATCH_SITES)] ?? 0;
        counts.set(topic, (counts.get(topic) ?? 0) + 1);
      }
      const [across, down] = [area.width / columns, area.height / rows];
      for (const [topic, count] of counts) {
        if (count > (best.get(topic)?.count ?? 0))
          best.set(topic, {
            count,
            x: area.x + left * across,
            y: area.y + top * down,
            width: PATCH_SITES * across,
            height: PATCH_SITES * down,
          });
      }
    }
  }
  return best;
}

function typicalPatches({ name, maps }: TopicView): Markup {
  const found = maps.map(purestPatches);
  const shares = Array.from(maps[0]?.theta ?? [], (_, topic) => ({
    topic,
    share: maps.reduce((sum, { theta }) => sum + (theta[topic] ?? 0), 0) / maps.length,
  }));
  const rows = shares
    .sort((a, b) => b.share - a.share)
    .map(({ topic, share }) => {
      const patches = found
        .flatMap((own, at) => [own.get(topic) ?? []].flat().map((patch) => ({ ...patch, at })))
        .sort((a, b) => b.count - a.count)
        .slice(0, PATCHES);
      return markup`<div>${swatch(topic)} topic ${topic}, ${figure(share)}<br>${patches.map(
        ({ x, y, width, height, at }) =>
          markup`<svg width="44" height="44" viewBox="${[x, y, width, height].map(Math.round).join(' ')}"><use href="#picture-${at}"/></svg> `,
      )}</div>`;
    });
  return markup`<h2>Typical patches: ${name}</h2><div class="grid" style="grid-template-columns:repeat(auto-fill,minmax(385px,1fr))">${rows}</div>`;
}

const sizeOf = (thumbnails: Thumbnails, id: string): { width: number; height: number } =>
  thumbnails.get(id) ?? { width: 400, height: 300 };

export async function topicsPage(
  ids: readonly string[],
  views: readonly TopicView[],
  settings: object,
): Promise<string> {
  const thumbnails = await makeThumbnails(ids);
  const rows = await mapAll(ids.entries(), 2, async ([at, id]) => {
    const { width, height } = sizeOf(thumbnails, id);
    const panel = (content: Content, caption: string): Markup =>
      markup`<figure><svg viewBox="-0.5 -0.5 ${width} ${height}">${content}</svg><figcaption>${caption}</figcaption></figure>`;
    const maps = await mapAll(views, 1, async ({ name, maps: own }) =>
      panel(await drawMap(own[at] as TopicMap), name),
    );
    return markup`<div class="grid">${panel(markup`<g id="picture-${at}">${image({ width, height }, thumbnails.get(id))}</g>`, path.basename(id))}${maps}</div>`;
  });
  return page('Topics', [rows, views.map(typicalPatches)], settings);
}

export function regionsPage(
  results: readonly { image: string; windows: RegionWindow[] }[],
  classes: readonly string[],
  settings: object,
): Promise<string> {
  const tint = (each: RegionWindow): Markup =>
    markup`<rect ${box(each)} fill="hsl(${hueOf(classes.indexOf(each.label))} 75% 48% / .5)"><title>${each.label}</title></rect>`;
  const cards = results.map(({ image: id, windows }) => ({ id, overlay: windows.map(tint) }));
  return galleryPage(
    'Regions',
    cards,
    settings,
    markup`<p>${classes.map((label, i) => markup`${swatch(i)} ${label} `)}</p>`,
  );
}
