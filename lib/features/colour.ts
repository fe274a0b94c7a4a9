// The two kinds that say which colours an image has, and where. Both are made from one small view of it.
import type { Rectangle } from '../image/geometry.js';
import type { Picture } from '../image/picture.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { calls } from './calls.js';
import type { VectorKind } from './kind.js';

const VIEW_SIDE = 128;
const LAYOUT_CELLS = 1024;
/** A map of colours begins with its box, as four floats, and its columns and rows. */
const HEADER_BYTES = 20;

const views = new WeakMap<Picture, Promise<Uint8Array>>();

/** The picture's colours on a fine grid, without what is masked or transparent. */
export function viewOf(
  picture: Picture,
  { signal }: JobOptions,
  side = VIEW_SIDE,
): Promise<Uint8Array> {
  const view =
    views.get(picture) ?? runJob(() => calls().colourView({ picture, side }), { signal });
  views.set(picture, view);
  return view;
}

const headerOf = (map: Uint8Array): DataView =>
  new DataView(map.buffer, map.byteOffset, HEADER_BYTES);

/** The part of its image that a map shows. Here a pixel reaches half a unit to each side of its centre. */
export function boxOf(map: Uint8Array): Rectangle {
  const [x = 0, y = 0, width = 0, height = 0] = [0, 4, 8, 12].map((at) =>
    headerOf(map).getFloat32(at, true),
  );
  return { x, y, width, height };
}

export function isColourMap(map: Uint8Array): boolean {
  if (map.length < HEADER_BYTES) return false;
  const { x, y, width, height } = boxOf(map);
  const cells = headerOf(map).getUint16(16, true) * headerOf(map).getUint16(18, true);
  const fits = cells > 0 && 3 * cells <= map.length - HEADER_BYTES;
  return fits && Math.min(width, height) > 0.01 && Math.hypot(x, y, width, height) < 1e9;
}

/** The same map, in an image whose pixels lie so much further on. */
export function shifted(map: Uint8Array, x: number, y: number): Uint8Array {
  const [box, copy] = [boxOf(map), new Uint8Array(map)];
  headerOf(copy).setFloat32(0, box.x + x, true);
  headerOf(copy).setFloat32(4, box.y + y, true);
  return copy;
}

export function histogramOf(
  view: Uint8Array,
  box: Rectangle,
  { signal }: JobOptions,
): Promise<Uint8Array> {
  return runJob(() => calls().colourHistogram({ view, ...box }), { signal });
}

/** A histogram of hue, saturation and value, which raises the rank of images with the same colours. */
export const COLOUR: VectorKind<'colour'> = {
  name: 'colour',
  revision: 1,
  options: {},
  dims: 20 * 10 * 5,
  element: 'uint8',
  channels: 'colour',
  async extract(picture, _, job) {
    const view = await viewOf(picture, job);
    return histogramOf(view, boxOf(view), job);
  },
  mirror: 'unchanged',
};

/** A coarse picture of the subject, which tells it from another that shares most of its print. */
export const LAYOUT: VectorKind<'layout'> = {
  name: 'layout',
  revision: 1,
  options: {},
  dims: HEADER_BYTES + 3 * LAYOUT_CELLS,
  element: 'uint8',
  channels: 'colour',
  async extract(picture, _, job) {
    const view = await viewOf(picture, job);
    const layout = new Uint8Array(LAYOUT.dims);
    layout.set(
      await runJob(() => calls().colourLayout({ view, cells: LAYOUT_CELLS }), {
        signal: job.signal,
      }),
    );
    return layout;
  },
  mirror: 'none',
};
