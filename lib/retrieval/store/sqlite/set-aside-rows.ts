// The metadata of files that have gone. Every write is part of a caller's commit.
import { crc32 } from 'node:zlib';
import { VisualWordsError } from '../../../runtime/errors.js';
import type { SetAside } from '../store.js';
import type { Database } from './database.js';
import { hasTable, noteResidue } from './schema.js';

export class SetAsideRows {
  constructor(private readonly database: Database) {}

  #select(condition: string, ...values: (number | string)[]): SetAside[] {
    if (!hasTable(this.database, 'set_aside')) return [];
    const rows = this.database.run<{ id: string; checksum: number; record: string }>(
      `SELECT id, checksum, record FROM set_aside WHERE ${condition}`,
      ...values,
    );
    return rows.map(({ id, checksum, record }) => {
      if (crc32(record) === checksum) return JSON.parse(record) as SetAside;
      const reason = `the index is damaged at what it has set aside of ${JSON.stringify(id)}`;
      throw new VisualWordsError('DAMAGED', reason);
    });
  }

  afterKey(key: string, limit: number): SetAside[] {
    return this.#select('key > ? ORDER BY key LIMIT ?', key, limit);
  }

  byId(id: string): SetAside[] {
    return this.#select('id = ?', id);
  }

  count(): number {
    const { database } = this;
    return hasTable(database, 'set_aside') ? database.number('SELECT count(*) FROM set_aside') : 0;
  }

  change(add: readonly SetAside[], drop: readonly string[]): void {
    for (const each of add) {
      const record = JSON.stringify(each);
      const values = [each.key, each.id, crc32(record), record];
      this.database.run('INSERT INTO set_aside VALUES (?, ?, ?, ?)', ...values);
    }
    for (const key of drop) this.database.run('DELETE FROM set_aside WHERE key = ?', key);
    if (drop.length > 0) noteResidue(this.database);
  }
}
