import path from 'node:path';
import {
  type BuildOptions,
  evaluateRetrieval,
  ImageIndex,
  type RetrievalScores,
  type SearchOptions,
} from 'visual-words';
import type { Data } from '../support/data.mjs';
import type { Check } from './check.mjs';

/** Images 4n to 4n + 3 show one object. */
export async function scoreUkbench(
  data: Data,
  index: ImageIndex,
  options?: SearchOptions,
): Promise<RetrievalScores> {
  const truth = data.files('ukbench').map((image, i) => ({ image, group: Math.floor(i / 4) }));
  return evaluateRetrieval(index, truth, options);
}

async function learned(data: Data, build: BuildOptions, search?: SearchOptions): Promise<number> {
  await using index = (await ImageIndex.build(data.path('ukbench'), build)).index;
  return (await scoreUkbench(data, index, search)).ns;
}

async function booksTop1(
  data: Data,
  index: ImageIndex,
): Promise<{ top1: number; identified: number }> {
  const queries = data.files('books', 'query');
  const counts = { top1: 0, identified: 0 };
  for (const query of queries) {
    const answer = data.path('books', 'reference', path.basename(query));
    const features = await index.extract(query);
    counts.top1 += Number((await index.search(features))[0]?.id === answer) / queries.length;
    counts.identified +=
      Number((await index.identify(features)).hit?.id === answer) / queries.length;
  }
  return counts;
}

export const retrievalChecks: Check[] = [
  {
    name: 'ukbench tfidf',
    quick: true,
    async *run(data) {
      for (const quantizer of ['exact', 'kd-forest'] as const) {
        const value = await learned(
          data,
          { scoring: 'tfidf', words: 1000, quantizer },
          { verify: false },
        );
        yield {
          name: `N-S, 1,000 words, ${quantizer}, unverified`,
          value,
          floor: 2.83,
          goal: 2.95,
        };
      }
    },
  },
  {
    name: 'ukbench defaults',
    async *run(data) {
      await using index = await ImageIndex.open();
      await index.addAll(data.path('ukbench'));
      const { ns, meanAveragePrecision } = await scoreUkbench(data, index);
      yield { name: 'N-S', value: ns, floor: 3.92, goal: 3.94 };
      yield { name: 'mAP', value: meanAveragePrecision };
    },
  },
  {
    name: 'ukbench words',
    async *run(data) {
      yield {
        name: 'N-S, 8,192 learned words',
        value: await learned(data, { words: 8192 }),
        floor: 3.8,
        goal: 3.89,
      };
    },
  },
  {
    name: 'books',
    quick: true,
    async *run(data) {
      await using index = await ImageIndex.open();
      await index.addAll(data.path('books', 'reference'));
      const alone = await booksTop1(data, index);
      yield { name: 'top-1', value: alone.top1, floor: 0.98, goal: 1 };
      yield { name: 'identified', value: alone.identified };
      await index.addAll(data.path('ukbench'));
      yield {
        name: 'top-1 among ukbench',
        value: (await booksTop1(data, index)).top1,
        floor: 0.98,
        goal: 1,
      };
    },
  },
];
