// What train, classify and evaluate do for a region classifier.
import { readFile } from 'node:fs/promises';
import {
  REGION_SETTINGS,
  RegionClassifier,
  type RegionOptions,
  type RegionWindow,
} from '../classification/regions.js';
import { processItems } from '../image/source.js';
import { figure } from '../report/evaluation-page.js';
import { describeSettings } from '../report/html.js';
import { regionsPage } from '../report/topic-pages.js';
import { onFile, VisualWordsError } from '../runtime/errors.js';
import { pick } from '../runtime/options.js';
import { answered, type Invocation, listImages, writePage } from './command.js';
import { methodOptions } from './models.js';
import { counted } from './terminal.js';

export const MASKS_FLAG = [
  '--masks <folder>',
  'label windows, not whole images: a mask for each image, of the same name',
] as const;

async function readClassNames(file: string): Promise<Record<string, string>> {
  const lines = (await onFile(file, readFile(file, 'utf8')))
    .split(/\r?\n|\r/)
    .map((line) => line.trim());
  const entries = lines.flatMap((line, i) => {
    const [, value, name] = /^(\d+|#[\da-f]{6})[\s,;:=]+(.+)$/i.exec(line) ?? [];
    if (value !== undefined && name !== undefined)
      return [[value.startsWith('#') ? value.toLowerCase() : String(Number(value)), name] as const];
    if (line === '') return [];
    throw new VisualWordsError(
      'INVALID_TABLE',
      `line ${i + 1} is not a mask's value followed by a name`,
      { file },
    );
  });
  return Object.fromEntries(entries);
}

export async function trainRegions(
  { args: [images = ''], flags, terminal }: Invocation<{ model: string; classes?: string }>,
  masks: string,
): Promise<void> {
  const { method, ...given } = methodOptions(flags);
  const { window, context } = pick(REGION_SETTINGS, flags) as RegionOptions;
  const classNames = flags.classes === undefined ? undefined : await readClassNames(flags.classes);
  const model = await RegionClassifier.train(
    { images, masks },
    {
      ...given,
      model: method as RegionOptions['model'],
      window,
      context,
      classNames,
      ...terminal.job,
    },
  );
  const { skipped = [], ...counts } = model.training ?? {};
  for (const { id, error } of skipped) terminal.skipped(id, error);
  await model.save(flags.model);
  const { classes, settings } = model;
  terminal.print({ ...counts, failed: skipped.length, classes, settings }, [
    `${counted(model.training?.windows ?? 0, 'window')} of ${classes.length} classes, ${skipped.length} failed`,
    `settings: ${describeSettings(settings)}`,
  ]);
}

function summary(windows: readonly RegionWindow[]): string {
  const counts = new Map<string, number>();
  for (const { label } of windows) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .map(([label, count]) => `${label} ${figure(count / windows.length)}`)
    .join(', ');
}

export async function classifyRegions({
  args,
  flags,
  terminal,
}: Invocation<{ model: string; html?: string }>): Promise<void> {
  const model = await RegionClassifier.load(flags.model);
  const job = { signal: terminal.job.signal };
  const results: { image: string; windows: RegionWindow[] }[] = [];
  const outcomes = processItems(await listImages(args), job, 'classifying', async ({ id }) => ({
    windows: await model.predict(id, job),
  }));
  for await (const { id: image, windows } of answered(outcomes, terminal)) {
    terminal.print({ image, windows }, `${image}: ${summary(windows)}`);
    if (flags.html !== undefined) results.push({ image, windows });
  }
  await writePage(flags.html, () => regionsPage(results, model.classes, model.settings));
}
