// Writes valid inputs for parsers.cc into a folder. It needs ImageMagick.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { ImageIndex } from 'visual-words';

const folder = process.argv[2];
const photo = 'test/fixtures/photos/cat.jpg';
let count = 0;
const write = (parser, bytes) =>
  writeFileSync(path.join(folder, `seed-${count++}`), Buffer.concat([Buffer.from(parser), bytes]));

mkdirSync(folder, { recursive: true });
const kinds = [
  'bmp:-',
  'bmp2:-',
  '-colors 99 -compress RLE bmp3:-',
  '-colors 9 bmp3:-',
  '-alpha set bmp:-',
  '-define bmp:subtype=RGB565 bmp:-',
  'pbm:-',
  '-depth 16 pgm:-',
  '-compress none ppm:-',
];
for (const kind of kinds)
  write(
    kind.includes('bmp') ? 'b' : 'p',
    execFileSync('convert', [photo, '-resize', '9x9', ...kind.split(' ')]),
  );

for (const scoring of ['asmk', 'tfidf']) {
  const file = `${folder}.vwi`;
  const { index } = await ImageIndex.build([photo], {
    path: file,
    scoring,
    words: 20,
    maxFeatures: 40,
  });
  await index.close();
  const database = new DatabaseSync(file);
  write(scoring[0], database.prepare('SELECT data FROM entries').get().data);
  write('s', database.prepare('SELECT data FROM sketches').get().data);
  database.close();
  rmSync(file);
}

// Stored lists of 300 words, in which one image has the first word.
for (const [parser, payloadBytes] of Object.entries({ A: 16, T: 4 })) {
  const head = new Uint32Array(320);
  head.set([1, payloadBytes, 300, 1, 7, 0, 1, 0, ...Array(300).fill(1)]);
  write(parser, Buffer.concat([Buffer.from(head.buffer), Buffer.alloc(17 * (payloadBytes + 2))]));
}
