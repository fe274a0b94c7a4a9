// The whole-image descriptors of one image, by the name of their kind.
import type { Picture } from '../image/picture.js';
import type { JobOptions } from '../runtime/jobs.js';
import { VECTOR_KINDS, type VectorName } from './kinds.js';

export type Vectors = Partial<Record<VectorName, Uint8Array>>;
export type VectorRevisions = Partial<Record<VectorName, number>>;

export const VECTOR_NAMES = Object.keys(VECTOR_KINDS) as VectorName[];

export async function vectorsOf(picture: Picture, job: JobOptions): Promise<Vectors> {
  const extract = async (name: VectorName): Promise<[VectorName, Uint8Array]> => [
    name,
    await VECTOR_KINDS[name].extract(picture, {}, job),
  ];
  return Object.fromEntries(await Promise.all(VECTOR_NAMES.map(extract)));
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
