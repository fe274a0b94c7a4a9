// The whole-image descriptors of one image, by the name of their kind.
import type { Picture } from '../image/picture.js';
import { invalid } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { isBytes } from '../runtime/matrix.js';
import { isPlainObject } from '../runtime/options.js';
import { isColourMap } from './colour.js';
import { VECTOR_KINDS, type VectorName } from './kinds.js';

export type Vectors = Partial<Record<VectorName, Uint8Array>>;
export type VectorRevisions = Partial<Record<VectorName, number>>;

export const VECTOR_NAMES = Object.keys(VECTOR_KINDS) as VectorName[];

export async function vectorsOf(
  picture: Picture,
  job: JobOptions,
  names: readonly VectorName[] = VECTOR_NAMES,
): Promise<Vectors> {
  const extract = async (name: VectorName): Promise<[VectorName, Uint8Array]> => [
    name,
    await VECTOR_KINDS[name].extract(picture, {}, job),
  ];
  return Object.fromEntries(await Promise.all(names.map(extract)));
}

/** The vectors that came with features. One that has not survived a trip through JSON is left out. */
export function checkVectors(given: unknown): { vectors: Vectors; view?: Uint8Array } {
  const all = isPlainObject(given) ? given : {};
  const copyOf = (name: string): Uint8Array | undefined =>
    isBytes(all[name]) ? new Uint8Array(all[name]) : undefined;
  const vectors: Vectors = {};
  for (const name of VECTOR_NAMES) {
    const vector = copyOf(name);
    if (vector === undefined) continue;
    const { dims } = VECTOR_KINDS[name];
    if (vector.length !== dims)
      throw invalid(`features.vectors.${name}`, `${dims} bytes`, vector.length, RangeError);
    vectors[name] = vector;
  }
  const view = copyOf('view');
  // A stored layout that is malformed would fail every later search that meets it.
  if (![view, vectors.layout].every((map) => map === undefined || isColourMap(map)))
    throw invalid('features.vectors', 'those that `extract` gave', given);
  return { vectors, view };
}

/** For vectors that this release has made. */
export function revisionsOf(vectors: Vectors): VectorRevisions | undefined {
  const names = Object.keys(vectors) as VectorName[];
  if (names.length === 0) return undefined;
  return Object.fromEntries(names.map((name) => [name, VECTOR_KINDS[name].revision]));
}

/** A stored vector of another revision counts as missing. */
export function isCurrent(revisions: VectorRevisions | undefined, name: VectorName): boolean {
  return revisions?.[name] === VECTOR_KINDS[name].revision;
}
