import { withinArea } from '../image/geometry.js';
import { type ImageInput, type LoadedImage, takeImage } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { type PictureOptions, withPicture } from '../image/picture.js';
import { release } from '../runtime/addon.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { runJob } from '../runtime/jobs.js';
import { checkOptions, flag, isPath, real, toPath, whole } from '../runtime/options.js';
import { calls } from './calls.js';
import type { Polygon, Transform } from './verdict.js';

export interface LocateOptions extends ImageOptions {
  /** The smallest that a plain template is sought, against its own size. Keypoints need no range. */
  minScale?: number;
  /** The largest that a plain template is sought. */
  maxScale?: number;
  /** Look only for upright instances within the range of scales, as on a screen. It is faster. */
  upright?: boolean;
  /** Lower values accept more of a difference, and with it look-alikes. */
  minScore?: number;
  /** The most places to return. */
  maxPlaces?: number;
  /** Larger scenes are shrunk to this area first. */
  maxPixels?: number;
}

/** One instance of a template in a scene. */
export interface Place {
  /** The template's outline in the scene, clockwise from its top left corner. */
  region: Polygon;
  /** From the template's pixels to the scene's. */
  transform: Transform;
  /** From 0 to 1, which is for equal pixels. The part that differs most decides it. */
  score: number;
}

export const LOCATE_OPTIONS = {
  minScale: real(0.5, 0.05, 20, 'smallest scale at which a plain template is sought'),
  maxScale: real(2, 0.05, 20, 'largest scale at which a plain template is sought'),
  upright: flag(false, 'look only for upright instances within those scales'),
  minScore: real(0.5, 0.01, 1, 'least score of a place'),
  maxPlaces: whole(1000, 1, 10_000, 'most places in a scene'),
  maxPixels: whole(2 ** 24, 1, 2 ** 26, 'shrink larger scenes to this area'),
  ...IMAGE_OPTIONS,
};

const TEMPLATE_PIXELS = 2 ** 21;

/** Prepares a template once, for `use` to look for in any number of scenes. */
export async function withTemplate<T>(
  template: ImageInput,
  options: LocateOptions | undefined,
  use: (locateIn: (scene: ImageInput | LoadedImage) => Promise<Place[]>) => Promise<T>,
): Promise<T> {
  const all = checkOptions(LOCATE_OPTIONS, options);
  if (all.minScale > all.maxScale)
    throw invalid('minScale', `at most maxScale, ${all.maxScale}`, all.minScale, RangeError);
  const reading = (pixels: number): PictureOptions => ({
    ...quietly(all),
    colour: true,
    workingSize: (size) => withinArea(size, pixels),
  });

  // It leaves the decoder before a scene enters, or a burst of calls would wait for each other.
  const { handle, flat, small } = await withPicture(template, reading(TEMPLATE_PIXELS), (picture) =>
    runJob(() => calls().prepareTemplate({ picture }), all),
  );
  try {
    if (flat || small) {
      const fault = small
        ? 'is under 6 pixels wide or high'
        : 'is all one colour or transparent within its edges';
      throw new VisualWordsError(
        'INVALID_IMAGE',
        `the template ${fault}, so it has no pattern to look for; cut it with more around it`,
        { file: isPath(template) ? toPath(template) : undefined },
      );
    }
    return await use(async (input) => {
      const places = await withPicture(input, reading(all.maxPixels), (scene) =>
        runJob(() => calls().locateTemplate({ ...all, template: handle, scene }), all, 'locating'),
      );
      return places.map((place) => ({ ...place, transform: [...place.transform] }));
    });
  } finally {
    release(handle);
  }
}

/**
 * Finds every instance of one picture in a scene, best first. Transparent parts of the template are
 * left out. It needs no vocabulary or index.
 *
 * @example
 * const [place] = await locate('button.png', 'screen.png');
 */
export async function locate(
  template: ImageInput,
  scene: ImageInput,
  options?: LocateOptions,
): Promise<Place[]> {
  // The scene is taken at once, so that the caller may reuse its memory and no stream goes unheard.
  const { signal } = checkOptions(LOCATE_OPTIONS, options);
  const loading = takeImage(scene, signal);
  // Its fault is reported when its turn comes, unless the template has one first.
  loading.catch(() => undefined);
  return withTemplate(template, options, async (locateIn) => locateIn(await loading));
}
