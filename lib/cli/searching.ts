// The commands that compare images.
import type { Command } from 'commander';
import { quietly } from '../image/options.js';
import { processItems } from '../image/source.js';
import { type SearchResult, searchPage } from '../report/retrieval-pages.js';
import type { ImageIndex } from '../retrieval/image-index.js';
import { type Hit, SEARCH_OPTIONS, type SearchOptions } from '../retrieval/search.js';
import { VERIFY_SETTINGS } from '../matching/verdict.js';
import { pick, checkOptions } from '../runtime/options.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addIndexEmbedderFlags } from './embedder.js';
import { addSettings, parseRectangle, whereOption } from './flags.js';
import { addMatchCommand } from './matching.js';
import { addClusterSettings, INDEX_FLAG, withSearchedIndex } from './with-index.js';

interface PageFlags {
  index: string;
  html?: string;
}

function hitLines(query: string, hits: readonly Hit[]): string[] {
  const line = ({ score, verified, inliers, mirrored, id }: Hit, rank: number): string =>
    `${String(rank + 1).padStart(4)}  ${score.toFixed(3)}  ${(verified ? `${mirrored ? 'mirrored' : 'verified'} (${inliers})` : '').padEnd(15)}  ${id}`;
  return [query, ...(hits.length === 0 ? ['      no hits'] : hits.map(line))];
}

async function searchOne(
  index: ImageIndex,
  query: string,
  byId: boolean,
  options: SearchOptions,
): Promise<{ hits: Hit[]; features: number }> {
  if (byId)
    return {
      hits: await index.search({ id: query }, options),
      features: (await index.get(query))?.features ?? 0,
    };
  const features = await index.extract(query, quietly(options));
  // A region is extracted anew, at the detail that its own size allows.
  return {
    hits: await index.search(options.region ? query : features, options),
    features: features.count,
  };
}

async function search({
  args,
  flags,
  terminal,
}: Invocation<PageFlags & SearchOptions & { id?: boolean }>): Promise<void> {
  const options = { ...pick(SEARCH_OPTIONS, flags), signal: terminal.job.signal };
  const checked = checkOptions(SEARCH_OPTIONS, options);
  await withSearchedIndex(flags, terminal.job.signal, async (index) => {
    const results: SearchResult[] = [];
    const queries = flags.id ? args.map((id) => ({ id })) : await listImages(args);
    const outcomes = processItems(queries, options, 'searching', ({ id }) =>
      searchOne(index, id, flags.id === true, options),
    );
    for await (const { id: query, hits, features } of answered(outcomes, terminal)) {
      if (features < (flags.minInliers ?? VERIFY_SETTINGS.minInliers.fallback))
        terminal.warn(`${query}: too few features (${features}) to be recognised`);
      terminal.print({ query, features, hits }, hitLines(query, hits));
      if (flags.html !== undefined) results.push({ query, hits });
    }
    await writePage(flags.html, () => searchPage(results, { ...index.settings, ...checked }));
  });
}

export function addCommands(program: Command): void {
  const searching = program
    .command('search')
    .description('find the indexed images that look like the given ones')
    .argument('<image...>', 'images, or folders of them')
    .requiredOption(...INDEX_FLAG)
    .option('--id', 'the arguments are ids of indexed images, whose files are not needed')
    .option('--region <x,y,w,h>', 'search for this part of the query only', parseRectangle)
    .addOption(whereOption())
    .option('--html <file>', 'write a page of the query and its hits');
  addIndexEmbedderFlags(searching);
  onRun(addClusterSettings(addSettings(searching, 'Settings', SEARCH_OPTIONS), 'rescore'), search);
  addMatchCommand(program);
}
