// Finds every known item in one large photo. Many overlapping windows propose places, and each place
// is then identified as if it were a photo of its own.
import { describe, describePart, type Description } from '../features/describe.js';
import { cropFeatures, workingPixel } from '../features/features.js';
import { regionOf } from '../features/focus.js';
import { clipTo, type Rectangle } from '../image/geometry.js';
import { quietly } from '../image/options.js';
import {
  boundsOf,
  cornersOf,
  intersection,
  inverse,
  mapPolygon,
  overlapOf,
} from '../matching/plane.js';
import type { Polygon, Transform } from '../matching/verdict.js';
import { type Checked, whole } from '../runtime/options.js';
import { mapAll } from '../runtime/streams.js';
import { pipelineWidth } from '../runtime/threads.js';
import type { Context } from './context.js';
import { gather, IDENTIFY_OPTIONS, type IdentifyOptions, weigh } from './identify.js';
import { type Item, itemOf } from './items.js';
import { encode, find, type Finding } from './search.js';
import type { Entry } from './store/store.js';

export interface LocateItemsOptions extends IdentifyOptions {
  /** A larger photo is shrunk to this area first. */
  maxPixels?: number;
}

/** One place where the photo shows an item. */
export interface LocatedItem extends Pick<Entry, 'id' | 'metadata'> {
  /** Its value of `groupBy`, or else its image's id. */
  item: Item;
  /** Its outline in the photo. */
  region: Polygon;
  /** From its image's pixels to the photo's. */
  transform: Transform;
  confidence: number;
}

export const LOCATE_ITEMS_OPTIONS = {
  maxPixels: whole(2 ** 22, 1, 2 ** 26, 'shrink larger photos to this area'),
  ...IDENTIFY_OPTIONS,
};

type Options = Checked<typeof LOCATE_ITEMS_OPTIONS>;

/** In working pixels. */
const [PIXELS_PER_FEATURE, SMALLEST_WINDOW] = [120, 320];
const FEATURES_PER_WINDOW = 2500;
const PROPOSALS_PER_WINDOW = 6;
const LEAST_INLIERS = 10;
const VIEW_SIDE = 768;
/** Outlines that overlap this much are at one place. */
const ONE_PLACE = 0.4;

interface Placed {
  finding: Finding;
  region: Polygon;
  transform: Transform;
  bounds: Rectangle;
}

/** The whole area, and squares that halve in size and overlap by half. */
function windowsOf(area: Rectangle, smallest: number): Rectangle[] {
  const windows = [area];
  const starts = (length: number, side: number): number[] => {
    const steps = Math.ceil((2 * (length - side)) / side);
    return Array.from({ length: steps + 1 }, (_, i) => (i * (length - side)) / (steps || 1));
  };
  for (let side = Math.max(area.width, area.height) / 2; side >= smallest; side /= 2) {
    const [width, height] = [Math.min(side, area.width), Math.min(side, area.height)];
    for (const y of starts(area.height, height))
      for (const x of starts(area.width, width))
        windows.push({ x: area.x + x, y: area.y + y, width, height });
  }
  return windows;
}

function placed(finding: Finding): Placed | undefined {
  const { hit, focus } = finding;
  if (hit.transform === null || hit.inliers < LEAST_INLIERS) return undefined;
  const transform = inverse(hit.transform);
  const region = mapPolygon(transform, cornersOf(focus ? regionOf(focus, hit) : hit));
  return region && { finding, region, transform, bounds: boundsOf(region) };
}

/** Of those at one place, the first. */
function distinct<T extends Placed>(all: readonly T[]): T[] {
  const kept: T[] = [];
  for (const each of all)
    if (kept.every(({ bounds }) => overlapOf(bounds, each.bounds) < ONE_PLACE)) kept.push(each);
  return kept;
}

async function propose(
  context: Context,
  { features }: Description,
  region: Rectangle,
  options: Options,
): Promise<Placed[]> {
  const part = { features: cropFeatures(features, region, FEATURES_PER_WINDOW), vectors: {} };
  const lookup = { ...options, region, top: PROPOSALS_PER_WINDOW, verified: PROPOSALS_PER_WINDOW };
  const findings = await find(context, await encode(context, part, options), lookup);
  return findings.flatMap((each) => placed(each) ?? []);
}

async function confirm(
  context: Context,
  scene: Description,
  area: Rectangle,
  { bounds }: Placed,
  options: Options,
): Promise<(Placed & { confidence: number }) | []> {
  const region = intersection(bounds, area);
  if (Math.min(region.width, region.height) < 2) return [];
  const prepared = await encode(
    context,
    await describePart(scene, region, context.codec.features, options),
    options,
  );
  // A neighbour that reaches into the place is no rival for it.
  const isHere = (finding: Finding): boolean =>
    overlapOf(placed(finding)?.bounds ?? bounds, bounds) >= ONE_PLACE / 2;
  const [best] = weigh(
    (await gather(context, prepared, { ...options, region })).filter(isHere),
    options,
  );
  const place = best && best.confidence >= options.minConfidence && placed(best.finding);
  return place ? { ...place, confidence: best.confidence } : [];
}

/** The surest first. */
export async function locateItems(
  context: Context,
  photo: unknown,
  options: Options,
): Promise<LocatedItem[]> {
  const { maxPixels, groupBy, signal, onProgress } = options;
  const settings = {
    ...context.codec.features,
    maxPixels,
    maxFeatures: Math.ceil(maxPixels / PIXELS_PER_FEATURE),
  };
  settings.minFeatures = Math.min(settings.maxFeatures, 4 * settings.minFeatures);
  const scene = await describe(photo, settings, {
    ...quietly(options),
    names: [],
    viewSide: VIEW_SIDE,
  });
  const area = clipTo(scene.features, options.region);
  const windows = windowsOf(area, SMALLEST_WINDOW * workingPixel(scene.features));
  let done = 0;
  const search = async (window: Rectangle): Promise<Placed[]> => {
    const found = await propose(context, scene, window, options);
    onProgress?.({ stage: 'searching', done: ++done, total: windows.length });
    return found;
  };
  const proposals = (await mapAll(windows, pipelineWidth(), search, signal)).flat();
  proposals.sort((a, b) => b.finding.hit.inliers - a.finding.hit.inliers);
  const confirmed = await mapAll(
    distinct(proposals),
    pipelineWidth(),
    (each) => confirm(context, scene, area, each, options),
    signal,
  );
  return distinct(confirmed.flat().sort((a, b) => b.confidence - a.confidence)).map(
    ({ finding: { hit }, region, transform, confidence }) => ({
      id: hit.id,
      item: itemOf(hit, groupBy),
      metadata: hit.metadata,
      region,
      transform,
      confidence,
    }),
  );
}
