import { setImmediate as nextTurn } from 'node:timers/promises';

/** One classified thing. `truth` and `predicted` are positions among the classes. */
export interface Judged {
  truth: number[];
  predicted: number[];
  scores: ArrayLike<number>;
}

/** How well one class is recognised. A figure that its samples cannot give is null. */
export interface ClassScores {
  label: string;
  count: number;
  /** The share of its samples that were given it. */
  accuracy: number | null;
  /** The area under the ROC curve. */
  auc: number | null;
  averagePrecision: number | null;
  /** As VOC2007 computes it: the mean of the best precision at eleven levels of recall. */
  averagePrecision11: number | null;
  /** [false positive rate, true positive rate], thinned to about 100 points. */
  roc: [number, number][];
  /** [recall, precision], likewise. */
  precisionRecall: [number, number][];
}

/** All as fractions. Means are over the classes that occur. */
export interface ClassificationScores {
  /** The share of samples whose classes were all predicted, and no others. */
  accuracy: number;
  meanClassAccuracy: number;
  meanAveragePrecision: number;
  meanAveragePrecision11: number;
  meanAuc: number;
  /** Counts: a row for each true class, and a column for each predicted one. */
  confusion: number[][];
  classes: string[];
  perClass: ClassScores[];
  count: number;
}

const CURVE_POINTS = 100;

export function mean(values: readonly (number | null)[]): number {
  const known = values.filter((value) => value !== null);
  return known.reduce((a, b) => a + b, 0) / Math.max(1, known.length);
}

function thinned<T>(points: T[]): T[] {
  const step = Math.ceil(points.length / CURVE_POINTS);
  return points.filter((_, i) => i % step === 0 || i === points.length - 1);
}

/** The positives and negatives at or above each distinct score, from the highest down. */
function tallies(items: readonly Judged[], label: number): { hits: number; misses: number }[] {
  const ranked = items
    .map(({ truth, scores }) => ({ score: scores[label] ?? 0, positive: truth.includes(label) }))
    .sort((a, b) => b.score - a.score);
  let hits = 0;
  return ranked.flatMap(({ score, positive }, i) => {
    hits += Number(positive);
    return score === ranked[i + 1]?.score ? [] : [{ hits, misses: i + 1 - hits }];
  });
}

function scoreClass(items: readonly Judged[], index: number, label: string): ClassScores {
  const steps = tallies(items, index);
  const { hits: count = 0, misses: negatives = 0 } = steps.at(-1) ?? {};
  if (count === 0)
    return {
      label,
      count,
      accuracy: null,
      auc: null,
      averagePrecision: null,
      averagePrecision11: null,
      roc: [],
      precisionRecall: [],
    };

  const roc = [{ hits: 0, misses: 0 }, ...steps].map(({ hits, misses }): [number, number] => [
    misses / (negatives || 1),
    hits / count,
  ]);
  const precisionRecall = steps.map(({ hits, misses }): [number, number] => [
    hits / count,
    hits / (hits + misses),
  ]);
  let [auc, averagePrecision] = [0, 0];
  precisionRecall.forEach(([recall, precision], i) => {
    const [[x0, y0], [x1]] = roc.slice(i, i + 2) as [[number, number], [number, number]];
    auc += ((x1 - x0) * (y0 + recall)) / 2;
    averagePrecision += (recall - y0) * precision;
  });
  const bestFrom = (level: number): number =>
    precisionRecall.reduce(
      (best, [recall, precision]) => (recall >= level - 1e-12 ? Math.max(best, precision) : best),
      0,
    );
  return {
    label,
    count,
    accuracy:
      items.filter(({ truth, predicted }) => truth.includes(index) && predicted.includes(index))
        .length / count,
    auc: negatives === 0 ? null : auc,
    averagePrecision,
    averagePrecision11: mean(Array.from({ length: 11 }, (_, i) => bestFrom(i / 10))),
    roc: thinned(roc),
    precisionRecall: thinned(precisionRecall),
  };
}

export function isRight({ truth, predicted }: Judged): boolean {
  return truth.length === predicted.length && truth.every((label) => predicted.includes(label));
}

export async function scoreAll(
  classes: readonly string[],
  items: readonly Judged[],
): Promise<ClassificationScores> {
  const confusion = classes.map(() => classes.map(() => 0));
  for (const { truth, predicted } of items) {
    // A class that was missed is confused with each class that was wrongly given.
    const wrong = predicted.filter((label) => !truth.includes(label));
    for (const label of truth) {
      const row = confusion[label] ?? [];
      for (const column of predicted.includes(label) ? [label] : wrong)
        row[column] = (row[column] ?? 0) + 1;
    }
  }
  const perClass: ClassScores[] = [];
  for (const [index, label] of classes.entries()) {
    await nextTurn();
    perClass.push(scoreClass(items, index, label));
  }
  const meanOf = (name: 'accuracy' | 'auc' | 'averagePrecision' | 'averagePrecision11'): number =>
    mean(perClass.map((scores) => scores[name]));
  return {
    accuracy: items.filter(isRight).length / items.length,
    meanClassAccuracy: meanOf('accuracy'),
    meanAveragePrecision: meanOf('averagePrecision'),
    meanAveragePrecision11: meanOf('averagePrecision11'),
    meanAuc: meanOf('auc'),
    confusion,
    classes: [...classes],
    perClass,
    count: items.length,
  };
}
