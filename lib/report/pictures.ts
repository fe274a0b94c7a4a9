import path from 'node:path';
import type { Sharp } from 'sharp';
import { isImageFault } from '../image/faults.js';
import { type Size, withinArea } from '../image/geometry.js';
import { withProfile } from '../image/headers/png.js';
import type { Pixels } from '../image/input.js';
import { loadPixels, readGrey } from '../image/picture.js';
import { colourTableOf } from '../image/profile.js';
import { sharpLibrary } from '../image/sharp.js';
import type { JobOptions } from '../runtime/jobs.js';
import { mapAll } from '../runtime/streams.js';
import { pipelineWidth, withDecodeSlot } from '../runtime/threads.js';
import { type Content, markup, type Markup, page } from './html.js';

/** A small copy of an image, with the size of the original. */
export interface Thumbnail extends Size {
  uri: string;
}

export type Thumbnails = Map<string, Thumbnail | undefined>;

const LONGEST_JPEG_SIDE = 65_500;

async function openPixels(pixels: Pixels, workingSize: (size: Size) => Size): Promise<Sharp> {
  const { layout } = pixels;
  // Sixteen bits of grey are shown as the detector sees them.
  const { data, ...raw } =
    layout.wide && layout.channels < 3
      ? await readGrey(pixels, workingSize, {})
      : {
          ...layout,
          data: layout.wide ? new Uint16Array(new Uint8Array(pixels.data).buffer) : pixels.data,
        };
  return sharpLibrary()(data, { raw: raw as Size & { channels: 1 } });
}

/** sharp applies only a profile that it finds in a file. */
async function inSrgb(picture: Sharp, profile: Buffer | undefined): Promise<Sharp> {
  if (!profile || !(await colourTableOf(profile))) return picture;
  const png = await withDecodeSlot(() => picture.png({ compressionLevel: 0 }).toBuffer());
  return sharpLibrary()(withProfile(png, profile), { failOn: 'none' });
}

async function thumbnail(
  file: string,
  side: number,
  signal?: AbortSignal,
): Promise<Thumbnail | undefined> {
  const workingSize = (size: Size): Size => withinArea(size, 0.75 * side * side);
  try {
    const { pixels, plan, header } = await loadPixels(file, { workingSize, signal });
    const small = (await openPixels(pixels, workingSize)).resize({
      width: Math.min(plan.working.width, LONGEST_JPEG_SIDE),
      height: Math.min(plan.working.height, LONGEST_JPEG_SIDE),
      fit: 'fill',
    });
    const picture = await inSrgb(small, header?.icc);
    const jpeg = await withDecodeSlot(() =>
      picture.flatten({ background: '#ccc' }).jpeg({ quality: 78 }).toBuffer(),
    );
    return {
      uri: `data:image/jpeg;base64,${jpeg.toString('base64')}`,
      width: plan.crop.width,
      height: plan.crop.height,
    };
  } catch (error) {
    // An id need not be a file, and an index outlives its files.
    if (isImageFault(error)) return undefined;
    throw error;
  }
}

export async function makeThumbnails(
  files: Iterable<string>,
  side = 360,
  { signal, onProgress }: JobOptions = {},
): Promise<Thumbnails> {
  const distinct = new Set(files);
  const thumbnails: Thumbnails = new Map();
  const add = async (file: string): Promise<void> => {
    thumbnails.set(file, await thumbnail(file, side, signal));
    onProgress?.({ stage: 'thumbnails', done: thumbnails.size, total: distinct.size });
  };
  await mapAll(distinct, pipelineWidth(), add, signal);
  return thumbnails;
}

/** The picture in its own pixels, whose centres are whole numbers. */
export function image({ width, height }: Size, picture: Thumbnail | undefined): Markup {
  const box = markup`x="-0.5" y="-0.5" width="${width}" height="${height}"`;
  if (picture) return markup`<image ${box} preserveAspectRatio="none" href="${picture.uri}"/>`;
  return markup`<rect ${box} fill="#8883"/><text x="${width / 2}" y="${height / 2}" font-size="${width / 14}" text-anchor="middle" fill="#888">no picture</text>`;
}

export function outline(polygon: readonly (readonly number[])[] | null | undefined): Content {
  return polygon
    ? markup`<polygon points="${polygon.map((corner) => corner.map((value) => value.toFixed(1)).join()).join(' ')}"/>`
    : undefined;
}

export interface Card {
  id: string;
  size?: Size;
  caption?: Content;
  overlay?: Content;
  good?: boolean;
}

export function card({ id, size, caption, overlay, good }: Card, thumbnails: Thumbnails): Markup {
  const picture = thumbnails.get(id);
  const shape = size ?? picture ?? { width: 400, height: 300 };
  return markup`<figure class="${good === true && 'good'}">
<svg viewBox="-0.5 -0.5 ${shape.width} ${shape.height}" role="img" aria-label="${id}">${image(shape, picture)}${overlay}</svg>
<figcaption><b title="${id}">${path.basename(id)}</b><br>${caption}</figcaption>
</figure>`;
}

export async function galleryPage(
  title: string,
  cards: readonly Card[],
  settings: object,
  legend?: Content,
): Promise<string> {
  const thumbnails = await makeThumbnails(cards.map(({ id }) => id));
  return page(
    title,
    markup`${legend}<div class="grid">${cards.map((each) => card(each, thumbnails))}</div>`,
    settings,
  );
}

export const percent = (share: number): string => `${Math.round(100 * share)}%`;
