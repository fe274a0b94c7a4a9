import { tmpdir } from 'node:os';
import { DESCRIPTOR_DIMS, type Features } from '../features/features.js';
import type { Outcome, Skipped } from '../image/source.js';
import type { NativeMatrix } from '../runtime/addon.js';
import { VisualWordsError } from '../runtime/errors.js';
import type { Matrix } from '../runtime/matrix.js';
import { Spill } from '../runtime/spill.js';
import { type Clustering, KMeansRun } from './kmeans.js';

/** What a vocabulary was learned from. */
export interface TrainingSummary {
  images: number;
  /** Descriptors that were clustered: all of them, or a sample. */
  descriptors: number;
  skipped: Skipped[];
}

export interface Learned {
  centres: NativeMatrix;
  training: TrainingSummary;
}

// A sample of up to this many descriptors is held in memory. Where that would be too few for the
// number of words, all of them are streamed from disk instead.
const MOST_SAMPLED = 750_000;
const LEAST_SAMPLED = 100_000;
const PER_WORD = { wanted: 300, least: 40 };

export const SAMPLE_RULE = `from images, ${PER_WORD.wanted} for each word, between ${LEAST_SAMPLED} and ${MOST_SAMPLED}; all of them above ${MOST_SAMPLED / PER_WORD.least} words`;

export function defaultSample(words: number): number {
  return PER_WORD.least * words > MOST_SAMPLED
    ? Infinity
    : Math.min(MOST_SAMPLED, Math.max(LEAST_SAMPLED, PER_WORD.wanted * words));
}

export function learnFromDescriptors(data: unknown, settings: Clustering): Promise<Learned> {
  return KMeansRun.train(data, settings, async (run) => ({
    centres: await run.centres(true),
    training: { images: 0, descriptors: run.points, skipped: [] },
  }));
}

/**
 * Parks the features of every image on disk and learns centres from them. `use` gets those
 * features back, so that no image has to be decoded again.
 */
export async function learnFromImages<Item extends { features: Features }, T>(
  outcomes: AsyncIterable<Outcome<Item>>,
  settings: Clustering,
  folder: string | undefined,
  use: (learned: Learned, parked: Spill<Item & { id: string }>) => Promise<T>,
): Promise<T> {
  const parked = await Spill.create<Item & { id: string }>(folder ?? tmpdir());
  try {
    const skipped: Skipped[] = [];
    let total = 0;
    for await (const outcome of outcomes) {
      if (outcome.error) {
        skipped.push({ id: outcome.id, error: outcome.error });
      } else {
        total += outcome.features.count;
        await parked.add(outcome);
      }
    }
    if (total < settings.k) {
      const why = skipped[0]
        ? ` (${skipped.length} could not be read; the first: ${skipped[0].error.message})`
        : '';
      throw new VisualWordsError(
        'TOO_LITTLE_DATA',
        `${parked.length} images gave ${total} descriptors, too few for ${settings.k} words${why}`,
      );
    }
    async function* batches(): AsyncGenerator<Matrix, void, undefined> {
      for await (const { features } of parked)
        yield { data: features.descriptors, dims: DESCRIPTOR_DIMS };
    }
    const sample = settings.sample ?? defaultSample(settings.k);
    const { centres, training } = await learnFromDescriptors(batches, {
      ...settings,
      sample: Math.min(sample, total <= MOST_SAMPLED ? total : Infinity),
    });
    return await use(
      { centres, training: { ...training, images: parked.length, skipped } },
      parked,
    );
  } finally {
    await parked.close();
  }
}
