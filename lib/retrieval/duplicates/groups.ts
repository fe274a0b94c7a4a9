// What a search for duplicates gives back.
import type { Rectangle } from '../../image/geometry.js';
import type { Verdict } from '../../matching/verdict.js';
import type { Entry } from '../store/store.js';

/**
 * `identical` files have the same bytes, and a `resaved` one has the same picture. `unchecked` ones
 * look alike, but their pixels could not be read. The last three are other pictures.
 */
export type Relation = 'identical' | 'resaved' | 'unchecked' | 'turned' | 'cropped' | 'edited';

/** What is not known of an image is left out. */
export interface DuplicateImage extends Omit<Entry, 'features'> {
  format?: string;
  bytes?: number;
  /** SHA-256 of the bytes that were judged, in base64. */
  digest?: string;
  /** When its file was last written, in ISO 8601. */
  modified?: string;
  /** When the camera took it, in the camera's own time. */
  taken?: string;
  camera?: string;
  /** Why its pixels could not be read. */
  unread?: string;
}

/** How `b` relates to `a`. A pair that keypoints have found also has the map from `a`'s pixels to `b`'s. */
export interface DuplicatePair extends Partial<Omit<Verdict, 'verified'>> {
  a: string;
  b: string;
  relation: Relation;
  /** In `a`'s pixels: the part that was edited or turned, or the part that a crop has left. */
  changed?: Rectangle;
}

export interface DuplicateGroup {
  /** Copies of one picture, likely copies, or different pictures that are related. */
  kind: 'copies' | 'unchecked' | 'related';
  ids: string[];
  /** The first id, which among copies is the best one. Null if the group is unchecked. */
  keep: string | null;
  /** Why that one is kept, as a sentence. */
  why: string;
  /** The ids that can be deleted without losing a picture. Only a group of copies has any. */
  remove: string[];
  /** The bytes that those take. */
  spareBytes: number;
  /** In the order of `ids`. */
  images: DuplicateImage[];
  pairs: DuplicatePair[];
}

export const byText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

const WHY = {
  unchecked:
    'They look alike, but not all of them could be read, so none is proposed for deletion.',
  related: 'They are different pictures, so all are kept.',
};

interface Cluster {
  images: DuplicateImage[];
  pairs: DuplicatePair[];
}

/** The images that chains of pairs connect. Nothing in such a group is proposed for deletion. */
export class Chains {
  readonly #clusterOf = new Map<string, Cluster>();
  readonly #paired = new Set<string>();

  /** Returns false if the two were paired already. */
  claim(a: string, b: string): boolean {
    const key = [a, b].sort().join('\0');
    return !this.#paired.has(key) && Boolean(this.#paired.add(key));
  }

  together(a: string, b: string): boolean {
    return this.#clusterOf.has(a) && this.#clusterOf.get(a) === this.#clusterOf.get(b);
  }

  sizeAt(id: string): number {
    return this.#clusterOf.get(id)?.images.length ?? 1;
  }

  add(a: DuplicateImage, b: DuplicateImage, pair: Omit<DuplicatePair, 'a' | 'b'>): void {
    const [larger, smaller] = [a, b]
      .map((image) => this.#clusterOf.get(image.id) ?? { images: [image], pairs: [] })
      .sort((x, y) => y.images.length - x.images.length) as [Cluster, Cluster];
    if (larger !== smaller) {
      for (const image of smaller.images) larger.images.push(image);
      for (const each of smaller.pairs) larger.pairs.push(each);
      for (const image of [...smaller.images, a, b]) this.#clusterOf.set(image.id, larger);
    }
    larger.pairs.push({ a: a.id, b: b.id, ...pair });
  }

  groups(kind: keyof typeof WHY): DuplicateGroup[] {
    const area = ({ width, height }: DuplicateImage): number => width * height;
    return Array.from(new Set(this.#clusterOf.values()), ({ images, pairs }) => {
      const ids = images
        .sort((a, b) => area(b) - area(a) || byText(a.id, b.id))
        .map(({ id }) => id);
      pairs.sort((x, y) => byText(x.a, y.a) || byText(x.b, y.b));
      const keep = kind === 'related' ? (ids[0] ?? null) : null;
      return { kind, ids, keep, why: WHY[kind], remove: [], spareBytes: 0, images, pairs };
    });
  }
}
