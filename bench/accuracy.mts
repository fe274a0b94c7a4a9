// Usage: npm run accuracy -- <data folder> [--quick] [name...]
import { parseArgs } from 'node:util';
import { classificationChecks } from './accuracy/classification.mjs';
import { copyChecks } from './accuracy/copies.mjs';
import { duplicateChecks } from './accuracy/duplicates.mjs';
import { embeddingChecks } from './accuracy/embedding.mjs';
import { locatingChecks } from './accuracy/locating.mjs';
import { matchingChecks } from './accuracy/matching.mjs';
import { recognitionChecks } from './accuracy/recognition.mjs';
import { retrievalChecks } from './accuracy/retrieval.mjs';
import { twoViewChecks } from './accuracy/two-views.mjs';
import { Data } from './support/data.mjs';

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean' } },
  allowPositionals: true,
});
const [folder, ...names] = positionals;
if (folder === undefined)
  throw new Error('usage: npm run accuracy -- <data folder> [--quick] [name...]');
const data = new Data(folder);

const checks = [
  ...matchingChecks,
  ...twoViewChecks,
  ...locatingChecks,
  ...retrievalChecks,
  ...recognitionChecks,
  ...copyChecks,
  ...duplicateChecks,
  ...classificationChecks,
  ...embeddingChecks,
].filter(
  ({ name, quick }) =>
    (quick === true || values.quick !== true) &&
    (names.length === 0 || names.some((each) => name.includes(each))),
);
if (checks.length === 0) throw new Error(`no check is named ${names.join(' or ')}`);

for (const check of checks) {
  for await (const { name, value, floor, ceiling, goal } of check.run(data)) {
    const passed = value >= (floor ?? -Infinity) && value <= (ceiling ?? Infinity);
    const bounds = Object.entries({ floor, ceiling, goal }).flatMap(([kind, bound]) =>
      bound === undefined ? [] : `${kind} ${bound}`,
    );
    console.log(
      `${passed ? 'ok  ' : 'FAIL'} ${`${check.name}: ${name}`.padEnd(72)} ${String(Number(value.toPrecision(4))).padStart(8)}  ${bounds.join(', ')}`,
    );
    if (!passed) process.exitCode = 1;
  }
}
