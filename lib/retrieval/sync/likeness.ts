import path from 'node:path';
import type { FileStamp } from '../store/store.js';

const NAMES_COMPARED = [4, 3, 2, 1, 0];

/**
 * Keys under which a file meets its earlier self among several of equal content, the surest first:
 * a move keeps the inode, and a copied folder keeps the ends of its paths.
 */
export function likenessKeys(id: string, digest: string, stamp: FileStamp | undefined): string[] {
  const names = id.split(path.sep).reverse();
  return [
    `${digest} ${stamp?.inode ?? id}`,
    ...NAMES_COMPARED.map((count) => `${digest} ${count}/${names.slice(0, count).join('/')}`),
  ];
}
