// The picture that `match --warp` writes.
import path from 'node:path';
import { checkReplaceable, writeAtomically } from '../formats/files.js';
import { resolveReal } from '../image/folder.js';
import { readImage } from '../image/picture.js';
import { sharpLibrary } from '../image/sharp.js';
import { warpImage } from '../matching/warp.js';
import { invalid } from '../runtime/errors.js';
import type { JobOptions } from '../runtime/jobs.js';
import { withDecodeSlot } from '../runtime/threads.js';

const FORMATS: Partial<Record<string, 'png' | 'jpeg'>> = {
  '.png': 'png',
  '.jpg': 'jpeg',
  '.jpeg': 'jpeg',
};
const JPEG_QUALITY = 92;
/** It goes into the picture's EXIF data, by which an earlier result is told from a user's photo. */
const MARK = 'visual-words match --warp';
const OWN_PICTURE = new RegExp(`^(\\x89PNG|\\xff\\xd8).*${MARK}`, 's');

export async function checkWarpTarget(
  file: string,
  inputs: readonly string[],
): Promise<'png' | 'jpeg'> {
  const format = FORMATS[path.extname(file).toLowerCase()];
  if (!format)
    throw invalid('--warp', `a file that ends in ${Object.keys(FORMATS).join(', ')}`, file);
  const [target = '', ...others] = await Promise.all([file, ...inputs].map(resolveReal));
  if (others.includes(target)) throw invalid('--warp', 'another file than the two images', file);
  await checkReplaceable(file, 'a picture that --warp wrote', OWN_PICTURE);
  return format;
}

/** Writes the first image as the homography lays it onto the second. */
export async function writeWarped(
  file: string,
  [a, b]: readonly [string, string],
  homography: readonly number[],
  job: JobOptions,
): Promise<void> {
  const { originalWidth, originalHeight } = await readImage(b, { ...job, maxPixels: 1 });
  const size = { width: originalWidth, height: originalHeight };
  const { data, ...raw } = await warpImage(a, homography, { ...job, ...size });
  const format = await checkWarpTarget(file, [a, b]);
  const picture = sharpLibrary()(data, { raw, limitInputPixels: false })
    .withExif({ IFD0: { Software: MARK } })
    .toFormat(format, format === 'jpeg' ? { quality: JPEG_QUALITY } : {});
  await writeAtomically(file, await withDecodeSlot(() => picture.toBuffer()));
}
