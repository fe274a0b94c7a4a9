// The whole-image descriptors of one image, by the name of their kind.
import type { Picture } from '../image/picture.js';
import { invalid } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { isBytes } from '../runtime/matrix.js';
import { isPlainObject } from '../runtime/options.js';
import { isColourMap } from './colour.js';
import { checkSameEmbedder, type EmbedderInfo, infoOf } from './embedder.js';
import type { Features } from './features.js';
import { type OwnVectorName, STORED_KINDS, VECTOR_KINDS, type VectorName } from './kinds.js';

export type Vectors = Partial<Record<VectorName, Uint8Array>>;
export type VectorRevisions = Partial<Record<VectorName, number>>;

/** Those that need no embedder, and all. */
export const VECTOR_NAMES = Object.keys(VECTOR_KINDS) as OwnVectorName[];
export const STORED_NAMES = Object.keys(STORED_KINDS) as VectorName[];

export async function vectorsOf(
  picture: Picture,
  job: JobOptions,
  names: readonly OwnVectorName[] = VECTOR_NAMES,
): Promise<Vectors> {
  const extract = async (name: OwnVectorName): Promise<[VectorName, Uint8Array]> => [
    name,
    await VECTOR_KINDS[name].extract(picture, {}, job),
  ];
  return Object.fromEntries(await Promise.all(names.map(extract)));
}

/** The vectors that came with features. One that has not survived a trip through JSON is left out. */
export function checkVectors(
  { vectors: given, embedder: maker }: Features,
  embedder: EmbedderInfo | undefined,
): { vectors: Vectors; view?: Uint8Array } {
  const all = isPlainObject(given) ? given : {};
  const copyOf = (name: string): Uint8Array | undefined =>
    isBytes(all[name]) ? new Uint8Array(all[name]) : undefined;
  const vectors: Vectors = {};
  if (embedder && maker) checkSameEmbedder(infoOf(maker, 'features.embedder'), embedder);
  const kinds = { ...VECTOR_KINDS, ...(embedder && maker && { embedding: embedder }) };
  for (const [name, { dims }] of Object.entries(kinds) as [VectorName, { dims: number }][]) {
    const vector = copyOf(name);
    if (vector === undefined) continue;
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
  return Object.fromEntries(names.map((name) => [name, STORED_KINDS[name].revision]));
}

/** A stored vector of another revision counts as missing. */
export function isCurrent(revisions: VectorRevisions | undefined, name: VectorName): boolean {
  return revisions?.[name] === STORED_KINDS[name].revision;
}
