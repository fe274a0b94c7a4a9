// The query by which the engine ranks images.
import type { IndexSettings, ShortlistQuery } from '../store.js';
import { IS_IMAGE } from './filter.js';
import { queryTerms } from './terms.js';

const MOST_TERMS = 16_000;
/** These have a clause each, so that they tell a copy from many near ones, which match every group. */
const SINGLE_TERMS = 256;
const [LEAST_GROUP, MOST_GROUP] = [4, 64];
/** How often an unrelated image may match a group. A true match then seldom has two terms in one. */
const GROUP_CHANCE = 0.07;
const TYPICAL_FEATURES = 1200;
/** A larger image must make up for the mean of its chance matches, and for their spread. */
const CHANCE_MARGIN = 1.5;
/** No image is held back for having more features than this. */
const MANY_FEATURES = 2 ** 16;

/**
 * At most so many clauses, whose sum is an image's score. A faint match needs far more terms than a
 * query may have clauses, so most clauses are groups of terms, and give a vote for any one of them.
 */
export function votesFor(
  query: ShortlistQuery,
  { words, maxFeatures }: IndexSettings,
  clauses: number,
): object[] {
  const absent = Math.exp(-Math.min(maxFeatures, TYPICAL_FEATURES) / words);
  const chance = (1 - absent) / 16;
  const size = Math.max(LEAST_GROUP, Math.min(MOST_GROUP, Math.floor(GROUP_CHANCE / chance)));
  const singles = Math.min(SINGLE_TERMS, clauses >> 1);
  const most = Math.min(MOST_TERMS, singles + size * (clauses - singles - 1));
  const terms = queryTerms(query, most);

  const count = Math.ceil(Math.max(0, terms.length - singles) / size);
  const groups = Array.from({ length: count }, (): string[] => []);
  terms.slice(singles).forEach((term, i) => groups[i % count]?.push(term));
  const votes = [...terms.slice(0, singles).map((term) => [term]), ...groups];

  // A score cannot be lowered, so the smaller image gets what chance gives to the larger.
  const chancePerFeature = (terms.length * absent) / (16 * words);
  const headStart = {
    linear: { features: { origin: 0, scale: MANY_FEATURES / 2, decay: 0.5 } },
    weight: CHANCE_MARGIN * chancePerFeature * MANY_FEATURES,
  };
  return [
    ...votes.map((group) => ({ terms: { terms: group } })),
    { function_score: { query: IS_IMAGE, functions: [headStart] } },
  ];
}
