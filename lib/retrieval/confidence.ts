// How likely each image of a shortlist is to show the query's subject. An image must share more with the
// query than chance and the other items do. And it must not be a sibling: either its print agrees where
// it is laid over the photo, or the two photos have the same colours throughout.
import type { Verdict } from '../matching/verdict.js';
import { raised } from './store/fusion.js';
import type { Candidate, Evidence } from './store/store.js';

export interface Witness extends Pick<Candidate, 'evidence' | 'likeness'> {
  hit: Verdict;
  colour: number;
}

/** Each of the three tests is a weighted sum of its terms, which gives the logarithm of its odds. */
export interface Terms {
  shares: number[];
  print: number[];
  setting: number[];
}

/** What is known of one image: its terms, and a factor for the odds of two of the tests. */
export interface Case extends Terms {
  trust: { print: number; setting: number };
}

/** So many terms at the end of the first and the last test are an embedding's, and else 0. */
export const EMBEDDING_TERMS = 3;

/** `npm run confidence` fits these to rendered collections. */
export const WEIGHTS: Terms = {
  shares: [-4.85, 2.88, -0.68, -1.85, 1.01, 5.85, -0.09, 0.61, 1.18],
  print: [-1.86, -3.95, -2.34, 4.75, 2.91, -3.46],
  setting: [-3.28, 20.15, -5.61, -0.98, 2.35, 0.44],
};

/** Strengths: of the best of a few unrelated images, and below which there is no telling them apart. */
const [CHANCE, FAINTEST] = [0.0003, 0.00005];
const BACKGROUND_IMAGES = 9;
const LEAST_COLOUR = 0.6;

const NOTHING: Evidence = {
  strength: 0,
  support: 0,
  coverage: 0,
  seen: false,
  redrawn: 0,
  coloured: false,
  recoloured: 0,
  clashing: 0,
  replaced: 0,
};

const level = (strength: number): number => Math.log(1 + strength / FAINTEST);

const REFUTED = 0.001;

/** It fits closely, yet a part of it plainly shows something else. A caption changes the colours less. */
function isSibling({ coverage, replaced, clashing }: Evidence, colour: number): boolean {
  return coverage > 0.7 && replaced + clashing > 0.15 && colour < 0.85;
}

/** A small part agrees, and is neither turned nor tilted. Two photos never do that, but a watermark does. */
function isPasted({ verified, inliers, transform }: Verdict): boolean {
  if (verified || transform === null || inliers < 12) return false;
  const [xx = 0, xy = 0, , yx = 0, yy = 0] = transform.map(Math.abs);
  return Math.max(xy, yx) < 0.004 * xx && Math.abs(xx - yy) < 0.006 * xx;
}

/** With fewer other items, nothing says how near an unrelated picture would be. */
const LEAST_RIVALS = 3;
/** Nearer than this are only copies. */
const MOST_NEARNESS = 2;

/** How near an embedding is, and how far ahead of the other items'. A verified match needs neither. */
function embeddingTerms({ hit, likeness }: Witness, rivals: readonly number[]): number[] {
  if (hit.verified || likeness === undefined || rivals.length < LEAST_RIVALS)
    return Array<number>(EMBEDDING_TERMS).fill(0);
  const lead = likeness.nearness - Math.max(...rivals);
  return [1, Math.min(MOST_NEARNESS, likeness.nearness), Math.max(-1, Math.min(1, lead))];
}

/** The nearest few items, each by its nearest photo. */
function nearestItems(
  witnesses: readonly Witness[],
  items: readonly string[],
): [item: string | undefined, nearness: number][] {
  const nearest = new Map<string | undefined, number>();
  for (const [i, { likeness }] of witnesses.entries())
    if (likeness)
      nearest.set(items[i], Math.max(likeness.nearness, nearest.get(items[i]) ?? -Infinity));
  return [...nearest].sort(([, a], [, b]) => b - a).slice(0, LEAST_RIVALS + 1);
}

/** `items` are equal for the photos of one item, which are no rivals of one another. */
export function termsOf(witnesses: readonly Witness[], items: readonly string[]): Case[] {
  const all = witnesses
    .map(({ evidence = NOTHING }, i) => ({ ...evidence, item: items[i] }))
    .sort((a, b) => b.strength - a.strength);
  // An item's many photos say no more about chance than one of them.
  const byItem = new Map<string | undefined, (typeof all)[number]>();
  for (const each of all)
    if (byItem.size <= BACKGROUND_IMAGES && !byItem.has(each.item)) byItem.set(each.item, each);
  const best = [...byItem.values()];
  const nearest = nearestItems(witnesses, items);
  return witnesses.map((witness, i) => {
    const { evidence = NOTHING, hit, colour } = witness;
    const { strength, support, coverage, seen, redrawn, clashing, recoloured } = evidence;
    const rivals = best.filter(({ item }) => item !== items[i]).slice(0, BACKGROUND_IMAGES);
    const [second = CHANCE, background = CHANCE] = [0, rivals.length >> 1].map(
      (at) => rivals[at]?.strength,
    );
    const lead = Math.log((support + 5) / (Math.max(0, ...rivals.map((each) => each.support)) + 5));
    const alike = Math.max(0, (colour - LEAST_COLOUR) / (1 - LEAST_COLOUR));
    const [spots, trust] = [Math.log(1 + support), isSibling(evidence, colour) ? REFUTED : 1];
    const embedded = embeddingTerms(
      witness,
      nearest.flatMap(([item, nearness]) => (item === items[i] ? [] : nearness)),
    );
    return {
      shares: [1, level(strength), level(background), level(second), spots, alike, ...embedded],
      print: [
        1,
        Number(seen),
        seen ? Math.log(redrawn + 0.03) : 0,
        coverage,
        // A wide lead says no more, since the rival that matters may not be in the index.
        Math.min(1, lead),
        clashing * spots,
      ],
      setting: [1, alike, recoloured, ...embedded],
      trust: { print: trust, setting: isPasted(hit) ? 0 : trust },
    };
  });
}

/** The odds of each test, and of passing the first and one of the others. */
export function oddsBy(terms: Case, weights: Terms): Record<keyof Terms | 'all', number> {
  const odds = (test: keyof Terms): number =>
    Math.exp(terms[test].reduce((sum, term, i) => sum + term * (weights[test][i] ?? 0), 0));
  const shares = odds('shares');
  const [print, setting] = [
    terms.trust.print * odds('print'),
    terms.trust.setting * odds('setting'),
  ];
  return { shares, print, setting, all: 1 / (1 / shares + 1 / (print + setting)) };
}

/** Of each image, against the query's showing nothing that is indexed. */
export function oddsOf(witnesses: readonly Witness[], items: readonly string[]): number[] {
  return termsOf(witnesses, items).map((terms) => oddsBy(terms, WEIGHTS).all);
}

/** Where there is no colour to compare, it counts as half right. */
const UNKNOWN_RECOLOURING = 0.3;

/** Raises the score of an image that looks right where it is laid over the query. It never passes 1. */
export function withAppearance(
  score: number,
  { seen, coloured, recoloured, redrawn, coverage } = NOTHING,
): number {
  if (!seen) return score;
  const agreement = 1 - (coloured ? recoloured : UNKNOWN_RECOLOURING) - redrawn + coverage / 2;
  return raised(score, Math.exp(3 * Math.max(0, agreement)));
}
