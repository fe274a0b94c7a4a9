// What tells a camera's RAW file from the TIFF or HEIF that it resembles.
import { brandsOf } from './heif.js';
import { isTiff, TiffDirectory } from './tiff.js';

/** Of RAF, ORF, RW2 and CR2. */
const SIGNATURE = /^(FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II\*\0.{4}CR\cB)/s;
const TAGS = { compression: 259, photometric: 262, subImages: 330, dngVersion: 50706 };
/** Behind a colour filter array, and linear. */
const SENSOR_VALUES = [32803, 34892];
/** Sony's and Nikon's. */
const MAKERS_CODINGS = [32767, 34713];

const holdsSensorData = (directory: TiffDirectory): boolean =>
  SENSOR_VALUES.includes(directory.number(TAGS.photometric) ?? 0) ||
  MAKERS_CODINGS.includes(directory.number(TAGS.compression) ?? 0);

export function isRaw(bytes: Buffer): boolean {
  if (SIGNATURE.test(bytes.toString('latin1', 0, 16)) || brandsOf(bytes)[0] === 'crx ') return true;
  if (!isTiff(bytes)) return false;
  const first = new TiffDirectory(bytes);
  return (
    first.has(TAGS.dngVersion) || [first, ...first.below(TAGS.subImages)].some(holdsSensorData)
  );
}
