import path from 'node:path';
import { resolveReal } from '../image/folder.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { isPath, checkOptions, toPath, withDefaults } from '../runtime/options.js';
import { type AnyIterable, isIterable, mapAll, mapInOrder } from '../runtime/streams.js';
import { locate, readTable } from '../formats/table.js';
import { pipelineWidth } from '../runtime/threads.js';
import type { ImageIndex } from './image-index.js';
import { gather, weigh, type Weighed } from './identify.js';
import { type Attempt, type OpenSetScores, openSetScores } from './open-set.js';
import { type RankingScores, RankingTally } from './ranking-scores.js';
import { hitsOf, type Query, SEARCH_OPTIONS, type SearchOptions, withPrepared } from './search.js';

/** One query. The images of its group that are in the index are its answers. */
export interface TruthItem {
  image: Query;
  /** Empty for an image that matches nothing. */
  group: string | number;
  /** Its id in the index, if that is not its path. */
  id?: string;
}

export interface RetrievalScores extends RankingScores {
  /** What `identify` would answer, for each choice of `minConfidence`. */
  openSet: OpenSetScores[];
}

export const EVALUATE_OPTIONS = withDefaults(SEARCH_OPTIONS, { top: 200 });

async function readTruth(index: ImageIndex, file: string): Promise<TruthItem[]> {
  const rows = await readTable(file, ['group']);
  const groups = new Map<string, string>();
  const items = await mapAll(rows, 16, async ({ image, value, line }) => {
    const { file: found, exists } = await locate(image, file);
    // An image that is only in the index is searched by its id.
    const id = exists ? undefined : ((await index.get(found)) ?? (await index.get(image)))?.id;
    if (!exists && id === undefined)
      throw new VisualWordsError(
        'INVALID_TABLE',
        `line ${line}: "${image}" is neither a file nor an id in the index`,
        { file },
      );
    return {
      item: id === undefined ? { image: found, group: value } : { image: { id }, id, group: value },
      name: id ?? (await resolveReal(found)),
      line,
    };
  });
  return items.flatMap(({ item, name, line }) => {
    const earlier = groups.get(name);
    if (earlier !== undefined && earlier !== item.group) {
      throw new VisualWordsError(
        'INVALID_TABLE',
        `line ${line}: "${path.basename(name)}" is already in the group "${earlier}"`,
        { file },
      );
    }
    groups.set(name, item.group);
    return earlier === undefined ? [item] : [];
  });
}

async function idInIndex(index: ImageIndex, { image, id }: TruthItem): Promise<string | undefined> {
  const name = id ?? (isPath(image) ? image : (image as { id?: string }).id);
  return name === undefined ? undefined : (await index.get(name))?.id;
}

/**
 * Searches for every image of the truth, and scores the rankings. A query that is in the index is
 * an answer to itself in N-S, as usual for that score. For mAP and top-1 it is left out of its own
 * ranking, and counts only if its group has another image in the index.
 *
 * @param truth - The items, or a CSV file of `image,group`.
 * @param options - Those of `search`, with a longer `top`.
 */
export async function evaluateRetrieval(
  index: ImageIndex,
  truth: string | URL | AnyIterable<TruthItem>,
  options: SearchOptions = {},
): Promise<RetrievalScores> {
  const checked = checkOptions(EVALUATE_OPTIONS, options);
  const { top, signal, onProgress } = checked;
  if (!isPath(truth) && !isIterable(truth))
    throw invalid('truth', 'a CSV file or an iterable of { image, group }', truth);
  const queries = await mapAll(
    isPath(truth) ? await readTruth(index, toPath(truth)) : truth,
    16,
    async (item) => {
      if (typeof item.group !== 'string' && typeof item.group !== 'number')
        throw invalid('group', 'a string or a number', item.group);
      return { image: item.image, group: String(item.group), id: await idInIndex(index, item) };
    },
    signal,
  );
  const members = new Map<string, Set<string>>();
  for (const { id, group } of queries)
    if (id !== undefined && group !== '')
      members.set(group, (members.get(group) ?? new Set<string>()).add(id));

  const tally = new RankingTally();
  const results = mapInOrder(
    queries,
    pipelineWidth(),
    (query) =>
      index.examine({ ...checked, onProgress: undefined }, (context, all) =>
        withPrepared(context, query.image, all, async (prepared) => ({
          ...query,
          // The truth is about images, so the ranking is too.
          hits: await hitsOf(context, prepared, {
            ...all,
            top: Math.max(top, 4),
            groupBy: undefined,
          }),
          findings: (await gather(context, prepared, all)).filter(({ hit }) => hit.id !== query.id),
        })),
      ),
    signal,
  );
  const attempts: Attempt[] = [];
  for await (const { id, group, hits, findings } of results) {
    const answers = members.get(group) ?? new Set();
    const isKnown = tally.add({ id, answers, hits });
    const [[best], [stranger]] = [findings, findings.filter(({ hit }) => !answers.has(hit.id))].map(
      (some) => weigh(some, checked),
    ) as [Weighed[], Weighed[]];
    attempts.push({
      isKnown,
      isRight: best !== undefined && answers.has(best.finding.hit.id),
      confidence: best?.confidence ?? 0,
      confidenceIfUnknown: stranger?.confidence ?? 0,
    });
    onProgress?.({ stage: 'searching', done: attempts.length, total: queries.length });
  }
  return { ...tally.scores, openSet: openSetScores(attempts) };
}
