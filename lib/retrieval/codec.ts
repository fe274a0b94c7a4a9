import { hash } from 'node:crypto';
import { DESCRIPTOR_DIMS, type Features, workingPixel } from '../features/features.js';
import { checkRevision, currentRevisions } from '../features/kinds.js';
import { RETRIEVAL_SETTINGS, type SiftSettings } from '../features/sift.js';
import { type Handle, release } from '../runtime/addon.js';
import { packModel, restoreModel, type Stored } from '../formats/container.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { takeFloats, toMatrix, withMatrix } from '../runtime/matrix.js';
import { choice, pick, checkOptions } from '../runtime/options.js';
import { type Lease, Shared } from '../runtime/shared.js';
import { QUANTIZER, Vocabulary } from '../vocabulary/vocabulary.js';
import { calls } from './calls.js';
import type { Encoded, Header, IndexSettings } from './store/store.js';

export const INDEX_SETTINGS = {
  scoring: choice(['asmk', 'tfidf'], 'asmk', 'how images are ranked'),
  quantizer: QUANTIZER,
  ...RETRIEVAL_SETTINGS,
};

/** The only width that the core has. Format 1 has it too, without saying so. */
const SIGNATURE_BITS = 128;

const MODEL_KIND = 'index model';

/** A query's features go to several words, since a match may have fallen just across a border. */
const QUERY_ASSIGNMENTS = 5;

const models = new WeakMap<Vocabulary, Uint8Array>();

async function modelOf(vocabulary: Vocabulary): Promise<Uint8Array> {
  const axes = await takeFloats(await runJob(() => calls().signatureAxes({ seed: 1 })));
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
  const model = models.get(vocabulary) ?? (await modelOf(vocabulary));
  models.set(vocabulary, model);
  return {
    settings: { ...settings, words: vocabulary.size, signatureBits: SIGNATURE_BITS },
    model,
  };
}

interface Parts {
  settings: Readonly<IndexSettings>;
  vocabulary: Vocabulary;
  encoder: Handle<'encoder'>;
}

function loadParts({ settings, model }: Header, name: string): Promise<Parts> {
  return restoreModel(model, name, MODEL_KIND, async (stored) => {
    const { words, signatureBits = SIGNATURE_BITS, ...rest } = settings as Partial<IndexSettings>;
    checkRevision('sift', stored.revisions, name);
    if (signatureBits !== SIGNATURE_BITS) {
      const reason = `the index has signatures of ${signatureBits} bits, from a later release`;
      throw new VisualWordsError('NEWER_VERSION', reason, { file: name });
    }
    const { scoring, quantizer: method } = checkOptions(INDEX_SETTINGS, rest);
    const vocabulary = await Vocabulary.restore(stored.vocabulary as Stored);
    if (vocabulary.size !== words) throw invalid('words', String(vocabulary.size), words);
    const encoder = await withMatrix(toMatrix(stored.axes, 'axes'), (axes) =>
      runJob(() =>
        calls().createEncoder({ quantizer: vocabulary.quantizer, method, axes, scoring }),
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

  #encode(
    features: Features,
    assignments: number,
    mirror: boolean,
    { signal }: JobOptions,
  ): Promise<Encoded> {
    return runJob(
      () =>
        calls().encode({
          encoder: this.encoder,
          features,
          pixel: workingPixel(features),
          assignments,
          mirror,
        }),
      { signal },
    );
  }

  forStorage(features: Features, job: JobOptions): Promise<Encoded> {
    return this.#encode(features, 1, false, job);
  }

  forQuery(features: Features, mirror: boolean, job: JobOptions): Promise<Encoded> {
    return this.#encode(features, QUERY_ASSIGNMENTS, mirror, job);
  }

  mirrorStored({ postings, sketch }: Encoded, { signal }: JobOptions): Promise<Encoded> {
    return runJob(() => calls().mirrorStored({ encoder: this.encoder, postings, sketch }), {
      signal,
    });
  }

  close(): void {
    this.#lease?.giveBack();
    this.#lease = undefined;
  }
}
