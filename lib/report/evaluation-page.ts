import type { Evaluation } from '../classification/evaluate.js';
import type { ClassificationScores, ClassScores } from '../learning/metrics.js';
import { markup, type Markup, page, table } from './html.js';
import { card, makeThumbnails } from './pictures.js';

const WORST_MISTAKES = 24;

export const figure = (share: number | null): string =>
  share === null ? '–' : `${(100 * share).toFixed(1)}%`;

/** Neighbouring numbers get very different hues. */
export const hueOf = (index: number): number => Math.round(index * 137.5) % 360;

export const swatch = (index: number): Markup =>
  markup`<span style="color:hsl(${hueOf(index)} 75% 48%)">■</span>`;

export function headlines(scores: ClassificationScores): [string, string][] {
  return [
    ['accuracy', figure(scores.accuracy)],
    ['mean class accuracy', figure(scores.meanClassAccuracy)],
    ['mean average precision', figure(scores.meanAveragePrecision)],
    ['the same, 11-point', figure(scores.meanAveragePrecision11)],
    ['mean ROC AUC', figure(scores.meanAuc)],
  ];
}

function confusionMatrix({ classes, confusion }: ClassificationScores): Markup {
  const [cell, margin] = [26, 130];
  const side = margin + cell * classes.length;
  const short = (label: string): string => (label.length > 18 ? `${label.slice(0, 17)}…` : label);
  const rows = confusion.map((row, i) => {
    const total = row.reduce((a, b) => a + b, 0);
    const [label = '', at] = [classes[i], margin + cell * i];
    const cells = row.map((count, j) => {
      const x = margin + cell * j;
      return (
        count > 0 &&
        markup`<g><title>${label} taken for ${classes[j]}: ${count}</title><rect x="${x}" y="${at}" width="${cell - 1}" height="${cell - 1}" fill="${i === j ? '#12a150' : '#e5484d'}" opacity="${(0.15 + (0.75 * count) / total).toFixed(2)}"/><text x="${x + cell / 2}" y="${at + 17}" text-anchor="middle">${count}</text></g>`
      );
    });
    return markup`<text x="${margin - 6}" y="${at + 17}" text-anchor="end">${short(label)}</text><text transform="translate(${at + 17} ${margin - 6}) rotate(-90)">${short(label)}</text>${cells}`;
  });
  return markup`<svg viewBox="0 0 ${side} ${side}" style="width:min(100%,${side}px)" font-size="11" fill="currentColor" role="img" aria-label="confusion matrix">${rows}</svg>`;
}

function curves(
  perClass: readonly ClassScores[],
  kind: 'roc' | 'precisionRecall',
  across: string,
  up: string,
): Markup {
  const lines = perClass.map((scores, i) => {
    const points = scores[kind]
      .map(([x, y]) => `${(100 * x).toFixed(1)},${(100 - 100 * y).toFixed(1)}`)
      .join(' ');
    return markup`<polyline points="${points}" stroke="hsl(${hueOf(i)} 75% 48%)" stroke-width="1.5"><title>${scores.label}</title></polyline>`;
  });
  return markup`<svg viewBox="-9 -3 113 113" style="width:min(100%,440px)" font-size="3.6" fill="currentColor" text-anchor="middle" role="img" aria-label="${up} by ${across}">
<rect width="100" height="100" fill="none" stroke="#888" stroke-width=".2"/>${lines}
<text x="50" y="106">${across}</text><text transform="translate(-3 50) rotate(-90)">${up}</text><text x="-2" y="105">0</text><text x="100" y="105">1</text><text x="-3" y="1.5">1</text></svg>`;
}

export async function evaluationPage(
  scores: ClassificationScores & Partial<Pick<Evaluation, 'mistakes' | 'splits'>>,
  settings: object,
): Promise<string> {
  const { perClass, mistakes = [], splits } = scores;
  const worst = mistakes.slice(0, WORST_MISTAKES);
  const thumbnails = await makeThumbnails(
    worst.map(({ id }) => id),
    240,
  );
  const names = (labels: string[]): string => labels.join(', ') || 'nothing';
  const rows = perClass.map((each, i) => [
    markup`${swatch(i)} ${each.label}`,
    each.count,
    ...[each.accuracy, each.auc, each.averagePrecision, each.averagePrecision11].map(figure),
  ]);
  const body = markup`${table(['tested', scores.count], headlines(scores))}
${splits && markup`<p>Mean class accuracy of the splits: ${splits.meanClassAccuracies.map(figure).join(', ')}.</p>`}
<h2>Confusion</h2><p class="note">Rows are true classes, and columns predicted ones.</p>${confusionMatrix(scores)}
<h2>Curves</h2>${curves(perClass, 'roc', 'false positive rate', 'true positive rate')}${curves(perClass, 'precisionRecall', 'recall', 'precision')}
${table(['class', 'tested', 'accuracy', 'ROC AUC', 'average precision', '11-point'], rows)}
${worst.length > 0 && markup`<h2>The worst of ${mistakes.length} mistakes</h2>`}
<div class="grid small">${worst.map(({ id, truth, predicted }) => card({ id, caption: `${names(truth)}, taken for ${names(predicted)}` }, thumbnails))}</div>`;
  return page('Evaluation', body, settings);
}
