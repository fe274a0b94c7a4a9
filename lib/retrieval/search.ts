import { describe, type Description } from '../features/describe.js';
import { type Features, isFeatures } from '../features/features.js';
import { isCurrent } from '../features/vectors.js';
import { RECTANGLE, type Rectangle } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import {
  isStronger,
  toVerdict,
  type Verdict,
  VERIFY_SETTINGS,
  type VerifySettings,
} from '../matching/verdict.js';
import { discard } from '../runtime/addon.js';
import { misuse } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { type Checked, flag, isPlainObject, pick, whole } from '../runtime/options.js';
import { withAppearance } from './confidence.js';
import { type Context, loadRecord } from './context.js';
import { GROUP_BY, type Item, itemKey, itemOf } from './items.js';
import { joinedScore } from './store/fusion.js';
import { WHERE, type Where } from './store/metadata.js';
import type {
  Encoded,
  Entry,
  Evidence,
  Likeness,
  ShortlistQuery,
  StoredEntry,
} from './store/store.js';

/** An image, its features, or the id of an indexed image. */
export type Query = ImageInput | Features | { id: string };

export interface QueryOptions extends Partial<VerifySettings>, ImageOptions {
  /** How many of the best-scoring images are verified. */
  shortlist?: number;
  /** Also find copies that are flipped left to right. */
  mirror?: boolean;
  /** Let colour count, and not only grey values. */
  colour?: boolean;
  /** Search for this part of the query only. */
  region?: Rectangle;
  /** Consider only the images whose metadata meets these conditions. */
  where?: Where;
  /** A field of the metadata. Images with the same value in it are photos of one item. */
  groupBy?: string;
}

export interface SearchOptions extends QueryOptions {
  /** The most hits. */
  top?: number;
  /** Check the geometry of the shortlist, and put the verified hits first. */
  verify?: boolean;
}

/** A found image. The transform maps the query's pixels to its own. */
export interface Hit extends Omit<Entry, 'features'>, Verdict {
  /** From 0 to 1. */
  score: number;
  /** With an embedder: the cosine of its embedding and the query's, if it has one. */
  similarity?: number;
  /** With `groupBy`: its value in that field, or its id if it has none. */
  item?: Item;
}

/** A hit, and what is known of it besides. */
export interface Finding extends Pick<StoredEntry, 'focus'> {
  hit: Hit;
  /** Absent if it was not verified. */
  evidence?: Evidence;
  /** How alike the colours of the two whole images are, from 0 to 1. */
  colour: number;
  likeness?: Likeness;
}

export const QUERY_OPTIONS = {
  shortlist: whole(32, 1, 10_000, 'verify this many of the best-scoring images'),
  mirror: flag(false, 'also find mirrored copies'),
  colour: flag(true, 'the use of colour'),
  groupBy: GROUP_BY,
  ...VERIFY_SETTINGS,
  region: RECTANGLE,
  where: WHERE,
  ...IMAGE_OPTIONS,
};

export const SEARCH_OPTIONS = {
  top: whole(16, 1, Infinity, 'most hits for each query'),
  verify: flag(true, 'geometric verification'),
  ...QUERY_OPTIONS,
};

type Options = Checked<typeof QUERY_OPTIONS>;

interface Lookup
  extends
    Pick<
      ShortlistQuery,
      'top' | 'where' | 'verified' | 'judged' | 'minScore' | 'histogram' | 'view' | 'embedding'
    >,
    VerifySettings,
    JobOptions {
  mirrored: boolean;
  /** Whether to gather evidence too. */
  weighs?: boolean;
  origin?: { x: number; y: number };
}

/** Shortlists and verifies one encoded query. Hits are in the order of their scores. */
export async function lookUp(
  { store }: Context,
  { postings, sketch, words, margins }: Encoded,
  lookup: Lookup,
): Promise<Finding[]> {
  const {
    top,
    where,
    verified,
    judged,
    minScore,
    histogram,
    view,
    embedding,
    mirrored,
    weighs,
    origin,
    signal,
  } = lookup;
  signal?.throwIfAborted();
  const shortlist = await store.shortlist({
    ...{ postings, sketch, words, margins, histogram, view, embedding },
    ...{ top, where, verified, judged, minScore },
    verification: { ...(pick(VERIFY_SETTINGS, lookup) as VerifySettings), mirrored, weighs },
  });
  return shortlist.map(
    ({ id, score, metadata, width, height, verdict, evidence, colour = 0, likeness, focus }) => ({
      hit: {
        id,
        score,
        metadata,
        width,
        height,
        ...toVerdict(verdict, mirrored, origin),
        ...(likeness && { similarity: likeness.cosine }),
      },
      evidence,
      colour,
      likeness,
      focus,
    }),
  );
}

/** One finding for each image, the verified ones first. */
function merge(findings: Finding[]): Finding[] {
  const best = new Map<string, Finding>();
  for (const finding of findings) {
    const [{ hit }, other] = [finding, best.get(finding.hit.id)?.hit];
    const better =
      other === undefined ||
      (hit.verified || other.verified ? isStronger(hit, other) : hit.score > other.score);
    if (better) best.set(hit.id, finding);
  }
  return [...best.values()].sort(
    ({ hit: a }, { hit: b }) => Number(b.verified) - Number(a.verified) || b.score - a.score,
  );
}

function isId(query: unknown): query is { id: unknown } {
  return (
    isPlainObject(query) &&
    'id' in query &&
    !('data' in query || 'getData' in query) &&
    !isFeatures(query)
  );
}

/** A query that is ready to be looked up, as it is and perhaps mirrored. */
export interface Prepared extends Pick<ShortlistQuery, 'histogram' | 'view' | 'embedding'> {
  features: number;
  encodings: Encoded[];
}

export async function encode(
  { codec }: Context,
  { features, vectors, view }: Description,
  options: Options,
): Promise<Prepared> {
  const sides = options.mirror ? [false, true] : [false];
  const encodings = await Promise.all(
    sides.map((mirrored) => codec.forQuery(features, mirrored, options)),
  );
  return {
    features: features.count,
    encodings,
    histogram: vectors.colour,
    view,
    embedding: vectors.embedding,
  };
}

async function prepare(context: Context, query: unknown, options: Options): Promise<Prepared> {
  const { codec } = context;
  const embedder = await context.embedding?.forQueries();
  if (!isId(query)) {
    const description = await describe(query, codec.features, {
      ...options,
      embedder,
      names: ['colour'],
    });
    const prepared = await encode(context, description, options);
    if (!isFeatures(query))
      discard([description.features.keypoints, description.features.descriptors]);
    return prepared;
  }
  if (options.region)
    throw misuse(TypeError, 'region needs the query as an image or as features, not as an id');
  const record = await loadRecord(context, query.id);
  const [histogram, view, embedding] = (['colour', 'layout', 'embedding'] as const).map((name) =>
    isCurrent(record.revisions, name) ? record.vectors[name] : undefined,
  );
  const encodings = await codec.forStored(record, options.mirror, options);
  return {
    features: record.features,
    encodings,
    histogram,
    view,
    embedding: embedder && embedding,
  };
}

export async function withPrepared<T>(
  context: Context,
  query: unknown,
  options: Options,
  work: (prepared: Prepared) => Promise<T>,
): Promise<T> {
  const prepared = await prepare(context, query, options);
  const result = await work(prepared);
  for (const { postings, sketch, margins } of prepared.encodings)
    discard([postings, sketch, margins]);
  return result;
}

/** The best images, the verified ones first. */
export async function find(
  context: Context,
  { encodings, histogram, view, embedding }: Prepared,
  options: Options & Pick<Lookup, 'top' | 'verified' | 'weighs'>,
): Promise<Finding[]> {
  const { region, colour, groupBy } = options;
  const origin = region && {
    x: Math.max(0, Math.round(region.x)),
    y: Math.max(0, Math.round(region.y)),
  };
  const lookup = { ...options, origin, embedding, ...(colour && { histogram, view }) };
  const sides = await Promise.all(
    encodings.map((encoded, side) => lookUp(context, encoded, { ...lookup, mirrored: side > 0 })),
  );
  const findings = sides.flat();
  if (groupBy !== undefined) for (const { hit } of findings) hit.item = itemOf(hit, groupBy);
  // TF-IDF's score is by definition that of the words alone.
  if (context.codec.settings.scoring === 'asmk')
    for (const { hit, evidence } of findings) hit.score = withAppearance(hit.score, evidence);
  if (embedding)
    for (const { hit, likeness } of findings) hit.score = joinedScore(hit.score, likeness);
  return merge(findings);
}

export async function hitsOf(
  context: Context,
  prepared: Prepared,
  options: Checked<typeof SEARCH_OPTIONS>,
): Promise<Hit[]> {
  const { top, verify, shortlist, groupBy } = options;
  const verified = verify ? shortlist : 0;
  // An item may have many photos, so it can take a longer list to reach enough items.
  for (let depth = Math.max(top, verified); ; depth *= 4) {
    const findings = await find(context, prepared, { ...options, top: depth, verified });
    const best = new Map<string, Hit>();
    for (const { hit } of findings)
      if (!best.has(itemKey(hit, groupBy))) best.set(itemKey(hit, groupBy), hit);
    if (best.size >= top || findings.length < depth) return [...best.values()].slice(0, top);
  }
}

export function search(
  context: Context,
  query: unknown,
  options: Checked<typeof SEARCH_OPTIONS>,
): Promise<Hit[]> {
  return withPrepared(context, query, options, (prepared) => hitsOf(context, prepared, options));
}
