import { focalLengthIn } from './headers/exif.js';
import { isTiff } from './headers/tiff.js';
import { EncodedImage, type LoadedImage } from './input.js';
import type { Picture } from './picture.js';

/** In the picture's own pixels, if its camera has recorded it. */
export function focalLengthOf(image: LoadedImage, picture: Picture): number | undefined {
  const own = image instanceof EncodedImage && isTiff(image.bytes) ? image.bytes : undefined;
  const exif = picture.header?.exif ?? own;
  return exif && focalLengthIn(exif, Math.hypot(picture.originalWidth, picture.originalHeight));
}
