import { VERIFY_SETTINGS, type VerifySettings } from '../matching/verdict.js';
import { type Checked, real } from '../runtime/options.js';
import { oddsOf } from './confidence.js';
import type { Context } from './context.js';
import { type Item, itemKey, itemOf } from './items.js';
import {
  find,
  type Finding,
  type Hit,
  type Prepared,
  QUERY_OPTIONS,
  type QueryOptions,
  withPrepared,
} from './search.js';

export interface IdentifyOptions extends QueryOptions {
  /** An item is named from this confidence on. */
  minConfidence?: number;
}

/** The best photo of an item that the query may show. */
export interface Possibility extends Hit {
  item: Item;
  confidence: number;
}

export interface Identification {
  /** `'ambiguous'` means that it is surely one of the candidates, but not which. */
  status: 'match' | 'ambiguous' | 'unknown' | 'too-few-features';
  /** The chance, from 0 to 1, that the likeliest item is the right one. */
  confidence: number;
  /** For `'match'` and `'ambiguous'`: that item's value of `groupBy`, or else its image's id. */
  item: Item | undefined;
  /** For `'match'` and `'ambiguous'`: that item's best photo. */
  hit: Hit | undefined;
  /** The items that are verified or have a fair chance, the likeliest first. */
  candidates: Possibility[];
}

export const IDENTIFY_OPTIONS = {
  minConfidence: real(0.7, 0, 1, 'name an item from this confidence on'),
  ...QUERY_OPTIONS,
};

type Options = Checked<typeof IDENTIFY_OPTIONS>;

const FAIR_CHANCE = 0.05;

export interface Weighed {
  /** Of the item's best photo. */
  finding: Finding;
  confidence: number;
}

/** One who asks for more inliers or coverage than usual wants nothing that is not verified. */
function demandsVerification({ minInliers, minCoverage }: VerifySettings): boolean {
  return (
    minInliers > VERIFY_SETTINGS.minInliers.fallback ||
    minCoverage > VERIFY_SETTINGS.minCoverage.fallback
  );
}

/** The shortlist, with the evidence for each image. */
export function gather(
  context: Context,
  prepared: Prepared,
  options: Checked<typeof QUERY_OPTIONS>,
): Promise<Finding[]> {
  const { shortlist } = options;
  return find(context, prepared, { ...options, top: shortlist, verified: shortlist, weighs: true });
}

/** The items that a query may show, the likeliest first. Their chances and that of none add up to 1. */
export function weigh(
  findings: readonly Finding[],
  options: Checked<typeof QUERY_OPTIONS>,
): Weighed[] {
  const { groupBy } = options;
  const keys = findings.map(({ hit }) => itemKey(hit, groupBy));
  const items = new Map<string, { finding: Finding; best: number; odds: number }>();
  let total = 1;
  for (const [i, odds] of oddsOf(findings, keys).entries()) {
    const [finding, key] = [findings[i] as Finding, keys[i] ?? ''];
    if (demandsVerification(options) && !finding.hit.verified) continue;
    const known = items.get(key) ?? { finding, best: odds, odds: 0 };
    items.set(key, {
      ...(odds > known.best ? { finding, best: odds } : known),
      odds: known.odds + odds,
    });
    total += odds;
  }
  return Array.from(items.values(), ({ finding, odds }) => ({
    finding,
    confidence: odds / total,
  })).sort((a, b) => b.confidence - a.confidence);
}

export function identify(
  context: Context,
  query: unknown,
  options: Options,
): Promise<Identification> {
  const { minConfidence, minInliers, groupBy } = options;
  return withPrepared(context, query, options, async (prepared) => {
    const weighed = weigh(await gather(context, prepared, options), options);
    const candidates = weighed
      .filter(({ finding, confidence }) => finding.hit.verified || confidence >= FAIR_CHANCE)
      .map(({ finding: { hit }, confidence }) => ({
        ...hit,
        item: itemOf(hit, groupBy),
        confidence,
      }));
    const [finding, confidence] = [weighed[0]?.finding, weighed[0]?.confidence ?? 0];
    const anyOfThem = weighed.reduce((sum, each) => sum + each.confidence, 0);
    if (finding === undefined || anyOfThem < minConfidence) {
      const status = prepared.features < minInliers ? 'too-few-features' : 'unknown';
      return { status, confidence, item: undefined, hit: undefined, candidates };
    }
    const status = confidence >= minConfidence ? 'match' : 'ambiguous';
    return { status, confidence, item: itemOf(finding.hit, groupBy), hit: finding.hit, candidates };
  });
}
