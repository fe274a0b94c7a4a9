import path from 'node:path';
import { cropFeatures, type Features, workingPixel } from '../../features/features.js';
import { localFeatures, withWorkingPicture } from '../../features/kind.js';
import { SIFT, SIFT_SETTINGS, type SiftOptions } from '../../features/sift.js';
import { isFolder, replaceWith } from '../../formats/files.js';
import { focalLengthOf } from '../../image/focal-length.js';
import { cameraData } from '../../image/headers/exif.js';
import { loadImage } from '../../image/input.js';
import { IMAGE_OPTIONS, quietly } from '../../image/options.js';
import { processItems, readSource, type Skipped, type SourceItem } from '../../image/source.js';
import { invalid, onFile, VisualWordsError } from '../../runtime/errors.js';
import { realpath } from '../../runtime/file-system.js';
import {
  type Checked,
  checkOptions,
  flag,
  pick,
  real,
  toPath,
  whole,
  withDefaults,
} from '../../runtime/options.js';
import { collect, mapInOrder } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import { ImageIndex } from '../image-index.js';
import { checkColmapTarget, ColmapDatabase, type PairRecord } from './database.js';
import { choosePairs, matchPair, type Photo } from './pairs.js';
import { inStoredFrame } from './stored-frame.js';

export interface ColmapOptions extends Omit<SiftOptions, 'rootSift'> {
  /** Each photo is matched with this many, the most alike. `Infinity` tries all pairs. */
  neighbours?: number;
  /** In pixels, for all photos. Without it, EXIF gives it, or the mapper finds it. */
  focalLength?: number;
  /** Photos of one size share a camera, whatever EXIF says or lacks. */
  singleCamera?: boolean;
}

export interface ColmapSummary {
  /** Images in the database. */
  images: number;
  /** Pairs that were verified. */
  pairs: number;
  /** Pairs that were matched. */
  tried: number;
  skipped: Skipped[];
}

/** COLMAP's descriptors are RootSIFT too, so that is no option. */
const { rootSift, ...DETECTION } = withDefaults(SIFT_SETTINGS, {
  maxPixels: 2 ** 23,
  maxFeatures: 8192,
  minFeatures: 4096,
});

export const COLMAP_OPTIONS = {
  neighbours: whole(10, 1, Infinity, 'match each photo with this many, the most alike'),
  focalLength: real(undefined, 1, 1e7, 'in pixels, for all photos'),
  singleCamera: flag(false, 'photos of one size share a camera'),
  ...DETECTION,
  ...IMAGE_OPTIONS,
};

type Options = Checked<typeof COLMAP_OPTIONS>;

/** COLMAP's own guess at a focal length, as a share of the longer side. */
const USUAL_FOCAL_LENGTH = 1.2;

interface Extracted {
  features: Features;
  focalLength?: number;
  /** The camera's make and model. */
  maker?: string;
}

async function extract(file: string, all: Options): Promise<Extracted> {
  const [settings, job] = [{ ...pick(DETECTION, all), rootSift: rootSift.fallback }, quietly(all)];
  const image = await loadImage(file, all.signal);
  return withWorkingPicture(image, settings, job, async (picture) => {
    const { exif, orientation } = picture.header ?? {};
    return {
      features: inStoredFrame(await localFeatures(SIFT, picture, settings, job), orientation),
      focalLength: all.focalLength ?? focalLengthOf(image, picture),
      maker: exif && cameraData(exif).camera,
    };
  });
}

/** Photos that have the same key are from one camera at one zoom. */
function cameraKey({ features, focalLength, maker }: Extracted, all: Options): string | undefined {
  const { width, height } = features;
  if (all.singleCamera) return [width, height].join();
  return focalLength === undefined ? undefined : [width, height, focalLength, maker].join();
}

async function addPhotos(
  database: ColmapDatabase,
  index: ImageIndex | undefined,
  { root, items }: { root: string; items: SourceItem[] },
  all: Options,
): Promise<{ photos: Photo[]; skipped: Skipped[] }> {
  const [photos, skipped] = [[] as Photo[], [] as Skipped[]];
  const cameras = new Map<string | undefined, { camera: number; focalLength?: number }>();
  async function* stored(): AsyncGenerator<{ id: string; image: Features }> {
    for await (const each of processItems(items, all, 'extracting', ({ id }) => extract(id, all))) {
      if (each.error) {
        skipped.push({ id: each.id, error: each.error });
        continue;
      }
      const [{ features, focalLength }, key] = [each, cameraKey(each, all)];
      const { width, height } = features;
      const guess = focalLength ?? USUAL_FOCAL_LENGTH * Math.max(width, height);
      const shared = cameras.get(key) ?? {
        camera: database.addCamera(features, guess, focalLength !== undefined),
        focalLength,
      };
      if (key !== undefined) cameras.set(key, shared);
      const name = path.relative(root, each.id).split(path.sep).join('/');
      const id = database.addImage(name, shared.camera, features);
      photos.push({
        id,
        width,
        height,
        pixel: workingPixel(features),
        focalLength: shared.focalLength,
      });
      if (!index) continue;
      const strongest = cropFeatures(
        features,
        { x: 0, y: 0, width, height },
        index.settings.maxFeatures,
      );
      yield { id: String(id), image: strongest };
    }
  }
  await (index ? index.addAll(stored(), { signal: all.signal }) : collect(stored()));
  return { photos, skipped };
}

async function fill(database: ColmapDatabase, root: string, all: Options): Promise<ColmapSummary> {
  const items = await collect(readSource(root));
  const index = items.length > all.neighbours + 1 ? await ImageIndex.open() : undefined;
  try {
    const { photos, skipped } = await addPhotos(database, index, { root, items }, all);
    if (photos.length < 2) {
      const reason = `a reconstruction needs at least two photos, and ${photos.length} could be read`;
      throw new VisualWordsError('TOO_LITTLE_DATA', reason, {
        file: root,
        cause: skipped[0]?.error,
      });
    }
    const chosen = await choosePairs(photos, index, all.neighbours, all);
    const match = async (pair: [Photo, Photo]): Promise<[Photo, Photo, PairRecord]> => [
      ...pair,
      await matchPair(database, pair, { signal: all.signal }),
    ];
    const summary = { images: photos.length, pairs: 0, tried: 0, skipped };
    for await (const [a, b, record] of mapInOrder(chosen, pipelineWidth(), match, all.signal)) {
      database.addPair(a.id, b.id, record);
      summary.pairs += Number(record.inliers.length > 0);
      summary.tried++;
      all.onProgress?.({ stage: 'matching', done: summary.tried, total: chosen.length });
    }
    return summary;
  } finally {
    await index?.close();
  }
}

/**
 * Writes the database that COLMAP's mapper starts from: the cameras, features and verified matches
 * of the photos below a folder. It replaces an earlier COLMAP database whole, and no other file.
 *
 * @example
 * const { images, pairs } = await exportColmap('photos/', 'database.db');
 */
export async function exportColmap(
  folder: string | URL,
  out: string | URL,
  options?: ColmapOptions,
): Promise<ColmapSummary> {
  const all = checkOptions(COLMAP_OPTIONS, options);
  const [given, file] = [toPath(folder, 'folder'), toPath(out, 'out')];
  const root = await onFile(given, realpath(given));
  if (!(await isFolder(root))) throw invalid('folder', 'a folder of photos', given);
  await checkColmapTarget(file);
  let summary: ColmapSummary | undefined;
  await replaceWith(file, async (draft) => {
    const database = new ColmapDatabase(path.resolve(draft), file);
    try {
      database.create();
      summary = await fill(database, root, all);
    } finally {
      database.close();
    }
    // Something else may have been put there meanwhile.
    await checkColmapTarget(file);
  });
  return summary as ColmapSummary;
}
