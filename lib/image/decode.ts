import type { Metadata, Sharp } from 'sharp';
import { toError, VisualWordsError } from '../runtime/errors.js';
import { withDecodeSlot } from '../runtime/threads.js';
import type { Rectangle, Size } from './geometry.js';
import { checkPixelCount, type EncodedImage, Pixels } from './input.js';

/** Which part of an image is wanted, and at what size. */
export interface Plan {
  crop: Rectangle;
  working: Size;
}

export interface Decoded {
  pixels: Pixels;
  plan: Plan;
}

type SharpModule = typeof import('sharp');
let sharpModule: SharpModule | undefined;

export function sharpLibrary(): SharpModule {
  return (sharpModule ??= require('sharp') as SharpModule);
}

// SVG is left out on purpose: it is a program to run, not pixels to read.
const SHARP_FORMATS = new Set(['jpeg', 'png', 'webp', 'gif', 'tiff', 'heif']);

function imageError(cause: unknown, { bytes, file }: EncodedImage): unknown {
  if (cause instanceof VisualWordsError || cause instanceof RangeError) return cause;
  const message = toError(cause).message.split('\n')[0] ?? '';
  if (bytes.length === 0)
    return new VisualWordsError('INVALID_IMAGE', 'the file is empty', { file });
  if (message.includes('unsupported image format')) {
    return new VisualWordsError('UNSUPPORTED_FORMAT', 'this is not an image in a known format', {
      file,
    });
  }
  return new VisualWordsError('INVALID_IMAGE', `the image is damaged (${message})`, {
    file,
    cause,
  });
}

/** Opens an image, upright, for `work` to finish. It holds a slot of the thread budget meanwhile. */
export function withSharp<T>(
  image: EncodedImage,
  signal: AbortSignal | undefined,
  work: (pipeline: Sharp, metadata: Metadata) => Promise<T>,
): Promise<T> {
  const sharp = sharpLibrary();
  return withDecodeSlot(async () => {
    signal?.throwIfAborted();
    try {
      // A profile hardly changes gradients, and applying one can cost more than the decode.
      const pipeline = sharp(image.bytes, {
        autoOrient: true,
        failOn: 'error',
        ignoreIcc: true,
        limitInputPixels: false,
      });
      const metadata = await pipeline.metadata();
      if (!SHARP_FORMATS.has(metadata.format)) throw new Error('unsupported image format');
      checkPixelCount(metadata.width, metadata.height, image.file);
      return await work(pipeline, metadata);
    } catch (cause) {
      throw imageError(cause, image);
    }
  });
}

/** Decodes the part that `makePlan` chooses. Large JPEGs shrink as they load. */
export function decode(
  image: EncodedImage,
  makePlan: (size: Size) => Plan,
  signal?: AbortSignal,
): Promise<Decoded> {
  return withSharp(image, signal, async (pipeline, { autoOrient: size, space, depth }) => {
    const plan = makePlan(size);
    const { crop, working } = plan;
    if (crop.width < size.width || crop.height < size.height) {
      pipeline.extract({ left: crop.x, top: crop.y, width: crop.width, height: crop.height });
    }
    // Enlarging is left to the core, which does it on one channel.
    if (working.width * working.height < crop.width * crop.height)
      pipeline.resize(working.width, working.height, { fit: 'fill' });
    const wide = depth === 'ushort' && (space === 'grey16' || space === 'rgb16');
    if (wide) pipeline.toColourspace(space);
    const { data, info } = await pipeline
      .raw({ depth: wide ? 'ushort' : 'uchar' })
      .toBuffer({ resolveWithObject: true });
    const { width, height, channels } = info;
    return {
      pixels: new Pixels(data, { width, height, channels, rowBytes: data.length / height, wide }),
      plan,
    };
  });
}
