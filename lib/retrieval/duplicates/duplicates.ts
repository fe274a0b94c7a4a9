import { invalid } from '../../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions } from '../../runtime/jobs.js';
import { custom, flag, type Checked, withDefaults } from '../../runtime/options.js';
import { mapInOrder } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import { type Context, findEntry } from '../context.js';
import { checkId, toFilter, WHERE, type Where } from '../store/metadata.js';
import { type Hit, lookUp } from '../search.js';
import { allEntries, type Entry, notIndexed } from '../store/store.js';
import { type Verdict, VERIFY_SETTINGS, type VerifySettings } from '../../matching/verdict.js';

export interface DuplicateOptions extends Partial<VerifySettings>, JobOptions {
  /** Find only the copies of these images, anywhere in the index. */
  ids?: readonly string[];
  /** Consider only the images whose metadata meets these conditions. */
  where?: Where;
  /** Also find copies that are flipped. @defaultValue true */
  mirror?: boolean;
}

/** Two copies. The transform maps `a`'s pixels to `b`'s. */
export interface DuplicatePair extends Omit<Verdict, 'verified'> {
  a: string;
  b: string;
}

/** Images that a chain of pairs connects, the largest first. */
export interface DuplicateGroup {
  ids: string[];
  images: Omit<Entry, 'features'>[];
  pairs: DuplicatePair[];
}

// A copy, unlike another photo of the same scene, follows an affine map closely and everywhere.
export const DUPLICATE_OPTIONS = {
  mirror: flag(true, 'also find mirrored copies'),
  ...withDefaults(VERIFY_SETTINGS, { model: 'affine', tolerance: 2, minCoverage: 0.5 }),
  ids: custom((ids, name) => {
    if (!Array.isArray(ids)) throw invalid(name, 'an array of ids', ids);
    return ids.map((id, i) => checkId(id, `${name}[${i}]`));
  }),
  where: WHERE,
  ...JOB_OPTIONS,
};

type Options = Checked<typeof DUPLICATE_OPTIONS>;
type Image = DuplicateGroup['images'][number];

const FIRST_SHORTLIST = 12;
const LONGEST_SHORTLIST = 768;
/** No copy that could be verified has a lower ASMK* score. */
const LEAST_SCORE = 0.008;

/** Pairs, and the groups that they make. */
class Groups {
  readonly #groupOf = new Map<string, { images: Image[]; pairs: DuplicatePair[] }>();
  readonly #paired = new Set<string>();

  has(a: string, b: string): boolean {
    return this.#paired.has(a < b ? `${a}\0${b}` : `${b}\0${a}`);
  }

  together(a: string, b: string): boolean {
    return this.#groupOf.has(a) && this.#groupOf.get(a) === this.#groupOf.get(b);
  }

  add(
    from: Image,
    { id, metadata, width, height, inliers, coverage, transform, region, mirrored }: Hit,
  ): void {
    if (this.has(from.id, id)) return;
    this.#paired.add(from.id < id ? `${from.id}\0${id}` : `${id}\0${from.id}`);
    const [larger, smaller] = [from, { id, metadata, width, height }]
      .map((image) => this.#groupOf.get(image.id) ?? { images: [image], pairs: [] })
      .sort((a, b) => b.images.length - a.images.length) as [DuplicateGroup, DuplicateGroup];
    if (larger !== smaller) {
      for (const image of smaller.images) larger.images.push(image);
      for (const pair of smaller.pairs) larger.pairs.push(pair);
      for (const image of [...smaller.images, from, { id }]) this.#groupOf.set(image.id, larger);
    }
    larger.pairs.push({ a: from.id, b: id, inliers, coverage, transform, region, mirrored });
  }

  finish(): DuplicateGroup[] {
    const byId = (a = '', b = ''): number => (a < b ? -1 : 1);
    return [...new Set(this.#groupOf.values())]
      .map(({ images, pairs }) => {
        images.sort((a, b) => b.width * b.height - a.width * a.height || byId(a.id, b.id));
        return { ids: images.map(({ id }) => id), images, pairs };
      })
      .sort((a, b) => b.ids.length - a.ids.length || byId(a.ids[0], b.ids[0]));
  }
}

async function copiesOf(
  context: Context,
  id: string,
  options: Options,
): Promise<{ image: Image; copies: Hit[] } | undefined> {
  const record = await context.store.load(id);
  if (record === undefined) return undefined; // It has been removed meanwhile.
  const minScore = context.codec.settings.scoring === 'asmk' ? LEAST_SCORE : 0;
  const copies: Hit[] = [];
  for (const mirrored of options.mirror ? [false, true] : [false]) {
    const query = mirrored ? await context.codec.mirrorStored(record, options) : record;
    const judged = new Set([id, ...copies.map((copy) => copy.id)]);
    // The shortlist grows for as long as its last part still holds copies.
    for (let top = FIRST_SHORTLIST, more = true; more && top <= LONGEST_SHORTLIST; top *= 4) {
      const hits = await lookUp(context, query, {
        ...options,
        top,
        verified: top,
        minScore,
        mirrored,
        judged,
      });
      for (const hit of hits) judged.add(hit.id);
      copies.push(...hits.filter(({ verified }) => verified));
      more = hits.length === top && hits.slice(-top / 4).some(({ verified }) => verified);
    }
  }
  return {
    image: { id, metadata: record.metadata, width: record.width, height: record.height },
    copies,
  };
}

async function queriesOf(context: Context, { ids, where = [] }: Options): Promise<string[]> {
  const passes = toFilter(where);
  const chosen = new Set<string>();
  for (const id of ids ?? []) {
    const entry = await findEntry(context, id);
    if (entry === undefined) throw notIndexed(id);
    if (passes(entry.metadata)) chosen.add(entry.id);
  }
  if (ids === undefined)
    for await (const { id, metadata } of allEntries(context.store))
      if (passes(metadata)) chosen.add(id);
  return [...chosen];
}

export async function findDuplicates(
  context: Context,
  options: Options,
): Promise<DuplicateGroup[]> {
  const ids = await queriesOf(context, options);
  const groups = new Groups();
  let done = 0;
  for await (const found of mapInOrder(
    ids,
    pipelineWidth(),
    (id) => copiesOf(context, id, options),
    options.signal,
  )) {
    found?.copies.forEach((copy, rank) => {
      // In a large group, the nearest few pairs of each image say all that there is to say.
      if (rank < FIRST_SHORTLIST || !groups.together(found.image.id, copy.id))
        groups.add(found.image, copy);
    });
    options.onProgress?.({ stage: 'comparing', done: ++done, total: ids.length });
  }
  return groups.finish();
}
