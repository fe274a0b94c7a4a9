// Vectors for ranking, read without the rest of their images' rows.
import { STORED_KINDS, type VectorName } from '../../../features/kinds.js';
import { calls } from '../../calls.js';
import type { Database } from './database.js';

interface VectorRow {
  key: number;
  checksum: number;
  data: Uint8Array;
  details: string | null;
}

const SELECT =
  'SELECT key, vectors.checksum, data, details FROM vectors JOIN images USING (key) WHERE name = ? AND';

/** It starts from the key, so that a blob is good only for its own image. */
export const blobChecksum = (data: Uint8Array, key: number): number =>
  calls().checksum({ bytes: data, earlier: key % 2 ** 32 });

/** A vector that is damaged or out of date counts as none. */
function usable(
  name: VectorName,
  { key, checksum, data, details }: VectorRow,
): Uint8Array | undefined {
  // The image's own checksum is not checked here, so its text is not parsed.
  const isCurrent = new RegExp(`"${name}":${STORED_KINDS[name].revision}\\b`).test(details ?? '');
  return isCurrent && blobChecksum(data, key) === checksum ? data : undefined;
}

export function quickVector(
  database: Database,
  name: VectorName,
  key: number,
): Uint8Array | undefined {
  const [row] = database.run<VectorRow>(`${SELECT} key = ?`, name, key);
  return row && usable(name, row);
}

/** The next page of the images that have this vector, in the order of their keys. */
export function vectorsAfter(
  database: Database,
  name: VectorName,
  key: number,
  limit: number,
): { key: number; data: Uint8Array | undefined }[] {
  return database
    .run<VectorRow>(`${SELECT} key > ? ORDER BY key LIMIT ?`, name, key, limit)
    .map((row) => ({ key: row.key, data: usable(name, row) }));
}
