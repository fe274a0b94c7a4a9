// The commands that train and use classifiers.
import type { Command } from 'commander';
import { ImageClassifier } from '../classification/image-classifier.js';
import { processItems } from '../image/source.js';
import { describeSettings } from '../report/html.js';
import { figure } from '../report/evaluation-page.js';
import { checkReplaceable } from '../runtime/container.js';
import { VisualWordsError } from '../runtime/errors.js';
import { type Invocation, listImages, onRun } from './command.js';
import { addMethodSettings, methodOptions, MODEL_FLAG } from './models.js';
import { counted } from './terminal.js';

async function train({ args: [source = ''], flags, terminal }: Invocation<{ model: string }>): Promise<void> {
  await checkReplaceable(flags.model);
  const model = await ImageClassifier.train(source, { ...methodOptions(flags), ...terminal.job });
  const { images, chosen, skipped } = model.training;
  for (const { id, error } of skipped) terminal.skipped(id, error);
  await model.save(flags.model);
  const { classes, multiLabel, settings } = model;
  const { validationAccuracy, ...rest } = chosen;
  terminal.print({ images, failed: skipped.length, classes, multiLabel, ...chosen, settings }, [
    `${counted(images, 'image')} of ${classes.length} classes${multiLabel ? ', several to an image' : ''}, ${skipped.length} failed`,
    ...(validationAccuracy === undefined ? [] : [`cross-validated mean class accuracy: ${figure(validationAccuracy)}`]),
    `settings: ${describeSettings({ ...settings, ...rest })}`,
  ]);
}

async function classify({ args, flags, terminal }: Invocation<{ model: string }>): Promise<void> {
  const model = await ImageClassifier.load(flags.model);
  const job = { signal: terminal.job.signal };
  let answered = 0;
  for await (const { id: image, error, ...prediction } of processItems(await listImages(args), job, 'classifying', ({ id }) => model.predict(id, job))) {
    if (error) {
      terminal.skipped(image, error);
      continue;
    }
    answered++;
    const { labels = [], scores = {} } = prediction;
    terminal.print({ image, ...prediction }, `${image}: ${labels.map((label) => `${label} (${figure(scores[label] ?? 0)})`).join(', ') || 'no class'}`);
  }
  if (answered === 0) throw new VisualWordsError('INVALID_IMAGE', 'no image could be classified');
}

export function addClassifyingCommands(program: Command): void {
  const training = program
    .command('train')
    .description('train a classifier')
    .argument('<source>', 'a folder with a folder for each class, or a CSV file of image,label')
    .requiredOption('--model <file>', 'where to save it');
  onRun(addMethodSettings(training), train);
  onRun(program.command('classify').description('give the class of each image').argument('<image...>', 'images, or folders of them').requiredOption(...MODEL_FLAG), classify);
}
