// The terms of the images' metadata as rows. Every write is part of a caller's commit.
import { isPlainObject } from '../../../runtime/options.js';
import type { Metadata } from '../metadata.js';
import { ALL_LEFT_OUT, type Span, termsOf } from '../metadata-terms.js';
import type { Database } from './database.js';

const PAGE = 512;

/** Lists travel as JSON, so that the statements are fixed, and a long list is one value. */
const IN_SPANS = `FROM json_each(?) AS span CROSS JOIN metadata_terms
  ON term >= unhex(span.value ->> 0) AND term < unhex(span.value ->> 1)`;

/** A damaged image must not keep the others from being indexed. */
function termsOfText(text: string): string[] {
  try {
    const metadata: unknown = JSON.parse(text);
    return isPlainObject(metadata) ? termsOf(metadata) : [ALL_LEFT_OUT];
  } catch {
    return [ALL_LEFT_OUT];
  }
}

export class TermRows {
  constructor(private readonly database: Database) {}

  #insert(key: number, terms: string[]): void {
    if (terms.length === 0) return;
    const sql = 'INSERT INTO metadata_terms SELECT unhex(value), ? FROM json_each(?)';
    this.database.run(sql, key, JSON.stringify(terms));
  }

  add(key: number, metadata: Metadata): void {
    this.#insert(key, termsOf(metadata));
  }

  /** Fills the empty table from the images. */
  addAll(): void {
    for (let last = 0; ;) {
      const page = this.database.run<{ key: number; metadata: string }>(
        'SELECT key, metadata FROM images WHERE key > ? ORDER BY key LIMIT ?',
        last,
        PAGE,
      );
      if (page.length === 0) return;
      for (const { key, metadata } of page) this.#insert((last = key), termsOfText(metadata));
    }
  }

  /** Without the metadata, as of a damaged image, the whole table has to be searched. */
  remove(key: number, metadata: Metadata | undefined): void {
    if (metadata === undefined) this.database.run('DELETE FROM metadata_terms WHERE key = ?', key);
    else
      this.database.run(
        'DELETE FROM metadata_terms WHERE key = ? AND term IN (SELECT unhex(value) FROM json_each(?))',
        key,
        JSON.stringify(termsOf(metadata)),
      );
  }

  /** How many rows the spans have, counting no further than `most`. */
  count(spans: Span[], most: number): number {
    const sql = `SELECT count(*) FROM (SELECT 1 ${IN_SPANS} LIMIT ?)`;
    return this.database.number(sql, JSON.stringify(spans), Math.ceil(most));
  }

  /** An image's key comes once for each of its terms in the spans. */
  keys(spans: Span[]): number[] {
    const sql = `SELECT json_group_array(metadata_terms.key) AS list ${IN_SPANS}`;
    return this.database.numbers(sql, JSON.stringify(spans));
  }
}
