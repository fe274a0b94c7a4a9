import { VisualWordsError } from '../runtime/errors.js';
import { loadDependency, preloadFor } from '../runtime/package-root.js';
import { withDecodeSlot } from '../runtime/threads.js';
import type { Decoded, Planner } from './decode.js';
import { checkPixelCount, Pixels } from './input.js';

type SharpModule = typeof import('sharp');
let loaded: SharpModule | undefined;
let preloaded: Promise<void> | undefined;

export function sharpLibrary(): SharpModule {
  try {
    return (loaded ??= loadDependency('sharp') as SharpModule);
  } catch (cause) {
    throw new VisualWordsError(
      'NO_BINARY',
      `the image decoder, sharp, does not load on ${process.platform}-${process.arch}. Install again on this system, with optional dependencies.`,
      { cause },
    );
  }
}

/** Decodes the planned part, upright. Large JPEGs shrink as they load. */
export async function decodeWithSharp(
  bytes: Buffer,
  makePlan: Planner,
  signal?: AbortSignal,
): Promise<Decoded> {
  // Loading all of sharp at once is the longest stall of a run. If this fails, that is all it costs.
  await (preloaded ??= preloadFor('sharp', ['semver', '@img/colour']).catch(() => undefined));
  const sharp = sharpLibrary();
  signal?.throwIfAborted();
  // A profile hardly changes gradients, and applying one can cost more than the decode.
  const pipeline = sharp(bytes, {
    autoOrient: true,
    failOn: 'error',
    ignoreIcc: true,
    limitInputPixels: false,
  });
  const { autoOrient: size, space, depth } = await pipeline.metadata();
  checkPixelCount(size.width, size.height);
  const plan = makePlan(size);
  const { crop, working } = plan;
  if (crop.width < size.width || crop.height < size.height)
    pipeline.extract({ left: crop.x, top: crop.y, width: crop.width, height: crop.height });
  // The core resamples one channel faster than sharp does three, so sharp only shrinks what it
  // would take much memory to hand over.
  const area = crop.width * crop.height;
  if (area > 2 ** 20 && area > 2 * working.width * working.height)
    pipeline.resize(working.width, working.height, { fit: 'fill' });
  const wide = depth === 'ushort' && (space === 'grey16' || space === 'rgb16');
  if (wide) pipeline.toColourspace(space);
  const { data, info } = await withDecodeSlot(() => {
    signal?.throwIfAborted();
    return pipeline.raw({ depth: wide ? 'ushort' : 'uchar' }).toBuffer({ resolveWithObject: true });
  });
  const { width, height, channels } = info;
  return {
    pixels: new Pixels(data, { width, height, channels, rowBytes: data.length / height, wide }),
    plan,
  };
}
