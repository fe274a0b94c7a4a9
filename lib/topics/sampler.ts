import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Handle, release } from '../runtime/addon.js';
import { VisualWordsError } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { type Matrix, takeFloats } from '../runtime/matrix.js';
import type { AnyIterable } from '../runtime/streams.js';
import { calls } from './calls.js';
import { type Grid, shapeOf, type TopicMap, type TopicTraining } from './documents.js';
import type { SamplerSettings } from './settings.js';

const SWEEPS_PER_REPORT = 5;
/** Words that are copied without letting the event loop run. */
const WORDS_PER_TURN = 500_000;

export interface Trained extends Pick<TopicTraining, 'documents' | 'logLikelihood'> {
  phi: Matrix<Float32Array>;
  settings: SamplerSettings;
}

function pacer(): (words: number) => Promise<void> | undefined {
  let since = 0;
  return (words) => {
    if ((since += words + 1000) < WORDS_PER_TURN) return undefined;
    since = 0;
    return nextTurn();
  };
}

/** `settingsOf` is called once all of the documents have been read. */
export async function trainSampler(
  grids: AnyIterable<Grid & Pick<TopicMap, 'area'>>,
  settingsOf: () => SamplerSettings,
  { signal, onProgress }: JobOptions,
): Promise<Trained> {
  const corpus = calls().createCorpus({});
  const held: Handle[] = [corpus];
  const pace = pacer();
  try {
    const shapes: Omit<TopicMap, 'theta' | 'topics'>[] = [];
    for await (const grid of grids) {
      signal?.throwIfAborted();
      calls().addToCorpus({ ...grid, corpus });
      shapes.push({ ...shapeOf(grid), ...(grid.area && { area: grid.area }) });
      await pace(grid.words.length);
    }
    if (shapes.every(({ rows }) => rows === 0))
      throw new VisualWordsError('TOO_LITTLE_DATA', 'there are no words to train on');

    const settings = settingsOf();
    const trainer = await runJob(() => calls().createTopicTrainer({ ...settings, corpus }), {
      signal,
    });
    held.push(trainer);
    let logLikelihood = 0;
    for (let done = 0; done < settings.sweeps;) {
      const sweeps = Math.min(SWEEPS_PER_REPORT, settings.sweeps - done);
      logLikelihood = await runJob(() => calls().sweepTopics({ trainer, sweeps }), { signal });
      done += sweeps;
      onProgress?.({ stage: 'sweeping', done, total: settings.sweeps, logLikelihood });
    }
    const documents: TopicMap[] = [];
    for (const [index, shape] of shapes.entries()) {
      documents.push({ ...calls().trainedDocument({ trainer, index }), ...shape });
      await pace(shape.columns * shape.rows);
    }
    return {
      phi: await takeFloats(await runJob(() => calls().trainedPhi({ trainer }), { signal })),
      settings,
      documents,
      logLikelihood,
    };
  } finally {
    held.forEach(release);
  }
}
