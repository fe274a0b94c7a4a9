// The terms of the images' metadata as rows. Every write is part of a caller's commit.
import { isPlainObject } from '../../../runtime/options.js';
import type { Metadata } from '../metadata.js';
import { ALL_LEFT_OUT, type Span, termsOf } from '../metadata-terms.js';
import type { Database } from './database.js';

const PAGE = 512;

const IN_SPAN = 'FROM metadata_terms WHERE term >= unhex(?) AND term < unhex(?)';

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
    for (const term of terms)
      this.database.run('INSERT INTO metadata_terms VALUES (unhex(?), ?)', term, key);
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
    for (const term of termsOf(metadata ?? {}))
      this.database.run('DELETE FROM metadata_terms WHERE term = unhex(?) AND key = ?', term, key);
  }

  /** Whether the spans have at most so many rows. It counts no further. */
  hasAtMost(spans: Span[], rows: number): boolean {
    const sql = `SELECT count(*) FROM (SELECT 1 ${IN_SPAN} LIMIT ?)`;
    let left = rows;
    return spans.every((span) => (left -= this.database.number(sql, ...span, left + 1)) >= 0);
  }

  /** An image's key comes once for each of its terms in the spans. */
  keys(spans: Span[]): number[] {
    const sql = `SELECT group_concat(key) AS list ${IN_SPAN}`;
    const lists = spans.map((span) => this.database.numbers(sql, ...span));
    const filled = lists.filter(({ length }) => length > 0);
    // Flattening a long list takes as long as reading it.
    return filled.length > 1 ? filled.flat() : (filled[0] ?? []);
  }
}
