// Gives images the vectors that they lack, as those of format 1 or from before an embedder do. Nothing else of them changes.
import { describeFocus, describeVectors } from '../../features/describe.js';
import { isCurrent, revisionsOf, STORED_NAMES, VECTOR_NAMES } from '../../features/vectors.js';
import { type EncodedImage, loadImage } from '../../image/input.js';
import { type ImageOptions, quietly } from '../../image/options.js';
import { processItems, type Skipped } from '../../image/source.js';
import { VisualWordsError } from '../../runtime/errors.js';
import { collect } from '../../runtime/streams.js';
import { type Context, forIndex } from '../context.js';
import { putRecord, storeAll } from '../ingest.js';
import { digestOf } from '../stamps.js';
import { allEntries, type ImageRecord, type StoredEntry } from '../store/store.js';

export function lacksVectors({ embedding }: Context, { revisions }: StoredEntry): boolean {
  return (embedding ? STORED_NAMES : VECTOR_NAMES).some((name) => !isCurrent(revisions, name));
}

/** A file that cannot be read now is given back, and keeps its entry as it is. */
export async function fillIn(
  context: Context,
  files: ReadonlySet<string>,
  options: ImageOptions,
): Promise<Skipped[]> {
  if (files.size === 0) return [];
  const { store, codec } = context;
  const job = forIndex(context, quietly(options));
  const revisions = new Map<string, string>();
  for await (const entry of allEntries(store))
    if (files.has(entry.id) && lacksVectors(context, entry))
      revisions.set(entry.id, entry.revision);

  const items = Array.from(revisions.keys(), (id) => ({ id }));
  const records = processItems(items, options, 'updating', async ({ id }) => {
    const [record, image] = [await store.load(id), await loadImage(id, job.signal)];
    if (record?.digest !== (await digestOf((image as EncodedImage).bytes)))
      throw new VisualWordsError('IO', 'it has changed meanwhile', { file: id });
    const { focus } = record;
    const fresh = focus
      ? (await describeFocus(image, codec.features, () => focus, job)).vectors
      : await describeVectors(image, codec.features, job);
    if (fresh.embedding) await context.embedding?.enter();
    // An embedding outlives a sync that has no embedder.
    const vectors = { ...record.vectors, ...fresh };
    return {
      record: { ...record, vectors, revisions: { ...record.revisions, ...revisionsOf(fresh) } },
    };
  });
  const put = (record: ImageRecord): Promise<boolean> =>
    putRecord(store, record, { expected: revisions.get(record.id), batched: true });
  const outcomes = await collect(storeAll(context, records, job.signal, put));
  return outcomes.flatMap(({ id, error }) => (error ? { id, error } : []));
}
