import { EMBEDDER, type Embedder } from '../features/embedder.js';
import { RETRIEVAL_SETTINGS } from '../features/sift.js';
import { EXCLUDE_OPTIONS, type FolderFilter, exclusionOf } from '../image/exclude.js';
import type { PassedOver } from '../image/folder.js';
import { IMAGE_OPTIONS, quietly } from '../image/options.js';
import { listSource, processItems, type Skipped } from '../image/source.js';
import { VisualWordsError } from '../runtime/errors.js';
import type { Progress } from '../runtime/jobs.js';
import { pick, type Checked } from '../runtime/options.js';
import { learnFromImages } from '../vocabulary/learn.js';
import { Vocabulary, type VocabularyOptions, WORD_SETTINGS } from '../vocabulary/vocabulary.js';
import { INDEX_SETTINGS } from './codec.js';
import type { Context } from './context.js';
import { prepare, storeAll, toRecord } from './ingest.js';
import { openContext } from './open.js';
import type { IndexSettings, IndexLocation } from './store/store.js';

export interface BuildOptions
  extends
    VocabularyOptions,
    FolderFilter,
    Partial<Pick<IndexSettings, 'scoring' | 'quantizer' | 'signatureBits'>> {
  /** Where to create the index. Without it, the index is in memory. */
  path?: string | URL;
  /** A model whose embeddings join the words. */
  embedder?: Embedder;
}

export const BUILD_OPTIONS = {
  ...WORD_SETTINGS,
  ...INDEX_SETTINGS,
  embedder: EMBEDDER,
  ...EXCLUDE_OPTIONS,
  ...IMAGE_OPTIONS,
};

/** Learns a vocabulary from images and indexes them, decoding each once. */
export async function buildContext(
  location: IndexLocation,
  source: unknown,
  all: Checked<typeof BUILD_OPTIONS>,
): Promise<{ context: Context; added: number; skipped: Skipped[]; passedOver: PassedOver }> {
  const { signal, embedder } = all;
  location.checkSettings?.(all);
  if (await location.exists()) {
    throw new VisualWordsError(
      'SETTINGS_MISMATCH',
      'something is already there, and a vocabulary can be learned only for a new index',
      { file: location.name },
    );
  }
  const features = pick(RETRIEVAL_SETTINGS, all);
  const passedOver: PassedOver = {};
  const items = await listSource(source, signal, {
    excludes: exclusionOf(all.exclude),
    passedOver,
  });
  const prepared = processItems(items, all, 'extracting', (item) =>
    prepare(item, features, { ...quietly(all), embedder }),
  );
  return learnFromImages(
    prepared,
    { ...all, k: all.words },
    location.folder,
    async (learned, parked) => {
      const vocabulary = await Vocabulary.fromLearned(learned, features, all);
      const context = await openContext(location, {
        ...pick(INDEX_SETTINGS, all),
        vocabulary,
        embedder,
        preload: false,
        signal,
      });
      try {
        const job = {
          signal,
          onProgress:
            all.onProgress &&
            ((progress: Progress): void => all.onProgress?.({ ...progress, total: parked.length })),
        };
        const records = processItems(parked, job, 'indexing', async (item) => ({
          record: await toRecord(context, item.id, item, { signal }),
        }));
        for await (const { error } of storeAll(context, records, signal)) if (error) throw error;
        return { context, added: parked.length, skipped: learned.training.skipped, passedOver };
      } catch (error) {
        await context.store.close();
        throw error;
      }
    },
  );
}
