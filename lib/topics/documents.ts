import type { Skipped } from '../image/source.js';
import { invalid } from '../runtime/errors.js';
import { LIMITS } from '../runtime/limits.js';
import { whole } from '../runtime/options.js';

type WordList = readonly number[] | Int32Array | Uint32Array | Uint16Array;

/** Words by number: on a grid, row by row, or in a plain list, which only LDA takes. */
export type WordDocument = WordList | { words: WordList; columns: number };

export interface Grid {
  words: Int32Array;
  columns: number;
}

/** The topics of one image or document. */
export interface TopicMap {
  /** The share of each topic. */
  theta: Float32Array;
  /** The topic of each site, row by row. */
  topics: Uint16Array;
  columns: number;
  rows: number;
  /** For an image: the part of it that the sites tile, in its own pixels. */
  area?: { x: number; y: number; width: number; height: number };
}

/** What training saw and found. It is not saved with the model. */
export interface TopicTraining {
  /** The topics of each training document in the last sweep. */
  documents: TopicMap[];
  /** For images, the id of each document. */
  ids: string[];
  /** Of the words given their topics, for each word. */
  logLikelihood: number;
  skipped: Skipped[];
}

function isList(value: unknown): value is WordList {
  return (
    Array.isArray(value) ||
    value instanceof Int32Array ||
    value instanceof Uint32Array ||
    value instanceof Uint16Array
  );
}

export function isWordDocument(value: unknown): value is WordDocument {
  return isList(value) || 'words' in (Object(value) as object);
}

/** Checks a document, and gives its largest word too. */
export function toGrid(document: unknown, needsGrid: boolean): Grid & { largest: number } {
  const { words, columns } = isList(document)
    ? { words: document, columns: undefined }
    : (Object(document) as { words?: unknown; columns?: unknown });
  if (!isList(words) || (needsGrid && columns === undefined)) {
    throw invalid(
      'each document',
      needsGrid ? '{ words, columns }, since this model needs a grid' : 'a list of word numbers',
      document,
    );
  }
  let largest = -1;
  for (const word of words) {
    if (!Number.isInteger(word) || word < 0 || word >= LIMITS.words)
      throw invalid('each word', `a whole number below ${LIMITS.words}`, word, RangeError);
    if (word > largest) largest = word;
  }
  const width = whole(1, 1, 2 ** 24).check(columns ?? Math.max(1, words.length), 'columns');
  if (words.length % width !== 0)
    throw invalid(
      'the number of words',
      `a multiple of columns, ${width}`,
      words.length,
      RangeError,
    );
  return {
    words: words instanceof Int32Array ? words : Int32Array.from(words),
    columns: width,
    largest,
  };
}

export function shapeOf({ words, columns }: Grid): Pick<TopicMap, 'columns' | 'rows'> {
  return { columns, rows: columns === 0 ? 0 : words.length / columns };
}
