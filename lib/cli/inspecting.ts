// The commands that describe and score what has been built.
import { readFile, stat } from 'node:fs/promises';
import type { Command } from 'commander';
import { describeSettings } from '../report/html.js';
import { EVALUATE_OPTIONS, evaluateRetrieval } from '../retrieval/evaluate.js';
import type { SearchOptions } from '../retrieval/search.js';
import { isModelFile, unpackModel } from '../runtime/container.js';
import { onFile } from '../runtime/errors.js';
import { pick, settle } from '../runtime/options.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { type Invocation, onRun } from './command.js';
import { addSettings } from './flags.js';
import { INDEX_FLAG, READING, withIndex } from './with-index.js';

async function describeFile(file: string): Promise<object> {
  if (!(await isModelFile(file))) {
    return withIndex(file, READING, async (index) => {
      const { images, features } = await index.info();
      return { kind: 'index', images, features, ...index.settings };
    });
  }
  const { kind } = await unpackModel(await onFile(file, readFile(file)), file);
  const { size, dims, features } = await Vocabulary.load(file);
  return { kind, words: size, dims, ...features };
}

async function info({ args: [file = ''], terminal }: Invocation<object>): Promise<void> {
  const facts = { ...(await describeFile(file)), bytes: (await stat(file)).size };
  terminal.print(
    facts,
    Object.entries(facts).map(([name, value]) => `${name.padEnd(18)} ${String(value)}`),
  );
}

async function evaluate({
  flags,
  terminal,
}: Invocation<SearchOptions & { index: string; truth: string }>): Promise<void> {
  const options = pick(EVALUATE_OPTIONS, flags);
  await withIndex(flags.index, READING, async (index) => {
    const scores = await evaluateRetrieval(index, flags.truth, { ...options, ...terminal.job });
    const settings = { ...index.settings, ...settle(EVALUATE_OPTIONS, options) };
    terminal.print({ ...scores, settings }, [
      `mAP    ${scores.meanAveragePrecision.toFixed(4)}`,
      `N-S    ${scores.ns.toFixed(3)}`,
      `top-1  ${scores.top1.toFixed(4)}`,
      `${scores.queries} queries; ${scores.unanswerable} have no answer, and ${scores.falseAccepts} of those got a verified hit`,
      `settings: ${describeSettings(settings)}`,
    ]);
  });
}

export function addInspectingCommands(program: Command): void {
  onRun(
    program.command('info').description('describe an index or a model').argument('<file>'),
    info,
  );
  const evaluating = program
    .command('evaluate')
    .description('score an index against the truth')
    .requiredOption(...INDEX_FLAG)
    .requiredOption('--truth <file>', 'a CSV file of image,group');
  onRun(addSettings(evaluating, 'Settings', EVALUATE_OPTIONS), evaluate);
}
