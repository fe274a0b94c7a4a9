// Prints the number of features of each image whose path comes on standard input.
// Usage: find photos -name '*.jpg' | node examples/pipeline.mjs
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { extractFeatures } from 'visual-words';

await pipeline(
  createInterface({ input: process.stdin }),
  extractFeatures({ maxFeatures: 500 }),
  async function* (results) {
    for await (const { id, features, error } of results) {
      yield `${JSON.stringify({ id, count: features?.count, error: error?.message })}\n`;
    }
  },
  process.stdout,
);
