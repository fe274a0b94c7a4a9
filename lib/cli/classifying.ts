// The commands that train and use classifiers.
import type { Command } from 'commander';
import { ImageClassifier, type Prediction } from '../classification/image-classifier.js';
import { REGION_SETTINGS, RegionClassifier } from '../classification/regions.js';
import { processItems } from '../image/source.js';
import { describeSettings } from '../report/html.js';
import { figure } from '../report/evaluation-page.js';
import { galleryPage } from '../report/pictures.js';
import { checkModelTarget } from '../formats/container.js';
import { misuse } from '../runtime/errors.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addEmbedderFlag } from './embedder.js';
import { addSettings } from './flags.js';
import {
  addMethodSettings,
  kindOf,
  loadClassifier,
  MODEL_FLAG,
  trainingOptions,
} from './models.js';
import { classifyRegions, MASKS_FLAG, trainRegions } from './regions.js';
import { counted } from './terminal.js';

async function train(invocation: Invocation<{ model: string; masks?: string }>): Promise<void> {
  const {
    args: [source = ''],
    flags,
    terminal,
  } = invocation;
  await checkModelTarget(flags.model);
  if (flags.masks !== undefined && 'embedder' in flags)
    throw misuse(TypeError, 'embedder does not apply with --masks');
  if (flags.masks !== undefined) return trainRegions(invocation, flags.masks);
  const stray = ['window', 'context', 'classes'].find((name) => name in flags);
  if (stray !== undefined) throw misuse(TypeError, `${stray} applies only with --masks`);
  const model = await ImageClassifier.train(source, {
    ...(await trainingOptions(flags, terminal.job.signal)),
    ...terminal.job,
  });
  const { images, chosen, skipped } = model.training;
  for (const { id, error } of skipped) terminal.skipped(id, error);
  await model.save(flags.model);
  const { classes, multiLabel, settings, embedder } = model;
  const { validationAccuracy, ...rest } = chosen;
  terminal.print(
    { images, failed: skipped.length, classes, multiLabel, ...chosen, embedder, settings },
    [
      `${counted(images, 'image')} of ${classes.length} classes${multiLabel ? ', several to an image' : ''}, ${skipped.length} failed`,
      ...(validationAccuracy === undefined
        ? []
        : [`cross-validated mean class accuracy: ${figure(validationAccuracy)}`]),
      `settings: ${describeSettings({ ...settings, embedder: embedder?.name, ...rest })}`,
    ],
  );
}

async function classify(invocation: Invocation<{ model: string; html?: string }>): Promise<void> {
  const { args, flags, terminal } = invocation;
  if ((await kindOf(flags.model)) === RegionClassifier.KIND) return classifyRegions(invocation);
  const model = await loadClassifier(flags.model, flags, terminal.job.signal);
  const job = { signal: terminal.job.signal };
  const cards: { id: string; caption: string }[] = [];
  const outcomes = processItems(await listImages(args), job, 'classifying', ({ id }) =>
    model.predict(id, job),
  );
  for await (const { id, ...prediction } of answered<Prediction>(outcomes, terminal)) {
    const classes =
      prediction.labels
        .map((label) => `${label} (${figure(prediction.scores[label] ?? 0)})`)
        .join(', ') || 'no class';
    const caption = prediction.known === false ? `unknown; the nearest is ${classes}` : classes;
    terminal.print({ image: id, ...prediction }, `${id}: ${caption}`);
    if (flags.html !== undefined) cards.push({ id, caption });
  }
  await writePage(flags.html, () => galleryPage('Classes', cards, model.settings));
}

export function addCommands(program: Command): void {
  const training = program
    .command('train')
    .description('train a classifier')
    .argument('<source>', 'a folder with a folder for each class, or a CSV file of image,label')
    .requiredOption('--model <file>', 'where to save it')
    .option(...MASKS_FLAG)
    .option('--classes <file>', "with --masks: lines of a mask's value and its name");
  addSettings(training, 'Options', {
    window: REGION_SETTINGS.window,
    context: REGION_SETTINGS.context,
  });
  addEmbedderFlag(training, 'whose embeddings are used alone or joined with the rest');
  onRun(addMethodSettings(training), train);
  onRun(
    addEmbedderFlag(
      program
        .command('classify')
        .description('give the class of each image')
        .argument('<image...>', 'images, or folders of them')
        .requiredOption(...MODEL_FLAG)
        .option('--html <file>', 'write a page of the images and their classes'),
    ),
    classify,
  );
}
