import { types } from 'node:util';
import { clipTo, type Rectangle, type Size } from '../image/geometry.js';
import { invalid } from '../runtime/errors.js';
import { isBytes } from '../runtime/matrix.js';
import { isPlainObject, whole } from '../runtime/options.js';
import type { EmbedderInfo } from './embedder.js';

export const DESCRIPTOR_DIMS = 128;
export const KEYPOINT_DIMS = 5;

/** The settings that every kind of feature records. */
export interface DescriptorSettings {
  rootSift: boolean;
  maxPixels: number;
}

/** Keypoint SIFT, or SIFT on a grid. */
export type LocalKindName = 'sift' | 'dense';

/** The local features of one image. */
export interface Features<Settings extends DescriptorSettings = DescriptorSettings> {
  count: number;
  /**
   * `count` × (x, y, size, angle, response), in pixels of the upright original image. Pixel
   * centres are whole numbers. As in OpenCV, the angle is in degrees, clockwise.
   */
  keypoints: Float32Array;
  /** `count` × 128, scaled by 512 and clamped, with bins in OpenCV's order. */
  descriptors: Uint8Array;
  /** Of the upright original image. */
  width: number;
  height: number;
  /** What extracted them. Features of your own may leave it out, and are then told by their settings. */
  kind?: LocalKindName;
  /** Of that kind's method; 1 if left out. Features of two revisions cannot be compared. */
  revision?: number;
  settings: Settings;
  /** From `index.extract`: the image's colours, by kind. Without them it is known by grey values alone. */
  vectors?: Partial<Record<string, Uint8Array>>;
  /** What made the embedding among those vectors, if there is one. */
  embedder?: EmbedderInfo;
}

export function isFeatures(value: unknown): value is Features {
  return typeof value === 'object' && value !== null && 'descriptors' in value;
}

/** Checks that features from the caller have every part, at its right size. */
export function checkShape(features: Features): Features {
  const { count, keypoints, descriptors, width, height, settings } = features as Record<
    keyof Features,
    unknown
  >;
  const size = whole(0, 0, 2 ** 31).check(count, 'features.count');
  if (!types.isFloat32Array(keypoints) || keypoints.length !== size * KEYPOINT_DIMS) {
    throw invalid('features.keypoints', `a Float32Array of ${size} × ${KEYPOINT_DIMS}`, keypoints);
  }
  if (!isBytes(descriptors) || descriptors.length !== size * DESCRIPTOR_DIMS) {
    throw invalid(
      'features.descriptors',
      `a Uint8Array of ${size} × ${DESCRIPTOR_DIMS}`,
      descriptors,
    );
  }
  whole(1, 1, 2 ** 30).check(width, 'features.width');
  whole(1, 1, 2 ** 30).check(height, 'features.height');
  if (!isPlainObject(settings) || typeof settings.rootSift !== 'boolean') {
    throw invalid('features.settings', 'the settings that they were made with', settings);
  }
  return features;
}

/** The side of a working pixel, in pixels of the original. Tolerances are measured in it. */
export function workingPixel({
  width,
  height,
  settings,
}: Size & { settings: { maxPixels: number } }): number {
  // JSON turns a lifted cap into null.
  return Math.max(1, Math.sqrt((width * height) / (settings.maxPixels || Infinity)));
}

/** The first `most` features within a region, as if that were the whole image. */
export function cropFeatures(features: Features, region: Rectangle, most = Infinity): Features {
  const { x, y, width, height } = clipTo(features, region);
  const inside: number[] = [];
  for (let i = 0; i < features.count && inside.length < most; i++) {
    const across = (features.keypoints[i * KEYPOINT_DIMS] ?? 0) - x + 0.5;
    const down = (features.keypoints[i * KEYPOINT_DIMS + 1] ?? 0) - y + 0.5;
    if (across >= 0 && down >= 0 && across <= width && down <= height) inside.push(i);
  }
  const count = inside.length;
  const [keypoints, descriptors] = [
    new Float32Array(count * KEYPOINT_DIMS),
    new Uint8Array(count * DESCRIPTOR_DIMS),
  ];
  inside.forEach((from, to) => {
    for (let k = 0; k < KEYPOINT_DIMS; k++)
      keypoints[to * KEYPOINT_DIMS + k] =
        (features.keypoints[from * KEYPOINT_DIMS + k] ?? 0) - (k === 0 ? x : k === 1 ? y : 0);
    descriptors.set(
      features.descriptors.subarray(from * DESCRIPTOR_DIMS, (from + 1) * DESCRIPTOR_DIMS),
      to * DESCRIPTOR_DIMS,
    );
  });
  return {
    kind: features.kind,
    revision: features.revision,
    count,
    keypoints,
    descriptors,
    width,
    height,
    settings: { ...features.settings, maxPixels: (width * height) / workingPixel(features) ** 2 },
  };
}
