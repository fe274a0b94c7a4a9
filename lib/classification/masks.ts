import path from 'node:path';
import { findImages } from '../image/folder.js';
import type { ImageInput, Pixels } from '../image/input.js';
import { type ImageOptions, quietly } from '../image/options.js';
import { type GreyImage, loadPixels } from '../image/picture.js';
import { readSource, type SourceItem } from '../image/source.js';
import { isUnsupported, VisualWordsError } from '../runtime/errors.js';
import { isPath, isPlainObject, toPath } from '../runtime/options.js';
import { type AnyIterable, mapAll } from '../runtime/streams.js';
import { type GridSettings, layOut } from '../topics/word-grid.js';

export interface MaskedImage {
  image: ImageInput;
  /** As large as the image, with a grey value or a colour for each class. Black is unlabelled. */
  mask: ImageInput;
  id?: string;
}

/** Two folders whose files pair up by name, whatever their extensions, or a stream of pairs. */
export type MaskedSource = { images: string | URL; masks: string | URL } | AnyIterable<MaskedImage>;

export async function readMasked(source: unknown): Promise<AnyIterable<SourceItem>> {
  if (!isPlainObject(source) || !('masks' in source)) return readSource(source);
  const list = (folder: unknown, name: string): Promise<{ file: string; error?: Error }[]> =>
    mapAll(findImages(toPath(folder, name)), 1, (found) => Promise.resolve(found));
  const masks = new Map<string, string[]>();
  for (const { file, error } of await list(source.masks, 'masks')) {
    // The editor's own file may lie beside the mask that was exported from it.
    if (isUnsupported(error)) continue;
    masks.set(path.parse(file).name, [...(masks.get(path.parse(file).name) ?? []), file]);
  }
  return (await list(source.images, 'images')).map(({ file, error }) => {
    const [mask, another] = masks.get(path.parse(file).name) ?? [];
    const fault =
      mask === undefined
        ? 'it has no mask of the same name'
        : another && `both ${mask} and ${another} could be its mask`;
    return {
      id: file,
      image: file,
      given: { mask },
      error: error ?? (fault ? new VisualWordsError('NOT_FOUND', fault, { file }) : undefined),
    };
  });
}

/** A grey value as its number and a colour as #rrggbb; nothing for black or transparent. */
function classAt(
  { data, layout: { channels, rowBytes, wide, blueFirst } }: Pixels,
  x: number,
  y: number,
): string | undefined {
  const sample = (channel: number): number => {
    const at = y * rowBytes + (x * channels + channel) * (wide ? 2 : 1);
    return (data[at] ?? 0) + (wide ? 256 * (data[at + 1] ?? 0) : 0);
  };
  const colour = (channels < 3 ? [0] : blueFirst ? [2, 1, 0] : [0, 1, 2]).map(sample);
  if (colour.every((value) => value === 0) || (channels % 2 === 0 && sample(channels - 1) === 0))
    return undefined;
  return new Set(colour).size === 1
    ? String(colour[0])
    : `#${colour.map((value) => value.toString(16).padStart(2, '0')).join('')}`;
}

/** The class of each window of `side` sites, row by row: the one that holds over half of it, if any does. */
export async function labelWindows(
  mask: unknown,
  image: GreyImage,
  grid: GridSettings,
  side: number,
  job: ImageOptions,
): Promise<(string | undefined)[]> {
  const { pixels } = await loadPixels(mask, { workingSize: (size) => size, ...quietly(job) });
  const { width, height } = pixels.layout;
  if (width !== image.originalWidth || height !== image.originalHeight) {
    throw new VisualWordsError(
      'INVALID_IMAGE',
      `the mask is ${width}×${height}, but its image is ${image.originalWidth}×${image.originalHeight}`,
      { file: isPath(mask) ? toPath(mask) : undefined },
    );
  }
  const { columns, rows, area } = layOut(image, grid);
  const labels: (string | undefined)[] = [];
  for (let top = 0; top < rows; top += side) {
    for (let left = 0; left < columns; left += side) {
      const [right, bottom] = [Math.min(columns, left + side), Math.min(rows, top + side)];
      const votes = new Map<string | undefined, number>();
      for (let row = top; row < bottom; row++) {
        for (let column = left; column < right; column++) {
          const label = classAt(
            pixels,
            Math.round(area.x + ((column + 0.5) * area.width) / columns),
            Math.round(area.y + ((row + 0.5) * area.height) / rows),
          );
          votes.set(label, (votes.get(label) ?? 0) + 1);
        }
      }
      labels.push([...votes].find(([, count]) => 2 * count > (right - left) * (bottom - top))?.[0]);
    }
  }
  return labels;
}
