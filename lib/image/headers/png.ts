// The decoder unpacks a PNG's text and profile with its header, and each may grow a thousandfold.

const SIGNATURE_BYTES = 8;
const PACKED = ['zTXt', 'iTXt', 'iCCP'].map((name) => Buffer.from(name).readUInt32BE());
const HARMLESS_BYTES = 8192;

/** The same picture, without its text and profile if they could be costly. Neither is ever used. */
export function withoutPackedChunks(bytes: Buffer): Buffer {
  const kept: Buffer[] = [];
  let [from, packed] = [0, 0];
  for (let at = SIGNATURE_BYTES; at + 8 <= bytes.length;) {
    const end = at + 12 + bytes.readUInt32BE(at);
    if (PACKED.includes(bytes.readUInt32BE(at + 4))) {
      if (at > from) kept.push(bytes.subarray(from, at));
      packed += end - at;
      from = end;
    }
    at = end;
  }
  return packed <= HARMLESS_BYTES ? bytes : Buffer.concat([...kept, bytes.subarray(from)]);
}
