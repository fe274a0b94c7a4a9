import type { Command } from 'commander';
import {
  evaluateClassifier,
  type Evaluation,
  EVALUATION_OPTIONS,
  type EvaluationOptions,
} from '../classification/evaluate.js';
import type { ClassificationScores } from '../learning/metrics.js';
import { RegionClassifier } from '../classification/regions.js';
import { evaluationPage, figure, headlines } from '../report/evaluation-page.js';
import { describeSettings } from '../report/html.js';
import { EVALUATE_OPTIONS, evaluateRetrieval } from '../retrieval/evaluate.js';
import { misuse } from '../runtime/errors.js';
import { pick, checkOptions } from '../runtime/options.js';
import { type Invocation, onRun, writePage } from './command.js';
import { addIndexEmbedderFlags } from './embedder.js';
import { addSettings } from './flags.js';
import {
  addMethodSettings,
  loadClassifier,
  methodOptions,
  MODEL_FLAG,
  trainingOptions,
} from './models.js';
import { MASKS_FLAG } from './regions.js';
import { addClusterSettings, INDEX_FLAG, READING, withEmbeddedIndex } from './with-index.js';

interface EvaluateFlags extends EvaluationOptions {
  index?: string;
  truth?: string;
  model?: string;
  masks?: string;
  html?: string;
}

async function evaluateIndex(
  { flags, terminal }: Invocation<object>,
  file: string,
  truth: string,
): Promise<void> {
  const options = pick(EVALUATE_OPTIONS, flags) as object;
  await withEmbeddedIndex(
    { ...flags, index: file },
    { ...READING, signal: terminal.job.signal },
    async (index) => {
      const scores = await evaluateRetrieval(index, truth, { ...options, ...terminal.job });
      const settings = { ...index.settings, ...checkOptions(EVALUATE_OPTIONS, options) };
      terminal.print({ ...scores, settings }, [
        `mAP    ${scores.meanAveragePrecision.toFixed(4)}`,
        `N-S    ${scores.ns.toFixed(3)}`,
        `top-1  ${scores.top1.toFixed(4)}`,
        `${scores.queries} queries; ${scores.unanswerable} have no answer, and ${scores.falseAccepts} of those got a verified hit`,
        'identify, by --min-confidence:   named    wrong   wrong if the item were unknown',
        ...scores.openSet.map(
          ({ minConfidence, named, wrong, wrongIfUnknown }) =>
            String(minConfidence).padStart(29) +
            [named, wrong, wrongIfUnknown]
              .map((share) => `${(100 * share).toFixed(1)}%`.padStart(9))
              .join(''),
        ),
        `settings: ${describeSettings(settings)}`,
      ]);
    },
  );
}

async function report(
  { flags, terminal }: Invocation<EvaluateFlags>,
  scores: ClassificationScores & Pick<Evaluation, 'skipped' | 'splits'>,
  settings: object,
): Promise<void> {
  const { splits, skipped } = scores;
  const failed = skipped.length;
  for (const { id, error } of skipped) terminal.skipped(id, error);
  const perClass = scores.perClass.map((each) => ({
    ...each,
    roc: undefined,
    precisionRecall: undefined,
  }));
  terminal.print({ ...scores, perClass, skipped: undefined, failed, settings }, [
    ...headlines(scores).map(([name, value]) => `${name.padEnd(24)}${value}`),
    ...(splits
      ? [
          `${splits.meanClassAccuracies.length} splits, standard deviation ${figure(splits.standardDeviation)}`,
        ]
      : []),
    `${scores.count} tested, ${failed} failed`,
    `settings: ${describeSettings(settings)}`,
  ]);
  await writePage(flags.html, () => evaluationPage(scores, settings));
}

async function evaluateModel(invocation: Invocation<EvaluateFlags>, source: string): Promise<void> {
  const { flags, terminal } = invocation;
  const options = methodOptions(flags);
  const stray = Object.keys(options).find((name) => name !== 'seed');
  if (flags.model !== undefined && stray !== undefined)
    throw misuse(TypeError, `${stray} cannot be changed in a trained model`);
  if (flags.masks !== undefined && flags.model !== undefined) {
    const regions = await RegionClassifier.load(flags.model);
    return report(
      invocation,
      await regions.evaluate({ images: source, masks: flags.masks }, terminal.job),
      regions.settings,
    );
  }
  const model =
    flags.model === undefined
      ? await trainingOptions(flags, terminal.job.signal)
      : await loadClassifier(flags.model, flags, terminal.job.signal);
  const scores = await evaluateClassifier(model, source, {
    ...pick(EVALUATION_OPTIONS, flags),
    ...terminal.job,
  });
  await report(invocation, scores, scores.settings);
}

function evaluate(invocation: Invocation<EvaluateFlags>): Promise<void> {
  const { index, truth, model, trainPerClass, html } = invocation.flags;
  const [source] = invocation.args;
  if (index !== undefined && truth !== undefined && (source ?? model ?? html) === undefined)
    return evaluateIndex(invocation, index, truth);
  if (
    source !== undefined &&
    (model ?? trainPerClass) !== undefined &&
    (index ?? truth) === undefined
  )
    return evaluateModel(invocation, source);
  throw misuse(
    TypeError,
    'give either --index and --truth, or labelled images with --model or --train-per-class',
  );
}

export function addCommands(program: Command): void {
  const command = program
    .command('evaluate')
    .description('score a classifier, a method or an index against the truth')
    .argument('[source]', 'a folder with a folder for each class, or a CSV file of image,label')
    .option(...MODEL_FLAG)
    .option(...MASKS_FLAG)
    .option('--html <file>', "write a page of a classifier's results")
    .option(...INDEX_FLAG)
    .option('--truth <file>', 'for an index: a CSV file of image,group');
  addIndexEmbedderFlags(command, 'for a method, or in place of the one that is on record');
  addSettings(command, 'Random splits', EVALUATION_OPTIONS);
  addSettings(command, 'Settings of searches', EVALUATE_OPTIONS);
  addClusterSettings(command, 'rescore');
  onRun(addMethodSettings(command), evaluate);
}
