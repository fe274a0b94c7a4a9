// The chunks of a PNG file.
import { crc32, deflateSync } from 'node:zlib';

const SIGNATURE_BYTES = 8;
const HEADER_END = SIGNATURE_BYTES + 25;
const codeOf = (name: string): number => Buffer.from(name).readUInt32BE();
const [PROFILE, ANIMATION, PIXELS, EXIF] = ['iCCP', 'acTL', 'IDAT', 'eXIf'].map(codeOf);
const TEXTS = ['zTXt', 'iTXt'].map(codeOf);
const HARMLESS_BYTES = 8192;

function* chunksOf(bytes: Buffer): Generator<[type: number, at: number, end: number], void> {
  for (let at = SIGNATURE_BYTES; at + 8 <= bytes.length;) {
    const end = at + 12 + bytes.readUInt32BE(at);
    yield [bytes.readUInt32BE(at + 4), at, end];
    at = end;
  }
}

/**
 * The decoder unpacks a PNG's text and profile with its header, and each may grow a thousandfold.
 * This is the same picture without what could be costly of them.
 */
export function withoutPackedChunks(bytes: Buffer): Buffer {
  const kept: Buffer[] = [];
  let [from, packed, profiles] = [0, 0, 0];
  for (const [type, at, end] of chunksOf(bytes)) {
    if (type === PROFILE ? (profiles += end - at) <= HARMLESS_BYTES : !TEXTS.includes(type))
      continue;
    if (at > from) kept.push(bytes.subarray(from, at));
    packed += end - at;
    from = end;
  }
  return packed <= HARMLESS_BYTES ? bytes : Buffer.concat([...kept, bytes.subarray(from)]);
}

/** The decoder sees only EXIF data that comes before the pixels. This is the same file with it there. */
export function withExifFirst(bytes: Buffer): Buffer {
  let pixelsAt: number | undefined;
  for (const [type, at, end] of chunksOf(bytes)) {
    if (type === PIXELS) pixelsAt ??= at;
    if (type !== EXIF) continue;
    if (pixelsAt === undefined || end > bytes.length) break;
    return Buffer.concat([
      bytes.subarray(0, pixelsAt),
      bytes.subarray(at, end),
      bytes.subarray(pixelsAt, at),
      bytes.subarray(end),
    ]);
  }
  return bytes;
}

export function isAnimatedPng(bytes: Buffer): boolean {
  for (const [type] of chunksOf(bytes))
    if (type === ANIMATION || type === PIXELS) return type === ANIMATION;
  return false;
}

/** A PNG that has no profile, with this one. */
export function withProfile(png: Buffer, profile: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from('iCCPicc\0\0'), deflateSync(profile, { level: 0 })]);
  const [length, checksum] = [Buffer.alloc(4), Buffer.alloc(4)];
  length.writeUInt32BE(body.length - 4);
  checksum.writeUInt32BE(crc32(body));
  return Buffer.concat([
    png.subarray(0, HEADER_END),
    length,
    body,
    checksum,
    png.subarray(HEADER_END),
  ]);
}
