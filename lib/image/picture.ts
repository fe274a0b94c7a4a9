import { callsOf, type NativeMatrix, type Started } from '../runtime/addon.js';
import { abortable, JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { download, upload, withMatrix } from '../runtime/matrix.js';
import { settle, whole } from '../runtime/options.js';
import { withinPipeline } from '../runtime/threads.js';
import { decode, type Decoded, type Plan, planned } from './decode.js';
import { clipTo, type Rectangle, type Size, withinArea } from './geometry.js';
import { type ImageInput, type LoadedImage, loadImage, Pixels } from './input.js';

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
}

export interface PictureOptions {
  /** The size to work at, given that of the image or its region. */
  workingSize: (size: Size) => Size;
  region?: Rectangle;
  signal?: AbortSignal;
}

const calls = callsOf<{ grey(args: { picture: Picture }): Started<NativeMatrix> }>();

/** Loads and decodes any image. Pixels that are already in memory are returned at once. */
export function loadPixels(
  input: unknown,
  { workingSize, region, signal }: PictureOptions,
): Decoded | Promise<Decoded> {
  signal?.throwIfAborted();
  const makePlan = (size: Size): Plan => {
    const crop = clipTo(size, region);
    return { crop, working: workingSize(crop) };
  };
  const toPixels = (image: LoadedImage): Decoded | Promise<Decoded> =>
    image instanceof Pixels
      ? planned(image, makePlan)
      : abortable(decode(image, makePlan, signal), signal);
  const loading = loadImage(input);
  return loading instanceof Promise ? abortable(loading, signal).then(toPixels) : toPixels(loading);
}

/** Brings any image into the native core, for `work` to run a job on. */
export async function withPicture<T>(
  input: unknown,
  options: PictureOptions,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const { signal } = options;
  signal?.throwIfAborted();
  const loading = loadImage(input);
  const image = loading instanceof Promise ? await abortable(loading, signal) : loading;
  const run = async (): Promise<T> => {
    const decoding = loadPixels(image, options);
    return withUploaded(decoding instanceof Promise ? await decoding : decoding, work);
  };
  return image instanceof Pixels ? run() : abortable(withinPipeline(run), signal);
}

async function withUploaded<T>(
  { pixels, plan }: Decoded,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const { height, rowBytes, ...format } = pixels.layout;
  return withMatrix(await upload({ data: pixels.data, dims: rowBytes }, height), (matrix) =>
    work({
      ...format,
      pixels: matrix,
      workingWidth: plan.working.width,
      workingHeight: plan.working.height,
      originalWidth: plan.crop.width,
      originalHeight: plan.crop.height,
    }),
  );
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

export interface ReadImageOptions extends JobOptions {
  /** Larger images are shrunk to this area. @defaultValue Infinity */
  maxPixels?: number;
}

const READ_OPTIONS = { maxPixels: whole(Infinity, 1, Infinity), ...JOB_OPTIONS };

/** Decodes an image, turns it upright by its EXIF orientation, and makes it grey. */
export async function readImage(input: ImageInput, options?: ReadImageOptions): Promise<GreyImage> {
  const { maxPixels, ...job } = settle(READ_OPTIONS, options);
  return readGrey(input, (size) => withinArea(size, maxPixels), job);
}

export function readGrey(
  input: unknown,
  workingSize: (size: Size) => Size,
  job: JobOptions,
): Promise<GreyImage> {
  return withPicture(input, { workingSize, signal: job.signal }, async (picture) => {
    const grey = await runJob(() => calls().grey({ picture }), job, 'reading');
    const { data } = await withMatrix(grey, download);
    const { workingWidth: width, workingHeight: height, originalWidth, originalHeight } = picture;
    return { data: data as Uint8Array, width, height, channels: 1, originalWidth, originalHeight };
  });
}
