// Scores images by their postings, for every store.
import { calls as featureCalls } from '../../features/calls.js';
import { setImmediate } from 'node:timers/promises';
import { discard, release } from '../../runtime/addon.js';
import { runNow } from '../../runtime/jobs.js';
import { chunks } from '../../runtime/streams.js';
import { calls, type ListsKind } from '../calls.js';
import { byBoth, LEAST_SCORE } from './fusion.js';
import type { Ranked, ShortlistQuery } from './store.js';

/** An image can be lifted from this far down the ranking by words, or that by embeddings. */
const DEPTH = 100;
/** From this similarity on colour counts, and the same colours make a weak score five times as high. */
const [LEAST_SIMILARITY, GAIN] = [0.6, 10];

/** The query to rank by words, before `rescored`. */
export function deepened(query: ShortlistQuery): ShortlistQuery {
  return (query.histogram ?? query.embedding)
    ? { ...query, top: Math.max(query.top, DEPTH) }
    : query;
}

/** Colour rewards and never punishes, since light and background change it while the subject stays. */
function byColour(
  { scoring }: ListsKind,
  { histogram }: ShortlistQuery,
  ranking: Ranked[],
  histogramOf: (key: number) => Uint8Array | undefined,
): Ranked[] {
  if (histogram === undefined) return ranking;
  const scores = ranking.map(({ key, score }) => {
    const other = histogramOf(key);
    const colour = other ? featureCalls().colourSimilarity({ a: histogram, b: other }) : 0;
    const gain = scoring === 'asmk' ? GAIN * (colour - LEAST_SIMILARITY) : 0;
    // It multiplies a low score, and never passes 1.
    return {
      key,
      colour,
      score: gain > 0 ? 1 - (1 - score) * ((1 - score) * (1 - LEAST_SCORE)) ** gain : score,
    };
  });
  return scores.sort((a, b) => b.score - a.score);
}

/** The shortlist, from the ranking by words and, if the query has an embedding, the cosines. */
export function rescored(
  kind: ListsKind,
  query: ShortlistQuery,
  { byWords, cosines }: { byWords: Ranked[]; cosines?: Ranked[] },
  histogramOf: (key: number) => Uint8Array | undefined,
): Ranked[] {
  if (cosines === undefined) return byColour(kind, query, byWords, histogramOf).slice(0, query.top);
  const known = new Set(byWords.map(({ key }) => key));
  const wordless = cosines.flatMap(({ key }) => (known.has(key) ? [] : { key, score: 0 }));
  return byBoth(query, byColour(kind, query, [...byWords, ...wordless], histogramOf), cosines);
}

/** These take a few milliseconds, after which other calls get their turn. */
const IMAGES_PER_TURN = 256;

/**
 * Ranks some images by ASMK* on their whole signatures. `recordOf` gives the postings or the packed
 * sketch of one, which is used up. Those that score nothing are left out.
 */
export async function rankExactly(
  { words }: ListsKind,
  { postings, words: ownWords, top, minScore = 0 }: ShortlistQuery,
  keys: Iterable<number>,
  recordOf: (key: number) => Uint8Array,
  inTurn: (work: () => void) => void = (work) => {
    work();
  },
): Promise<Ranked[]> {
  const scorer = runNow(() => calls().createScorer({ postings, ownWords, words }));
  const ranking: Ranked[] = [];
  const rank = (key: number): void => {
    const record = recordOf(key);
    const score = runNow(() => calls().scoreRecord({ scorer, record }));
    discard([record]);
    if (score > 0 && score >= minScore) ranking.push({ key, score });
  };
  try {
    for (const some of chunks([...keys], IMAGES_PER_TURN)) {
      inTurn(() => {
        some.forEach(rank);
      });
      if (some.length === IMAGES_PER_TURN) await setImmediate();
    }
  } finally {
    release(scorer);
  }
  return ranking.sort((a, b) => b.score - a.score || a.key - b.key).slice(0, top);
}
