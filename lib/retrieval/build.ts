import path from 'node:path';
import { RETRIEVAL_SETTINGS } from '../features/sift.js';
import { listSource, processItems, type Skipped } from '../image/source.js';
import { VisualWordsError } from '../runtime/errors.js';
import { isTaken } from '../runtime/files.js';
import { JOB_OPTIONS, type Progress } from '../runtime/jobs.js';
import { custom, pick, settle, toPath } from '../runtime/options.js';
import { learnFromImages } from '../vocabulary/learn.js';
import { Vocabulary, type VocabularyOptions, WORD_SETTINGS } from '../vocabulary/vocabulary.js';
import { INDEX_SETTINGS } from './codec.js';
import type { Context } from './context.js';
import { prepare, storeAll, toRecord } from './ingest.js';
import { openContext } from './open.js';
import type { IndexSettings } from './store.js';

export interface BuildOptions
  extends VocabularyOptions, Partial<Pick<IndexSettings, 'scoring' | 'quantizer'>> {
  /** Where to create the index. Without it, the index is in memory. */
  path?: string | URL;
}

export const BUILD_OPTIONS = {
  path: custom(toPath),
  ...WORD_SETTINGS,
  ...INDEX_SETTINGS,
  ...JOB_OPTIONS,
};

/** Learns a vocabulary from images and indexes them, decoding each once. */
export async function buildContext(
  source: unknown,
  options: unknown,
): Promise<{ context: Context; added: number; skipped: Skipped[] }> {
  const all = settle(BUILD_OPTIONS, options);
  const { path: file, signal } = all;
  if (file !== undefined && (await isTaken(file))) {
    throw new VisualWordsError(
      'SETTINGS_MISMATCH',
      'the file exists, and a vocabulary can be learned only for a new index',
      { file },
    );
  }
  const features = pick(RETRIEVAL_SETTINGS, all);
  const prepared = processItems(await listSource(source, signal), all, 'extracting', (item) =>
    prepare(item, features, { signal }),
  );
  // The index's own drive has room for the descriptors, which the temporary folder may not.
  return learnFromImages(
    prepared,
    { ...all, k: all.words },
    file && path.dirname(file),
    async (learned, parked) => {
      const vocabulary = await Vocabulary.fromLearned(learned, features, all);
      const context = await openContext(file, {
        ...pick(INDEX_SETTINGS, all),
        vocabulary,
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
        for await (const { error } of storeAll(context, records, false)) if (error) throw error;
        return { context, added: parked.length, skipped: learned.training.skipped };
      } catch (error) {
        await context.store.close();
        throw error;
      }
    },
  );
}
