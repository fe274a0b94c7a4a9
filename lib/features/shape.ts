import { checkOptions } from '../runtime/options.js';
import { DENSE_SETTINGS, DENSE_SIFT } from './dense-sift.js';
import type { VectorKind } from './kind.js';

const SIDE = 128;
const GRID = checkOptions(DENSE_SETTINGS, { patchSize: SIDE / 2, step: SIDE / 4 });

/** Which way the edges run, and where: 3×3 large SIFT patches on the picture squeezed into a square. */
export const SHAPE: VectorKind<'shape'> = {
  name: 'shape',
  revision: 1,
  options: {},
  dims: 3 * 3 * DENSE_SIFT.dims,
  element: 'uint8',
  channels: 'grey',
  async extract(picture, _, { signal }) {
    const square = { ...picture, workingWidth: SIDE, workingHeight: SIDE };
    return (await DENSE_SIFT.extract(square, GRID, { signal })).descriptors;
  },
  mirror: 'reordered',
};
