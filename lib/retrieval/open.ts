import { EMBEDDER, type Embedder } from '../features/embedder.js';
import { discard } from '../runtime/addon.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { abortable, JOB_OPTIONS, type JobOptions } from '../runtime/jobs.js';
import { checkOptions, custom, flag, isPath, pick, toPath } from '../runtime/options.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { Codec, INDEX_SETTINGS, makeHeader } from './codec.js';
import type { Context } from './context.js';
import { IndexEmbedder } from './embedding.js';
import type { IndexSettings, IndexLocation } from './store/store.js';

export interface OpenOptions extends Partial<Omit<IndexSettings, 'words'>>, JobOptions {
  /** A vocabulary or its file. Without it, a new index has the built-in one. */
  vocabulary?: Vocabulary | string | URL;
  /** A model whose embeddings join the words. An index keeps to the first that it is given images with. */
  embedder?: Embedder;
  /** Refuse every change. */
  readOnly?: boolean;
  /** Create the index if there is none, unless `readOnly`. */
  create?: boolean;
  /** Load the inverted lists now and not at the first search. A process that only writes needs none. */
  preload?: boolean;
}

export const OPEN_OPTIONS = {
  ...INDEX_SETTINGS,
  vocabulary: custom((value, name) => {
    if (value instanceof Vocabulary) return value;
    if (isPath(value)) return toPath(value, name);
    throw invalid(name, 'a Vocabulary or the path of one', value);
  }),
  embedder: EMBEDDER,
  readOnly: flag(false),
  create: flag(true),
  preload: flag(true),
  ...JOB_OPTIONS,
};

export function settingsMismatch(file: string | undefined, what: string): VisualWordsError {
  return new VisualWordsError(
    'SETTINGS_MISMATCH',
    `the index was created with ${what}; leave that setting out, or make a new index`,
    { file },
  );
}

async function checkAgreement(
  { settings, vocabulary }: Codec,
  file: string | undefined,
  given: OpenOptions,
  wanted?: Vocabulary,
): Promise<void> {
  for (const [name, value] of Object.entries(pick(INDEX_SETTINGS, given))) {
    const stored = settings[name as keyof IndexSettings];
    if (stored !== value)
      throw settingsMismatch(file, `${name}: ${String(stored)}, not ${String(value)}`);
  }
  if (wanted && !(await vocabulary.equals(wanted)))
    throw settingsMismatch(file, 'another vocabulary');
}

/** Opens or creates an index. Only the settings that are given must agree with an existing one. */
export async function openContext(location: IndexLocation, options: OpenOptions): Promise<Context> {
  const { readOnly, create, preload, signal, embedder } = checkOptions(OPEN_OPTIONS, options);
  const wanted = isPath(options.vocabulary)
    ? await Vocabulary.load(options.vocabulary)
    : options.vocabulary;
  signal?.throwIfAborted();
  const { store, header } = await location.connect(
    readOnly,
    create && !readOnly
      ? async () => makeHeader(wanted ?? (await Vocabulary.builtin()), options)
      : undefined,
    signal,
  );
  const opening = Codec.open(header, location.name ?? 'the index');
  try {
    const [codec] = await abortable(Promise.all([opening, preload && store.preload()]), signal);
    discard([header.model]);
    await checkAgreement(codec, location.name, options, wanted);
    const embedding = embedder && new IndexEmbedder(embedder, store, location.name);
    await embedding?.forQueries();
    return { store, codec, embedding };
  } catch (error) {
    opening.then(
      (codec) => {
        codec.close();
      },
      () => undefined,
    );
    await store.close();
    throw error;
  }
}
