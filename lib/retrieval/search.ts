import { type Features, isFeatures } from '../features/features.js';
import { featuresOf } from '../features/kinds.js';
import { RECTANGLE, type Rectangle } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { discard } from '../runtime/addon.js';
import { misuse } from '../runtime/errors.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import type { JobOptions } from '../runtime/jobs.js';
import { flag, isPlainObject, pick, type Checked, whole } from '../runtime/options.js';
import { type Context, loadRecord } from './context.js';
import { WHERE, type Where } from './store/metadata.js';
import type { Encoded, Entry, ShortlistQuery } from './store/store.js';
import {
  isStronger,
  toVerdict,
  type Verdict,
  VERIFY_SETTINGS,
  type VerifySettings,
} from '../matching/verdict.js';

/** An image, its features, or the id of an indexed image. */
export type Query = ImageInput | Features | { id: string };

export interface IdentifyOptions extends Partial<VerifySettings>, ImageOptions {
  /** How many of the best-scoring images are verified. */
  shortlist?: number;
  /** Also find copies that are flipped left to right. */
  mirror?: boolean;
  /** Search for this part of the query only. */
  region?: Rectangle;
  /** Consider only the images whose metadata meets these conditions. */
  where?: Where;
}

export interface SearchOptions extends IdentifyOptions {
  /** The most hits. */
  top?: number;
  /** Check the geometry of the shortlist, and put the verified hits first. */
  verify?: boolean;
}

/** A found image. The transform maps the query's pixels to its own. */
export interface Hit extends Omit<Entry, 'features'>, Verdict {
  /** From 0 to 1. */
  score: number;
}

export interface Identification {
  /** `'ambiguous'` means that a second image fits nearly as well as the first. */
  status: 'match' | 'ambiguous' | 'unknown' | 'too-few-features';
  /** The best verified hit, for `'match'` and `'ambiguous'`. */
  hit: Hit | undefined;
  /** Every verified hit, best first. */
  candidates: Hit[];
}

export const IDENTIFY_OPTIONS = {
  shortlist: whole(32, 1, 10_000, 'verify this many of the best-scoring images'),
  mirror: flag(false, 'also find mirrored copies'),
  ...VERIFY_SETTINGS,
  region: RECTANGLE,
  where: WHERE,
  ...IMAGE_OPTIONS,
};

export const SEARCH_OPTIONS = {
  top: whole(16, 1, Infinity, 'most hits for each query'),
  verify: flag(true, 'geometric verification'),
  ...IDENTIFY_OPTIONS,
};

/** The runner-up makes a match ambiguous from this share of the winner's inliers on. */
const AMBIGUOUS_SHARE = 0.7;

interface Lookup
  extends
    Pick<ShortlistQuery, 'top' | 'where' | 'verified' | 'judged' | 'minScore'>,
    VerifySettings,
    JobOptions {
  mirrored: boolean;
  origin?: { x: number; y: number };
}

/** Shortlists and verifies one encoded query. Hits are in the order of their scores. */
export async function lookUp(
  { store }: Context,
  { postings, sketch, words, margins }: Encoded,
  lookup: Lookup,
): Promise<Hit[]> {
  const { top, where, verified, judged, minScore, mirrored, origin, signal } = lookup;
  signal?.throwIfAborted();
  const shortlist = await store.shortlist({
    postings,
    sketch,
    words,
    margins,
    top,
    where,
    verified,
    judged,
    minScore,
    verification: { ...(pick(VERIFY_SETTINGS, lookup) as VerifySettings), mirrored },
  });
  return shortlist.map(({ id, score, metadata, width, height, verdict }) => ({
    id,
    score,
    metadata,
    width,
    height,
    ...toVerdict(verdict, mirrored, origin),
  }));
}

/** One hit for each image, the verified ones first. */
function merge(hits: Hit[]): Hit[] {
  const best = new Map<string, Hit>();
  for (const hit of hits) {
    const other = best.get(hit.id);
    const better =
      other === undefined ||
      (hit.verified || other.verified ? isStronger(hit, other) : hit.score > other.score);
    if (better) best.set(hit.id, hit);
  }
  return [...best.values()].sort(
    (a, b) => Number(b.verified) - Number(a.verified) || b.score - a.score,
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

/** The hits of a query, and how many features it had. */
export async function search(
  context: Context,
  query: unknown,
  options: Checked<typeof SEARCH_OPTIONS>,
): Promise<{ hits: Hit[]; features: number }> {
  const { codec } = context;
  const { region, top, verify, shortlist } = options;
  const sides = options.mirror ? [false, true] : [false];
  let features: number;
  let encodings: Encoded[];
  if (isId(query)) {
    if (region)
      throw misuse(TypeError, 'region needs the query as an image or as features, not as an id');
    const record = await loadRecord(context, query.id);
    features = record.features;
    encodings = options.mirror ? [record, await codec.mirrorStored(record, options)] : [record];
  } else {
    const found = await featuresOf(query, codec.features, options, region);
    features = found.count;
    encodings = await Promise.all(
      sides.map((mirrored) => codec.forQuery(found, mirrored, options)),
    );
    if (!isFeatures(query)) discard([found.keypoints, found.descriptors]);
  }
  const verified = verify ? shortlist : 0;
  const origin = region && {
    x: Math.max(0, Math.round(region.x)),
    y: Math.max(0, Math.round(region.y)),
  };
  const lookup = { ...options, top: Math.max(top, verified), verified, origin };
  const hits = await Promise.all(
    encodings.map((encoded, side) => lookUp(context, encoded, { ...lookup, mirrored: side > 0 })),
  );
  for (const { postings, sketch, margins } of encodings) discard([postings, sketch, margins]);
  return { hits: merge(hits.flat()).slice(0, top), features };
}

export async function identify(
  context: Context,
  query: unknown,
  options: Checked<typeof IDENTIFY_OPTIONS>,
): Promise<Identification> {
  const { hits, features } = await search(context, query, {
    ...options,
    top: options.shortlist,
    verify: true,
  });
  const candidates = hits.filter(({ verified }) => verified).sort((a, b) => b.inliers - a.inliers);
  const [hit, runnerUp] = candidates;
  if (hit === undefined)
    return {
      status: features < options.minInliers ? 'too-few-features' : 'unknown',
      hit,
      candidates,
    };
  return {
    status: runnerUp && runnerUp.inliers >= AMBIGUOUS_SHARE * hit.inliers ? 'ambiguous' : 'match',
    hit,
    candidates,
  };
}
