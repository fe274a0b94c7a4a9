import { callsOf, discard, type NativeMatrix, type Started } from '../runtime/addon.js';
import { abortable, runJob } from '../runtime/jobs.js';
import { download, upload, withMatrix } from '../runtime/matrix.js';
import { checkOptions, whole } from '../runtime/options.js';
import { withinPipeline } from '../runtime/threads.js';
import { withDecoded } from './decode.js';
import { type Decoded, type FileHeader, planned, type Planner } from './decoder.js';
import { clipTo, type Rectangle, type Size, withinArea } from './geometry.js';
import { checkPixelCount, type ImageInput, loadImage, Pixels } from './input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from './options.js';
import { colourTableOf } from './profile.js';

/** Pixels in the native core, which turns them grey and brings them to the working size. */
export interface Picture {
  pixels: NativeMatrix;
  width: number;
  channels: number;
  wide?: boolean;
  blueFirst?: boolean;
  workingWidth: number;
  workingHeight: number;
  originalWidth: number;
  originalHeight: number;
  header?: Partial<FileHeader>;
  /** What makes its colours sRGB. */
  colourTable?: NativeMatrix;
  /** A grey image of any size, which is light where the picture counts. */
  mask?: NativeMatrix;
}

export interface PictureOptions extends ImageOptions {
  /** The size to work at, given that of the image or its region. */
  workingSize: (size: Size) => Size;
  region?: Rectangle;
  /** Whether colour will be read, and not only grey. */
  colour?: boolean;
}

const calls =
  callsOf<Record<'grey' | 'mask', (args: { picture: Picture }) => Started<NativeMatrix>>>();

function plannerOf({ workingSize, region, pixelLimit }: PictureOptions): Planner {
  return (size) => {
    checkPixelCount(size, pixelLimit);
    const crop = clipTo(size, region);
    return { crop, working: workingSize(crop) };
  };
}

/** Loads and decodes any image. */
export async function loadPixels(input: unknown, options: PictureOptions): Promise<Decoded> {
  const [image, planner] = [await loadImage(input, options.signal), plannerOf(options)];
  if (image instanceof Pixels) return planned(image, planner);
  return abortable(
    withDecoded(image, planner, options.signal, (decoded) => Promise.resolve(decoded)),
    options.signal,
  );
}

/** Brings any image into the native core, for `work` to run a job on. */
export async function withPicture<T>(
  input: unknown,
  options: PictureOptions,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const use = (picture: Picture): Promise<T> => withMatrix(picture.pixels, () => work(picture));
  const loading = loadImage(input, options.signal);
  const image = loading instanceof Promise ? await loading : loading;
  if (image instanceof Pixels) return use(await toPicture(planned(image, plannerOf(options))));
  const run = (): Promise<T> =>
    withDecoded(image, plannerOf(options), options.signal, async (decoded) => {
      const { header } = decoded;
      const colourTable = options.colour ? await colourTableOf(header?.icc) : undefined;
      const picture = { ...(await toPicture(decoded)), header, colourTable };
      discard([decoded.pixels.data, image === input ? undefined : image.bytes]);
      return use(picture);
    });
  // The caller hears of an abort at once, but a decode cannot be stopped and keeps its place to its end.
  return abortable(withinPipeline(run, options.signal), options.signal);
}

async function toPicture({ pixels, plan }: Decoded): Promise<Picture> {
  const { height, rowBytes, ...format } = pixels.layout;
  return {
    ...format,
    pixels: await upload({ data: pixels.data, dims: rowBytes }, height),
    workingWidth: plan.working.width,
    workingHeight: plan.working.height,
    originalWidth: plan.crop.width,
    originalHeight: plan.crop.height,
  };
}

/** An upright grey image, as the feature detectors see it. It is an `ImageInput` too. */
export interface GreyImage {
  data: Uint8Array;
  width: number;
  height: number;
  channels: 1;
  /** The upright size before any shrinking. */
  originalWidth: number;
  originalHeight: number;
}

export interface ReadImageOptions extends ImageOptions {
  /** Larger images are shrunk to this area. Without it, none is. */
  maxPixels?: number;
}

export const READ_OPTIONS = { maxPixels: whole(Infinity, 1, Infinity), ...IMAGE_OPTIONS };

/** Decodes an image, turns it upright by its EXIF orientation, and makes it grey. */
export async function readImage(input: ImageInput, options?: ReadImageOptions): Promise<GreyImage> {
  const { maxPixels, ...job } = checkOptions(READ_OPTIONS, options);
  return readGrey(input, (size) => withinArea(size, maxPixels), job);
}

export function readGrey(
  input: unknown,
  workingSize: (size: Size) => Size,
  job: ImageOptions,
): Promise<GreyImage> {
  return readPlane('grey', input, workingSize, job);
}

/** 255 where a mask is light, or opaque if it has transparent parts, and 0 elsewhere. */
export function readMask(
  input: unknown,
  workingSize: (size: Size) => Size,
  job: ImageOptions,
): Promise<GreyImage> {
  return readPlane('mask', input, workingSize, job);
}

function readPlane(
  plane: 'grey' | 'mask',
  input: unknown,
  workingSize: (size: Size) => Size,
  job: ImageOptions,
): Promise<GreyImage> {
  return withPicture(input, { workingSize, ...quietly(job) }, (picture) =>
    greyOf(picture, job, plane),
  );
}

export async function greyOf(
  picture: Picture,
  job: ImageOptions,
  plane: 'grey' | 'mask' = 'grey',
): Promise<GreyImage> {
  const grey = await runJob(() => calls()[plane]({ picture }), job, 'reading');
  const { data } = await withMatrix(grey, download);
  const { workingWidth: width, workingHeight: height, originalWidth, originalHeight } = picture;
  return { data: data as Uint8Array, width, height, channels: 1, originalWidth, originalHeight };
}
