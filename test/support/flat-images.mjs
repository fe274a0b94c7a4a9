// Valid files of one colour and any size, written byte by byte, as encoders would take minutes.
import { buffer } from 'node:stream/consumers';
import { Readable } from 'node:stream';
import { createDeflate, deflateSync } from 'node:zlib';
import { be16, be32, box, join, le16, le32, pngChunk } from './bytes.mjs';

function deflatedZeros(count) {
  const piece = Buffer.alloc(2 ** 22);
  function* pieces() {
    for (let left = count; left > 0; left -= piece.length) yield piece.subarray(0, left);
  }
  return buffer(Readable.from(pieces()).pipe(createDeflate({ level: 1, strategy: 3 })));
}

/** The first column and row of each pass, and its steps. */
const ADAM7 = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
];

/** `texts` gives the unpacked size of each compressed text. */
export async function png(
  width,
  height,
  { channels = 3, depth = 8, interlaced = false, texts = [] } = {},
) {
  const packed = new Map(
    [...new Set(texts)].map((length) => [length, deflateSync(Buffer.alloc(length, 'a'))]),
  );
  let size = 0;
  for (const [x, y, across, down] of interlaced ? ADAM7 : [[0, 0, 1, 1]]) {
    const rowBytes = Math.ceil((Math.ceil((width - x) / across) * channels * depth) / 8);
    if (rowBytes > 0) size += Math.ceil((height - y) / down) * (1 + rowBytes);
  }
  return join(
    '\x89PNG\r\n\x1a\n',
    pngChunk('IHDR', be32(width, height), [depth, [0, 4, 2, 6][channels - 1], 0, 0, +interlaced]),
    ...texts.map((length) => pngChunk('zTXt', 'Comment\0\0', packed.get(length))),
    pngChunk('IDAT', await deflatedZeros(size)),
    pngChunk('IEND'),
  );
}

/** One pixel, in the far corner of the screen. */
export function gif(width, height) {
  return join(
    'GIF89a',
    le16(width, height),
    [0x80, 0, 0, 0, 0, 0, 255, 255, 255, 0x2c],
    le16(width - 1, height - 1, 1, 1),
    [0, 2, 2, 0x44, 1, 0, 0x3b],
  );
}

/**
 * `layout` is 'baseline', 'progressive', or 'planar' for a scan of each channel. `subsampled` halves
 * the colour both ways, and `repeats` adds progressive scans that hold nothing.
 */
export function jpeg(
  width,
  height,
  { layout = 'baseline', subsampled = false, orientation = 1, repeats = 0 } = {},
) {
  const segment = (marker, ...parts) => {
    const body = join(...parts);
    return join([0xff, marker], be16(body.length + 2), body);
  };
  const progressive = layout === 'progressive';
  const blocks = (side) => Math.ceil(width / side) * Math.ceil(height / side);
  const scan = (channels, first, last, bits) =>
    join(
      segment(0xda, [channels.length, ...channels.flatMap((id) => [id, 0]), first, last, 0]),
      Buffer.alloc(Math.ceil(bits / 8)),
    );
  const all = subsampled ? 6 * blocks(16) : 3 * blocks(8);
  const scans = {
    baseline: () => [scan([1, 2, 3], 0, 63, 2 * all)],
    planar: () => [1, 2, 3].map((id) => scan([id], 0, 63, 2 * blocks(8))),
    progressive: () => [
      scan([1, 2, 3], 0, 0, all),
      ...[1, 2, 3, ...Array(repeats).fill(1)].map((id) =>
        scan([id], 1, 63, 15 * Math.ceil(blocks(8) / 2 ** 14)),
      ),
    ],
  };
  const oneCode = (table, symbol) => segment(0xc4, [table, 1], Buffer.alloc(15), [symbol]);
  return join(
    [0xff, 0xd8],
    segment(0xe1, 'Exif\0\0II*\0', le32(8), le16(1, 274, 3), le32(1, orientation, 0)),
    segment(0xdb, [0], Buffer.alloc(64, 1)),
    segment(progressive ? 0xc2 : 0xc0, [8], be16(height, width), [
      3,
      1,
      subsampled ? 0x22 : 0x11,
      0,
      2,
      0x11,
      0,
      3,
      0x11,
      0,
    ]),
    oneCode(0x00, 0),
    oneCode(0x10, progressive ? 0xe0 : 0),
    ...scans[layout](),
    [0xff, 0xd9],
  );
}

/** Deflated, in strips of `rows` or in square tiles, which all share the same bytes. */
export async function tiff(
  width,
  height,
  { rows = height, tile, channels = 3, depth = 8, orientation = 1, planar = false } = {},
) {
  const [across, down] = tile ? [tile, tile] : [width, rows];
  const count = Math.ceil(width / across) * Math.ceil(height / down) * (planar ? channels : 1);
  const data = await deflatedZeros(
    Math.ceil((across * (planar ? 1 : channels) * depth) / 8) * down,
  );
  const lists = join(...[8, data.length].map((value) => Buffer.alloc(4 * count, le32(value))));
  const listsAt = 8 + data.length;
  const offsets = [count, count === 1 ? 8 : listsAt];
  const sizes = [count, count === 1 ? data.length : listsAt + 4 * count];
  const tags = Object.entries({
    256: [1, width],
    257: [1, height],
    258: [1, depth],
    259: [1, 8],
    262: [1, channels < 3 ? 1 : 2],
    274: [1, orientation],
    277: [1, channels],
    284: [1, planar ? 2 : 1],
    339: [1, depth === 32 ? 3 : 1],
    ...(tile
      ? { 322: [1, tile], 323: [1, tile], 324: offsets, 325: sizes }
      : { 273: offsets, 278: [1, rows], 279: sizes }),
  }).map(([tag, value]) => join(le16(Number(tag), 4), le32(...value)));
  return join(
    'II*\0',
    le32(listsAt + lists.length),
    data,
    lists,
    le16(tags.length),
    ...tags,
    le32(0),
  );
}

/** Lossless: each of its five codes has one symbol, so a pixel takes no bits. */
export function webp(width, height, { animated = false } = {}) {
  const chunk = (name, ...parts) => {
    const body = join(...parts);
    return join(name, le32(body.length), body, Buffer.alloc(body.length % 2));
  };
  const le24 = (...values) => join(...values.map((value) => le32(value).subarray(0, 3)));
  const picture = (across, down) =>
    chunk('VP8L', [0x2f], le32(across - 1 + (down - 1) * 2 ** 14), [0x88, 0x88, 0x08, 0, 0]);
  if (!animated) return chunk('RIFF', 'WEBP', picture(width, height));
  const frame = chunk('ANMF', le24(0, 0, 0, 0, 100), [0], picture(1, 1));
  return chunk(
    'RIFF',
    'WEBP',
    chunk('VP8X', le32(0x12), le24(width - 1, height - 1)),
    chunk('ANIM', le32(0), le16(0)),
    frame,
    frame,
  );
}

/** Run lengths that end at once, padded to the size that real runs would need. */
export function bmp(width, height) {
  const runs = Buffer.alloc(Math.ceil(width / 128) * height + 2, Buffer.from([0, 1]));
  return join(
    'BM',
    le32(58 + runs.length, 0, 58, 40, width, height, 0x80001, 1, runs.length, 0, 0, 1, 0, 0),
    runs,
  );
}

/** The boxes that lie end to end in some bytes, by their type. */
function boxesOf(bytes) {
  const boxes = {};
  for (let at = 0; at < bytes.length; at += bytes.readUInt32BE(at))
    boxes[bytes.toString('latin1', at + 4, at + 8)] ??= bytes.subarray(
      at,
      at + bytes.readUInt32BE(at),
    );
  return boxes;
}

/**
 * A HEIC or AVIF grid, as phones write, whose tiles are all the one square picture in `file`.
 * `declared` is the size that the grid's header claims, and `icc` is its colour profile.
 */
export function heifGrid(file, side, columns, rows, declared = [side * columns, side * rows], icc) {
  const { ftyp, meta, mdat } = boxesOf(file);
  const { hdlr, iprp } = boxesOf(meta.subarray(12));
  const { hvcC, av1C } = boxesOf(boxesOf(iprp.subarray(8)).ipco.subarray(8));
  const tiles = Array.from({ length: columns * rows }, (_, i) => i + 2);
  const grid = join([0, 1, rows - 1, columns - 1], be32(side * columns, side * rows));
  const start = ftyp.length + 8;
  const place = (id, at, size) => join(be16(id, 0, 1), be32(at, size));
  const info = (id, type) => box('infe', [2, 0, 0, +(id > 1)], be16(id, 0), type, [0]);
  return join(
    ftyp,
    box('mdat', grid, mdat.subarray(8)),
    box(
      'meta',
      be32(0),
      hdlr,
      box('pitm', be32(0), be16(1)),
      box(
        'iloc',
        be32(0),
        be16(0x4400, tiles.length + 1),
        place(1, start, grid.length),
        ...tiles.map((id) => place(id, start + grid.length, mdat.length - 8)),
      ),
      box(
        'iinf',
        be32(0),
        be16(tiles.length + 1),
        info(1, 'grid'),
        ...tiles.map((id) => info(id, hvcC ? 'hvc1' : 'av01')),
      ),
      box('iref', be32(0), box('dimg', be16(1, tiles.length, ...tiles))),
      box(
        'iprp',
        box(
          'ipco',
          box('ispe', be32(0, ...declared)),
          box('ispe', be32(0, side, side)),
          hvcC ?? av1C,
          icc ? box('colr', 'prof', icc) : '',
        ),
        box(
          'ipma',
          be32(0, tiles.length + 1),
          be16(1),
          icc ? [2, 1, 4] : [1, 1],
          ...tiles.map((id) => join(be16(id), [2, 2, 0x83])),
        ),
      ),
    ),
  );
}
