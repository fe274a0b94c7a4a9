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

export function isLossyWebp(bytes: Buffer): boolean {
  return firstOf(bytes, ['VP8 ', 'VP8L']) !== 'VP8L';
}
