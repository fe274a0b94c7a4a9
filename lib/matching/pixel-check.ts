// Whether two images are one picture: whether resizing and compression explain all that differs.
import { type Rectangle, type Size, withinArea } from '../image/geometry.js';
import { EncodedImage, type LoadedImage } from '../image/input.js';
import type { ImageOptions } from '../image/options.js';
import { withPicture } from '../image/picture.js';
import { type Provenance, provenanceOf } from '../image/provenance.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { calls, type PlaneDifference, type Planes } from './calls.js';
import { noiseOf } from './noise.js';

/** What the check knows of an image, apart from its planes. */
export interface Traits
  extends Size, Provenance, Pick<Planes, 'preview' | 'spectrum' | 'transparent'> {
  /** Of its planes, which only a huge image exceeds. */
  compared: Size;
}

export interface Comparison {
  same: boolean;
  /** The largest difference, as a share of what can be explained. */
  excess: number;
  /** The usual difference of the blurred luma where the picture is not flat, in grey values. */
  typical: number;
  /** Around all that cannot be explained, in the first image's pixels. */
  changed?: Rectangle;
  /** The share of the picture that is so. */
  changedShare: number;
}

export const PREVIEW_SIDE = 96;
const MOST_PIXELS = 2 ** 25;

/** The share of the local contrast that is forgiven. Resizing may move an edge by half a pixel. */
const SLACK = { resized: 0.25, recompressed: 0.08 };
/** In grey values. Resizing and conversions round; and no noise explains more than the last. */
const LIMIT = { exact: 0.9, converted: 2.5, resized: 4, most: 16 };
/** Of the noise's standard deviation, at the worst pixel and on average. */
const DEVIATIONS = { peak: 7, mean: 1 };
/** An edit stands out from the noise that the pair shows everywhere else. */
const TYPICAL_MULTIPLE = 16;

export function inspect(
  image: LoadedImage,
  job: ImageOptions,
): Promise<{ traits: Traits; planes: Pick<Planes, 'handle' | 'bytes'> }> {
  const workingSize = (size: Size): Size => withinArea(size, MOST_PIXELS);
  return withPicture(image, { ...job, workingSize, colour: true }, async (picture) => {
    const provenance = provenanceOf(
      image instanceof EncodedImage ? image.bytes : undefined,
      picture.header,
    );
    const { handle, bytes, ...seen } = await runJob(
      () => calls().makePlanes({ picture, previewSide: PREVIEW_SIDE }),
      job,
    );
    const size = { width: picture.originalWidth, height: picture.originalHeight };
    const compared = { width: picture.workingWidth, height: picture.workingHeight };
    return { traits: { ...provenance, ...seen, ...size, compared }, planes: { handle, bytes } };
  });
}

/** Bounds on the logarithm of an image's aspect before it was resized, which rounds each side. */
export function shapeBounds({ width, height }: Size): [low: number, high: number] {
  const [aspect, doubt] = [Math.log(width / height), 1 / Math.min(width, height) + 0.002];
  return [aspect - doubt, aspect + doubt];
}

export function haveOneShape(a: Size, b: Size): boolean {
  const [first, second] = [shapeBounds(a), shapeBounds(b)];
  return first[0] <= second[1] && second[0] <= first[1];
}

export function haveOneSize(a: Size, b: Size): boolean {
  return a.width === b.width && a.height === b.height;
}

/** The noise of one image of a pair, at the size at which they are compared. */
export function noiseIn(own: Traits, other: Traits): ReturnType<typeof noiseOf> {
  return noiseOf(own, own.width / Math.min(own.compared.width, other.compared.width));
}

function changesOf(
  planes: readonly PlaneDifference[],
  limits: readonly number[],
  { width, height }: Size,
): Pick<Comparison, 'changed' | 'changedShare'> {
  let [left, top, right, bottom, changedShare] = [1, 1, 0, 0, 0];
  planes.forEach(({ cells, columns }, plane) => {
    const [rows, limit] = [cells.length / columns, limits[plane] ?? 0];
    let count = 0;
    cells.forEach((peak, i) => {
      if (peak <= limit) return;
      const [x, y] = [i % columns, Math.floor(i / columns)];
      [left, right] = [Math.min(left, x / columns), Math.max(right, (x + 1) / columns)];
      [top, bottom] = [Math.min(top, y / rows), Math.max(bottom, (y + 1) / rows)];
      count++;
    });
    changedShare = Math.max(changedShare, count / cells.length);
  });
  // What only the mean shows, such as another brightness, is everywhere.
  if (right === 0) return { changed: { x: 0, y: 0, width, height }, changedShare: 1 };
  const [x, y] = [Math.floor(left * width), Math.floor(top * height)];
  const size = { width: Math.ceil(right * width) - x, height: Math.ceil(bottom * height) - y };
  return { changed: { x, y, ...size }, changedShare };
}

export async function comparePixels(
  a: { traits: Traits; planes: Pick<Planes, 'handle'> },
  b: typeof a,
  job: JobOptions,
): Promise<Comparison> {
  const resized = !haveOneSize(a.traits, b.traits);
  const exact =
    !resized && [a, b].every(({ traits }) => traits.coding === 'lossless' && !traits.profiled);
  const slack = resized ? SLACK.resized : exact ? 0 : SLACK.recompressed;
  const planes = await runJob(
    () => calls().comparePictures({ a: a.planes.handle, b: b.planes.handle, slack }),
    job,
  );
  const [first, second] = [noiseIn(a.traits, b.traits), noiseIn(b.traits, a.traits)];
  const floor = resized ? LIMIT.resized : exact ? LIMIT.exact : LIMIT.converted;
  const typical = planes[0].typical;
  let excess = 0;
  const limits = planes.map(({ peak, mean }, plane) => {
    const channel = plane === 0 ? 'luma' : 'chroma';
    const noise = Math.hypot(first[channel], second[channel]);
    const limit = Math.min(LIMIT.most, floor + DEVIATIONS.peak * noise);
    excess = Math.max(excess, peak / limit, mean / (LIMIT.exact + DEVIATIONS.mean * noise));
    return limit;
  });
  (globalThis as { dbg?: (x: unknown) => void }).dbg?.({
    planes,
    first,
    second,
    resized,
    exact,
    TYPICAL_MULTIPLE,
  });
  if (excess <= 1) return { same: true, excess, typical, changedShare: 0 };
  return { same: false, excess, typical, ...changesOf(planes, limits, a.traits) };
}
