// The boxes of HEIC and AVIF files (ISO/IEC 23008-12). A picture there can be built from others, so
// the size that it declares need not be the size that is decoded.
import { VisualWordsError } from '../../runtime/errors.js';

export interface HeifLayout {
  /** That are decoded for the costliest picture, with all of its tiles. */
  pixels: number;
  /** Of the largest coded picture, which may be a tile. */
  codedPixels: number;
  /** For each pixel, over all channels. */
  samples: number;
  /** Whether a sample has over 8 bits. */
  deep: boolean;
}

interface Box {
  type: string;
  body: Buffer;
}

/** The decoder takes no longer list of brands. */
const MOST_BRAND_BYTES = 2048;
const MOST_NESTING = 8;

/** A number, of which whatever lies past the end counts as zero. */
function read(bytes: Buffer, at: number, size: number): number {
  let value = 0;
  for (let i = 0; i < size; i++) value = 256 * value + (bytes[at + i] ?? 0);
  return value;
}

function* boxesOf(bytes: Buffer, from = 0): Generator<Box, void, undefined> {
  for (let at = from; at + 8 <= bytes.length;) {
    const short = read(bytes, at, 4);
    const [head, size] =
      short === 1 ? [16, read(bytes, at + 8, 8)] : [8, short || bytes.length - at];
    if (size < head) return;
    yield {
      type: bytes.toString('latin1', at + 4, at + 8),
      body: bytes.subarray(at + head, at + size),
    };
    at += size;
  }
}

function* bodiesOf(bytes: Buffer, wanted: string, from = 0): Generator<Buffer, void, undefined> {
  for (const { type, body } of boxesOf(bytes, from)) if (type === wanted) yield body;
}

/** The major brand and then the compatible ones. None, unless the file starts with a sound list. */
export function brandsOf(bytes: Buffer): string[] {
  const size = read(bytes, 0, 4);
  if (bytes.toString('latin1', 4, 8) !== 'ftyp' || size % 4 !== 0 || size > MOST_BRAND_BYTES)
    return [];
  return (bytes.toString('latin1', 8, size).match(/.{4}/gs) ?? []).filter((_, i) => i !== 1);
}

/** The decoder refuses an animated AVIF by its major brand, though it has a still picture to show. */
export function asStillAvif(bytes: Buffer): Buffer {
  if (brandsOf(bytes)[0] !== 'avis') return bytes;
  return Buffer.concat([bytes.subarray(0, 8), Buffer.from('avif'), bytes.subarray(12)]);
}

/** Whether it has only a track of frames, and no still picture beside that. */
export function isBareSequence(bytes: Buffer): boolean {
  const has = (type: string): boolean => !bodiesOf(bytes, type).next().done;
  return has('moov') && !has('meta');
}

/** The area that each item declares. */
function areasOf(iprp: Buffer, properties: readonly Box[]): Map<number, number> {
  const areas = new Map<number, number>();
  for (const ipma of bodiesOf(iprp, 'ipma')) {
    const [idBytes, indexBytes] = [ipma[0] === 0 ? 2 : 4, 1 + (read(ipma, 3, 1) & 1)];
    for (let at = 8; at < ipma.length;) {
      const [id, count] = [read(ipma, at, idBytes), read(ipma, at + idBytes, 1)];
      at += idBytes + 1;
      for (let i = 0; i < count; i++, at += indexBytes) {
        const property = properties[(read(ipma, at, indexBytes) % 2 ** (8 * indexBytes - 1)) - 1];
        if (property?.type !== 'ispe') continue;
        const area = read(property.body, 4, 4) * read(property.body, 8, 4);
        areas.set(id, Math.max(area, areas.get(id) ?? 0));
      }
    }
  }
  return areas;
}

/** The items that each derived one is built from. */
function partsOf(meta: Buffer): Map<number, number[]> {
  const parts = new Map<number, number[]>();
  for (const iref of bodiesOf(meta, 'iref', 4)) {
    const idBytes = iref[0] === 0 ? 2 : 4;
    for (const dimg of bodiesOf(iref, 'dimg', 4)) {
      const ids = parts.get(read(dimg, 0, idBytes)) ?? [];
      for (let at = idBytes + 2; at < dimg.length; at += idBytes) ids.push(read(dimg, at, idBytes));
      parts.set(read(dimg, 0, idBytes), ids);
    }
  }
  return parts;
}

function typesOf(meta: Buffer): Map<number, string> {
  const types = new Map<number, string>();
  for (const iinf of bodiesOf(meta, 'iinf', 4)) {
    for (const infe of bodiesOf(iinf, 'infe', iinf[0] === 0 ? 6 : 8)) {
      const idBytes = infe[0] === 3 ? 4 : 2;
      types.set(read(infe, 4, idBytes), infe.toString('latin1', 6 + idBytes, 10 + idBytes));
    }
  }
  return types;
}

function samplingOf(properties: readonly Box[]): Pick<HeifLayout, 'samples' | 'deep'> {
  let [colour, alpha, deep] = [1, 0, false];
  for (const { type, body } of properties) {
    if (type === 'hvcC') {
      colour = Math.max(colour, [1, 1.5, 2, 3][read(body, 16, 1) & 3] ?? 3);
      deep ||= (read(body, 17, 1) & 7) > 0;
    } else if (type === 'av1C') {
      const flags = read(body, 2, 1);
      colour = Math.max(colour, flags & 0x04 ? 1.5 : flags & 0x08 ? 2 : 3);
      deep ||= (flags & 0x40) > 0;
    } else if (type === 'auxC' && /:alpha|:auxid:1/.test(body.toString('latin1', 0, 80))) {
      alpha = 1;
    }
  }
  return { samples: colour + alpha, deep };
}

/** With two, the decoder might take the one that was not measured. */
function only(bytes: Buffer, type: string, from = 0): Buffer {
  const [first = Buffer.alloc(0), second] = bodiesOf(bytes, type, from);
  if (second) throw new VisualWordsError('INVALID_IMAGE', `the image has two ${type} boxes`);
  return first;
}

export function heifLayout(bytes: Buffer): HeifLayout {
  const meta = only(bytes, 'meta');
  const iprp = only(meta, 'iprp', 4);
  const properties = [...boxesOf(only(iprp, 'ipco'))];
  const [areas, parts, types] = [areasOf(iprp, properties), partsOf(meta), typesOf(meta)];
  if (areas.size === 0) throw new VisualWordsError('INVALID_IMAGE', 'the image declares no size');

  const known = new Map<number, number>();
  const pixelsOf = (id: number, depth: number): number => {
    if (depth > MOST_NESTING)
      throw new VisualWordsError(
        'INVALID_IMAGE',
        'the pictures in the image are nested too deeply',
      );
    const pixels =
      known.get(id) ??
      Math.max(
        areas.get(id) ?? 0,
        (parts.get(id) ?? []).reduce((sum, part) => sum + pixelsOf(part, depth + 1), 0),
      );
    known.set(id, pixels);
    return pixels;
  };
  let [pixels, codedPixels] = [0, 0];
  for (const [id, type] of types) {
    // An overlay's canvas is bounded neither by its parts nor by the size that it declares.
    if (type === 'iovl')
      throw new VisualWordsError('UNSUPPORTED_FORMAT', 'HEIF overlays are not supported');
    // A tone map joins a picture to its gain map, and only the picture is decoded.
    if (type !== 'tmap') pixels = Math.max(pixels, pixelsOf(id, 0));
    if (!parts.has(id)) codedPixels = Math.max(codedPixels, areas.get(id) ?? 0);
  }
  return { pixels, codedPixels, ...samplingOf(properties) };
}
