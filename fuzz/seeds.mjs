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
  const { data } = database.prepare('SELECT data FROM sketches').get();
  for (const parser of [scoring[0], 's']) write(parser, data);
  database.close();
  rmSync(file);
}

// A plain sketch of one feature, and plain postings of one word.
const plain = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
write('s', Buffer.concat([plain(1, 1, 9, 9, 0x3f800000, 5), Buffer.alloc(22)]));
write('a', plain(5, 1, 2, 3, 4));
write('t', plain(5, 1));

// Stored lists of 300 words, in which one image has the first word.
for (const [scoring, parser] of ['A', 'T'].entries()) {
  const file = new Uint32Array(320 + 33);
  file.set([2, scoring, 300, 1, 7, 0, 1, 0, ...Array(300).fill(1)]);
  write(parser, Buffer.from(file.buffer));
}
