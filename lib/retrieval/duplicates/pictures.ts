// Sorts contents that look alike into pictures. Each picture has a keeper, and every other member has
// been compared with that very keeper, so that nothing chains.
import { areOtherShots } from '../../image/headers/exif.js';
import {
  type Comparison,
  haveOneShape,
  noiseIn,
  PREVIEW_SIDE,
  type Traits,
} from '../../matching/pixel-check.js';
import type { NativeMatrix } from '../../runtime/addon.js';
import { type JobOptions, runJob } from '../../runtime/jobs.js';
import { withMatrix } from '../../runtime/matrix.js';
import { calls } from '../calls.js';
import type { Content, PixelCache } from './contents.js';
import { byOrigin, type Copy, judge, type Reason } from './keeper.js';

export interface Picture {
  keeper: Content;
  members: { content: Content; reason: Reason }[];
}

interface Item extends Copy {
  content: Content;
  /** Its row among the previews. */
  row: number;
  compared: Map<Item, Comparison | undefined>;
}

interface Fit extends Comparison {
  keeper: Item;
}

/** A copy's original has the nearest preview. The next ones show whether it fits another as well. */
const TRIED = 3;
/** A copy that fits two pictures belongs to the one that it fits this much better, or to neither. */
const CLEARLY_CLOSER = 0.6;
/** The previews of copies are within this many grey values, unless an image is hardly larger than one. */
const PREVIEW_LIMIT = 24;

/** A file of several frames, or of a sensor's data, is more than its first picture. */
const isOnePicture = ({ extra }: Traits): boolean => extra === undefined || extra === 'video';

function previewsRuleOut(a: Traits, b: Traits): boolean {
  if (Math.min(a.width, a.height, b.width, b.height) < 3 * PREVIEW_SIDE) return false;
  return a.preview.some((value, i) => Math.abs(value - (b.preview[i] ?? 0)) > PREVIEW_LIMIT);
}

/** The likeliest keepers first, so that few are displaced. */
function byPromise(a: Item, b: Item): number {
  const [first, second] = [a.traits, b.traits];
  return (
    second.width * second.height - first.width * first.height ||
    noiseIn(first, first).luma - noiseIn(second, second).luma ||
    byOrigin(a.image, b.image)
  );
}

class Sorter {
  constructor(
    private readonly previews: NativeMatrix,
    private readonly cache: PixelCache,
    private readonly job: JobOptions,
  ) {}

  /** The keepers that an item is a copy of, the closest first. */
  async #fits(item: Item, keepers: Iterable<Item>): Promise<Fit[]> {
    const possible = [...keepers].filter(
      ({ traits }) =>
        haveOneShape(traits, item.traits) && !areOtherShots(traits.taken, item.traits.taken),
    );
    if (possible.length === 0) return [];
    const to = Uint32Array.from(possible, ({ row }) => row);
    const distances = await runJob(
      () => calls().rowDistances({ rows: this.previews, from: item.row, to }),
      this.job,
    );
    const nearest = to.map((_, i) => i).sort((i, j) => (distances[i] ?? 0) - (distances[j] ?? 0));
    const fits: Fit[] = [];
    for (const keeper of Array.from(nearest.subarray(0, TRIED), (i) => possible[i] as Item)) {
      if (!item.compared.has(keeper)) {
        const comparison = previewsRuleOut(item.traits, keeper.traits)
          ? undefined
          : await this.cache.compare(keeper.content, item.content);
        item.compared.set(keeper, comparison);
        keeper.compared.set(item, comparison);
      }
      const comparison = item.compared.get(keeper);
      if (comparison?.same) fits.push({ ...comparison, keeper });
    }
    return fits.sort((a, b) => a.excess - b.excess);
  }

  async #chooseKeepers(items: readonly Item[]): Promise<Set<Item>> {
    const keepers = new Set<Item>();
    for (const item of items) {
      const fits = await this.#fits(item, keepers);
      const beaten = fits.filter(({ keeper, typical }) => judge(item, keeper, typical).isBetter);
      if (beaten.length < fits.length && item.traits.extra === undefined) continue;
      for (const { keeper } of beaten)
        if (keeper.traits.extra === undefined) keepers.delete(keeper);
      keepers.add(item);
    }
    return keepers;
  }

  async sort(items: readonly Item[]): Promise<Picture[]> {
    const keepers = await this.#chooseKeepers(items);
    const pictures = new Map(
      Array.from(keepers, (each): [Item, Picture] => [each, { keeper: each.content, members: [] }]),
    );
    const times = new Map<Item, string>();
    const left: Item[] = [];
    for (const item of items.filter((each) => !keepers.has(each))) {
      const [best, next] = await this.#fits(item, keepers);
      const isClear = best && (!next || best.excess < CLEARLY_CLOSER * next.excess);
      // A keeper without a time must not join two shots either.
      if (isClear && !areOtherShots(times.get(best.keeper), item.traits.taken)) {
        const { taken = '' } = item.traits;
        if (taken.length > (times.get(best.keeper)?.length ?? 0)) times.set(best.keeper, taken);
        const { reason } = judge(best.keeper, item, best.typical);
        pictures.get(best.keeper)?.members.push({ content: item.content, reason });
      } else {
        left.push(item);
      }
    }
    return [...pictures.values(), ...(left.length > 0 ? await this.sort(left) : [])];
  }
}

/** The contents have been decoded. One that could not be is a picture of its own. */
export async function sortIntoPictures(
  contents: readonly Content[],
  cache: PixelCache,
  job: JobOptions,
): Promise<Picture[]> {
  const items: Item[] = [];
  const apart: Picture[] = [];
  for (const content of contents) {
    const { traits, subjects } = content;
    if (traits && isOnePicture(traits))
      items.push({
        content,
        traits,
        image: subjects[0].image,
        row: items.length,
        compared: new Map(),
      });
    else apart.push({ keeper: content, members: [] });
  }
  if (items.length === 0) return apart;
  const previews = {
    data: Buffer.concat(items.map(({ traits }) => traits.preview)),
    dims: PREVIEW_SIDE ** 2,
  };
  const sorted = await withMatrix(previews, (rows) =>
    new Sorter(rows, cache, job).sort(items.sort(byPromise)),
  );
  return [...sorted, ...apart];
}
