// Made-up collections of the kinds that people identify things in. Each item has a reference and queries.
import sharp, { type Sharp } from 'sharp';
import { applyEdit, COPIES, lettering, OVERLAYS, textPage } from '../../bench/support/edits.mjs';
import {
  between,
  disturbed,
  type Layer,
  oneOf,
  posed,
  type Random,
  shoot,
  spread,
  type Texture,
  textureOf,
} from './camera.mjs';

export interface Material {
  photos: string[];
  /** Things on a transparent ground. */
  cutOuts: string[];
}

/** Gives the reference of item `i`, and then its queries. */
type Collection = (material: Material, next: Random) => (i: number) => Promise<Buffer[]>;

const QUERIES = 3;
const FRAME = { width: 480, height: 360 };

async function views(make: (isQuery: boolean) => Promise<Buffer>): Promise<Buffer[]> {
  const all: Buffer[] = [];
  for (let i = 0; i <= QUERIES; i++) all.push(await make(i > 0));
  return all;
}

const nth = (files: readonly string[], i: number): string => files[(7 * i) % files.length] ?? '';
const colourOf = (next: Random): string =>
  `hsl(${Math.round(360 * next())},${Math.round(between(next, 40, 90))}%,${Math.round(between(next, 25, 60))}%)`;
const svg = (width: number, height: number, body: string): Buffer =>
  Buffer.from(
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${body}</svg>`,
  );

async function stray(
  next: Random,
  files: readonly string[],
  size: number,
  reach: number,
): Promise<Layer> {
  const texture = await textureOf(oneOf(next, files), 300);
  return [
    texture,
    posed(texture, {
      x: spread(next, reach),
      y: spread(next, reach),
      size,
      turn: spread(next, 0.4),
    }),
  ];
}

async function clutter(next: Random, { photos }: Material): Promise<Layer> {
  const texture = await textureOf(oneOf(next, photos), 600);
  return [texture, posed(texture, { size: between(next, 0.8, 1.6), turn: spread(next, 0.5) })];
}

const places: Collection =
  ({ photos, cutOuts }, next) =>
  async (i) => {
    const scene = await textureOf(nth(photos, i));
    return views(async (isQuery) => {
      const change = isQuery ? next() : 0.2;
      const size =
        (between(next, 1.2, 1.5) + 1.2 * change * next()) *
        Math.max(1, (0.75 * scene.width) / scene.height);
      const pose = {
        size,
        x: spread(next, (size - 1) / 2),
        y: spread(next, (size - 1) / 4),
        turn: spread(next, 0.2 * change),
        yaw: spread(next, 0.8 * change),
      };
      const backdrop: Layer = [
        scene,
        disturbed(next, posed(scene, pose), 0.05 * change, 0.014 * change),
      ];
      const passers =
        next() < change ? [await stray(next, cutOuts, between(next, 0.15, 0.4), 0.35)] : [];
      return shoot(next, passers, { ...FRAME, harshness: 0.4 * next() ** 2, backdrop });
    });
  };

/** Things that lie on one of a few floors, and are photographed from all around. */
const solids: Collection = ({ photos, cutOuts }, next) => {
  const floors = Array.from({ length: 6 }, () => colourOf(next));
  return async (i) => {
    const thing = await textureOf(nth(cutOuts, i), 400);
    // A floor has one colour throughout, and a grain that differs from place to place.
    const grain = sharp(oneOf(next, photos)).resize(600, 600).greyscale().linear(0.2, 100).png();
    const floor = await textureOf(
      await sharp(await grain.toBuffer())
        .toColourspace('srgb')
        .tint(oneOf(next, floors))
        .png()
        .toBuffer(),
    );
    return views(() => {
      const pose = { turn: spread(next, 3.1), yaw: spread(next, 0.85), pitch: spread(next, 0.85) };
      const size = between(next, 0.5, 0.75) * Math.min(1, thing.width / thing.height);
      const body = posed(thing, {
        ...pose,
        size,
        x: spread(next, 0.06),
        y: spread(next, 0.06),
        bulge: between(next, 0.05, 0.4),
      });
      const backdrop: Layer = [
        floor,
        disturbed(next, posed(floor, { ...pose, size: 1.5 }), 0.02, 0.006),
      ];
      return shoot(next, [[thing, disturbed(next, body, 0.025, 0.005 * next())]], {
        ...FRAME,
        harshness: 0.15,
        backdrop,
      });
    });
  };
};

const HAND = await textureOf(
  svg(
    200,
    200,
    '<ellipse cx="100" cy="100" rx="60" ry="98" fill="#c98f70"/><ellipse cx="60" cy="70" rx="55" ry="22" fill="#b87e62"/>',
  ),
);

/** A clean rendering of a printed face, and then photos of it in a hand. `sides` lie to its left and right. */
function printed(
  next: Random,
  material: Material,
  face: Texture,
  sides?: () => Texture,
  harshest = 1,
): Promise<Buffer[]> {
  const tall = face.height / face.width;
  return views(async (isQuery) => {
    const size = (isQuery ? between(next, 0.5, 0.95) : sides ? 0.9 : 1) / Math.max(1, tall);
    const pose = isQuery
      ? {
          size,
          x: spread(next, 0.1),
          y: spread(next, 0.1),
          turn: spread(next, 0.4),
          yaw: spread(next, 0.8),
          pitch: spread(next, 0.5),
        }
      : { size, yaw: sides ? 0.35 : 0 };
    const mapping =
      isQuery && sides ? disturbed(next, posed(face, pose), 0.01, 0.002) : posed(face, pose);
    const layers: Layer[] = [[face, mapping]];
    if (sides) {
      const depth = 0.9 * Math.abs(Math.tan(pose.yaw));
      const shift = pose.yaw > 0 ? depth : -1;
      layers.push([
        sides(),
        (x, y): [number, number] => {
          const [u, v] = mapping(x, y);
          return [(u + shift) / depth, v];
        },
      ]);
    }
    if (!isQuery) {
      const height = Math.round(between(next, 200, sides ? 320 : 600));
      const width = sides ? height : Math.round(height / tall);
      return shoot(next, sides ? layers : [[face, posed(face, { size: 1 })]], {
        width,
        height,
        harshness: 0,
      });
    }
    layers.push([
      HAND,
      (x, y): [number, number] => {
        const [u, v] = mapping(x, y);
        return [u * 1.1 + 0.6, (v - 0.45) * tall * 0.9];
      },
    ]);
    return shoot(next, layers.slice(0, next() < 0.7 * harshest ? 3 : -1), {
      width: 400,
      height: 400,
      harshness: harshest * next() ** 0.5,
      backdrop: await clutter(next, material),
    });
  });
}

const covers: Collection = (material, next) => async (i) => {
  const title = [0, 1]
    .map((line) => lettering(9 * i + line, 25, 30 + 55 * line, 260, 34, colourOf(next)))
    .join('');
  const cover = sharp(nth(material.photos, i))
    .resize(320, 460)
    .composite([{ input: svg(320, 460, title) }]);
  return printed(next, material, await textureOf(await cover.png().toBuffer()));
};

const pages: Collection = (material, next) => async (i) =>
  printed(next, material, await textureOf(await textPage(i + 1), 500));

/** Four flavours of each brand, which differ in a picture, a word and often a colour. */
const flavours =
  (areCartons: boolean): Collection =>
  (material, next) => {
    const brands = Array.from({ length: 100 }, () => ({
      ground: next() < 0.6 ? '#f4f2ec' : colourOf(next),
      ink: colourOf(next),
      accent: colourOf(next),
      logo: oneOf(next, material.cutOuts),
      picture: oneOf(next, material.cutOuts),
      pictureSide: Math.round(between(next, 90, 190)),
      varies: oneOf(next, ['picture', 'colour', 'both', 'both']),
    }));
    const fitted = (file: string, side: number): Promise<Buffer> =>
      sharp(file).resize(side, side, { fit: 'contain', background: '#0000' }).png().toBuffer();
    return async (i) => {
      const seed = Math.floor(i / 4);
      const brand = brands[seed] as (typeof brands)[number];
      const accent = brand.varies === 'picture' ? brand.accent : colourOf(next);
      const picture = brand.varies === 'colour' ? brand.picture : oneOf(next, material.cutOuts);
      const panel = (body: string): Buffer =>
        svg(
          200,
          480,
          `<rect width="200" height="480" fill="${brand.ground}"/><path d="M0 0H200V30Q100 70 0 30ZM0 480H200V420Q100 390 0 430Z" fill="${accent}"/>${body}`,
        );
      const words =
        lettering(seed + 1, 14, 140, 180, 38, brand.ink) +
        lettering(seed + 500, 24, 188, 160, 14, '#333') +
        lettering(i + 900, 24, 212, 160, 20, accent) +
        lettering(seed + 700, 14, 450, 180, 13, '#fff');
      const face = sharp(panel(words)).composite([
        { input: await fitted(brand.logo, 90), left: 55, top: 45 },
        {
          input: await fitted(picture, brand.pictureSide),
          left: 100 - (brand.pictureSide >> 1),
          top: 240,
        },
      ]);
      const small = (from: number): string =>
        Array.from({ length: 16 }, (_, line) =>
          lettering(from + line, 15, 70 + 20 * line, 170, 11, '#333'),
        ).join('');
      const sides = await Promise.all(
        [40 * seed, 40 * seed + 20].map((from) => textureOf(panel(small(from)))),
      );
      return printed(
        next,
        material,
        await textureOf(await face.png().toBuffer()),
        areCartons ? (): Texture => oneOf(next, sides) : undefined,
        areCartons ? 1 : 0.5,
      );
    };
  };

/** Unrelated photos, of which every few share a mark or a frame. */
const marked: Collection =
  ({ photos }, next) =>
  async (i) => {
    const overlays = Object.values(OVERLAYS);
    const scene = await textureOf(nth(photos, i + 3));
    return views(async (isQuery) => {
      const size =
        (isQuery ? between(next, 1, 1.6) : 1) * Math.max(1, (0.75 * scene.width) / scene.height);
      const plain = await shoot(next, [], {
        ...FRAME,
        harshness: isQuery ? 0.1 : 0,
        backdrop: [scene, posed(scene, { size })],
      });
      return applyEdit(
        plain,
        overlays[Math.floor(i / 2) % overlays.length] as (typeof overlays)[number],
      );
    });
  };

/** Copies as they go round: cropped, turned, captioned, grey or brightened. */
const edited: Collection =
  ({ photos }, next) =>
  async (i) => {
    const original = await sharp(nth(photos, i + 5))
      .resize(480, 480, { fit: 'inside' })
      .jpeg()
      .toBuffer();
    const edits = [
      ...Object.entries(COPIES).flatMap(([name, edit]) => (name === 'mirrored' ? [] : edit)),
      (image: Sharp): Sharp => image.greyscale(),
      (image: Sharp): Sharp => image.modulate({ brightness: 1.25, saturation: 1.4 }),
    ];
    return views(async (isQuery) => (isQuery ? applyEdit(original, oneOf(next, edits)) : original));
  };

/** With the number of items in each. */
export const COLLECTIONS: Record<string, [Collection, number]> = {
  places: [places, 140],
  solids: [solids, 120],
  covers: [covers, 80],
  pages: [pages, 20],
  cartons: [flavours(true), 120],
  marked: [marked, 40],
  edited: [edited, 40],
  labels: [flavours(false), 80],
};
