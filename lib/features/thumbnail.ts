import { runJob } from '../runtime/jobs.js';
import { calls } from './calls.js';
import type { VectorKind } from './kind.js';

export const THUMBNAIL_SIDE = 16;

/** The picture squeezed into a tiny square of RGB. Copies of one picture have nearly the same. */
export const THUMBNAIL: VectorKind<'thumbnail'> = {
  name: 'thumbnail',
  revision: 1,
  options: {},
  dims: 3 * THUMBNAIL_SIDE ** 2,
  element: 'uint8',
  channels: 'colour',
  extract: (picture, _, { signal }) =>
    runJob(() => calls().smallPicture({ picture, width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE }), {
      signal,
    }),
  mirror: 'none',
};
