// Copies of photos, and overlays that unrelated photos can share.
import sharp, { type Sharp } from 'sharp';
import { random } from './maths.mjs';

interface Size {
  width: number;
  height: number;
}

type Edit = (image: Sharp, size: Size) => Sharp | Promise<Sharp>;

/** Lettering that needs no font: each glyph is a few strokes on a small grid. */
export function lettering(
  seed: number,
  x: number,
  y: number,
  width: number,
  height: number,
  colour: string,
): string {
  const next = random(seed);
  const strokes: string[] = [];
  for (let left = x; left + 0.6 * height <= x + width; left += 0.85 * height) {
    const letter = random(Math.floor(next() * 26));
    if (next() < 0.15) continue;
    const point = (): string =>
      `${left + Math.floor(letter() * 3) * 0.3 * height},${y + Math.floor(letter() * 3) * 0.5 * height}`;
    strokes.push(`M${point()}L${point()}Q${point()} ${point()}L${point()}`);
  }
  return `<path d="${strokes.join('')}" fill="none" stroke="${colour}" stroke-width="${height / 7}" stroke-linejoin="round"/>`;
}

function ornament(seed: number, x: number, y: number, width: number, height: number): string {
  const next = random(seed);
  const shapes = Array.from({ length: Math.ceil((width * height) / 120) }, () => {
    const [cx, cy, size, grey] = [
      next() * width,
      next() * height,
      2 + next() * 7,
      Math.floor(next() * 256),
    ];
    return `<ellipse cx="${cx}" cy="${cy}" rx="${size}" ry="${2 + next() * 7}" fill="rgb(${grey},${grey},${grey})"/>`;
  });
  return `<svg x="${x}" y="${y}" width="${width}" height="${height}"><rect width="100%" height="100%" fill="#875"/>${shapes.join('')}</svg>`;
}

function drawing(draw: (size: Size) => string): Edit {
  return (image, size) =>
    image.composite([
      {
        input: Buffer.from(
          `<svg xmlns="http://www.w3.org/2000/svg" width="${size.width}" height="${size.height}">${draw(size)}</svg>`,
        ),
      },
    ]);
}

const band = (seed: number, top: number, width: number, height: number): string =>
  `<rect y="${top}" width="${width}" height="${height}" fill="#fff"/>` +
  lettering(seed, 8, top + 0.1 * height, width - 16, 0.32 * height, '#000') +
  lettering(seed + 1, 8, top + 0.56 * height, width - 16, 0.32 * height, '#a00');

export const COPIES: Record<string, Edit> = {
  'turned 90°': (image) => image.rotate(90),
  'turned 37°': (image) => image.rotate(37),
  'cropped to a quarter': (image, { width, height }) =>
    image.extract({
      left: Math.round(0.2 * width),
      top: Math.round(0.3 * height),
      width: width >> 1,
      height: height >> 1,
    }),
  mirrored: (image) => image.flop(),
  captioned: drawing(({ width, height }) => band(3, 0.82 * height, width, 0.18 * height)),
  recompressed: async (image, { width }) =>
    sharp(
      await image
        .resize(Math.round(0.75 * width))
        .jpeg({ quality: 25 })
        .toBuffer(),
    ),
};

export const OVERLAYS: Record<string, Edit> = {
  'corner mark': drawing(({ width, height }) =>
    ornament(5, 0.7 * width, 0.7 * height, 0.27 * width, 0.27 * height),
  ),
  banner: drawing(({ width, height }) => band(7, 0, width, 0.2 * height)),
  'side strip': drawing(({ width, height }) => ornament(9, 0, 0, 0.2 * width, height)),
  frame: drawing(({ width, height }) => {
    const edge = 0.08 * Math.min(width, height);
    return (
      ornament(11, 0, 0, width, edge) +
      ornament(12, 0, height - edge, width, edge) +
      ornament(13, 0, 0, edge, height) +
      ornament(14, width - edge, 0, edge, height)
    );
  }),
  'tiled mark': drawing(({ width, height }) => {
    const tiles = Array.from({ length: 20 }, (_, i) => {
      const [x, y] = [((i % 4) + 0.1) * (width / 4), (Math.floor(i / 4) + 0.5) * (height / 5)];
      return `<g opacity="0.7" transform="rotate(-20 ${x} ${y})">${lettering(15, x, y, width / 5, height / 22, '#fff')}</g>`;
    });
    return tiles.join('');
  }),
};

export async function applyEdit(source: string | Buffer, edit: Edit): Promise<Buffer> {
  const image = sharp(source);
  return (await edit(image, await image.metadata())).jpeg({ quality: 88 }).toBuffer();
}

/** A page of text that differs with the seed. */
export function textPage(seed: number): Promise<Buffer> {
  const lines = Array.from({ length: 30 }, (_, line) =>
    lettering(100 * seed + line, 40, 40 + 24 * line, 520, 13, '#000'),
  );
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="600" height="800"><rect width="600" height="800" fill="#fff"/>${lines.join('')}</svg>`;
  return sharp(Buffer.from(svg)).jpeg({ quality: 88 }).toBuffer();
}
