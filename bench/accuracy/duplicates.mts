import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import sharp, { type Sharp } from 'sharp';
import { type DuplicateGroup, findDuplicates, ImageIndex } from 'visual-words';
import type { Data } from '../support/data.mjs';
import { lettering } from '../support/edits.mjs';
import { mean } from '../support/maths.mjs';
import { makePictures } from '../support/pictures.mjs';
import type { Check, Figure } from './check.mjs';

interface Row {
  file: string;
  of: string;
  relation: string;
}

function truthOf(data: Data): Row[] {
  const [, ...lines] = readFileSync(data.path('library', 'truth.csv'), 'utf8')
    .trim()
    .split(/\r?\n/);
  return lines.map((line) => {
    const [file = '', of = '', relation = ''] = line.split(',');
    return { file: data.path('library', file), of: data.path('library', of), relation };
  });
}

const isCopy = ({ relation }: Row): boolean => relation === 'identical' || relation === 'resaved';

function* scoreCopies(way: string, groups: DuplicateGroup[], truth: Row[]): Generator<Figure> {
  const copies = truth.filter(isCopy);
  const originals = new Map(copies.map(({ file, of }) => [file, of]));
  const mixed = groups.filter(
    ({ ids }) => new Set(ids.map((id) => originals.get(id) ?? id)).size > 1,
  );
  yield { name: `${way}, groups that mix pictures`, value: mixed.length, ceiling: 0 };
  const found = copies.filter(({ file, of }) =>
    groups.some(({ keep, remove }) => keep === of && remove.includes(file)),
  );
  yield {
    name: `${way}, copies found under their original`,
    value: found.length,
    floor: copies.length,
  };
}

const share = (hits: readonly boolean[]): number => mean(hits.map(Number));

/** The share of the pairs that come out as one picture, with the first as its keeper. */
async function joined(
  originals: (string | Buffer)[],
  copyOf: (image: string | Buffer) => Promise<Buffer>,
): Promise<number> {
  const outcomes: boolean[] = [];
  for (const image of originals) {
    const [group] = await findDuplicates([
      { id: 'made', image: await copyOf(image) },
      { id: 'original', image },
    ]);
    outcomes.push(group?.keep === 'original');
  }
  return share(outcomes);
}

const sent = (image: Sharp): Promise<Buffer> =>
  image.resize(1600, 1600, { fit: 'inside' }).jpeg({ quality: 70 }).toBuffer();

async function stamped(file: string | Buffer): Promise<Sharp> {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="60" height="40">${lettering(4, 5, 5, 50, 30, '#f80')}</svg>`;
  return sharp(
    await sharp(file)
      .composite([{ input: Buffer.from(svg) }])
      .png({ compressionLevel: 0 })
      .toBuffer(),
  );
}

/** With the programs of libheif, since sharp has no HEVC. */
function toHeic(file: string): string {
  execFileSync('heif-enc', ['-q', '55', '-p', 'preset=ultrafast', file, '-o', `${file}.heic`], {
    stdio: 'ignore',
  });
  return `${file}.heic`;
}

function fromHeic(file: string | Buffer): Promise<Buffer> {
  execFileSync('heif-convert', ['-q', '85', String(file), `${String(file)}.jpg`], {
    stdio: 'ignore',
  });
  return readFile(`${String(file)}.jpg`);
}

export const duplicateChecks: Check[] = [
  {
    name: 'duplicates library',
    quick: true,
    async *run(data) {
      const truth = truthOf(data);
      yield* scoreCopies('files', await findDuplicates(data.path('library')), truth);
      await using index = await ImageIndex.open();
      await index.sync(data.path('library'));
      yield* scoreCopies('index', await index.duplicates(), truth);

      const pairs = (await index.duplicates({ related: true })).flatMap((group) => group.pairs);
      const edits = truth.filter((row) => row.relation !== '' && !isCopy(row));
      const named = edits.map(
        ({ file, of }) =>
          pairs.find(({ a, b }) => [a, b].includes(file) && [a, b].includes(of))?.relation,
      );
      yield { name: 'related, found', value: share(named.map(Boolean)), floor: 0.95 };
      yield {
        name: 'related, rightly named',
        value: share(edits.map(({ relation }, i) => relation === named[i])),
        floor: 0.9,
      };
    },
  },
  {
    name: 'duplicates retakes',
    async *run(data) {
      for (const name of ['holidays', 'gardens', 'grocery', 'ukbench']) {
        const groups = await findDuplicates(data.path(name));
        const value = groups.filter(({ pairs }) =>
          pairs.some(({ relation }) => relation !== 'identical'),
        ).length;
        yield { name: `${name}, groups of files that differ`, value, ceiling: 0 };
      }
    },
  },
  {
    name: 'duplicates formats',
    async *run(data) {
      const large = await makePictures(data, '12 MP JPEGs');
      yield {
        name: '12 MP, sent at 1,600 pixels, joined',
        value: await joined(large, (file) => sent(sharp(file))),
        floor: 1,
      };
      yield {
        name: '12 MP, sent with a small mark, joined',
        value: await joined(large, async (file) => sent(await stamped(file))),
        ceiling: 0,
      };

      const wide = await Promise.all(
        large.map(async (file) => {
          // sRGB's values under a wider profile give colours that sRGB cannot hold.
          const profiled = await sharp(file).withIccProfile('p3').jpeg({ quality: 92 }).toBuffer();
          return sharp(profiled, { ignoreIcc: true })
            .keepIccProfile()
            .modulate({ saturation: 1.3 })
            .jpeg({ quality: 92 })
            .toBuffer();
        }),
      );
      const toSrgb = (file: string | Buffer): Promise<Buffer> =>
        sharp(file).jpeg({ quality: 80 }).toBuffer();
      yield {
        name: '12 MP, Display P3 to sRGB, joined',
        value: await joined(wide, toSrgb),
        floor: 1,
      };
      yield {
        name: '12 MP, Display P3 sent, joined',
        value: await joined(wide, (file) => sent(sharp(file))),
        floor: 1,
      };

      const heics = large.map(toHeic);
      yield { name: '12 MP, HEIC to JPEG, joined', value: await joined(heics, fromHeic), floor: 1 };
    },
  },
];
