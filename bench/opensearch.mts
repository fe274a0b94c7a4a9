// Prints the measurements of docs/opensearch.md, and fails if the cluster is the less accurate by over 0.05.
// Usage: npm run bench:opensearch -- <data folder> [images...]
import { setTimeout as sleep } from 'node:timers/promises';
import type { ImageIndex } from 'visual-words';
import { openIndex } from 'visual-words/opensearch';
import { openContext } from '../dist/retrieval/open.js';
import { keyOf, toDocument } from '../dist/retrieval/store/opensearch/documents.js';
import { CLUSTER_OPTIONS, clusterLocation } from '../dist/retrieval/store/opensearch/location.js';
import { checkOptions } from '../dist/runtime/options.js';
import { nsOf, openAmongDistractors } from './speed/scale.mjs';
import { Data } from './support/data.mjs';
import { median, sum } from './support/maths.mjs';
import { distractors } from './support/packed-distractors.mjs';

const [folder = '', ...given] = process.argv.slice(2);
const sizes = given.length > 0 ? given.map(Number) : [1000, 100_000];
const data = new Data(folder);
const url = `${process.env.VISUAL_WORDS_TEST_CLUSTER ?? ''}/bench`;

interface Statistics {
  search: { query_time_in_millis: number };
  segments: { file_sizes: Record<string, { size_in_bytes: number } | undefined>; count: number };
}

async function statistics(): Promise<Statistics> {
  const reply = await fetch(`${url}/_stats?include_segment_file_sizes`);
  return ((await reply.json()) as { _all: { primaries: Statistics } })._all.primaries;
}

/** Of the live segments. Those that a merge has replaced stay on the disk for a while. */
function bytesOf(
  { segments: { file_sizes } }: Statistics,
  kinds = Object.keys(file_sizes),
): number {
  return sum(kinds.map((kind) => file_sizes[kind]?.size_in_bytes ?? 0));
}

async function timeSearches(index: ImageIndex): Promise<string> {
  const queries = data.files('ukbench').filter((_, i) => i % 10 === 0);
  const [before, times] = [await statistics(), [] as number[]];
  for (const query of queries) {
    const start = performance.now();
    await index.search(query);
    times.push(performance.now() - start);
  }
  const engine =
    (await statistics()).search.query_time_in_millis - before.search.query_time_in_millis;
  return `${median(times).toFixed(0)} ms, in the engine's query phase ${(engine / queries.length).toFixed(1)} ms`;
}

/** The server takes distractors faster without the refresh that ends each of the library's requests. */
async function fillUp(size: number): Promise<void> {
  const context = await openContext(clusterLocation(url, checkOptions(CLUSTER_OPTIONS)), {});
  const lines: string[] = [];
  const send = async (): Promise<void> => {
    const [headers, body] = [{ 'content-type': 'application/x-ndjson' }, lines.splice(0).join('')];
    const reply = await fetch(`${url}/_bulk`, { method: 'POST', headers, body });
    const { errors } = (await reply.json()) as { errors?: boolean };
    if (errors !== false) throw new Error('the server refused distractors');
  };
  for await (const record of distractors(context, data, size)) {
    const action = { index: { _id: keyOf(record.id) } };
    if (lines.push(`${JSON.stringify(action)}\n${JSON.stringify(toDocument(record))}\n`) === 100)
      await send();
  }
  if (lines.length > 0) await send();
  await context.store.close();
  // A large index is mostly in large segments. A merge outlasts a request, so it is asked for as a task.
  await fetch(`${url}/_refresh`, { method: 'POST' });
  await fetch(`${url}/_forcemerge?max_num_segments=1&wait_for_completion=false`, {
    method: 'POST',
  });
  do {
    await sleep(2000);
    await fetch(`${url}/_refresh`, { method: 'POST' });
  } while ((await statistics()).segments.count > 1);
}

await using cluster = await openIndex(url, { shards: 1, replicas: 0 });
await fillUp(0);
const empty = bytesOf(await statistics());
const photos = data.files('ukbench');
const start = performance.now();
await cluster.addAll(photos);
console.log(
  `${((1000 * photos.length) / (performance.now() - start)).toFixed(0)} files added a second`,
);
for (const size of sizes) {
  await fillUp(size);
  const { images, features } = await cluster.info();
  const merged = await statistics();
  const each = (bytes = 0): string => `${(bytes / images / 1000).toFixed(1)} kB`;
  console.log(`${images} images of ${Math.round(features / images)} features`);
  console.log(
    `  an image: ${each(bytesOf(merged) - empty)}, of which terms ${each(bytesOf(merged, ['doc', 'tim']))}`,
  );
  await using embedded = await openAmongDistractors(data, size);
  const [ours, theirs] = [await nsOf(embedded, photos), await nsOf(cluster, photos)];
  console.log(`  N-S: embedded ${ours}, OpenSearch ${theirs}`);
  console.log(`  a search: ${await timeSearches(cluster)}`);
  if (ours - theirs > 0.05) process.exitCode = 1;
}
