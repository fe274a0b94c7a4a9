// Images as documents; docs/file-formats.md describes the fields.
import { hash } from 'node:crypto';
import { chunks } from '../../runtime/streams.js';
import { type Condition, type Metadata, valuesOf } from '../metadata.js';
import type { ImageRecord, StoredEntry } from '../store.js';
import type { SearchHit } from './cluster.js';
import { storedTerms } from './terms.js';

export const FORMAT_VERSION = 1;

export const INDEX_DEFINITION = {
  settings: {
    'translog.durability': 'request',
    // With so large a k1, BM25 is the sum of the shared terms' idf, over a line in the image's size.
    similarity: { terms: { type: 'BM25', k1: 1000, b: 0.6 } },
  },
  mappings: {
    _meta: { 'visual-words': FORMAT_VERSION },
    dynamic: false,
    properties: {
      id: { type: 'keyword' },
      features: { type: 'integer', index: false },
      tags: { type: 'keyword', doc_values: false },
      terms: { type: 'text', analyzer: 'whitespace', index_options: 'docs', similarity: 'terms' },
      entry: { type: 'binary', doc_values: true },
      entries: { type: 'binary', doc_values: true },
    },
  },
};

/** The default of index.max_terms_count. */
const MOST_TERMS = 65_536;

export interface ImageDocument {
  id: string;
  features: number;
  tags: string[];
  terms: string;
  /** JSON, which the server must not interpret: metadata may have any shape and any names. */
  entry: string;
  entries: string;
  sketch: string;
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

const tagOf = (field: string, value: unknown): string => digest(JSON.stringify([field, value]));

function tagsOf(metadata: Metadata): string[] {
  return Object.entries(metadata).flatMap(([field, value]) =>
    valuesOf(value).map((each) => tagOf(field, each)),
  );
}

export function toDocument({ entries, sketch, ...entry }: ImageRecord): ImageDocument {
  return {
    id: entry.id,
    features: entry.features,
    tags: tagsOf(entry.metadata),
    entry: toBase64(Buffer.from(JSON.stringify(entry))),
    sketch: toBase64(sketch),
    entries: toBase64(entries),
    terms: storedTerms(entries),
  };
}

export const toEntry = (text: string | undefined): StoredEntry =>
  JSON.parse(fromBase64(text).toString()) as StoredEntry;

export const RECORD_FIELDS = ['entry', 'entries', 'sketch'];

export function toRecord({ entry, entries, sketch }: ImageDocument): ImageRecord {
  return { ...toEntry(entry), entries: fromBase64(entries), sketch: fromBase64(sketch) };
}

export const fieldOf = ({ fields }: SearchHit, name: keyof ImageDocument): string =>
  fields[name]?.[0] ?? '';

/** The parts of a bool query that admit just the images which meet the conditions. */
export function toClauses(where: readonly Condition[] = []): {
  filter: object[];
  must_not: object[];
} {
  const lists = ({ field, values }: Condition): object[] =>
    [...chunks(values, MOST_TERMS)].map((some) => ({
      terms: { tags: some.map((value) => tagOf(field, value)) },
    }));
  const required = where
    .filter(({ negated }) => !negated)
    .map((each) =>
      each.values.length > 0 ? { bool: { should: lists(each) } } : { match_none: {} },
    );
  return {
    filter: required.length > 0 ? required : [{ exists: { field: 'id' } }],
    must_not: where.filter(({ negated }) => negated).flatMap(lists),
  };
}
