// How often `identify` names the right item and a wrong one, for each choice of `minConfidence`.

/** What one query would be answered. */
export interface Attempt {
  /** Whether another image of its group is in the index. */
  isKnown: boolean;
  isRight: boolean;
  confidence: number;
  /** Of the likeliest wrong item, had the right one not been in the index. */
  confidenceIfUnknown: number;
}

export interface OpenSetScores {
  minConfidence: number;
  /** The share of the queries with an answer that get the right name. */
  named: number;
  /** The share of all queries that get a wrong name. */
  wrong: number;
  /** The share that would get a name if their own item were not in the index. */
  wrongIfUnknown: number;
}

const THRESHOLDS = [0.5, 0.7, 0.8, 0.9, 0.95, 0.99];

export function openSetScores(attempts: readonly Attempt[]): OpenSetScores[] {
  const known = attempts.filter(({ isKnown }) => isKnown);
  const share = (among: readonly Attempt[], test: (attempt: Attempt) => boolean): number =>
    among.filter(test).length / (among.length || 1);
  return THRESHOLDS.map((minConfidence) => ({
    minConfidence,
    named: share(known, ({ isRight, confidence }) => isRight && confidence >= minConfidence),
    wrong: share(attempts, ({ isRight, confidence }) => !isRight && confidence >= minConfidence),
    wrongIfUnknown: share(
      attempts,
      ({ confidenceIfUnknown }) => confidenceIfUnknown >= minConfidence,
    ),
  }));
}
