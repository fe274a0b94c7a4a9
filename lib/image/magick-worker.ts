// The entry point of a thread that runs ImageMagick. It is always told the format, so no other of its
// coders ever sees a file.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Library from '@imagemagick/magick-wasm' with { 'resolution-mode': 'import' };
import { toError, VisualWordsError } from '../runtime/errors.js';
import { serve } from '../runtime/remote.js';
import { withinCost } from './confine.js';
import type { Cost } from './cost.js';
import { movablePixels } from './decoder-threads.js';
import { decoderFault, loadingFault } from './faults.js';
import type { MagickFile, MagickService } from './magick.js';

type Magick = typeof Library;

const PACKAGE = '@imagemagick/magick-wasm';
/** ImageMagick's coder for DNG hands every kind of RAW file to LibRaw. */
const CODERS = { 'JPEG XL': 'JXL', RAW: 'DNG' } as const;
/** From this orientation on, width and height change places. */
const FIRST_ON_ITS_SIDE = 5;
/** Of a mirrored RAW file, ImageMagick gives LibRaw's number for the orientation, and not EXIF's. */
const MIRRORED_RAW: Partial<Record<number, Library.Orientation>> = { 1: 2, 2: 4, 4: 5 };
/** Its messages end in a temporary file's name and a place in its source. */
const WHEREABOUTS = / [`'].*| @ .*/;

// The codecs report damage on the console, which is the user's.
console.log = console.warn = console.error = (): void => undefined;

async function loadMagick(): Promise<Magick> {
  const load = createRequire(__filename);
  const magick = load(PACKAGE) as Magick;
  await magick.initializeImageMagick(readFileSync(load.resolve(`${PACKAGE}/magick.wasm`)));
  // Its disk is memory too, but out of reach of the limit.
  magick.ResourceLimits.disk = 0n;
  return magick;
}

let library: Promise<Magick> | undefined;

async function withFrames<T>(
  step: 'ping' | 'read',
  { bytes, format }: MagickFile,
  expected: Cost,
  use: (first: Library.IMagickImage, count: number) => T,
): Promise<T> {
  const magick = await (library ??= loadMagick()).catch((cause: unknown) => {
    throw loadingFault(format, PACKAGE, cause);
  });
  // Only a second frame shows that there are several.
  const settings = new magick.MagickReadSettings({ format: CODERS[format], frameCount: 2 });
  settings.setDefine('DNG', 'read-thumbnail', step === 'ping');
  settings.setDefine('DNG', 'use-camera-wb', true);
  try {
    return withinCost(format, expected, () => {
      const frames = magick.MagickImageCollection.create();
      frames[step](bytes, settings);
      const [first] = frames;
      if (first === undefined) throw new Error('it holds no picture');
      const result = use(first, frames.length);
      // After a fault the thread is ended instead.
      frames.dispose();
      return result;
    });
  } catch (cause) {
    if (cause instanceof VisualWordsError) throw cause;
    throw decoderFault(format, toError(cause).message.replace(WHEREABOUTS, ''));
  }
}

/** A copy, since the library gives a view of memory that it is about to free. */
const profileOf = (image: Library.IMagickImage, name: string): Uint8Array | undefined =>
  image.getProfile(name)?.data.slice();

const orientationOf = (
  { orientation }: Library.IMagickImage,
  { format }: MagickFile,
): Library.Orientation => (format === 'RAW' ? MIRRORED_RAW[orientation] : undefined) ?? orientation;

const service: MagickService = {
  inspect: (file, expected) =>
    withFrames('ping', file, expected, (image) => {
      const { width, height, depth, hasAlpha } = image;
      const orientation = orientationOf(image, file);
      const isJpeg = image.getAttribute('dng:thumbnail.type') === 'jpeg';
      return {
        ...(orientation < FIRST_ON_ITS_SIDE ? { width, height } : { width: height, height: width }),
        orientation,
        bitsPerSample: depth,
        channels: hasAlpha ? 4 : 3,
        preview: isJpeg ? profileOf(image, 'dng:thumbnail') : undefined,
      };
    }),
  decode: (file, expected, { x, y, width, height }) =>
    withFrames('read', file, expected, (image, pages) => {
      image.orientation = orientationOf(image, file);
      image.autoOrient();
      const bands = image.hasAlpha ? 'RGBA' : 'RGB';
      const data = image.getPixels((pixels) => pixels.toByteArray(x, y, width, height, bands));
      if (data === null) throw new Error('its pixels cannot be read');
      const [exif, icc] = [profileOf(image, 'exif'), profileOf(image, 'icc')];
      return { data, channels: image.hasAlpha ? 4 : 3, pages, exif, icc };
    }),
  close: () => Promise.resolve(),
};

serve(
  () => service,
  (error) =>
    error instanceof VisualWordsError ? error : new VisualWordsError('IO', toError(error).message),
  movablePixels,
);
