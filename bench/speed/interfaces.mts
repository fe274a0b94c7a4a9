// The calls that answer about images, through each way of making them, on small and large photos.
import { copyFileSync, createReadStream, mkdirSync } from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import * as vw from 'visual-words';
import { scratch } from '../support/data.mjs';
import { makePictures } from '../support/pictures.mjs';
import { type Benchmark, CLI, type Reading, time, timeCommand } from './bench.mjs';

type Open = (file: string) => vw.ImageInput;
/** A call that takes only folders has no streams. */
type Case = [
  work: string,
  call: (open: Open) => PromiseLike<unknown>,
  command: string[],
  streams?: false,
];

interface Photos {
  folder: string;
  photo: string;
  /** Of `photo`: most of it, turned a little, and a small part. */
  view: string;
  part: string;
}

async function arrange(name: string, files: string[]): Promise<Photos> {
  const folder = scratch(name);
  mkdirSync(folder);
  const [photo = ''] = files.map((file, i) => {
    copyFileSync(file, path.join(folder, `${i}.jpg`));
    return path.join(folder, `${i}.jpg`);
  });
  const [view, part] = [path.join(folder, 'view.jpg'), scratch(`${name} part.png`)];
  await sharp(photo).jpeg({ quality: 70 }).toFile(path.join(folder, 'copy.jpg'));
  await sharp(photo).rotate(10).toFile(view);
  const { width, height } = await sharp(photo).metadata();
  await sharp(photo)
    .extract({ left: width >> 2, top: height >> 2, width: width >> 2, height: height >> 2 })
    .toFile(part);
  return { folder, photo, view, part };
}

function casesOf(
  { folder, photo, view, part }: Photos,
  index: vw.ImageIndex,
  file: string,
): Case[] {
  const [on, where] = [['--index', file], { year: { not: 2000 } }];
  const out = (ending: string): string => `${file}.${ending}`;
  return [
    [
      'search, filtered',
      (open) => index.search(open(view), { where }),
      ['search', view, ...on, '--where', JSON.stringify(where)],
    ],
    ['identify', (open) => index.identify(open(view)), ['identify', view, ...on]],
    ['locate in an index', (open) => index.locate(open(view)), ['locate', view, ...on]],
    [
      'locate a picture',
      (open) => vw.locate(open(part), open(photo)),
      ['locate', photo, '--template', part],
    ],
    [
      'match, fundamental',
      (open) => vw.matchImages(open(photo), open(view), { model: 'fundamental' }),
      ['match', photo, view, '--model', 'fundamental'],
    ],
    [
      'match, wide baseline',
      (open) => vw.matchImages(open(photo), open(view), { wideBaseline: true }),
      ['match', photo, view, '--wide-baseline'],
    ],
    ['duplicates of 8 files', () => vw.findDuplicates(folder), ['duplicates', folder], false],
    [
      'the same, with related',
      () => vw.findDuplicates(folder, { related: true }),
      ['duplicates', folder, '--related'],
      false,
    ],
    [
      'export of 8 files to COLMAP',
      () => vw.exportColmap(folder, out('api.db')),
      ['export', 'colmap', folder, '--out', out('db')],
      false,
    ],
    ['backup of 8 images', () => index.backup(out('copy')), ['backup', out('copy'), ...on], false],
  ];
}

async function* timeCases(
  name: string,
  files: () => string[] | Promise<string[]>,
): AsyncGenerator<Reading, void, undefined> {
  const threads = String(vw.runtimeInfo().threads);
  const [photos, file] = [
    await arrange(`${name} ${threads}`, await files()),
    scratch(`${name} ${threads}.vwi`),
  ];
  await using index = await vw.ImageIndex.open(file);
  await index.sync(photos.folder);
  for (const [work, call, command, streams] of casesOf(photos, index, file)) {
    await call(String);
    const timings = {
      path: await time(() => call(String)),
      ...(streams !== false && { stream: await time(() => call(createReadStream)) }),
      command: await timeCommand(process.execPath, CLI, ...command, '--threads', threads),
    };
    for (const [way, { seconds }] of Object.entries(timings))
      yield { work: `${name}: ${work}, by ${way}`, value: 1000 * seconds, unit: 'ms' };
  }
}

export const interfaceBenchmarks: Benchmark[] = [
  {
    name: 'interfaces',
    run: ({ data }) =>
      timeCases('small', () => data.files('msrc', 'images').filter((_, i) => i % 40 === 0)),
  },
  {
    name: 'interfaces',
    run: ({ data }) => timeCases('12 MP', () => makePictures(data, '12 MP JPEGs', 6)),
  },
];
