// An image under comparison, wherever it comes from.
import type { Stats } from 'node:fs';
import { withWorkingPicture } from '../../features/kind.js';
import { THUMBNAIL } from '../../features/thumbnail.js';
import { isImageFault } from '../../image/faults.js';
import { EncodedImage, type LoadedImage } from '../../image/input.js';
import type { ImageOptions } from '../../image/options.js';
import { type Provenance, provenanceOf } from '../../image/provenance.js';
import { discard } from '../../runtime/addon.js';
import { digestOf } from '../stamps.js';
import type { DuplicateImage } from './groups.js';

export interface Subject {
  image: DuplicateImage;
  thumbnail?: Uint8Array;
  /** Whether it is read from a file, so that its digest is that of the file as it is now. */
  isFile: boolean;
  /** Of the file that it was read from, if any. */
  path?: string;
  /** Whether the index has keypoints of an earlier content. */
  isStale?: boolean;
  /** Absent if the pixels cannot be had. */
  load?: () => Promise<LoadedImage>;
  /** What went wrong when they were read. */
  fault?: Error;
  /** Whether it has proved to be a copy that need not be kept, or a second path to a file. */
  isSpare?: boolean;
}

/** What a first look at an image shows. */
export interface Glance extends Pick<
  DuplicateImage,
  'width' | 'height' | 'format' | 'taken' | 'camera'
> {
  thumbnail: Uint8Array;
}

/** Small enough that a JPEG is decoded at an eighth of its size. */
const GLANCE = { maxPixels: 160 ** 2 };

export function factsOf({
  format,
  taken,
  camera,
}: Partial<Provenance>): Pick<DuplicateImage, 'format' | 'taken' | 'camera'> {
  return { ...(format && { format }), ...(taken && { taken }), ...(camera && { camera }) };
}

export function fileFacts({ size, mtime }: Stats): Pick<DuplicateImage, 'bytes' | 'modified'> {
  return { bytes: size, modified: mtime.toJSON() };
}

export function glance(image: LoadedImage, job: ImageOptions): Promise<Glance> {
  return withWorkingPicture(image, GLANCE, { ...job, colour: true }, async (picture) => ({
    ...factsOf(provenanceOf(undefined, picture.header)),
    width: picture.originalWidth,
    height: picture.originalHeight,
    thumbnail: await THUMBNAIL.extract(picture, {}, job),
  }));
}

/** Reads a subject, and notes its digest and size as they now are. */
export async function withLoaded<T>(
  { image, load, isFile }: Subject,
  work: (loaded: LoadedImage) => Promise<T>,
): Promise<T> {
  const loaded = await (load as NonNullable<typeof load>)();
  if (!(loaded instanceof EncodedImage)) {
    delete image.digest;
    return work(loaded);
  }
  const { bytes, stats } = loaded;
  Object.assign(
    image,
    { bytes: bytes.length, digest: await digestOf(bytes) },
    isFile && stats && fileFacts(stats),
  );
  const result = await work(loaded);
  if (isFile) discard([bytes]);
  return result;
}

/** Takes a first look at subjects. Equal files are decoded once. */
export function glancer(job: ImageOptions): (subject: Subject) => Promise<Subject> {
  const known = new Map<unknown, Promise<Glance>>();
  return (subject) =>
    withLoaded(subject, async (loaded) => {
      const key = subject.image.digest ?? subject;
      // A fault names its own file.
      const pending = known.get(key);
      const earlier = pending && (await pending.catch(() => undefined));
      const looking = earlier ? Promise.resolve(earlier) : glance(loaded, job);
      known.set(key, looking);
      const { thumbnail, ...facts } = await looking;
      Object.assign(subject.image, facts);
      return Object.assign(subject, { thumbnail });
    });
}

export function markUnread(subject: Subject, fault: Error): Subject {
  subject.image.unread = fault.message;
  return Object.assign(subject, { load: undefined, fault });
}

/** Gives nothing if the subject's pixels cannot be had, which it then says of itself. */
export async function unlessUnread<T>(
  subject: Subject,
  work: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return subject.load && (await work());
  } catch (error) {
    if (!isImageFault(error)) throw error;
    markUnread(subject, error);
    return undefined;
  }
}
