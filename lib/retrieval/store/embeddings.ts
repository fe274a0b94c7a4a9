// Embeddings in the native core, for every store.
import { release } from '../../runtime/addon.js';
import { runJob, URGENT } from '../../runtime/jobs.js';
import { calls, type EmbeddingTable } from '../calls.js';
import { keysOf } from './lists.js';
import type { Ranked } from './store.js';

export interface Embedded {
  key: number;
  embedding: Uint8Array;
}

/** The next state of a table, which is used up. The added keys ascend, past all that it has. */
export async function changedTable(
  table: EmbeddingTable,
  removed: readonly number[],
  added: readonly Embedded[],
): Promise<EmbeddingTable> {
  const next = await runJob(
    () =>
      calls().changeEmbeddingTable({
        table: table.handle,
        removed: Float64Array.from(removed),
        added: keysOf(added),
        rows: Buffer.concat(added.map(({ embedding }) => embedding)),
      }),
    URGENT,
  );
  release(table.handle);
  return next;
}

/** The images whose embeddings are nearest to the query's, with their cosines as scores. */
export function nearestIn(
  table: EmbeddingTable,
  query: Uint8Array,
  top: number,
  allowed?: Float64Array,
): Promise<Ranked[]> {
  return runJob(
    () => calls().searchEmbeddingTable({ table: table.handle, query, top, allowed }),
    URGENT,
  );
}

/** The cosines of a few images that are in no table. An embedding of another width counts as none. */
export async function nearestAmong(
  images: readonly Embedded[],
  query: Uint8Array,
): Promise<Ranked[]> {
  const table = await changedTable(
    calls().createEmbeddingTable({ dims: query.length }),
    [],
    images.filter(({ embedding }) => embedding.length === query.length),
  );
  try {
    return await nearestIn(table, query, Infinity);
  } finally {
    release(table.handle);
  }
}
