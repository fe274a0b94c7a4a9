import { addon, type NativeMatrix, type Started } from '../runtime/addon.js';
import { abortable, JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { download, upload, withMatrix } from '../runtime/matrix.js';
import { settle, whole } from '../runtime/options.js';
import { decode, type Plan } from './decode.js';
import { clipTo, type Rectangle, type Size, withinArea } from './geometry.js';
import { type ImageInput, loadImage, Pixels } from './input.js';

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

interface ImageCalls {
  grey(args: { picture: Picture }): Started<NativeMatrix>;
}

function cropped({ data, layout }: Pixels, { x, y, width, height }: Rectangle): Pixels {
  const pixelBytes = layout.channels * (layout.wide ? 2 : 1);
  const start = y * layout.rowBytes + x * pixelBytes;
  const end = start + (height - 1) * layout.rowBytes + width * pixelBytes;
  return new Pixels(data.subarray(start, end), { ...layout, width, height });
}

/** Loads and decodes any image, for `work` to run a native job on. */
export async function withPicture<T>(
  input: unknown,
  { workingSize, region, signal }: PictureOptions,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const makePlan = (size: Size): Plan => {
    const crop = clipTo(size, region);
    return { crop, working: workingSize(crop) };
  };
  const loading = loadImage(input);
  const image = loading instanceof Promise ? await abortable(loading, signal) : loading;
  let pixels: Pixels;
  let plan: Plan;
  if (image instanceof Pixels) {
    plan = makePlan(image.layout);
    pixels = cropped(image, plan.crop);
  } else {
    ({ pixels, plan } = await abortable(decode(image, makePlan, signal), signal));
  }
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

export function readGrey(input: unknown, workingSize: (size: Size) => Size, job: JobOptions): Promise<GreyImage> {
  return withPicture(input, { workingSize, signal: job.signal }, async (picture) => {
    const grey = await runJob(() => (addon() as unknown as ImageCalls).grey({ picture }), job, 'reading');
 const { data } = await withMatrix(grey, download);
    const { workingWidth: width, workingHeight: height, originalWidth, originalHeight } = picture;
    return { data: data as Uint8Array, width, height, channels: 1, originalWidth, originalHeight };
  });
}
