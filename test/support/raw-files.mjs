// RAW files, laid out as each maker does. Only the DNG holds real values of a sensor.
import sharp from 'sharp';
import { be16, be32, box, join, le16, le32, pictureTags, tiffOf } from './bytes.mjs';

const [MAKE, MODEL, ORIENTATION, BELOW] = [271, 272, 274, 330];
const camera = (make, model, { orientation }) => ({
  [MAKE]: make,
  [MODEL]: model,
  [ORIENTATION]: orientation,
});
const jpegTags = (jpeg) => ({ 259: 6, 513: { at: jpeg }, 514: jpeg.length });
const sensorTags = ({ sensor, width, height }) => ({
  ...pictureTags(sensor, width, height),
  262: 32803,
  33421: [2, 2],
  33422: Buffer.of(0, 1, 1, 2),
});

function dng(shot) {
  const { preview, previewSize, thumbnail } = shot;
  const previews = [preview ?? []].flat().map((jpeg) => ({
    254: 1,
    256: previewSize.width,
    257: previewSize.height,
    258: [8, 8, 8],
    259: 7,
    262: 6,
    273: { at: jpeg },
    277: 3,
    279: jpeg.length,
  }));
  return tiffOf({
    254: 1,
    ...pictureTags(thumbnail.pixels, thumbnail.width, thumbnail.height),
    ...camera('Sample', 'One', shot),
    [BELOW]: { below: [{ 254: 0, ...sensorTags(shot) }, ...previews] },
    50706: Buffer.of(1, 4, 0, 0),
  });
}

function cr2(shot) {
  const { preview, width, height, thumbnail } = shot;
  const lossless = join(
    be16(0xffd8, 0xffc3, 14),
    [14],
    be16(height, width / 2),
    [2, 1, 0x11, 0, 2, 0x11, 0],
    be16(0xffda, 10),
    [2, 1, 0, 2, 0, 1, 0, 0],
    Buffer.alloc(width * height),
  );
  const strip = (bytes) => ({ 259: 6, 273: { at: bytes }, 279: bytes.length });
  return tiffOf(
    {
      ...camera('Canon', 'Canon EOS 5D Mark II', shot),
      ...strip(preview),
      next: { ...jpegTags(thumbnail.jpeg), next: strip(lossless) },
    },
    { afterHeader: 'CR\x02\0\0\0\0\0' },
  );
}

function cr3(shot) {
  const { preview, width, height } = shot;
  const sensor = Buffer.alloc(width * height);
  const start = box('ftyp', 'crx ', be32(1), 'crx isom');
  const track = (coding, at, { length }) =>
    box(
      'trak',
      box(
        'mdia',
        box('hdlr', be32(0, 0), 'vide', Buffer.alloc(13)),
        box(
          'minf',
          box(
            'stbl',
            box('stsd', be32(0, 1), box('CRAW', Buffer.alloc(82), coding)),
            box('stsc', be32(0, 1, 1, 1, 1)),
            box('stsz', be32(0, 0, 1, length)),
            box('co64', be32(0, 1, 0, at)),
          ),
        ),
      ),
    );
  const sensorCoding = box(
    'CMP1',
    be16(0xff00, 0x30, 0x100, 0),
    be32(width, height, width, height),
    [14, 0x40, 0, 0],
    be32(0x70),
    Buffer.alloc(20),
  );
  const canon = Buffer.from('85c0b687820f11e08111f4ce462b6a48', 'hex');
  const movie = (at) =>
    box(
      'moov',
      box(
        'uuid',
        canon,
        box('CMT1', tiffOf({ 256: width, 257: height, ...camera('Canon', 'Canon EOS R', shot) })),
      ),
      track(box('JPEG', be32(0)), at, preview),
      track(sensorCoding, at + preview.length, sensor),
    );
  return join(start, movie(start.length + movie(0).length + 8), box('mdat', preview, sensor));
}

const nef = (shot) =>
  tiffOf({
    ...pictureTags(shot.thumbnail.pixels, shot.thumbnail.width, shot.thumbnail.height),
    ...camera('NIKON CORPORATION', 'NIKON D700', shot),
    [BELOW]: { below: [jpegTags(shot.preview), sensorTags(shot)] },
  });

const arw = (shot) =>
  tiffOf({
    ...jpegTags(shot.preview),
    ...camera('SONY', 'ILCE-7M3', shot),
    [BELOW]: { below: [sensorTags(shot)] },
    next: jpegTags(shot.thumbnail.jpeg),
  });

/** All that is known of the camera is in the preview. */
function raf(shot) {
  const { preview, width, height, sensor } = shot;
  const exif = join('Exif\0\0', tiffOf(camera('FUJIFILM', 'X-A1', shot)));
  const jpeg = join(be16(0xffd8, 0xffe1, exif.length + 2), exif, preview.subarray(2));
  const sizes = join(be32(1), be16(0x100, 4, height, width));
  const [jpegAt, sizesAt] = [148, 148 + jpeg.length];
  const places = be32(jpegAt, jpeg.length, sizesAt, sizes.length, sizesAt + sizes.length);
  return join(
    Buffer.concat([join('FUJIFILMCCD-RAW 0201FF129502X-A1')], 84),
    Buffer.concat([places, be32(sensor.byteLength)], jpegAt - 84),
    jpeg,
    sizes,
    sensor.buffer,
  );
}

/** The preview is in the camera's settings, within the maker's note. */
function orf(shot) {
  const entry = (tag, type, value) => join(le16(tag, type), le32(1, value));
  const note = join(
    'OLYMPUS\0II\x03\0',
    join(le16(1), entry(0x2020, 13, 30), le32(0)),
    join(le16(2), entry(0x101, 4, 60), entry(0x102, 4, shot.preview.length), le32(0)),
    shot.preview,
  );
  return tiffOf(
    {
      ...pictureTags(shot.sensor, shot.width, shot.height),
      ...camera('OLYMPUS IMAGING CORP.', 'E-M5', shot),
      34665: { below: [{ 37500: note }] },
    },
    { magic: 'IIRO' },
  );
}

const rw2 = (shot) =>
  tiffOf(
    {
      1: Buffer.from('0310'),
      2: shot.width,
      3: shot.height,
      46: shot.preview,
      ...camera('Panasonic', 'DMC-GH4', shot),
      280: { at: Buffer.from(shot.sensor.buffer) },
    },
    { magic: 'IIU\0' },
  );

const LAYOUTS = { dng, cr2, cr3, nef, arw, raf, orf, rw2 };
export const RAW_KINDS = Object.keys(LAYOUTS);

/**
 * A RAW file of a picture whose sides are even. A DNG may have a `previewWidth` of 0, for none.
 * `parts` take the place of what is made from the picture.
 */
export async function rawFile(kind, picture, { orientation = 1, previewWidth, ...parts } = {}) {
  const pixelsOf = (image) => image.raw().toBuffer({ resolveWithObject: true });
  const { data, info } = await pixelsOf(sharp(picture));
  const { width, height } = info;
  const sensor = Uint16Array.from({ length: width * height }, (_, i) => {
    const colour = (i % 2) + (Math.floor(i / width) % 2);
    return 65535 * (data[3 * i + colour] / 255) ** 2.2;
  });
  const small = await pixelsOf(sharp(picture).resize(96));
  const thumbnail = {
    ...small.info,
    pixels: new Uint8Array(small.data),
    jpeg: await sharp(picture).resize(96).jpeg().toBuffer(),
  };
  const { data: preview, info: previewSize } =
    previewWidth === 0
      ? {}
      : await sharp(picture)
          .resize(previewWidth ?? width)
          .jpeg({ quality: 92 })
          .toBuffer({ resolveWithObject: true });
  return LAYOUTS[kind]({
    width,
    height,
    sensor,
    thumbnail,
    preview,
    previewSize,
    orientation,
    ...parts,
  });
}
