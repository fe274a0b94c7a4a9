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

/** What one query asks of the inverted lists. */
export interface Scan {
  postings: Uint8Array;
  top: number;
  allowed?: Float64Array;
}

interface RetrievalCalls {
  signatureAxes(args: {
    quantizer: Handle<'quantizer'>;
    signatureBits: number;
    seed: number;
  }): Started<NativeMatrix>;
  createEncoder(args: {
    quantizer: Handle<'quantizer'>;
    method: SearchMethod;
    axes: NativeMatrix;
    signatureBits: number;
    scoring: Scoring;
  }): Started<Handle<'encoder'>>;
  encode(args: {
    encoder: Handle<'encoder'>;
    features: Features;
    pixel: number;
    assignments: number;
    mirror: boolean;
  }): Started<Encoded>;
  warmUp(args: { encoder: Handle<'encoder'> }): Started<void>;
  pack(args: {
    encoder: Handle<'encoder'>;
    features: Features;
    pixel: number;
  }): Started<Uint8Array>;
  plainPostings(args: ListsKind & { record: Uint8Array }): Pick<Encoded, 'postings' | 'words'>;
  createScorer(args: { postings: Uint8Array; ownWords: number; words: number }): Handle<'scorer'>;
  scoreRecord(args: { scorer: Handle<'scorer'>; record: Uint8Array }): number;
  checksum(args: { bytes: Uint8Array; earlier: number }): number;
  mirrorStored(args: {
    encoder: Handle<'encoder'>;
    postings: Uint8Array;
    sketch: Uint8Array;
  }): Started<Encoded>;
  createInvertedFile(args: ListsKind): InvertedFile;
  startLists(args: ListsKind & { postings: number }): Handle<'builder'>;
  addToLists(args: { builder: Handle<'builder'>; key: number; record: Uint8Array }): void;
  buildLists(args: { builder: Handle<'builder'> }): Started<Lists>;
  mergeLists(args: { parts: Lists[] }): Started<Lists>;
  mapLists(
    args: ListsKind & { keys: Float64Array; path: string; version: number; checksum: number },
  ): Started<Lists>;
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
    queries: Scan[];
  }): Started<{ key: number; score: number }[][]>;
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
