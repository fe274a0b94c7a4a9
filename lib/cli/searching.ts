// The commands that compare images.
import type { Command } from 'commander';
import { quietly } from '../image/options.js';
import { processItems } from '../image/source.js';
import {
  describeVerdict,
  matchPage,
  type SearchResult,
  searchPage,
} from '../report/retrieval-pages.js';
import type { ImageIndex } from '../retrieval/image-index.js';
import { MATCH_OPTIONS, matchImages, type MatchOptions } from '../matching/match.js';
import { type Hit, SEARCH_OPTIONS, type SearchOptions } from '../retrieval/search.js';
import { VERIFY_SETTINGS } from '../matching/verdict.js';
import { pick, checkOptions } from '../runtime/options.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addIndexEmbedderFlags } from './embedder.js';
import { type ExitCodeFlag, exitCodeOption, noteAnswer } from './exit-code.js';
import { addSettings, parseRectangle, whereOption } from './flags.js';
import { addClusterSettings, INDEX_FLAG, READING, withEmbeddedIndex } from './with-index.js';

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
  await withEmbeddedIndex(flags, { ...READING, signal: terminal.job.signal }, async (index) => {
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

async function match({
  args: [a = '', b = ''],
  flags,
  terminal,
}: Invocation<PageFlags & MatchOptions & ExitCodeFlag>): Promise<void> {
  const options = pick(MATCH_OPTIONS, flags);
  const result = await matchImages(a, b, { ...options, signal: terminal.job.signal });
  const { verified, inliers, homography, coverage, region, mirrored, tentative } = result;
  const rows = [0, 3, 6].map(
    (i) =>
      homography
        ?.slice(i, i + 3)
        .map((value) => value.toPrecision(6).padStart(14))
        .join('') ?? '',
  );
  const points = Array.from({ length: result.points.length / 4 }, (_, i) =>
    [...result.points.subarray(4 * i, 4 * i + 4)].map((value) => Number(value.toFixed(2))),
  );
  terminal.print({ verified, inliers, homography, coverage, region, mirrored, tentative, points }, [
    describeVerdict(result),
    ...(verified ? rows : []),
  ]);
  noteAnswer(flags, verified ? 'found' : 'notFound');
  await writePage(flags.html, () => matchPage(a, b, result, checkOptions(MATCH_OPTIONS, options)));
}

export function addSearchingCommands(program: Command): void {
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

  const matching = program
    .command('match')
    .description('find the map between two images')
    .argument('<a>')
    .argument('<b>')
    .addOption(exitCodeOption())
    .option('--html <file>', 'write a page that draws the matches');
  onRun(addSettings(matching, 'Settings', MATCH_OPTIONS), match);
}
