// Colour profiles. Applying one to a whole photo can cost more than decoding it, and most features
// read only grey. So a profile is applied once, to a grid of colours, which the core then looks up.
import { hash } from 'node:crypto';
import type { NativeMatrix } from '../runtime/addon.js';
import { upload } from '../runtime/matrix.js';
import { withDecodeSlot } from '../runtime/threads.js';
import { decoderFault } from './faults.js';
import { withProfile } from './headers/png.js';
import { sharpLibrary } from './sharp.js';

const STEP = 5;
const SIDE = 255 / STEP + 1;
const MOST_KEPT = 16;
/** The many profiles of sRGB itself differ by this much. */
const NEGLIGIBLE = 2;

const tables = new Map<string, Promise<NativeMatrix | undefined>>();

function gridOfColours(): Uint8Array {
  const grid = new Uint8Array(3 * SIDE ** 3);
  for (let [red, at] = [0, 0]; red <= 255; red += STEP)
    for (let green = 0; green <= 255; green += STEP)
      for (let blue = 0; blue <= 255; blue += STEP) {
        grid[at++] = red;
        grid[at++] = green;
        grid[at++] = blue;
      }
  return grid;
}

async function makeTable(profile: Buffer): Promise<NativeMatrix | undefined> {
  const [sharp, grid] = [sharpLibrary(), gridOfColours()];
  const data = await withDecodeSlot(async () => {
    const raw = { width: SIDE ** 2, height: SIDE, channels: 3 } as const;
    const png = await sharp(grid, { raw }).png({ compressionLevel: 0 }).toBuffer();
    // sharp passes over a profile that is damaged, as viewers do.
    return sharp(withProfile(png, profile), { failOn: 'none' }).raw().toBuffer();
  }).catch((cause: unknown) => {
    throw decoderFault('profile of the', cause);
  });
  for (let i = 0; i < grid.length; i++)
    if (Math.abs((data[i] ?? 0) - (grid[i] ?? 0)) > NEGLIGIBLE) return upload({ data, dims: 3 });
  return undefined;
}

/** What turns RGB under this profile into sRGB; nothing if no change is needed. */
export async function colourTableOf(
  profile: Buffer | undefined,
): Promise<NativeMatrix | undefined> {
  if (profile?.toString('latin1', 16, 20) !== 'RGB ') return undefined;
  const key = hash('sha256', profile);
  const table = tables.get(key) ?? makeTable(profile);
  tables.delete(key);
  const [oldest = ''] = tables.keys();
  if (tables.size >= MOST_KEPT) tables.delete(oldest);
  tables.set(key, table);
  return table.catch((error: unknown) => {
    tables.delete(key);
    throw error;
  });
}
