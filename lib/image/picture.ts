import { callsOf, discard, type NativeMatrix, type Started } from '../runtime/addon.js';
import { abortable, JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { download, upload, withMatrix } from '../runtime/matrix.js';
import { settle, whole } from '../runtime/options.js';
import { withinPipeline } from '../runtime/threads.js';
import { decode, type Decoded, planned, type Planner } from './decode.js';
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

/** What is already in memory is taken at once, before the caller can change it. */
function load(input: unknown, signal: AbortSignal | undefined): LoadedImage | Promise<LoadedImage> {
  signal?.throwIfAborted();
  const loading = loadImage(input);
  return loading instanceof Promise ? abortable(loading, signal) : loading;
}

function plannerOf({ workingSize, region }: PictureOptions): Planner {
  return (size) => {
    const crop = clipTo(size, region);
    return { crop, working: workingSize(crop) };
  };
}

/** Loads and decodes any image. */
export async function loadPixels(input: unknown, options: PictureOptions): Promise<Decoded> {
  const [image, planner] = [await load(input, options.signal), plannerOf(options)];
  if (image instanceof Pixels) return planned(image, planner);
  return abortable(decode(image, planner, options.signal), options.signal);
}

/** Brings any image into the native core, for `work` to run a job on. */
export async function withPicture<T>(
  input: unknown,
  options: PictureOptions,
  work: (picture: Picture) => Promise<T>,
): Promise<T> {
  const use = (picture: Picture): Promise<T> => withMatrix(picture.pixels, () => work(picture));
  const loading = load(input, options.signal);
  const image = loading instanceof Promise ? await loading : loading;
  if (image instanceof Pixels) return use(await toPicture(planned(image, plannerOf(options))));
  const run = async (): Promise<T> => {
    const decoded = await loadPixels(image, options);
    const picture = await toPicture(decoded);
    discard([decoded.pixels.data, image === input ? undefined : image.bytes]);
    return use(picture);
  };
  return abortable(withinPipeline(run), options.signal);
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
