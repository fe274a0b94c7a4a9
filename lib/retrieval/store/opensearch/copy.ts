import { abortable } from '../../../runtime/jobs.js';
import { sqliteLocation } from '../sqlite/client.js';
import type { Cluster } from './cluster.js';
import { type ImageDocument, RECORD_FIELDS, toRecord, toSetAside } from './documents.js';
import { type HeaderDocument, loadHeader, readEmbedder } from './header.js';

/** Replies of a few megabytes. */
const IMAGES_PER_PAGE = 32;

/** Writes the images of a cluster's index, and what it has set aside, into an empty file. */
export async function copyToFile(
  cluster: Cluster,
  document: HeaderDocument,
  file: string,
  signal: AbortSignal,
): Promise<void> {
  const header = await abortable(loadHeader(cluster, document), signal);
  // Stored lists would be left behind under the draft's name.
  const { store } = await sqliteLocation(file, { storesLists: false }).connect(false, () =>
    Promise.resolve(header),
  );
  const pages = cluster.snapshot<ImageDocument>({
    query: { bool: { should: ['id', 'setAsideKey'].map((field) => ({ exists: { field } })) } },
    size: IMAGES_PER_PAGE,
    _source: RECORD_FIELDS,
  });
  const copy = async (): Promise<void> => {
    for await (const page of pages) {
      signal.throwIfAborted();
      await Promise.all(
        page.map(async (source) => {
          if ('entries' in (source as object)) await store.put(toRecord(source), {});
          else await store.changeSetAside([toSetAside(source.entry)], []);
        }),
      );
    }
    // It is entered before any embedding is, so it is read after them all.
    const embedder = await readEmbedder(cluster);
    if (embedder) await store.enterEmbedder(embedder);
  };
  try {
    await abortable(copy(), signal);
  } finally {
    await store.close();
  }
}
