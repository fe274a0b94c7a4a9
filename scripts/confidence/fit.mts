// Usage: npm run confidence. Prints the weights of lib/retrieval/confidence.ts, by maximum likelihood on
// rendered collections of freely licensed pictures. Every other item of each is indexed.
// With `-- --embedder` it fits the weights of the embedding's terms to DINOv2-small, and keeps the rest.
import { cachedDinov2 } from '../../bench/support/embedder.mjs';
import {
  type Case,
  EMBEDDING_TERMS,
  oddsBy,
  type Terms,
  termsOf,
  WEIGHTS,
} from '../../dist/retrieval/confidence.js';
import { gather } from '../../dist/retrieval/identify.js';
import { addItems } from '../../dist/retrieval/ingest.js';
import { openContext } from '../../dist/retrieval/open.js';
import { QUERY_OPTIONS, withPrepared } from '../../dist/retrieval/search.js';
import type { Where } from '../../dist/retrieval/store/metadata.js';
import { sqliteLocation } from '../../dist/retrieval/store/sqlite/client.js';
import { checkOptions } from '../../dist/runtime/options.js';
import { collect, mapAll } from '../../dist/runtime/streams.js';
import { renderCollections } from './material.mjs';

/** One query, with the terms of its likeliest candidates and which of them is right, or -1. */
interface Trial {
  candidates: Case[];
  right: number;
}

const TESTS = ['shares', 'print', 'setting'] as const;
const CANDIDATES = 8;
const [STEPS, RATE, SHRINKAGE] = [1500, 0.1, 0.02];
/** Real strangers look more alike than rendered ones, so an embedding gets only this share of its fit. */
const EMBEDDING_TRUST = 0.3;
/** Without colour, flavours that differ only in it cannot be told apart. */
const FLAVOURED = ['cartons', 'labels'];

const embedder = process.argv.includes('--embedder') ? await cachedDinov2() : undefined;

const isFitted = (test: keyof Terms, k: number): boolean =>
  (test !== 'print' && k >= WEIGHTS[test].length - EMBEDDING_TERMS) === (embedder !== undefined);

async function trialsOf(name: string, items: string[][]): Promise<Trial[]> {
  const context = await openContext(sqliteLocation(undefined), { embedder });
  const known = items.flatMap(([image], i) =>
    i % 2 === 0 ? { id: String(i), image, given: { metadata: { i } } } : [],
  );
  await collect(addItems(context, known, {}));
  // The embedder is slow, and its few weights need only one view of each item.
  const queries = items.flatMap((files, i) =>
    files.slice(1, embedder && 2).map((file) => ({ file, i })),
  );
  const trials = await mapAll(queries, 4, ({ file, i }) => {
    const some = (count: number, step: number): Where => ({
      i: Array.from({ length: count }, (_, j) => (i - (i % 2) + j * step) % items.length),
    });
    const ways = [
      {},
      { where: some(10, 2) },
      { where: some(1 + (i % 3), 10) },
      ...(FLAVOURED.includes(name) ? [] : [{ colour: false }]),
    ];
    return withPrepared(context, file, checkOptions(QUERY_OPTIONS), (prepared) =>
      mapAll(ways, 1, async (options): Promise<Trial> => {
        const findings = await gather(context, prepared, checkOptions(QUERY_OPTIONS, options));
        const ids = findings.map(({ hit }) => hit.id);
        const candidates = termsOf(findings, ids).slice(0, CANDIDATES);
        return { candidates, right: ids.slice(0, CANDIDATES).indexOf(String(i)) };
      }),
    );
  });
  await context.store.close();
  return trials.flat();
}

const zeros = (): Terms => ({
  shares: WEIGHTS.shares.map(() => 0),
  print: WEIGHTS.print.map(() => 0),
  setting: WEIGHTS.setting.map(() => 0),
});

/** Of the negative log-likelihood of the right answers. */
function gradientOf(trials: readonly Trial[], weights: Terms): Terms {
  const gradient = zeros();
  for (const { candidates, right } of trials) {
    const odds = candidates.map((terms) => oddsBy(terms, weights));
    const total = odds.reduce((sum, { all }) => sum + all, 1);
    for (const [i, { all, shares, print, setting }] of odds.entries()) {
      const error = all / total - Number(i === right);
      const either = all / (print + setting) ** 2;
      const slopes = { shares: all / shares, print: either * print, setting: either * setting };
      for (const test of TESTS)
        candidates[i]?.[test].forEach(
          (term, k) => (gradient[test][k] = (gradient[test][k] ?? 0) + error * slopes[test] * term),
        );
    }
  }
  return gradient;
}

/** Adam (Kingma and Ba 2015). It starts from the present weights, since the likelihood has several peaks. */
function fit(trials: readonly Trial[]): Terms {
  const [weights, means, squares] = [{ ...WEIGHTS }, zeros(), zeros()];
  for (let step = 1; step <= STEPS; step++) {
    const gradient = gradientOf(trials, weights);
    for (const test of TESTS) {
      weights[test] = weights[test].map((weight, k) => {
        if (!isFitted(test, k)) return weight;
        const slope = (gradient[test][k] ?? 0) + 2 * SHRINKAGE * weight;
        const mean = (means[test][k] = 0.9 * (means[test][k] ?? 0) + 0.1 * slope);
        const square = (squares[test][k] = 0.99 * (squares[test][k] ?? 0) + 0.01 * slope ** 2);
        return weight - (RATE * (1 - step / STEPS) * mean) / (Math.sqrt(square) + 1e-9);
      });
    }
  }
  return weights;
}

const trials: Trial[] = [];
for (const [name, items] of await renderCollections('out/confidence'))
  trials.push(...(await trialsOf(name, items)));
const weights = fit(trials);
for (const test of TESTS) {
  const own = weights[test].map((weight, k) =>
    embedder && isFitted(test, k) ? EMBEDDING_TRUST * weight : weight,
  );
  console.log(`${test}: [${own.map((weight) => Number(weight.toFixed(2))).join(', ')}],`);
}
