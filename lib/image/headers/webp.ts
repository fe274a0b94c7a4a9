const FIRST_CHUNK = 12;

/** Only a lossy, opaque still is decoded row by row; any other kind of WebP is first held whole. */
export function webpKind(bytes: Buffer): 'lossy' | 'held' | 'animated' {
  for (let at = FIRST_CHUNK; at + 8 <= bytes.length;) {
    const name = bytes.toString('latin1', at, at + 4);
    if (name === 'VP8 ') return 'lossy';
    if (name === 'VP8L' || name === 'ALPH') return 'held';
    if (name === 'ANIM' || name === 'ANMF') return 'animated';
    at += 8 + 2 * Math.ceil(bytes.readUInt32LE(at + 4) / 2);
  }
  return 'held';
}
