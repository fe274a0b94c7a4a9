import type { Metadata, Sharp } from 'sharp';
import { codeOf, VisualWordsError } from '../runtime/errors.js';
import { withinMemory } from '../runtime/memory.js';
import { loadDependency, preloadFor, withholdFrom } from '../runtime/package-root.js';
import { withDecodeSlot } from '../runtime/threads.js';
import { checkCost } from './cost.js';
import { type Decoded, type Decoder, handOverBytes } from './decoder.js';
import { decoderFault } from './faults.js';
import { Pixels } from './input.js';
import { stretchedTo16Bits } from './samples.js';
import type { CostModel } from './sharp-costs.js';

type SharpModule = typeof import('sharp');
let loaded: SharpModule | undefined;
let preloaded: Promise<void> | undefined;

/**
 * On Linux, Electron loads the system's GLib, which sharp's binary then mixes up with its own and
 * may crash. Without that binary, sharp turns to its WebAssembly build.
 */
function load(): SharpModule {
  if (process.platform === 'linux' && 'electron' in process.versions) {
    try {
      withholdFrom('sharp', `@img/sharp-linux-${process.arch}/sharp.node`);
    } catch (error) {
      if (codeOf(error) !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  return loadDependency('sharp') as SharpModule;
}

export function sharpLibrary(): SharpModule {
  try {
    return (loaded ??= load());
  } catch (cause) {
    throw new VisualWordsError(
      'NO_BINARY',
      `the image decoder, sharp, does not load on ${process.platform}-${process.arch}. Install again on this system, with optional dependencies.`,
      { cause },
    );
  }
}

const MOST_LINGERING_BYTES = 16 * 2 ** 20;
/** About 30 were counted, which leaves room for a libvips that needs fewer. */
const OPERATIONS_A_ROUND = 20;

/**
 * libvips caches its latest operations, and with them a codec's memory, which it does not count. The
 * cache's settings are shared with the user's own sharp, so trivial work is made to take their place.
 */
async function pushOutOfCache(sharp: SharpModule): Promise<void> {
  const raw = { width: 2, height: 2, channels: 4 } as const;
  for (let left = sharp.cache().items.max; left > 0; left -= OPERATIONS_A_ROUND)
    await sharp(Buffer.alloc(16), { raw })
      .resize(1, 1)
      .flop()
      .negate()
      .greyscale()
      .raw()
      .toBuffer();
}

const SAMPLE_BYTES: Partial<Record<string, number>> = {
  uchar: 1,
  char: 1,
  ushort: 2,
  short: 2,
  uint: 4,
  int: 4,
  float: 4,
  dpcomplex: 16,
};

/** Floats of RGB with a profile come from photo editors, and are linear light, which sharp converts. */
const isLinearLight = ({ space, icc }: Metadata): boolean => space === 'scrgb' && icc !== undefined;

const holdsMeasurements = (header: Metadata): boolean =>
  !['uchar', 'ushort'].includes(header.depth) &&
  ['b-w', 'grey16', 'srgb', 'rgb16', 'scrgb'].includes(header.space) &&
  !isLinearLight(header);

export interface Handling {
  failOn?: 'error' | 'warning';
  /** Whether what sharp takes for alpha is something else. */
  opaque?: boolean;
  /** The memory that sharp may take to read no more than the header. */
  headerMemory?: (bytes: Buffer) => number;
}

/** Decodes the planned part, upright. Large JPEGs shrink as they load. `loader` is sharp's name for the format. */
export function sharpDecoder(
  name: string,
  loader: string,
  costOf: CostModel,
  { failOn = 'error', opaque = false, headerMemory }: Handling = {},
): Decoder {
  const explain = (cause: unknown): never => {
    throw decoderFault(name, cause);
  };
  return async (bytes, makePlan, signal) => {
    // Loading all of sharp at once is the longest stall of a run. If this fails, that is all it costs.
    await (preloaded ??= preloadFor('sharp', ['semver', '@img/colour']).catch(() => undefined));
    const sharp = sharpLibrary();
    signal?.throwIfAborted();
    const open = (ignoreIcc: boolean): Sharp =>
      sharp(bytes, { autoOrient: true, failOn, ignoreIcc, limitInputPixels: false });
    // The core applies a profile of RGB, and only where colour is read. Inks mean nothing without theirs.
    let pipeline = open(true);
    const inspect = (): Promise<Metadata> => pipeline.metadata().catch(explain);
    const memory = headerMemory?.(bytes);
    if (memory) checkCost({ memory, work: 0 }, name, bytes.length);
    const header = await (memory ? withinMemory(memory, inspect) : inspect());
    if (header.space === 'cmyk') pipeline = open(false);
    const { autoOrient: size, space, depth, format } = header;
    // A libvips that is installed on the system can have more loaders, such as one for raw TIFFs.
    if (format !== loader)
      throw new VisualWordsError('UNSUPPORTED_FORMAT', `it starts like ${name}, but is ${format}`);
    const plan = makePlan(size);
    const { crop, working } = plan;
    const cropped = crop.width < size.width || crop.height < size.height;
    if (cropped)
      pipeline.extract({ left: crop.x, top: crop.y, width: crop.width, height: crop.height });
    // The core resamples one channel faster than sharp does three, so sharp only shrinks what it
    // would take much memory to hand over.
    const area = crop.width * crop.height;
    const isStretched = holdsMeasurements(header);
    // sharp would weigh the pixels by a channel that is no alpha, and smear values that are missing.
    const staysWhole = opaque || isStretched;
    if (staysWhole) pipeline.removeAlpha();
    const shrinks = !staysWhole && area > 2 ** 20 && area > 2 * working.width * working.height;
    if (shrinks) pipeline.resize(working.width, working.height, { fit: 'fill' });
    const has16Bits = space === 'grey16' || space === 'rgb16';
    const wide = has16Bits || isStretched;
    if (wide) pipeline.toColourspace(space);
    // sharp cuts any 16-bit samples down to whole, unsigned numbers.
    if (has16Bits && depth === 'short') pipeline.linear(1, 2 ** 15);
    if (has16Bits && depth === 'float') pipeline.linear(2 ** 16 - 1, 0);

    const cost = costOf({
      bytes,
      width: header.width,
      height: header.height,
      channels: header.channels,
      sampleBytes: SAMPLE_BYTES[depth] ?? 8,
      interlaced: header.isProgressive,
      converted: !['srgb', 'b-w', 'rgb16', 'grey16'].includes(space),
      cropped,
      turned: (header.orientation ?? 1) > 1,
      shrink: shrinks
        ? Math.max(1, Math.min(crop.width / working.width, crop.height / working.height))
        : 1,
    });
    const decode = async (): Promise<Decoded> => {
      const { data, info } = await withDecodeSlot(async () => {
        signal?.throwIfAborted();
        pipeline.raw({ depth: isStretched ? 'float' : wide ? 'ushort' : 'uchar' });
        try {
          return await pipeline.toBuffer({ resolveWithObject: true }).catch(explain);
        } finally {
          if (cost.held > MOST_LINGERING_BYTES) await pushOutOfCache(sharp).catch(explain);
        }
      }, signal);
      const { width, height, channels } = info;
      const samples = isStretched ? await stretchedTo16Bits(data) : data;
      const rowBytes = samples.length / height;
      return {
        pixels: new Pixels(samples, { width, height, channels, rowBytes, wide }),
        plan,
        header: { ...header, isStretched, ...(isLinearLight(header) && { icc: undefined }) },
      };
    };
    // Floats are held beside what is made of them.
    const pixelBytes = isStretched
      ? 4 * header.channels
      : (header.hasAlpha ? 4 : 3) * (wide ? 2 : 1);
    const asked = handOverBytes(shrinks ? working : crop, pixelBytes);
    if (staysWhole) return { cost: { ...cost, memory: cost.memory + asked }, decode };
    return { cost, asked, decode };
  };
}
