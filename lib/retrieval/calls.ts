import type { Features } from '../features/features.js';
import { callsOf, type Handle, type NativeMatrix, type Started } from '../runtime/addon.js';
import type { SearchMethod } from '../vocabulary/calls.js';
import type { Encoded, Evidence, Scoring, ShortlistQuery } from './store/store.js';
import type { NativeVerdict } from '../matching/verdict.js';

export interface InvertedFile {
  handle: Handle<'inverted file'>;
  postings: number;
  bytes: number;
}

export interface EmbeddingTable {
  handle: Handle<'embedding table'>;
  bytes: number;
}

/** The inverted lists of some images, ready to join an inverted file. */
export type Lists = Handle<'lists'>;

export interface ListsKind {
  scoring: Scoring;
  words: number;
}

interface RetrievalCalls {
  signatureAxes(args: { seed: number }): Started<NativeMatrix>;
  createEncoder(args: {
    quantizer: Handle<'quantizer'>;
    method: SearchMethod;
    axes: NativeMatrix;
    scoring: Scoring;
  }): Started<Handle<'encoder'>>;
  encode(args: {
    encoder: Handle<'encoder'>;
    features: Features;
    pixel: number;
    assignments: number;
    mirror: boolean;
  }): Started<Encoded>;
  mirrorStored(args: {
    encoder: Handle<'encoder'>;
    postings: Uint8Array;
    sketch: Uint8Array;
  }): Started<Encoded>;
  createInvertedFile(args: ListsKind): InvertedFile;
  buildLists(
    args: ListsKind & { keys: Float64Array; rows: NativeMatrix; ends: Uint32Array },
  ): Started<Lists>;
  mapLists(args: ListsKind & { keys: Float64Array; path: string; version: number }): Started<Lists>;
  mappingLosses(args: object): number;
  serialiseLists(args: { lists: Lists; version: number }): {
    head: Uint8Array;
    block: NativeMatrix;
  };
  changeInvertedFile(args: {
    file: Handle<'inverted file'>;
    removed: Float64Array;
    added?: Lists;
  }): Started<InvertedFile>;
  searchInvertedFile(args: {
    file: Handle<'inverted file'>;
    postings: Uint8Array;
    words: number;
    top: number;
    allowed?: Float64Array;
  }): Started<{ key: number; score: number }[]>;
  createEmbeddingTable(args: { dims: number }): EmbeddingTable;
  changeEmbeddingTable(args: {
    table: Handle<'embedding table'>;
    removed: Float64Array;
    added: Float64Array;
    rows: Uint8Array;
  }): Started<EmbeddingTable>;
  searchEmbeddingTable(args: {
    table: Handle<'embedding table'>;
    query: Uint8Array;
    top: number;
    allowed?: Float64Array;
  }): Started<{ key: number; score: number }[]>;
  lookAlikes(args: {
    thumbnails: NativeMatrix;
    shapes: Float32Array;
    mean: number;
    peak: number;
  }): Started<Uint32Array>;
  rowDistances(args: { rows: NativeMatrix; from: number; to: Uint32Array }): Started<Float32Array>;
  verifySketches(
    args: ShortlistQuery['verification'] & {
      query: Uint8Array;
      view: Uint8Array;
      candidates: Uint8Array[];
      layouts: Uint8Array[];
    },
  ): Started<{ verdict?: NativeVerdict; evidence: Evidence }[]>;
}

export const calls = callsOf<RetrievalCalls>();
