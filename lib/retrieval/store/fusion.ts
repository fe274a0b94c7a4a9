// Joins what the words say of an image with what its embedding says, for every store.
import type { Likeness, Ranked, ShortlistQuery } from './store.js';

/** The image at this rank by cosine, or else the last, stands for the unrelated ones. */
const USUAL_RANK = 50;
/** Where all images are nearly the same, their small differences are not blown up. */
const LEAST_RANGE = 0.05;
/** So that a copy's distance is not zero. */
const LEAST_DISTANCE = 0.05;
const POWER = 5;
/** So that colour and embeddings still order the images that share next to no words. */
export const LEAST_SCORE = 0.0001;

/** Multiplies a score's odds, so that it never passes 1. */
export const raised = (score: number, factor: number): number =>
  (factor * score) / (1 + (factor - 1) * score);

export function joinedScore(score: number, likeness: Likeness | undefined): number {
  const factor = Math.exp(POWER * (likeness?.nearness ?? 0));
  return raised(score + LEAST_SCORE * (1 - score), factor);
}

/** Models differ in the range of their cosines, but a ratio of two distances means the same for all. */
function likenesses(cosines: readonly Ranked[]): Map<number, Likeness> {
  const sorted = cosines.map(({ score }) => score).sort((a, b) => b - a);
  const usual = sorted[Math.min(USUAL_RANK, sorted.length) - 1] ?? 0;
  const range = Math.max(LEAST_RANGE, 1 - usual);
  const distance = (cosine: number): number => (1 - cosine) / range + LEAST_DISTANCE;
  return new Map(
    cosines.map(({ key, score: cosine }) => [
      key,
      { cosine, nearness: Math.log(distance(usual) / distance(cosine)) },
    ]),
  );
}

/**
 * The best images by both, which keep their scores by words. The best by words alone come first and are
 * always kept, so that they are verified: a small crop or a cover on a table is far from its embedding.
 */
export function byBoth(
  { top, verified }: ShortlistQuery,
  byWords: readonly Ranked[],
  cosines: readonly Ranked[],
): Ranked[] {
  const likenessOf = likenesses(cosines);
  const all = byWords.map((each) => ({ ...each, likeness: likenessOf.get(each.key) }));
  const kept = new Set(all.slice(0, verified >> 1).filter(({ score }) => score > 0));
  const best = all
    .sort((a, b) => joinedScore(b.score, b.likeness) - joinedScore(a.score, a.likeness))
    .slice(0, top);
  return [...new Set([...kept, ...best])];
}
