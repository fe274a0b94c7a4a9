// The directories of TIFF and BigTIFF, of which EXIF and most camera RAW files are made too.

/** Of the whole-number types, by their codes. Text and plain bytes count as such. */
const TYPE_BYTES: Partial<Record<number, number>> = {
  1: 1,
  2: 1,
  3: 2,
  4: 4,
  6: 1,
  7: 1,
  8: 2,
  9: 4,
  13: 4,
  16: 8,
  17: 8,
  18: 8,
};

const RATIONAL = 5;
const MOST_ENTRIES = 2 ** 16;
const MOST_VALUES = 256;

export const isTiff = (bytes: Buffer): boolean =>
  /^(II[*+]\0|MM\0[*+])/.test(bytes.toString('latin1', 0, 4));

/** One directory. Whatever lies past the end of the bytes reads as zero. */
export class TiffDirectory {
  readonly #little: boolean;
  readonly #word: number;
  /** Where each tag's entry lies. */
  readonly #entries = new Map<number, number>();

  /** `bytes` begins with the TIFF header. Without `at`, this is the first directory. */
  constructor(
    private readonly bytes: Buffer,
    at?: number,
  ) {
    this.#little = bytes[0] === 0x49;
    const [word, countBytes] = this.#read(2, 2) === 43 ? [8, 8] : [4, 2];
    this.#word = word;
    const start = at ?? this.#read(word, word);
    const count = Math.min(MOST_ENTRIES, this.#read(start, countBytes));
    for (let i = 0; i < count; i++) {
      const entry = start + countBytes + i * (4 + 2 * word);
      if (entry >= bytes.length) break;
      // Of a repeated tag, the decoder takes the first.
      if (!this.has(this.#read(entry, 2))) this.#entries.set(this.#read(entry, 2), entry);
    }
  }

  #read(at: number, size: number): number {
    const digits = [...this.bytes.subarray(at, at + size)];
    return (this.#little ? digits.reverse() : digits).reduce((sum, digit) => 256 * sum + digit, 0);
  }

  has(tag: number): boolean {
    return this.#entries.has(tag);
  }

  /** The first few values of a tag. */
  numbers(tag: number): number[] {
    const entry = this.#entries.get(tag);
    const size = entry === undefined ? entry : TYPE_BYTES[this.#read(entry + 2, 2)];
    if (entry === undefined || size === undefined) return [];
    const [count, field] = [this.#read(entry + 4, this.#word), entry + 4 + this.#word];
    const start = size * count > this.#word ? this.#read(field, this.#word) : field;
    return Array.from({ length: Math.min(count, MOST_VALUES) }, (_, i) =>
      this.#read(start + i * size, size),
    );
  }

  number(tag: number): number | undefined {
    return this.numbers(tag)[0];
  }

  /** The first value of a tag that holds fractions. */
  fraction(tag: number): number | undefined {
    const entry = this.#entries.get(tag);
    if (entry === undefined || this.#read(entry + 2, 2) !== RATIONAL) return undefined;
    const field = entry + 4 + this.#word;
    const start = this.#word < 8 ? this.#read(field, this.#word) : field;
    return this.#read(start, 4) / this.#read(start + 4, 4);
  }

  text(tag: number): string {
    return (Buffer.from(this.numbers(tag)).toString().split('\0')[0] ?? '').trim();
  }

  /** The directories that a tag points to. */
  below(tag: number): TiffDirectory[] {
    return this.numbers(tag)
      .slice(0, 8)
      .map((at) => new TiffDirectory(this.bytes, at));
  }
}

const LAYOUT_TAGS = {
  bitsPerSample: 258,
  compression: 259,
  photometric: 262,
  rowsPerStrip: 278,
  planarConfiguration: 284,
  tileWidth: 322,
  tileHeight: 323,
} as const;

export type TiffLayout = Partial<Record<keyof typeof LAYOUT_TAGS, number>>;

/** How the first page is cut up and compressed. */
export function tiffLayout(bytes: Buffer): TiffLayout {
  const page = new TiffDirectory(bytes);
  return Object.fromEntries(
    Object.entries(LAYOUT_TAGS).map(([name, tag]) => [name, page.number(tag)]),
  );
}

const EXTRA_SAMPLES = 338;
const UNSPECIFIED = 0;

/** Whether the first page has a channel that is neither colour nor alpha, such as a saved selection. */
export function hasSpareChannel(bytes: Buffer): boolean {
  return new TiffDirectory(bytes).numbers(EXTRA_SAMPLES).includes(UNSPECIFIED);
}
