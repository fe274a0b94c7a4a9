// A small renderer that makes photos of flat and bulging things.
import sharp from 'sharp';

export type Random = () => number;
type Point = [x: number, y: number];

/** RGBA. */
export interface Texture {
  data: Buffer;
  width: number;
  height: number;
}

/** From a place in the frame, where its width is 1 and its centre 0, to one in a texture, from 0 to 1. */
export type Mapping = (x: number, y: number) => Point;

export type Layer = [Texture, Mapping];

export const between = (next: Random, low: number, high: number): number =>
  low + (high - low) * next();
export const spread = (next: Random, reach: number): number => between(next, -reach, reach);
export const oneOf = <T,>(next: Random, items: readonly T[]): T =>
  items[Math.floor(next() * items.length)] as T;

export async function textureOf(source: string | Buffer, side = 900): Promise<Texture> {
  const image = sharp(source).resize(side, side, { fit: 'inside', withoutEnlargement: true });
  const { data, info } = await image
    .toColourspace('srgb')
    .ensureAlpha()
    .raw()
    .toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

export interface Pose {
  x?: number;
  y?: number;
  /** The width of the texture, as a share of the frame's. */
  size: number;
  turn?: number;
  /** Away from the camera, in radians, about the vertical and the horizontal axis. */
  yaw?: number;
  pitch?: number;
  /** How far the middle of the surface stands out, as a share of its width. */
  bulge?: number;
}

export function posed(
  { width, height }: Texture,
  { x = 0, y = 0, size, turn = 0, yaw = 0, pitch = 0, bulge = 0 }: Pose,
): Mapping {
  const [cosine, sine, tall] = [Math.cos(turn) / size, Math.sin(turn) / size, height / width];
  const [across, down, slantX, slantY] = [
    Math.cos(yaw),
    Math.cos(pitch),
    Math.tan(yaw),
    Math.tan(pitch),
  ];
  return (px, py) => {
    const a = cosine * (px - x) + sine * (py - y);
    const b = cosine * (py - y) - sine * (px - x);
    const depth = Math.max(0.05, 1 - 0.6 * size * (slantX * a + slantY * b));
    const u = a / across / depth;
    const v = b / down / depth;
    const rise = bulge * Math.sqrt(Math.max(0, 1 - 3 * u * u - 3 * (v / tall) ** 2));
    return [u - rise * slantX + 0.5, (v - rise * slantY) / tall + 0.5];
  };
}

/** Moves parts of a surface against each other, as depth does, and ruffles it, as wind and water do. */
export function disturbed(
  next: Random,
  mapping: Mapping,
  parallax: number,
  ruffle: number,
): Mapping {
  const waves = [8, 14, 25, 130, 210].map((pitch, i) => ({
    across: spread(next, pitch),
    down: spread(next, pitch),
    phase: 7 * next(),
    dx: spread(next, i < 3 ? (8 * parallax) / pitch : ruffle),
    dy: spread(next, i < 3 ? (4 * parallax) / pitch : ruffle),
  }));
  return (x, y) => {
    let px = x;
    let py = y;
    for (const { across, down, phase, dx, dy } of waves) {
      const wave = Math.sin(across * x + down * y + phase);
      px += dx * wave;
      py += dy * wave;
    }
    return mapping(px, py);
  };
}

const fold = (value: number): number => Math.abs(value - 2 * Math.round(value / 2));

function sample({ data, width }: Texture, at: number, fx: number, fy: number): number {
  const upper = (data[at] ?? 0) * (1 - fx) + (data[at + 4] ?? 0) * fx;
  const lower = (data[at + 4 * width] ?? 0) * (1 - fx) + (data[at + 4 * width + 4] ?? 0) * fx;
  return upper * (1 - fy) + lower * fy;
}

function draw(
  frame: Float32Array,
  width: number,
  height: number,
  [texture, mapping]: Layer,
  isBackdrop: boolean,
): void {
  for (let i = 0; i < width * height; i++) {
    const place = mapping((i % width) / width - 0.5, (Math.floor(i / width) - height / 2) / width);
    const u = isBackdrop ? fold(place[0]) : place[0];
    const v = isBackdrop ? fold(place[1]) : place[1];
    if (!(u >= 0 && u <= 1 && v >= 0 && v <= 1)) continue;
    const x = u * (texture.width - 1.001);
    const y = v * (texture.height - 1.001);
    const at = 4 * (Math.floor(y) * texture.width + Math.floor(x));
    const fx = x - Math.floor(x);
    const fy = y - Math.floor(y);
    const alpha = sample(texture, at + 3, fx, fy) / 255;
    for (let c = 0; c < 3 && alpha > 0; c++)
      frame[3 * i + c] =
        alpha * sample(texture, at + c, fx, fy) + (1 - alpha) * (frame[3 * i + c] ?? 0);
  }
}

export interface Shot {
  width: number;
  height: number;
  /** From 0, for a clean rendering, to 1, for a phone in a shop. */
  harshness: number;
  backdrop?: Layer;
}

/** Draws the layers over the backdrop or white, lights them unevenly, and gives a JPEG. */
export function shoot(
  next: Random,
  layers: readonly Layer[],
  { width, height, harshness, backdrop }: Shot,
): Promise<Buffer> {
  const frame = new Float32Array(3 * width * height).fill(255);
  if (backdrop) draw(frame, width, height, backdrop, true);
  for (const layer of layers) draw(frame, width, height, layer, false);
  const some = (reach: number): number => harshness * spread(next, reach);
  const [exposure, warmth, tint, gamma, vividness] = [
    some(0.3) - 0.3 * harshness,
    some(0.3),
    some(0.07),
    1 + some(0.4),
    1 + some(0.5),
  ];
  const gains = [warmth, tint, -warmth].map((each) => Math.exp(exposure + each));
  const [slopeX, slopeY, haze] = [some(0.7), some(0.7), Math.max(0, some(50))];
  const glare = { x: spread(next, 0.3), y: spread(next, 0.3), height: Math.max(0, some(170)) };
  const curve = Float32Array.from({ length: 256 }, (_, value) => 255 * (value / 255) ** gamma);
  // Inks and sensors differ from sRGB, so each channel takes in some of the others.
  const leaks = Array.from({ length: 6 }, () => some(0.3));
  const pixels = new Uint8ClampedArray(frame.length);
  for (let i = 0; i < width * height; i++) {
    const x = (i % width) / width - 0.5;
    const y = Math.floor(i / width) / height - 0.5;
    const grey = ((frame[3 * i] ?? 0) + (frame[3 * i + 1] ?? 0) + (frame[3 * i + 2] ?? 0)) / 3;
    const added =
      haze + glare.height / (1 + 150 * ((x - glare.x) ** 2 + (y - glare.y) ** 2)) ** 2 + some(6);
    for (let c = 0; c < 3; c++) {
      const own = frame[3 * i + c] ?? 0;
      let mixed = grey + vividness * (own - grey);
      for (let k = 0; k < 2; k++)
        mixed += (leaks[2 * c + k] ?? 0) * ((frame[3 * i + ((c + k + 1) % 3)] ?? 0) - own);
      const value = Math.max(0, Math.min(255, Math.round(mixed)));
      pixels[3 * i + c] =
        ((curve[value] ?? 0) * (1 + slopeX * x + slopeY * y) + added) * (gains[c] ?? 1);
    }
  }
  const blur = 0.5 + 1.6 * harshness * next() ** 3;
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .blur({ sigma: blur, precision: 'float', minAmplitude: 0.05 })
    .jpeg({ quality: 85 })
    .toBuffer();
}
