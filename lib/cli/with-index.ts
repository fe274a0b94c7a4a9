import { ImageIndex } from '../retrieval/image-index.js';
import type { OpenOptions } from '../retrieval/open.js';

export const INDEX_FLAG = ['--index <file>', 'the index'] as const;

/** How a command that only reads opens an index. */
export const READING: OpenOptions = { readOnly: true, preload: false };

/** How a command that changes an existing index opens it. */
export const EDITING: OpenOptions = { create: false, preload: false };

export async function withIndex<T>(
  file: string,
  options: OpenOptions,
  use: (index: ImageIndex) => Promise<T>,
): Promise<T> {
  const index = await ImageIndex.open(file, options);
  try {
    return await use(index);
  } finally {
    await index.close();
  }
}
