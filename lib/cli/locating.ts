// The command that finds things within scenes.
import type { Command } from 'commander';
import { processItems } from '../image/source.js';
import {
  LOCATE_OPTIONS,
  type LocateOptions,
  type Place,
  withTemplate,
} from '../matching/locate.js';
import type { Polygon } from '../matching/verdict.js';
import { counted } from '../report/amounts.js';
import { type LocatedScene, placesPage } from '../report/places-page.js';
import { checkOptions, pick } from '../runtime/options.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addSettings } from './flags.js';

/** The rectangle around an outline as `--region` takes it: x,y,width,height. */
function describeBounds(region: Polygon): string {
  const edges = (axis: 0 | 1): [start: number, length: number] => {
    const values = region.map((corner) => Math.round(corner[axis] + 0.5));
    return [Math.min(...values), Math.max(...values) - Math.min(...values)];
  };
  const [[x, width], [y, height]] = [edges(0), edges(1)];
  return [x, y, width, height].join();
}

function placeLines(scene: string, places: readonly Place[]): string[] {
  const line = ({ score, region }: Place, rank: number): string =>
    `${String(rank + 1).padStart(4)}  ${score.toFixed(3)}  ${describeBounds(region)}`;
  return [`${scene}: ${counted(places.length, 'place')}`, ...places.map(line)];
}

async function locate({
  args,
  flags,
  terminal,
}: Invocation<LocateOptions & { template: string; html?: string }>): Promise<void> {
  const options = { ...pick(LOCATE_OPTIONS, flags), signal: terminal.job.signal };
  const results: LocatedScene[] = [];
  await withTemplate(flags.template, options, async (locateIn) => {
    const scenes = await listImages(args);
    const outcomes = processItems(scenes, terminal.job, 'locating', async ({ id }) => ({
      places: await locateIn(id),
    }));
    for await (const { id: scene, places } of answered(outcomes, terminal)) {
      terminal.print({ scene, places }, placeLines(scene, places));
      if (flags.html === undefined) continue;
      const labelled = places.map(({ region, score }) => ({ region, label: score.toFixed(2) }));
      results.push({ scene, places: labelled });
    }
  });
  await writePage(flags.html, () =>
    placesPage(results, { template: flags.template, ...checkOptions(LOCATE_OPTIONS, options) }),
  );
}

export function addLocatingCommand(program: Command): void {
  const command = program
    .command('locate')
    .description('find every instance of a picture in scenes')
    .argument('<scene...>', 'images, or folders of them')
    .requiredOption('--template <image>', 'the picture to look for')
    .option('--html <file>', 'write a page that draws the outlines');
  onRun(addSettings(command, 'Settings', LOCATE_OPTIONS), locate);
}
