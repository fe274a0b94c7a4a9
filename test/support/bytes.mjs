// The pieces from which tests put image files together.
import { crc32 } from 'node:zlib';

const numbers =
  (method, size) =>
  (...values) => {
    const bytes = Buffer.alloc(size * values.length);
    values.forEach((value, i) => bytes[method](value, size * i));
    return bytes;
  };
export const [be16, be32] = [numbers('writeUInt16BE', 2), numbers('writeUInt32BE', 4)];
export const [le16, le32] = [numbers('writeUInt16LE', 2), numbers('writeUInt32LE', 4)];
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));

export function pngChunk(...parts) {
  const body = join(...parts);
  return join(be32(body.length - 4), body, be32(crc32(body)));
}

export function box(name, ...parts) {
  const body = join(...parts);
  return join(be32(body.length + 8), name, body);
}

/**
 * A little-endian TIFF. A directory maps tags to a number or several, a text, plain bytes, `{ at }`
 * for the place of some bytes, or `{ below }` for a list of directories. `next` is the following one.
 */
export function tiffOf(first, { magic = 'II*\0', afterHeader = '' } = {}) {
  const parts = [];
  let size = 8 + afterHeader.length;
  const place = (bytes) => {
    const at = size;
    parts.push(bytes, Buffer.alloc(bytes.length % 2));
    size += bytes.length + (bytes.length % 2);
    return at;
  };
  const typed = (value) => {
    if (typeof value === 'string') return [2, 1, join(value, [0])];
    if (Buffer.isBuffer(value)) return [7, 1, value];
    if (value.at instanceof Buffer) return [4, 4, le32(place(value.at))];
    if (value.below) return [4, 4, le32(...value.below.map(directory))];
    const list = [value].flat();
    return Math.max(...list) < 2 ** 16 ? [3, 2, le16(...list)] : [4, 4, le32(...list)];
  };
  function directory({ next, ...tags }) {
    const table = Buffer.alloc(6 + 12 * Object.keys(tags).length);
    const at = place(table);
    const entries = Object.entries(tags).map(([tag, value]) => {
      const [type, unit, bytes] = typed(value);
      const field = bytes.length > 4 ? le32(place(bytes)) : Buffer.concat([bytes], 4);
      return join(le16(Number(tag), type), le32(bytes.length / unit), field);
    });
    join(le16(entries.length), ...entries, le32(next ? directory(next) : 0)).copy(table);
    return at;
  }
  const start = directory(first);
  return join(magic, le32(start), afterHeader, ...parts);
}

/** The tags of an uncompressed picture in one strip, from a typed array. */
export function pictureTags(samples, width, height) {
  const channels = samples.length / (width * height);
  const kind = samples.constructor.name[0];
  return {
    256: width,
    257: height,
    258: Array(channels).fill(8 * samples.BYTES_PER_ELEMENT),
    259: 1,
    262: channels < 3 ? 1 : 2,
    273: { at: Buffer.from(samples.buffer, samples.byteOffset, samples.byteLength) },
    277: channels,
    278: height,
    279: samples.byteLength,
    339: Array(channels).fill({ I: 2, F: 3 }[kind] ?? 1),
  };
}
