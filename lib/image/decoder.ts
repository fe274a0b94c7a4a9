// What every decoder is given, and gives back.
import type { Cost } from './cost.js';
import type { Rectangle, Size } from './geometry.js';
import type { Pixels } from './input.js';

/** Which part of an image is wanted, and at what size. */
export interface Plan {
  crop: Rectangle;
  working: Size;
}

/** What a file holds besides its pixels. */
export interface FileHeader {
  format: string;
  /** Pictures or frames. */
  pages?: number;
  bitsPerSample?: number;
  isPalette?: boolean;
  /** Whether its samples are measurements, which have been stretched to make a picture. */
  isStretched?: boolean;
  exif?: Buffer;
  /** EXIF's number for how the stored pixels were turned upright. */
  orientation?: number;
  /** A colour profile that has not been applied. */
  icc?: Buffer;
}

/** The planned part, at any size from its own down to the working one. */
export interface Decoded {
  pixels: Pixels;
  plan: Plan;
  header?: Partial<FileHeader>;
}

/** It throws if an image of that size is refused. */
export type Planner = (size: Size) => Plan;

/** A file of which only the header has been read. */
export interface Inspected {
  cost: Cost;
  /** Memory that is not the file's doing: it goes by the working size that the caller asked for. */
  asked?: number;
  decode: () => Promise<Decoded>;
}

export type Decoder = (
  bytes: Buffer,
  makePlan: Planner,
  signal?: AbortSignal,
) => Promise<Inspected>;

export function planned(pixels: Pixels, makePlan: Planner): Decoded {
  const plan = makePlan(pixels.layout);
  return { pixels: pixels.cropped(plan.crop), plan };
}

/** Pixels are handed over, copied into the core, and made grey. */
export function handOverBytes({ width, height }: Size, pixelBytes: number): number {
  return width * height * (2 * pixelBytes + 1);
}
