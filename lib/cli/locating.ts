// The command that finds things within scenes.
import path from 'node:path';
import type { Command } from 'commander';
import { processItems } from '../image/source.js';
import {
  LOCATE_OPTIONS,
  type LocateOptions,
  type Place,
  withTemplate,
} from '../matching/locate.js';
import { boundsOf } from '../matching/plane.js';
import { counted } from '../report/amounts.js';
import { describeItem } from '../report/identify-page.js';
import { type LocatedScene, placesPage } from '../report/places-page.js';
import {
  LOCATE_ITEMS_OPTIONS,
  type LocatedItem,
  type LocateItemsOptions,
} from '../retrieval/locate.js';
import { misuse } from '../runtime/errors.js';
import { checkOptions, pick, type Schema } from '../runtime/options.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { type ExitCodeFlag, exitCodeOption, notingAnswers } from './exit-code.js';
import { addSettings, whereOption } from './flags.js';
import { addClusterSettings, INDEX_FLAG, READING, withIndex } from './with-index.js';

type Run = Invocation<
  LocateOptions &
    LocateItemsOptions &
    ExitCodeFlag & { template?: string; index?: string; html?: string }
>;

/** A place as it is printed, and its label. */
type Labelled = { place: Place | LocatedItem; sureness: number; name?: string }[];

function placeLines(scene: string, places: Labelled): string[] {
  const lines = places.map(({ place, sureness, name = '' }, rank) => {
    // As `--region` takes it.
    const bounds = Object.values(boundsOf(place.region)).map(Math.round).join();
    return `${String(rank + 1).padStart(4)}  ${sureness.toFixed(3)}  ${bounds}  ${name}`.trimEnd();
  });
  return [`${scene}: ${counted(places.length, 'place')}`, ...lines];
}

async function report(
  { args, flags, terminal }: Run,
  settings: object,
  find: (scene: string) => Promise<Labelled>,
): Promise<void> {
  const results: LocatedScene[] = [];
  const outcomes = processItems(
    await listImages(args),
    terminal.job,
    'locating',
    async ({ id }) => ({ found: await find(id) }),
  );
  const noted = notingAnswers(outcomes, flags, ({ found }) => found.length > 0);
  for await (const { id: scene, found } of answered(noted, terminal)) {
    terminal.print({ scene, places: found.map(({ place }) => place) }, placeLines(scene, found));
    if (flags.html === undefined) continue;
    const places = found.map(({ place: { region }, sureness, name = '' }) => ({
      region,
      label: `${path.basename(name)} ${sureness.toFixed(2)}`,
    }));
    results.push({ scene, places });
  }
  await writePage(flags.html, () => placesPage(results, settings));
}

/** The two ways share a command, but few settings. */
function optionsFor(schema: Schema, way: string, { flags, terminal }: Run): object {
  const all = pick({ ...LOCATE_OPTIONS, ...LOCATE_ITEMS_OPTIONS }, flags);
  const stray = Object.keys(all).find((name) => !(name in schema));
  if (stray !== undefined) throw misuse(TypeError, `${stray} does not apply with ${way}`);
  return { ...all, signal: terminal.job.signal };
}

function locate(run: Run): Promise<void> {
  const { template, index } = run.flags;
  if (template !== undefined && index === undefined) {
    const options = optionsFor(LOCATE_OPTIONS, '--template', run);
    return withTemplate(template, options, (locateIn) =>
      report(run, { template, ...checkOptions(LOCATE_OPTIONS, options) }, async (scene) =>
        (await locateIn(scene)).map((place) => ({ place, sureness: place.score })),
      ),
    );
  }
  if (index === undefined || template !== undefined)
    throw misuse(TypeError, 'give either --template or --index');
  const options = optionsFor(LOCATE_ITEMS_OPTIONS, '--index', run);
  return withIndex({ ...run.flags, index }, READING, (opened) =>
    report(run, checkOptions(LOCATE_ITEMS_OPTIONS, options), async (scene) =>
      (await opened.locate(scene, options)).map((place) => ({
        place,
        sureness: place.confidence,
        name: describeItem(place.item),
      })),
    ),
  );
}

export function addCommands(program: Command): void {
  const command = program
    .command('locate')
    .description('find every instance of a picture, or every indexed item, in scenes')
    .argument('<scene...>', 'images, or folders of them')
    .option('--template <image>', 'the picture to look for')
    .option(...INDEX_FLAG)
    .addOption(whereOption())
    .addOption(exitCodeOption())
    .option('--html <file>', 'write a page that draws the outlines');
  addSettings(command, 'With --template', LOCATE_OPTIONS);
  addSettings(command, 'With --index', LOCATE_ITEMS_OPTIONS);
  onRun(addClusterSettings(command, 'rescore'), locate);
}
