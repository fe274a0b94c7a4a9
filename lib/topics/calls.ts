import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';
import type { Grid } from './documents.js';
import type { SamplerSettings } from './settings.js';

type Inferring = Grid & { inferrer: Handle<'inferrer'>; burnIn: number; samples: number };

export interface Sampled {
  /** Each site's topic, once for each kept sweep. */
  samples: Int32Array;
  topics: Uint16Array;
  theta: Float32Array;
}

interface TopicCalls {
  createCorpus(args: object): Handle<'corpus'>;
  addToCorpus(args: Grid & { corpus: Handle<'corpus'> }): void;
  createTopicTrainer(
    args: SamplerSettings & { corpus: Handle<'corpus'> },
  ): Started<Handle<'topic trainer'>>;
  sweepTopics(args: { trainer: Handle<'topic trainer'>; sweeps: number }): Started<number>;
  trainedPhi(args: { trainer: Handle<'topic trainer'> }): Started<NativeMatrix>;
  trainedDocument(args: {
    trainer: Handle<'topic trainer'>;
    index: number;
  }): Omit<Sampled, 'samples'>;
  createInferrer(args: SamplerSettings & { phi: NativeMatrix }): Started<Handle<'inferrer'>>;
  inferTopics(args: Inferring): Started<Sampled>;
  completeDocument(args: Inferring): Started<number>;
  windowHistograms(args: {
    labels: Int32Array;
    columns: number;
    rows: number;
    bins: number;
    side: number;
    context: boolean;
  }): Started<NativeMatrix>;
}

export const calls = callsOf<TopicCalls>();
