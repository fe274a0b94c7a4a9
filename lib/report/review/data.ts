// What the review page is given.
import type { DuplicateGroup } from '../../retrieval/duplicates/groups.js';

export interface Previews {
  /** Data URIs; null where a file could not be read. */
  uris: (string | null)[];
  /** For each image of each group, its place in `uris`. */
  places: number[][];
}

export interface ReviewData {
  groups: readonly DuplicateGroup[];
  previews: Previews;
  /** Decisions that the browser has kept apply only to the groups with this hash. */
  fingerprint: string;
}
