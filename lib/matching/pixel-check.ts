// Whether two images are one picture: whether resizing and compression explain all that differs.
import { type Rectangle, type Size, withinArea } from '../image/geometry.js';
import { EncodedImage, type LoadedImage } from '../image/input.js';
import type { ImageOptions } from '../image/options.js';
import { withPicture } from '../image/picture.js';
import { type Provenance, provenanceOf } from '../image/provenance.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { calls, type PlaneDifference, type Planes } from './calls.js';
import { type Noise, noiseOf } from './noise.js';
import { SLACK, weigh } from './tolerance.js';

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
export function noiseIn(own: Traits, other: Traits): Noise {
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
  const isExact = ({ coding, profiled }: Traits): boolean => coding === 'lossless' && !profiled;
  const treatment = !haveOneSize(a.traits, b.traits)
    ? 'resized'
    : isExact(a.traits) && isExact(b.traits)
      ? 'exact'
      : 'recoded';
  const planes = await runJob(
    () => calls().comparePictures({ a: a.planes.handle, b: b.planes.handle, ...SLACK[treatment] }),
    job,
  );
  const noises = [noiseIn(a.traits, b.traits), noiseIn(b.traits, a.traits)];
  const { limits, excess } = weigh(planes, treatment, noises);
  const { typical } = planes[0];
  if (excess <= 1) return { same: true, excess, typical, changedShare: 0 };
  return { same: false, excess, typical, ...changesOf(planes, limits, a.traits) };
}
