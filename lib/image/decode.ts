// The one table of formats. A file's name plays no part.
import { VisualWordsError } from '../runtime/errors.js';
import { withinMemory } from '../runtime/memory.js';
import { bitmapDecoder } from './bitmap.js';
import { checkCost, checkShape } from './cost.js';
import type { Decoded, Decoder, Inspected, Planner } from './decoder.js';
import { asStillAvif, brandsOf, isBareSequence } from './headers/heif.js';
import { withExifFirst, withoutPackedChunks } from './headers/png.js';
import { isRaw } from './headers/raw.js';
import { hasSpareChannel, isTiff, tiffLayout } from './headers/tiff.js';
import { webpArea } from './headers/webp.js';
import { heicDecoder } from './heic.js';
import type { EncodedImage } from './input.js';
import { jpegDecoder } from './jpeg.js';
import { jxlDecoder } from './magick.js';
import { rawDecoder } from './raw.js';
import { avifCost, gifCost, pngCost, tiffCost, webpCost } from './sharp-costs.js';
import { sharpDecoder } from './sharp.js';

type Recogniser = (bytes: Buffer) => boolean;

const startsWith =
  (start: RegExp): Recogniser =>
  (bytes) =>
    start.test(bytes.toString('latin1', 0, 18));

const isHeif: Recogniser = (bytes) =>
  /^(avi[fs]|he[iv][cxms]|m[is]f1)$/.test(brandsOf(bytes)[0] ?? '');
const isAvif: Recogniser = (bytes) =>
  isHeif(bytes) && brandsOf(bytes).some((brand) => /avi[fs]/.test(brand));

// libvips makes room for a whole frame as it reads the header, and on musl that room is touched.
const webp = sharpDecoder('WebP', 'webp', webpCost, {
  headerMemory: (bytes) => 4 * webpArea(bytes),
});
const png: Decoder = (bytes, ...rest) =>
  sharpDecoder('PNG', 'png', pngCost)(withExifFirst(withoutPackedChunks(bytes)), ...rest);
const tiff: Decoder = (bytes, ...rest) =>
  sharpDecoder('TIFF', 'tiff', tiffCost, { opaque: hasSpareChannel(bytes) })(bytes, ...rest);
const avif: Decoder = (bytes, ...rest) =>
  sharpDecoder('AVIF', 'heif', avifCost)(asStillAvif(bytes), ...rest);

/**
 * SVG is left out on purpose: it is a program, not pixels. sharp chooses its own loader, and tries
 * SVG on any text that no other one claims, so each test here is at least as strict as the loader's.
 */
const FORMATS: [name: string, recognise: Recogniser, decoder: Decoder][] = [
  ['JPEG', startsWith(/^\xff\xd8\xff/), jpegDecoder],
  ['PNG', startsWith(/^\x89PNG\r\n\cZ\n/), png],
  ['WebP', startsWith(/^RIFF.{4}WEBPVP8[ LX]/s), webp],
  ['GIF', startsWith(/^GIF8[79]a/), sharpDecoder('GIF', 'gif', gifCost)],
  ['RAW', isRaw, rawDecoder],
  ['TIFF', isTiff, tiff],
  ['AVIF', isAvif, avif],
  ['HEIC', isHeif, heicDecoder],
  ['JPEG XL', startsWith(/^(\xff\n|\0\0\0\fJXL \r\n\x87\n)/), jxlDecoder],
  ['BMP', startsWith(/^BM.{13}\0\0\0/s), bitmapDecoder('BMP')],
  ['Netpbm', startsWith(/^P[1-6][\s#]/), bitmapDecoder('Netpbm')],
];

const OLD_STYLE_JPEG = 6;

/** Sound pictures that are not read. Some would pass for damaged files of the formats above. */
const UNSUPPORTED: [name: string, recognise: Recogniser][] = [
  ["Photoshop's PSD", startsWith(/^8BPS\0[\cA\cB]/)],
  ['JPEG 2000', startsWith(/^(\0\0\0\fjP {2}\r\n\x87\n|\xffO\xffQ)/)],
  ["Apple's CgBI variant of PNG", startsWith(/^\x89PNG.{8}CgBI/s)],
  [
    'TIFF with old-style JPEG compression',
    (bytes) => isTiff(bytes) && tiffLayout(bytes).compression === OLD_STYLE_JPEG && !isRaw(bytes),
  ],
  ['TIFF with 64-bit samples', (bytes) => isTiff(bytes) && tiffLayout(bytes).bitsPerSample === 64],
  [
    'a HEIF or AVIF sequence without a still picture',
    (bytes) => isHeif(bytes) && isBareSequence(bytes),
  ],
];

function formatOf(bytes: Buffer): (typeof FORMATS)[number] {
  if (bytes.length === 0) throw new VisualWordsError('INVALID_IMAGE', 'the file is empty');
  const [unsupported] = UNSUPPORTED.find(([, recognise]) => recognise(bytes)) ?? [];
  if (unsupported !== undefined)
    throw new VisualWordsError('UNSUPPORTED_FORMAT', `${unsupported} is not supported`);
  const format = FORMATS.find(([, recognise]) => recognise(bytes));
  if (format) return format;
  throw new VisualWordsError(
    'UNSUPPORTED_FORMAT',
    `this is not an image in a known format (${FORMATS.map(([name]) => name).join(', ')})`,
  );
}

/**
 * Decodes a file, unless its header shows that it would cost too much. Its memory is set aside until
 * `use` ends, so `use` must not wait for another image to be decoded.
 */
export async function withDecoded<T>(
  { bytes, file }: EncodedImage,
  makePlan: Planner,
  signal: AbortSignal | undefined,
  use: (decoded: Decoded) => Promise<T>,
): Promise<T> {
  const nameFile = (cause: unknown): never => {
    if (!(cause instanceof VisualWordsError) || cause === signal?.reason) throw cause;
    throw new VisualWordsError(cause.code, cause.reason, { file, cause });
  };
  const checkedPlan: Planner = (size) => {
    const plan = makePlan(size);
    checkShape(size);
    return plan;
  };
  const inspect = async (): Promise<Inspected & { format: string }> => {
    signal?.throwIfAborted();
    const [name, , decoder] = formatOf(bytes);
    const inspected = await decoder(bytes, checkedPlan, signal);
    checkCost(inspected.cost, name, bytes.length);
    return { ...inspected, format: name };
  };
  const { cost, asked = 0, decode, format } = await inspect().catch(nameFile);
  return withinMemory(cost.memory + asked, async () => {
    const decoded = await decode().catch(nameFile);
    return use({ ...decoded, header: { ...decoded.header, format } });
  });
}
