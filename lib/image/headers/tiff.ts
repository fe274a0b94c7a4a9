// How the first page of a TIFF or BigTIFF file is cut up and compressed.

const TAGS = {
  compression: 259,
  photometric: 262,
  rowsPerStrip: 278,
  planarConfiguration: 284,
  tileWidth: 322,
  tileHeight: 323,
} as const;

export type TiffLayout = Partial<Record<keyof typeof TAGS, number>>;

/** Of the whole-number types, by their codes. */
const TYPE_BYTES: Partial<Record<number, number>> = {
  1: 1,
  3: 2,
  4: 4,
  6: 1,
  8: 2,
  9: 4,
  16: 8,
  17: 8,
};

export function tiffLayout(bytes: Buffer): TiffLayout {
  const little = bytes[0] === 0x49;
  const read = (at: number, size: number): number => {
    const digits = [...bytes.subarray(at, at + size)];
    return (little ? digits.reverse() : digits).reduce((value, digit) => 256 * value + digit, 0);
  };
  const [word, countBytes] = read(2, 2) === 43 ? [8, 8] : [4, 2];
  const directory = read(word, word);
  const layout: TiffLayout = {};
  const names = Object.keys(TAGS) as (keyof typeof TAGS)[];
  const entries = Math.min(2 ** 16, read(directory, countBytes));
  for (let i = 0; i < entries; i++) {
    const at = directory + countBytes + i * (4 + 2 * word);
    const tag = read(at, 2);
    const name = names.find((each) => TAGS[each] === tag);
    const size = TYPE_BYTES[read(at + 2, 2)];
    if (name === undefined || size === undefined) continue;
    const field = at + 4 + word;
    // Of a repeated tag, the decoder takes the first.
    layout[name] ??= read(size * read(at + 4, word) > word ? read(field, word) : field, size);
  }
  return layout;
}
