import { type DenseFeatures, describeDensely, gridOf } from '../features/dense-sift.js';
import type { Rectangle } from '../image/geometry.js';
import type { GreyImage } from '../image/picture.js';
import type { JobOptions } from '../runtime/jobs.js';
import type { Checked } from '../runtime/options.js';
import type { Vocabulary } from '../vocabulary/vocabulary.js';
import type { Grid } from './documents.js';
import type { GRID_SETTINGS } from './settings.js';

export type GridSettings = Checked<typeof GRID_SETTINGS>;

export interface WordGrid extends Grid {
  features: DenseFeatures;
  area: Rectangle;
}

/** The sites of an image, and the part of the original that they tile, a step each. */
export function layOut(
  { width, height, originalWidth, originalHeight }: GreyImage,
  { patchSize, step }: GridSettings,
): { columns: number; rows: number; area: Rectangle } {
  const { columns, rows } = gridOf({ width, height }, patchSize, step);
  const [across, down, margin] = [
    originalWidth / width,
    originalHeight / height,
    (patchSize - step) / 2,
  ];
  return {
    columns,
    rows,
    area: {
      x: margin * across - 0.5,
      y: margin * down - 0.5,
      width: columns * step * across,
      height: rows * step * down,
    },
  };
}

export async function toWordGrid(
  image: GreyImage,
  vocabulary: Vocabulary,
  settings: GridSettings,
  { signal }: JobOptions,
): Promise<WordGrid> {
  const features = await describeDensely(image, { ...settings, scales: [1] }, { signal });
  return {
    words: (await vocabulary.quantize(features, { signal })).words,
    features,
    ...layOut(image, settings),
  };
}
