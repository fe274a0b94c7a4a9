// What libvips and its codecs take for each format. The factors are measured peaks, rounded up.
import type { Cost } from './cost.js';
import type { Size } from './geometry.js';
import { heifLayout } from './headers/heif.js';
import { jpegLayout } from './headers/jpeg.js';
import { tiffLayout } from './headers/tiff.js';
import { webpKind } from './headers/webp.js';

/** A picture as it is stored, and what is to be done with it. */
export interface Load extends Size {
  bytes: Buffer;
  channels: number;
  sampleBytes: number;
  interlaced: boolean;
  /** Whether its colours need converting, as CMYK and Lab do. */
  converted: boolean;
  /** Whether only a part is wanted, which rules out shrinking as it loads. */
  cropped: boolean;
  /** Whether it has to be turned upright. */
  turned: boolean;
  /** By how much each side shrinks, at least. */
  shrink: number;
}

export interface SharpCost extends Cost {
  /** The part of the memory that is the codec's own. */
  held: number;
}

export type CostModel = (load: Load) => SharpCost;

/** Shrinking keeps this many rows; of a shorter picture, a few copies and some rows of padding. */
const rowsHeld = (height: number): number => Math.min(2300, 3 * height + 200);

const areaOf = ({ width, height }: Size): number => width * height;

/** Of the rows as they pass through, and of `held` bytes and `work` that the codec takes besides. */
function streamed(load: Load, held = 0, work = 0): SharpCost {
  const { width, height, channels, sampleBytes, converted } = load;
  // Grey is made RGB before it is shrunk.
  const samples = channels < 3 ? channels + 2 : channels;
  const rowBytes = width * samples * sampleBytes;
  const upright = load.cropped && load.turned ? rowBytes * height : 0;
  return {
    held,
    memory: held + upright + rowBytes * rowsHeld(height),
    work: work + areaOf(load) * samples * (converted || sampleBytes > 1 ? 4 : 1),
  };
}

function shrunk(load: Load, factor: number): Load {
  return { ...load, width: load.width / factor, height: load.height / factor };
}

export const pngCost: CostModel = (load) =>
  streamed(load, load.interlaced ? areaOf(load) * load.channels * load.sampleBytes : 0);

/** The whole screen in RGBA, however small the frame, and a copy to restore it from. */
export const gifCost: CostModel = (load) => streamed(load, 8 * areaOf(load));

export const jpegCost: CostModel = (load) => {
  const { samples, scans } = jpegLayout(load.bytes);
  const coefficients = samples * areaOf(load);
  const factor = [8, 4, 2].find((each) => !load.cropped && load.shrink >= each + 1) ?? 1;
  // Every scan visits every block, even if it holds nothing.
  return streamed(
    shrunk(load, factor),
    scans > 0 ? 2.1 * coefficients : 0,
    coefficients * (1 + scans / 3),
  );
};

export const webpCost: CostModel = (load) => {
  const scaled = shrunk(load, load.cropped ? 1 : load.shrink);
  const whole = { lossy: 0, held: 5, animated: 9 }[webpKind(load.bytes)];
  return streamed(scaled, whole * areaOf(load) + 8 * areaOf(scaled), 4 * areaOf(load));
};

/** None, the fax codings, LZW, Deflate and PackBits, which can stop after any row. */
const BY_ROWS = [1, 2, 3, 4, 5, 8, 32773, 32946];
const YCBCR = 6;

export const tiffCost: CostModel = (load) => {
  const { width, height } = load;
  const { compression = 1, tileWidth, tileHeight, ...layout } = tiffLayout(load.bytes);
  const plain = BY_ROWS.includes(compression) && layout.photometric !== YCBCR;
  const pixelBytes = Math.max(plain ? 1 : 4, load.channels * load.sampleBytes);
  // Other codecs, such as JPEG and WebP, hold copies of their own.
  const copies = plain ? 1 : 3;
  if (tileWidth && tileHeight) {
    const [across, down] = [Math.ceil(width / tileWidth), Math.ceil(height / tileHeight)];
    const tileBytes = tileWidth * tileHeight * pixelBytes;
    // Two rows of tiles are cached, and each tile is looked for among them.
    const cached = across * Math.min(2, down);
    return streamed(
      { ...load, width: across * tileWidth, height: down * tileHeight },
      (cached + copies) * tileBytes,
      across * down * (2000 + 4 * cached),
    );
  }
  const rows = Math.min(height, layout.rowsPerStrip ?? height);
  if (plain && layout.planarConfiguration !== 2) return streamed(load);
  return streamed(load, (copies + 0.4) * rows * width * pixelBytes);
};

export const avifCost: CostModel = (load) => {
  const { pixels, codedPixels, samples, deep } = heifLayout(load.bytes);
  const sampleBytes = deep ? 2 : 1;
  const held = (pixels * (samples + load.channels + 2) + codedPixels * (5 + samples)) * sampleBytes;
  return streamed(load, held, 10 * pixels * samples);
};
