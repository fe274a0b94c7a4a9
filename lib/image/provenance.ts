// What a file says of how it was made: how much it has lost, and what it holds besides one picture.
import type { FileHeader } from './decoder.js';
import { type CameraData, cameraData } from './headers/exif.js';
import { brandsOf } from './headers/heif.js';
import { hasSeveralViews, quantisationOf } from './headers/jpeg.js';
import { isAnimatedPng } from './headers/png.js';
import { hasSpareChannel, isTiff, TiffDirectory, tiffLayout } from './headers/tiff.js';
import { isLossyWebp } from './headers/webp.js';

export interface Provenance extends Partial<CameraData> {
  /** Absent for raw pixels. */
  format?: string;
  /** `'lossy'` is any coding whose loss the header does not tell. */
  coding: 'lossless' | 'palette' | 'jpeg' | 'lossy';
  /** Of a JPEG: the steps of the 8×8 frequencies, by rows, for luma and then for chroma. */
  steps?: number[][];
  bitsPerSample: number;
  /** Whether it has a colour profile, through which its values are rounded anew. */
  profiled: boolean;
  /** What a copy of its first picture would lack. */
  extra?: 'frames' | 'raw data' | 'layers' | 'video';
}

const TIFF_TAGS = { subImages: 330, layers: 37724 };
/** None, the fax codings, LZW, Deflate, PackBits and Zstandard. */
const LOSSLESS_TIFF = [1, 2, 3, 4, 5, 8, 32773, 32946, 50000];
/** How Google's and Samsung's phones mark the clip that follows a picture. */
const VIDEO_MARKS = ['MotionPhoto', 'MicroVideo'];

type Particulars = (bytes: Buffer) => Partial<Provenance>;

const videoIn = (bytes: Buffer): 'video' | undefined =>
  VIDEO_MARKS.some((mark) => bytes.includes(mark)) && bytes.includes('ftyp', 16)
    ? 'video'
    : undefined;

const heif: Particulars = (bytes) => ({
  coding: 'lossy',
  extra: brandsOf(bytes).some((brand) => /avis|msf1/.test(brand)) ? 'frames' : videoIn(bytes),
});

const PARTICULARS: Partial<Record<string, Particulars>> = {
  JPEG: (bytes) => ({
    coding: 'jpeg',
    steps: quantisationOf(bytes),
    extra: hasSeveralViews(bytes) ? 'frames' : videoIn(bytes),
  }),
  PNG: (bytes) => ({ extra: isAnimatedPng(bytes) ? 'frames' : undefined }),
  WebP: (bytes) => (isLossyWebp(bytes) ? { coding: 'lossy' } : {}),
  TIFF(bytes) {
    const page = new TiffDirectory(bytes);
    const hasLayers = page.has(TIFF_TAGS.layers) || hasSpareChannel(bytes);
    return {
      ...cameraData(bytes),
      ...(!LOSSLESS_TIFF.includes(tiffLayout(bytes).compression ?? 1) && { coding: 'lossy' }),
      // The RAW file of a camera that is not known would have its sensor's data below the first page.
      extra: page.has(TIFF_TAGS.subImages) ? 'raw data' : hasLayers ? 'layers' : undefined,
    };
  },
  AVIF: heif,
  HEIC: heif,
  'JPEG XL': () => ({ coding: 'lossy' }),
  RAW: (bytes) => ({ ...(isTiff(bytes) && cameraData(bytes)), coding: 'lossy', extra: 'raw data' }),
};

/** Pixels that came without a file have neither argument. */
export function provenanceOf(bytes?: Buffer, header: Partial<FileHeader> = {}): Provenance {
  const { format, exif, icc, isPalette, isStretched, pages = 1, bitsPerSample = 8 } = header;
  const own = bytes && PARTICULARS[format ?? '']?.(bytes);
  return {
    format,
    coding: isPalette ? 'palette' : 'lossless',
    bitsPerSample: isPalette ? 8 : bitsPerSample,
    profiled: icc !== undefined,
    ...(exif && cameraData(exif)),
    ...own,
    extra: own?.extra ?? (isStretched ? 'raw data' : pages > 1 ? 'frames' : undefined),
  };
}
