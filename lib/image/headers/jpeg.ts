// What a JPEG's markers say (ITU-T T.81, annex B).
import type { Size } from '../geometry.js';
import { TiffDirectory } from './tiff.js';

export interface JpegLayout extends Size {
  /** For each pixel, over all channels: 1.5 if the colour is halved both ways. */
  samples: number;
  /** Of a file whose channels or bits come in turn, so that all of it is held. Otherwise 0. */
  scans: number;
}

const START_OF_SCAN = 0xda;
const TABLES = 0xdb;
const APP1 = 0xe1;
const APP2 = 0xe2;
const END_OF_IMAGE = 0xd9;

const isFrame = (marker: number): boolean =>
  marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
const hasLength = (marker: number): boolean =>
  marker > 0x01 && marker < 0xff && (marker < 0xd0 || marker > 0xd9);

/** Each marker that has a body. Like the decoder, it passes over whatever lies between them. */
function* segmentsOf(bytes: Buffer): Generator<[marker: number, body: Buffer], void, undefined> {
  for (let at = 2; at >= 0 && at + 4 <= bytes.length; at = bytes.indexOf(0xff, at)) {
    const marker = bytes[at] === 0xff ? bytes.readUInt8(at + 1) : 0;
    if (marker === END_OF_IMAGE) return;
    if (hasLength(marker)) {
      const end = at + 2 + Math.max(2, bytes.readUInt16BE(at + 2));
      yield [marker, bytes.subarray(at + 4, end)];
      at = end;
    } else {
      at++;
    }
  }
}

export function jpegLayout(bytes: Buffer): JpegLayout {
  let factors: number[] = [];
  let progressive = false;
  let scans = 0;
  let size = { width: 0, height: 0 };
  for (const [marker, body] of segmentsOf(bytes)) {
    if (isFrame(marker) && factors.length === 0) {
      progressive = marker % 4 === 2;
      if (body.length >= 5) size = { width: body.readUInt16BE(3), height: body.readUInt16BE(1) };
      factors = Array.from({ length: body[5] ?? 0 }, (_, i) => body[7 + 3 * i] ?? 0x11);
    } else if (marker === START_OF_SCAN) {
      if (scans === 0 && !progressive && body[0] === factors.length) break;
      scans++;
    }
  }
  const [across, down] = [factors.map((both) => both >> 4), factors.map((both) => both & 15)];
  const blocks = across.reduce((sum, each, i) => sum + each * (down[i] ?? 1), 0);
  const samples = blocks / (Math.max(1, ...across) * Math.max(1, ...down));
  return { ...size, samples, scans };
}

/** The decoder of any later kind of frame, which is arithmetic, cannot tell that its data ends early. */
const LAST_HUFFMAN_FRAME = 0xc2;

/** Whether a scan has begun for the last bit of every frequency of every channel. */
export function hasEveryScan(bytes: Buffer): boolean {
  let missing: Map<number | undefined, boolean[]> | undefined;
  for (const [marker, body] of segmentsOf(bytes)) {
    if (isFrame(marker)) {
      if (marker > LAST_HUFFMAN_FRAME) return false;
      const ids = Array.from({ length: body[5] ?? 0 }, (_, i) => body[6 + 3 * i]);
      missing ??= new Map(ids.map((id) => [id, Array<boolean>(64).fill(true)]));
    } else if (marker === START_OF_SCAN) {
      const count = body[0] ?? 0;
      const [first = 0, last = 0, bits = 1] = body.subarray(1 + 2 * count);
      if ((bits & 15) !== 0) continue;
      for (let i = 0; i < count; i++) missing?.get(body[1 + 2 * i])?.fill(false, first, last + 1);
    }
  }
  return missing !== undefined && ![...missing.values()].flat().includes(true);
}

export function exifOf(bytes: Buffer): Buffer | undefined {
  for (const [marker, body] of segmentsOf(bytes)) {
    if (marker === START_OF_SCAN) break;
    if (marker === APP1 && body.toString('latin1', 0, 4) === 'Exif') return body;
  }
  return undefined;
}

/** The same file behind EXIF data of one tag, which the decoder takes in place of any that follows. */
export function withOrientation(bytes: Buffer, orientation: number): Buffer {
  const entry = [0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0];
  const exif = [...Buffer.from('Exif\0\0MM\0*'), 0, 0, 0, 8, 0, 1, ...entry, 0, 0, 0, 0];
  const segment = Buffer.of(0xff, APP1, 0, exif.length + 2, ...exif);
  return Buffer.concat([bytes.subarray(0, 2), segment, bytes.subarray(2)]);
}

/** The place of each of a table's values, which are stored along the diagonals, back and forth. */
const ZIGZAG = Array.from({ length: 64 }, (_, i) => ({
  i,
  row: i >> 3,
  diagonal: (i >> 3) + (i & 7),
}))
  .sort((a, b) => a.diagonal - b.diagonal || (a.diagonal % 2 === 1 ? a.row - b.row : b.row - a.row))
  .map(({ i }) => i);

/** The quantisation steps of the first two channels, each by rows. */
export function quantisationOf(bytes: Buffer): number[][] {
  const tables = new Map<number, number[]>();
  let used: (number | undefined)[] = [];
  for (const [marker, body] of segmentsOf(bytes)) {
    if (marker === START_OF_SCAN) break;
    if (isFrame(marker)) used = [body[8], body[11]];
    for (let at = 0; marker === TABLES && at < body.length;) {
      const [kind, steps] = [body[at++] ?? 0, Array<number>(64).fill(1)];
      for (const place of ZIGZAG)
        steps[place] = (kind >> 4 ? 256 * (body[at++] ?? 0) : 0) + (body[at++] ?? 1);
      tables.set(kind & 15, steps);
    }
  }
  return used.map((table) => tables.get(table ?? -1)).filter((steps) => steps !== undefined);
}

const PICTURE_LIST = 0xb002;
const VIEW_CLASS = 2;

/** Whether it holds a stereo pair or the like (CIPA DC-007). A preview or a gain map is no such view. */
export function hasSeveralViews(bytes: Buffer): boolean {
  for (const [marker, body] of segmentsOf(bytes)) {
    if (marker === START_OF_SCAN) break;
    if (marker !== APP2 || body.toString('latin1', 0, 4) !== 'MPF\0') continue;
    const list = new TiffDirectory(body.subarray(4)).numbers(PICTURE_LIST);
    // Of each picture's 16 bytes, the first four hold its type. Some writers leave it undefined.
    const classes = list.filter((_, i) => i % 16 === (body[4] === 0x49 ? 2 : 1));
    const isGainMap =
      bytes.includes('hdrgm') || bytes.includes('HDRGainMap') || bytes.includes('21496');
    return classes.includes(VIEW_CLASS) || (classes.slice(1).includes(0) && !isGainMap);
  }
  return false;
}
