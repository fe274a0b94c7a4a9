// Camera RAW files. Their largest preview is the picture as the camera showed it, and is quick to read.
import type { Decoder } from './decoder.js';
import type { Size } from './geometry.js';
import { exifOf, jpegLayout, withOrientation } from './headers/jpeg.js';
import { jpegDecoder } from './jpeg.js';
import { asBuffer, inspectedByMagick, type MagickFile, magickHeader } from './magick.js';

/** A preview with a shorter long side than this is a mere thumbnail, unless the photo is small too. */
const LEAST_PREVIEW_SIDE = 640;
/** For each pixel. The memory is a measured peak, rounded up. */
const DEVELOPING = { memory: 32, work: 250 };

const longSide = ({ width, height }: Size): number => Math.max(width, height);

export const rawDecoder: Decoder = async (bytes, makePlan, signal) => {
  const file: MagickFile = { bytes, format: 'RAW' };
  const header = await magickHeader(file, signal);
  const preview = header.preview && asBuffer(header.preview);
  const leastSide = Math.min(LEAST_PREVIEW_SIDE, longSide(header) / 2);
  if (!preview || longSide(jpegLayout(preview)) < leastSide)
    return inspectedByMagick(file, header, DEVELOPING, makePlan, signal);

  const upright = header.orientation > 1 ? withOrientation(preview, header.orientation) : preview;
  const inspected = await jpegDecoder(upright, makePlan, signal);
  const exif = exifOf(preview);
  return {
    ...inspected,
    async decode() {
      const decoded = await inspected.decode();
      return { ...decoded, header: { ...decoded.header, exif } };
    },
  };
};
