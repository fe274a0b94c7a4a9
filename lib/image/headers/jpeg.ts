// What a JPEG's markers say of its cost (ITU-T T.81, annex B).

export interface JpegLayout {
  /** For each pixel, over all channels: 1.5 if the colour is halved both ways. */
  samples: number;
  /** Of a file whose channels or bits come in turn, so that all of it is held. Otherwise 0. */
  scans: number;
}

const START_OF_SCAN = 0xda;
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
  for (const [marker, body] of segmentsOf(bytes)) {
    if (isFrame(marker) && factors.length === 0) {
      progressive = marker % 4 === 2;
      factors = Array.from({ length: body[5] ?? 0 }, (_, i) => body[7 + 3 * i] ?? 0x11);
    } else if (marker === START_OF_SCAN) {
      if (scans === 0 && !progressive && body[0] === factors.length) break;
      scans++;
    }
  }
  const [across, down] = [factors.map((both) => both >> 4), factors.map((both) => both & 15)];
  const blocks = across.reduce((sum, each, i) => sum + each * (down[i] ?? 1), 0);
  return { samples: blocks / (Math.max(1, ...across) * Math.max(1, ...down)), scans };
}
