// Images as documents; docs/file-formats.md describes the fields.
import { hash } from 'node:crypto';
import type { VectorName } from '../../../features/kinds.js';
import { STORED_NAMES } from '../../../features/vectors.js';
import { FORMAT_VERSIONS, type Migrations } from '../../../formats/versions.js';
import { postingsOf } from '../lists.js';
import { type Metadata, valuesOf } from '../metadata.js';
import { termsOf } from '../metadata-terms.js';
import { type ImageRecord, type SetAside, type StoredEntry, upgradeEntry } from '../store.js';
import type { Revision, SearchHit } from './cluster.js';
import { storedTerms } from './terms.js';

/** The fields that each format version has added. No version has changed a document. */
const MIGRATIONS: Migrations<'OpenSearch index', object> = [
  {
    id: { type: 'keyword' },
    features: { type: 'integer', index: false },
    tags: { type: 'keyword', doc_values: false },
    terms: { type: 'text', analyzer: 'whitespace', index_options: 'docs', similarity: 'terms' },
    entry: { type: 'binary', doc_values: true },
    entries: { type: 'binary', doc_values: true },
  },
  {
    digest: { type: 'keyword', doc_values: false },
    ordered: { type: 'keyword', doc_values: false },
    setAsideKey: { type: 'keyword' },
    setAsideId: { type: 'keyword', doc_values: false },
    thumbnail: { type: 'binary', doc_values: true },
    colour: { type: 'binary', doc_values: true },
    layout: { type: 'binary', doc_values: true },
    embedding: { type: 'binary', doc_values: true },
  },
  // `entries` may now be a packed sketch.
  {},
];

export const FORMAT_VERSION = FORMAT_VERSIONS['OpenSearch index'];

export const INDEX_DEFINITION = {
  settings: {
    'translog.durability': 'request',
    // A search reads no source, which is mostly text that deflates well.
    codec: 'best_compression',
    // The mapping of format 1 names it. No search uses it.
    similarity: { terms: { type: 'BM25', k1: 1000, b: 0.6 } },
  },
  mappings: {
    _meta: { 'visual-words': FORMAT_VERSION },
    dynamic: false,
    properties: Object.assign({}, ...MIGRATIONS) as object,
  },
};

/** In every `ordered`, and no term of any metadata. It tells the documents of format 1 from the rest. */
export const HAS_ORDERED = '01';

export interface ImageDocument extends Partial<Record<VectorName, string>> {
  id: string;
  features: number;
  digest?: string;
  tags: string[];
  ordered: string[];
  terms: string;
  /** JSON, which the server must not interpret: metadata may have any shape and any names. */
  entry: string;
  /** The packed sketch, or before format 3 the postings. */
  entries: string;
  /** Only before format 3. */
  sketch?: string;
  /** Of a moved image, the revision that it was copied from. */
  origin?: string;
}

export const digest = (data: string | Uint8Array): string =>
  hash('sha256', data, 'base64url').slice(0, 32);

/** An id may be longer than the server's limit for its own. */
export const keyOf = digest;

export const toBase64 = ({ buffer, byteOffset, length }: Uint8Array): string =>
  Buffer.from(buffer, byteOffset, length).toString('base64');

export const fromBase64 = (text = ''): Buffer => Buffer.from(text, 'base64');

export const tagOf = (field: string, value: unknown): string =>
  digest(JSON.stringify([field, value]));

function tagsOf(metadata: Metadata): string[] {
  return Object.entries(metadata).flatMap(([field, value]) =>
    valuesOf(value).map((each) => tagOf(field, each)),
  );
}

const pack = (value: object): string => toBase64(Buffer.from(JSON.stringify(value)));
const unpack = (text: string | undefined): unknown => JSON.parse(fromBase64(text).toString());

export function toDocument(record: ImageRecord): ImageDocument {
  const { id, metadata, width, height, features, file, digest, history, revisions, focus } = record;
  const { postings, sketch, vectors } = record;
  return {
    ...Object.fromEntries(Object.entries(vectors).map(([name, data]) => [name, toBase64(data)])),
    id,
    features,
    digest,
    tags: tagsOf(metadata),
    ordered: [HAS_ORDERED, ...termsOf(metadata)],
    entry: pack({
      id,
      metadata,
      width,
      height,
      features,
      file,
      digest,
      history,
      revisions,
      focus,
    } satisfies StoredEntry),
    sketch: postings && toBase64(sketch),
    entries: toBase64(postings ?? sketch),
    terms: storedTerms(postingsOf(record, { scoring: 'asmk', words: Infinity }).postings),
  };
}

export const toEntry = (text: string | undefined): StoredEntry =>
  upgradeEntry(unpack(text) as StoredEntry);

/** An image's key has no colon. */
export const setAsideKeyOf = (key: string): string => `aside:${key}`;

/** It has no `id` and no `tags`, so no search for images finds it. */
export function toSetAsideDocument(record: SetAside): object {
  return { setAsideKey: record.key, setAsideId: keyOf(record.id), entry: pack(record) };
}

export const toSetAside = (text: string): SetAside => unpack(text) as SetAside;

export const revisionOf = ({ _primary_term, _seq_no }: Revision): string =>
  `${_primary_term} ${_seq_no}`;

export function parseRevision(revision: string): Revision {
  const [_primary_term = 0, _seq_no = 0] = revision.split(' ').map(Number);
  return { _primary_term, _seq_no };
}

/** Whether `entries` is a packed sketch, by its mark. */
export const isPacked = (entries: Uint8Array): boolean =>
  entries.length >= 4 && entries.subarray(0, 4).every((byte) => byte === 255);

export const RECORD_FIELDS = ['entry', 'entries', 'sketch', ...STORED_NAMES];

export function toRecord(document: ImageDocument): ImageRecord {
  const { entry, entries, sketch } = document;
  const names = STORED_NAMES.filter((name) => name in document);
  const vectors = Object.fromEntries(names.map((name) => [name, fromBase64(document[name])]));
  const postings = sketch === undefined ? sketch : fromBase64(entries);
  return { ...toEntry(entry), postings, sketch: fromBase64(sketch ?? entries), vectors };
}

export const fieldOf = ({ fields }: SearchHit, name: keyof ImageDocument): string =>
  fields[name]?.[0] ?? '';
