// What every kind of feature says about itself. kinds.ts lists them.
import { type Size, withinArea } from '../image/geometry.js';
import { quietly } from '../image/options.js';
import { type Picture, type PictureOptions, withPicture } from '../image/picture.js';
import type { JobOptions } from '../runtime/jobs.js';
import type { Schema } from '../runtime/options.js';
import type { DescriptorSettings, Features, LocalKindName } from './features.js';

export interface FeatureKind<Name extends string, Settings, Result> {
  name: Name;
  /** It rises whenever new features could no longer be compared with stored ones. */
  revision: number;
  options: Schema;
  /** The numbers in one descriptor, and their type. */
  dims: number;
  element: 'uint8';
  channels: 'grey' | 'colour';
  extract(picture: Picture, settings: Settings, job: JobOptions): Promise<Result>;
  /** Whether what a flipped image would give is made by reordering, is the same, or cannot be had. */
  mirror: 'reordered' | 'unchanged' | 'none';
}

/** Many descriptors for an image, each with its place. */
export type LocalKind<Settings = never> = FeatureKind<
  LocalKindName,
  Settings,
  Pick<Features, 'count' | 'keypoints' | 'descriptors'>
>;

/** One descriptor for the whole image. */
export type VectorKind<Name extends string = string> = FeatureKind<Name, object, Uint8Array>;

/** Decodes an image at the working size of these settings. With a region, only that part. */
export function withWorkingPicture<T>(
  input: unknown,
  { maxPixels }: Pick<DescriptorSettings, 'maxPixels'>,
  { region, colour, ...job }: Omit<PictureOptions, 'workingSize'>,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const workingSize = (size: Size): Size => withinArea(size, maxPixels);
  return withPicture(input, { workingSize, region, colour, ...quietly(job) }, work);
}

export async function localFeatures<Settings extends DescriptorSettings>(
  kind: LocalKind<Settings>,
  picture: Picture,
  settings: Settings,
  job: JobOptions,
): Promise<Features<Settings>> {
  return {
    ...(await kind.extract(picture, settings, job)),
    width: picture.originalWidth,
    height: picture.originalHeight,
    kind: kind.name,
    revision: kind.revision,
    settings: { ...settings },
  };
}
