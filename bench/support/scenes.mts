// Screens in which a picture or a button is planted among look-alikes.
import sharp, { type OverlayOptions } from 'sharp';
import type { Place } from 'visual-words';
import type { Data } from './data.mjs';
import { mean, random } from './maths.mjs';

/** What a set of scenes is made from. Two sets that share none of it are independent. */
export interface Material {
  seed: number;
  fonts: string[];
  photos: string[];
}

/** No threshold was chosen on these. */
export function reportedMaterial(data: Data): Material {
  return {
    seed: 20_270_107,
    fonts: ['DejaVu Sans', 'DejaVu Sans Condensed', 'DejaVu Serif', 'DejaVu Sans Mono'],
    // One photo of each scene.
    photos: data.files('holidays').filter((file) => file.endsWith('00.jpg')),
  };
}

export interface Planted {
  template: Buffer;
  scene: Buffer;
  /** The centre and the width of each instance. */
  instances: { x: number; y: number; width: number }[];
}

interface Thing {
  image: Buffer;
  wanted: boolean;
}

export const DISPLAY_SCALES = [1, 1.25, 1.5, 2];
const [WIDTH, HEIGHT] = [2560, 1440];

/** Each label has rivals that differ in a letter or a word. */
const LABELS = [
  ['Save', 'Sale', 'Same', 'Save as'],
  ['Cancel', 'Cancer', 'Cannel', 'Close'],
  ['Add item', 'Add team', 'Add stem', 'Edit item'],
  ['Page 2', 'Page 3', 'Page 7', 'Pane 2'],
  ['Sign in', 'Sign up', 'Sign on', 'Log in'],
  ['OK', 'ON', 'OR', 'No'],
  ['Next step', 'Next stop', 'Text step', 'Last step'],
  ['Download file', 'Download film', 'Download tile', 'Upload file'],
];
const ICONS = [
  'M5 12h14M12 5v14',
  'M5 12h14',
  'M6 6l12 12M18 6L6 18',
  'M5 13l5 5l9-11',
  'M5 7h14M5 12h14M5 17h14',
  'M12 5v13M6 12l6 6l6-6',
  'M5 11l7-6l7 6v8H5z',
  'M8 5l11 7l-11 7z',
];
const COLOURS = ['#1a73e8', '#d93025', '#188038', '#5f6368', '#8430ce', '#e8eaed', '#fdd663'];

class Dice {
  readonly next: () => number;

  constructor(seed: number) {
    this.next = random(seed);
  }

  below(count: number): number {
    return Math.floor(this.next() * count);
  }

  shuffled<T>(items: readonly T[]): T[] {
    const keyed = items.map((item) => ({ item, key: this.next() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }
}

function draw(width: number, height: number, scale: number, body: string): Promise<Buffer> {
  const size = `width="${Math.round(width * scale)}" height="${Math.round(height * scale)}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><g transform="scale(${scale})">${body}</g></svg>`;
  return sharp(Buffer.from(svg)).png({ compressionLevel: 1 }).toBuffer();
}

/** Puts each thing in a slot of its own on a page of text and photos. Half of the scenes are JPEGs. */
async function compose(
  dice: Dice,
  { fonts, photos }: Material,
  paper: string,
  [columns, rows]: [number, number],
  things: Thing[],
): Promise<Omit<Planted, 'template'>> {
  const [slotWidth, slotHeight] = [WIDTH / columns, HEIGHT / rows];
  const layers: OverlayOptions[] = [];
  const instances: Planted['instances'] = [];
  let text = '';
  const slots = dice.shuffled(Array.from({ length: columns * rows }, (_, i) => i));
  for (const [i, slot] of slots.entries()) {
    const [x, y] = [(slot % columns) * slotWidth, Math.floor(slot / columns) * slotHeight];
    const thing = things[i];
    if (thing) {
      const { width, height } = await sharp(thing.image).metadata();
      const [left, top] = [x + dice.below(slotWidth - width), y + dice.below(slotHeight - height)];
      layers.push({ input: thing.image, left, top });
      if (thing.wanted)
        instances.push({ x: left + (width - 1) / 2, y: top + (height - 1) / 2, width });
    } else if (i % 3 === 0) {
      const photo = sharp(dice.pick(photos)).resize(slotWidth - 8, slotHeight - 8);
      layers.push({ input: await photo.toBuffer(), left: x, top: y });
    } else {
      for (let line = y + 24; line < y + slotHeight; line += 28) {
        const words = Array.from({ length: slotWidth / 110 }, () => dice.pick(LABELS.flat()));
        text += `<text x="${x + 8}" y="${line}">${words.join(' ').toLowerCase()}</text>`;
      }
    }
  }
  const body = `<rect width="${WIDTH}" height="${HEIGHT}" fill="${paper}"/><g font-family="${dice.pick(fonts)}" font-size="16" fill="#777">${text}</g>`;
  const page = sharp(await draw(WIDTH, HEIGHT, 1, body))
    .composite(layers)
    .removeAlpha();
  const encoded =
    dice.next() < 0.5
      ? page.jpeg({ quality: 70 + dice.below(21) })
      : page.png({ compressionLevel: 1 });
  return { scene: await encoded.toBuffer(), instances };
}

/** A button or an icon, drawn anew at another display scale, among others of its shape. */
export async function buttonScene(material: Material, index: number): Promise<Planted> {
  const dice = new Dice(material.seed + 1000 * index);
  const isIcon = index % 4 === 3;
  const [face = '', ...otherFaces] = dice.shuffled(isIcon ? ICONS : dice.pick(LABELS));
  const [colour = '', ...otherColours] = dice.shuffled(COLOURS);
  const [font, size] = [dice.pick(material.fonts), 13 + dice.below(4)];
  const [width, height] = isIcon ? [24, 24] : [44 + 8 * face.length, 28 + 4 * dice.below(3)];
  const [paper, radius] = [dice.pick(['#fff', '#f3f3f3', '#202124']), dice.below(9)];
  const render = (shown: string, fill: string, scale: number, behind = 'none'): Promise<Buffer> => {
    const ink = COLOURS.indexOf(fill) < 5 ? '#fff' : '#202124';
    const mark = isIcon
      ? `<path d="${shown}" fill="none" stroke="${ink}" stroke-width="2"/>`
      : `<text x="${width / 2}" y="${height / 2 + 0.35 * size}" text-anchor="middle" font-family="${font}" font-size="${size}" fill="${ink}">${shown}</text>`;
    const box = `width="${width}" height="${height}"`;
    const body = `<rect ${box} fill="${behind}"/><rect ${box} rx="${radius}" fill="${fill}"/>${mark}`;
    return draw(width, height, scale, body);
  };
  const template = await render(
    face,
    colour,
    dice.pick(DISPLAY_SCALES),
    dice.pick([paper, 'none']),
  );
  const scale = dice.pick(DISPLAY_SCALES);
  const things = [];
  for (let left = dice.below(4); left > 0; left--)
    things.push({ image: await render(face, colour, scale), wanted: true });
  for (const other of otherFaces)
    things.push({ image: await render(other, colour, scale), wanted: false });
  for (const other of otherColours)
    things.push({ image: await render(face, other, scale), wanted: false });
  for (let left = 12; left > 0; left--) {
    const label = dice.pick((isIcon ? ICONS : LABELS.flat()).filter((each) => each !== face));
    things.push({ image: await render(label, dice.pick(COLOURS), scale), wanted: false });
  }
  return { template, ...(await compose(dice, material, paper, [8, 8], things)) };
}

/** A photo, resized and at times turned, among copies that are recoloured, mirrored or partly replaced. */
export async function pictureScene(material: Material, index: number): Promise<Planted> {
  const dice = new Dice(material.seed + 1000 * index + 500);
  const [photo, other, ...photos] = dice.shuffled(material.photos);
  const width = 120 + dice.below(120);
  const height = Math.round(width * (0.6 + 0.3 * dice.next()));
  const template = await sharp(photo).resize(width, height).png().toBuffer();
  const patch = await sharp(other)
    .resize(Math.round(width / 3), Math.round(height / 3))
    .toBuffer();
  const lookAlikes = [
    sharp(template).flop(),
    sharp(template).linear([1, 0.7, 0.3], [60, 0, 0]),
    sharp(template).composite([{ input: patch, gravity: dice.pick(['north', 'centre', 'west']) }]),
  ];
  const place = async (image: Buffer, wanted: boolean): Promise<Thing> => {
    const resized = await sharp(image)
      .resize(Math.round(width * (0.5 + dice.next())))
      .ensureAlpha()
      .toBuffer();
    const angle = dice.next() < 0.3 ? 360 * dice.next() : 0;
    return {
      image: await sharp(resized).rotate(angle, { background: '#0000' }).toBuffer(),
      wanted,
    };
  };
  const things = [];
  for (let left = dice.below(4); left > 0; left--) things.push(await place(template, true));
  for (const each of lookAlikes) things.push(await place(await each.png().toBuffer(), false));
  return { template, ...(await compose(dice, { ...material, photos }, '#fff', [4, 3], things)) };
}

/** How many of the instances have a place whose centre is within 2 pixels and 2% of their width. */
export function countFound(
  { instances }: Planted,
  places: readonly Pick<Place, 'region'>[],
): number {
  const centres = places.map(({ region }) => ({
    x: mean(region.map(([x]) => x)),
    y: mean(region.map(([, y]) => y)),
  }));
  return instances.filter(({ x, y, width }) =>
    centres.some((centre) => Math.hypot(centre.x - x, centre.y - y) <= 2 + 0.02 * width),
  ).length;
}
