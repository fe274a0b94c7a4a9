// The command that names the thing in a photo.
import type { Command } from 'commander';
import { processItems } from '../image/source.js';
import { describeItem, identifyPage } from '../report/identify-page.js';
import {
  type Identification,
  IDENTIFY_OPTIONS,
  type IdentifyOptions,
} from '../retrieval/identify.js';
import { checkOptions, pick } from '../runtime/options.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addIndexEmbedderFlags } from './embedder.js';
import { type ExitCodeFlag, exitCodeOption, notingAnswers } from './exit-code.js';
import { addSettings, parseRectangle, whereOption } from './flags.js';
import { addClusterSettings, INDEX_FLAG, withSearchedIndex } from './with-index.js';

function lineOf(query: string, { status, confidence, item, candidates }: Identification): string {
  const names =
    status === 'ambiguous'
      ? candidates.slice(0, 3).map((each) => each.item)
      : item === undefined
        ? []
        : [item];
  return `${query}: ${status} (${confidence.toFixed(2)}) ${names.map(describeItem).join(' or ')}`.trimEnd();
}

async function identify({
  args,
  flags,
  terminal,
}: Invocation<IdentifyOptions & ExitCodeFlag & { index: string; html?: string }>): Promise<void> {
  const options = { ...pick(IDENTIFY_OPTIONS, flags), signal: terminal.job.signal };
  const settings = checkOptions(IDENTIFY_OPTIONS, options);
  const results: (Identification & { query: string })[] = [];
  await withSearchedIndex(flags, terminal.job.signal, async (index) => {
    const outcomes = processItems(await listImages(args), terminal.job, 'identifying', ({ id }) =>
      index.identify(id, options),
    );
    const noted = notingAnswers(outcomes, flags, ({ status }) => status === 'match');
    for await (const { id: query, ...answer } of answered(noted, terminal)) {
      terminal.print(
        { query, ...answer, item: answer.item ?? null, hit: answer.hit ?? null },
        lineOf(query, answer),
      );
      if (flags.html !== undefined) results.push({ query, ...answer });
    }
  });
  await writePage(flags.html, () => identifyPage(results, settings));
}

export function addCommands(program: Command): void {
  const command = program
    .command('identify')
    .description('say which indexed item each image shows, and how sure that is')
    .argument('<image...>', 'images, or folders of them')
    .requiredOption(...INDEX_FLAG)
    .option('--region <x,y,w,h>', 'look at this part of the image only', parseRectangle)
    .addOption(whereOption())
    .addOption(exitCodeOption())
    .option('--html <file>', 'write a page of each image and its candidates');
  addIndexEmbedderFlags(command);
  onRun(
    addClusterSettings(addSettings(command, 'Settings', IDENTIFY_OPTIONS), 'rescore'),
    identify,
  );
}
