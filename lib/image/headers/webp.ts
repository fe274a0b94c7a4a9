const FIRST_CHUNK = 12;

/** The name of the first chunk that has one of these. */
function firstOf(bytes: Buffer, names: readonly string[]): string | undefined {
  for (let at = FIRST_CHUNK; at + 8 <= bytes.length;) {
    const name = bytes.toString('latin1', at, at + 4);
    if (names.includes(name)) return name;
    at += 8 + 2 * Math.ceil(bytes.readUInt32LE(at + 4) / 2);
  }
  return undefined;
}

/** Only a lossy, opaque still is decoded row by row; any other kind of WebP is first held whole. */
export function webpKind(bytes: Buffer): 'lossy' | 'held' | 'animated' {
  const name = firstOf(bytes, ['VP8 ', 'VP8L', 'ALPH', 'ANIM', 'ANMF']);
  return name === 'VP8 ' ? 'lossy' : name?.startsWith('AN') ? 'animated' : 'held';
}

/** The pixels of its canvas, or 0 if the file is too short to say. */
export function webpArea(bytes: Buffer): number {
  const name = bytes.toString('latin1', FIRST_CHUNK, FIRST_CHUNK + 4);
  if (bytes.length < (name === 'VP8L' ? 25 : 30)) return 0;
  if (name === 'VP8X') return (bytes.readUIntLE(24, 3) + 1) * (bytes.readUIntLE(27, 3) + 1);
  if (name === 'VP8 ') return (bytes.readUInt16LE(26) & 0x3fff) * (bytes.readUInt16LE(28) & 0x3fff);
  const sides = bytes.readUInt32LE(21);
  return ((sides & 0x3fff) + 1) * (((sides >> 14) & 0x3fff) + 1);
}

export function isLossyWebp(bytes: Buffer): boolean {
  return firstOf(bytes, ['VP8 ', 'VP8L']) !== 'VP8L';
}
