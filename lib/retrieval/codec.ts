import { hash } from 'node:crypto';
import { DESCRIPTOR_DIMS, type Features, workingPixel } from '../features/features.js';
import { checkRevision, currentRevisions } from '../features/kinds.js';
import { RETRIEVAL_SETTINGS, type SiftSettings } from '../features/sift.js';
import { type Handle, release } from '../runtime/addon.js';
import { packModel, restoreModel, type Stored } from '../formats/container.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { takeFloats, toMatrix, withMatrix } from '../runtime/matrix.js';
import { choice, oneOf, pick, checkOptions } from '../runtime/options.js';
import { type Lease, Shared } from '../runtime/shared.js';
import { QUANTIZER, Vocabulary } from '../vocabulary/vocabulary.js';
import { calls } from './calls.js';
import { postingsOf } from './store/lists.js';
import type { Encoded, Header, ImageRecord, IndexSettings } from './store/store.js';

export const INDEX_SETTINGS = {
  scoring: choice(['asmk', 'tfidf'], 'asmk', 'how images are ranked'),
  quantizer: QUANTIZER,
  signatureBits: oneOf([64, 80, 96, 112, 128], 80, 'bits kept of each feature; fewer save disk'),
  ...RETRIEVAL_SETTINGS,
};

/** Format 1 does not say its width. */
const FIRST_SIGNATURE_BITS = 128;

const MODEL_KIND = 'index model';

/** A query's features go to several words, since a match may have fallen just across a border. */
const QUERY_ASSIGNMENTS = 5;

/** The one that was last made for each vocabulary. */
const models = new WeakMap<Vocabulary, { bits: number; model: Promise<Uint8Array> }>();

async function modelOf(vocabulary: Vocabulary, signatureBits: number): Promise<Uint8Array> {
  const { quantizer } = vocabulary;
  const axes = await takeFloats(
    await runJob(() => calls().signatureAxes({ quantizer, signatureBits, seed: 1 })),
  );
  return packModel(MODEL_KIND, {
    vocabulary: await vocabulary.store(),
    axes,
    revisions: currentRevisions(),
  });
}

/** The header of a new index. Features are extracted as the vocabulary's were, unless `given`. */
export async function makeHeader(
  vocabulary: Vocabulary,
  given: Partial<IndexSettings>,
): Promise<Header> {
  if (vocabulary.dims !== DESCRIPTOR_DIMS)
    throw invalid("the vocabulary's width", String(DESCRIPTOR_DIMS), vocabulary.dims, RangeError);
  const settings = checkOptions(INDEX_SETTINGS, {
    ...vocabulary.features,
    ...pick(INDEX_SETTINGS, given),
  });
  if (settings.rootSift !== (vocabulary.features.rootSift ?? settings.rootSift)) {
    throw new VisualWordsError(
      'SETTINGS_MISMATCH',
      `the vocabulary is for rootSift: ${String(!settings.rootSift)}; learn one from your images to use the other kind`,
    );
  }
  const [bits, known] = [settings.signatureBits, models.get(vocabulary)];
  const model = known?.bits === bits ? known.model : modelOf(vocabulary, bits);
  models.set(vocabulary, { bits, model });
  // Indexes that are created at once share the work, but a fault is not kept for later ones.
  model.catch(() => models.delete(vocabulary));
  return { settings: { ...settings, words: vocabulary.size }, model: await model };
}

interface Parts {
  settings: Readonly<IndexSettings>;
  vocabulary: Vocabulary;
  encoder: Handle<'encoder'>;
}

function loadParts({ settings, model }: Header, name: string): Promise<Parts> {
  return restoreModel(model, name, MODEL_KIND, async (stored) => {
    const {
      words,
      signatureBits = FIRST_SIGNATURE_BITS,
      ...rest
    } = settings as Partial<IndexSettings>;
    checkRevision('sift', stored.revisions, name);
    const { scoring, quantizer: method } = checkOptions(INDEX_SETTINGS, { ...rest, signatureBits });
    const vocabulary = await Vocabulary.restore(stored.vocabulary as Stored);
    if (vocabulary.size !== words) throw invalid('words', String(vocabulary.size), words);
    const encoder = await withMatrix(toMatrix(stored.axes, 'axes'), (axes) =>
      runJob(() =>
        calls().createEncoder({
          quantizer: vocabulary.quantizer,
          method,
          axes,
          signatureBits,
          scoring,
        }),
      ),
    );
    return { settings: Object.freeze({ ...settings, signatureBits }), vocabulary, encoder };
  });
}

/** Indexes with equal headers need only one copy of the vocabulary and its search structure. */
const parts = new Shared<Parts>(({ encoder }) => {
  release(encoder);
});

/** Turns features into what one index stores and is queried with. */
export class Codec {
  readonly settings: Readonly<IndexSettings>;
  readonly vocabulary: Vocabulary;
  readonly features: SiftSettings;
  #lease: Lease<Parts> | undefined;

  private constructor(lease: Lease<Parts>) {
    this.#lease = lease;
    this.settings = lease.value.settings;
    this.vocabulary = lease.value.vocabulary;
    this.features = pick(RETRIEVAL_SETTINGS, this.settings);
  }

  static async open(header: Header, name: string): Promise<Codec> {
    const key = hash('sha256', header.model) + JSON.stringify(header.settings);
    const lease = await parts.lease(key, () => loadParts(header, name));
    return new Codec(lease);
  }

  private get encoder(): Handle<'encoder'> {
    if (this.#lease === undefined) throw new VisualWordsError('CLOSED', 'the index is closed');
    return this.#lease.value.encoder;
  }

  /** Builds what finds the nearest words, which the first image would otherwise wait for. */
  async preload(): Promise<void> {
    await runJob(() => calls().warmUp({ encoder: this.encoder }));
  }

  /** The image's packed sketch. */
  forStorage(features: Features, { signal }: JobOptions): Promise<Uint8Array> {
    const pixel = workingPixel(features);
    return runJob(() => calls().pack({ encoder: this.encoder, features, pixel }), {
      signal,
    });
  }

  forQuery(features: Features, mirror: boolean, { signal }: JobOptions): Promise<Encoded> {
    const query = {
      features,
      pixel: workingPixel(features),
      assignments: QUERY_ASSIGNMENTS,
      mirror,
    };
    return runJob(() => calls().encode({ encoder: this.encoder, ...query }), { signal });
  }

  /** A stored image as a query, and with `mirror` as a flipped one too. */
  async forStored(
    record: ImageRecord,
    mirror: boolean,
    { signal }: JobOptions,
  ): Promise<Encoded[]> {
    const query = { ...postingsOf(record, this.settings), sketch: record.sketch };
    if (!mirror) return [query];
    const flipping = runJob(() => calls().mirrorStored({ encoder: this.encoder, ...query }), {
      signal,
    });
    return [query, await flipping];
  }

  close(): void {
    this.#lease?.giveBack();
    this.#lease = undefined;
  }
}
