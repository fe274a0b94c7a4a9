// Which of two copies is the better one to keep.
import { haveOneSize, noiseIn, type Traits } from '../../matching/pixel-check.js';
import { hasMetadata } from '../store/metadata.js';
import { byText, type DuplicateImage } from './groups.js';

export const REASONS = {
  video: 'holds a video too',
  transparency: 'keeps its transparency',
  detail: 'has the most detail',
  original: 'is the original of an enlarged copy',
  camera: 'has the camera data',
  compression: 'is the least compressed',
  source: 'is what a finer copy was made from',
  depth: 'has the most bits a sample',
  name: 'looks like the first by its name and date',
};

export type Reason = keyof typeof REASONS;

export interface Copy {
  traits: Traits;
  image: DuplicateImage;
}

/** Positive if the first is the better, and 0 if the rule cannot tell. */
type Rule = (a: Copy, b: Copy, typical: number) => [lead: number, reason: Reason];

const MARK_OF_A_COPY =
  /(?<![a-z])(cop(y|ies|ie|ia)|kopie|backups?|bak|duplicates?)(?![a-z])|\(\d+\)/gi;
/** Files that were written within this many milliseconds were written together. */
const SAME_MOMENT = 2000;

/** Orders files that nothing else tells apart, the one to keep first. */
export function byOrigin(a: DuplicateImage, b: DuplicateImage): number {
  const marks = ({ id }: DuplicateImage): number => id.match(MARK_OF_A_COPY)?.length ?? 0;
  const age = Date.parse(a.modified ?? '') - Date.parse(b.modified ?? '');
  return (
    Number(hasMetadata(b.metadata)) - Number(hasMetadata(a.metadata)) ||
    marks(a) - marks(b) ||
    (Math.abs(age) > SAME_MOMENT ? age : 0) ||
    a.id.length - b.id.length ||
    byText(a.id, b.id)
  );
}

export const cameraDataOf = ({ taken, camera, located }: Traits): number =>
  [taken, camera, located].filter(Boolean).length;

/** The mean power between two frequencies, in cycles across the picture as shares of `unit` / 2. */
function powerOf({ spectrum, compared }: Traits, unit: number, from: number, to: number): number {
  const bin = (share: number): number =>
    Math.round((share * spectrum.length * unit) / compared.width);
  const band = spectrum.subarray(bin(from), Math.max(bin(to), bin(from) + 1));
  return band.reduce((sum, power) => sum + power, 0) / band.length / compared.width;
}

/** Below this variance, in grey values, the finest detail may be mere rounding. */
const LEAST_POWER = 1.5;
const ENLARGED = { shared: 0.9, beyond: 0.2 };

/**
 * Resampling damps the finest detail of whichever came second, and an enlargement has next to nothing
 * beyond it. Undefined if the smaller one has no fine detail to go by.
 */
export function isEnlargement(large: Traits, small: Traits): boolean | undefined {
  const unit = small.compared.width;
  const finest = powerOf(small, unit, 0.7, 1);
  const [shared, beyond] = [powerOf(large, unit, 0.7, 1), powerOf(large, unit, 1, 1.4)];
  if (!(finest * unit > LEAST_POWER) || Number.isNaN(shared)) return undefined;
  // One that is hardly larger has nothing beyond.
  return shared < ENLARGED.shared * finest && !(beyond > ENLARGED.beyond * finest);
}

const bySize: Rule = ({ traits: a }, { traits: b }) => {
  if (haveOneSize(a, b)) return [0, 'detail'];
  const sign = a.width * a.height > b.width * b.height ? 1 : -1;
  const [large, small] = sign > 0 ? [a, b] : [b, a];
  const isAsTaken = (each: Traits): boolean =>
    cameraDataOf(each) > 0 && each.pixels === each.width * each.height;
  const enlarged = isEnlargement(large, small) ?? (isAsTaken(small) && !isAsTaken(large));
  return enlarged ? [-sign, 'original'] : [sign, 'detail'];
};

/** The typical difference that a JPEG leaves, as a share of its noise, which is an upper bound. */
const MEDIAN = 0.43;
/** The noise of a JPEG of about quality 65. */
const COARSE = 1.2;
/** Typical differences: of mere rounding, and of a JPEG below quality 50. */
const [NOTHING_LOST, CLEAR_LOSS] = [0.2, 0.8];

/** Whether a copy's own compression is what sets it apart from the other: so it was made from that. */
function isDerived(copy: Traits, other: Traits, typical: number): boolean {
  if (copy.coding !== 'jpeg') return typical > NOTHING_LOST;
  const [own, others] = [noiseIn(copy, other).luma, noiseIn(other, copy).luma];
  // Two that are nearly as coarse leave nearly the same, whichever came first.
  return own < 1.5 * others || typical > MEDIAN * Math.sqrt(own * Math.max(others, own / 4));
}

const byCompression: Rule = (a, b, typical) => {
  const noise = ({ traits }: Copy): number => noiseIn(traits, traits).luma;
  const isUntold = ({ traits }: Copy): boolean => ['lossy', 'palette'].includes(traits.coding);
  const [untold, jpeg] = isUntold(a) ? [a, b] : [b, a];
  if (isUntold(untold) && jpeg.traits.coding === 'jpeg') {
    // Phones take HEIC and export JPEG, and JPEG XL may have lost nothing, while WebP and AVIF are
    // nearly always made of something else.
    const share = typical / (MEDIAN * noise(jpeg));
    const cameFirst = ['HEIC', 'JPEG XL'].includes(untold.traits.format ?? '')
      ? share < 2.5
      : noise(jpeg) > COARSE && share > 0.7;
    return [(untold === a) === cameFirst ? 1 : -1, 'compression'];
  }
  if (isUntold(a) && isUntold(b))
    return [
      typical > NOTHING_LOST ? (a.image.bytes ?? 0) - (b.image.bytes ?? 0) : 0,
      'compression',
    ];
  const sign = Math.sign(noise(b) - noise(a));
  const [fine, coarse] = sign > 0 ? [a, b] : [b, a];
  return isDerived(coarse.traits, fine.traits, typical) ? [sign, 'compression'] : [-sign, 'source'];
};

/** Camera data cannot be made again, so only a clear loss of quality outweighs it. */
const byCameraData: Rule = (a, b, typical) => {
  const lead = cameraDataOf(a.traits) - cameraDataOf(b.traits);
  const isWorse = typical > CLEAR_LOSS && lead * byCompression(a, b, typical)[0] < 0;
  return [isWorse ? 0 : lead, 'camera'];
};

const RULES: Rule[] = [
  (a, b) => [Number(a.traits.transparent) - Number(b.traits.transparent), 'transparency'],
  bySize,
  (a, b) => [Number(a.traits.extra === 'video') - Number(b.traits.extra === 'video'), 'video'],
  byCameraData,
  byCompression,
  (a, b) => [a.traits.bitsPerSample - b.traits.bitsPerSample, 'depth'],
];

/** `typical` is how much the two differ, from their comparison. */
export function judge(a: Copy, b: Copy, typical: number): { isBetter: boolean; reason: Reason } {
  for (const rule of RULES) {
    const [lead, reason] = rule(a, b, typical);
    if (lead !== 0) return { isBetter: lead > 0, reason };
  }
  return { isBetter: byOrigin(a.image, b.image) < 0, reason: 'name' };
}
