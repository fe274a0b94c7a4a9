import assert from 'node:assert/strict';
import {
  chmodSync,
  cpSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import sharp from 'sharp';
import { ImageIndex, Vocabulary } from 'visual-words';
import {
  finish,
  LIMITS_MEMORY,
  photo,
  QUERY,
  scratch,
  script,
  start,
} from '../support/helpers.mjs';

const linuxOnly = { skip: process.platform !== 'linux' && 'it needs ulimit' };

// Root may read and write anywhere. Without these capabilities it obeys a file's mode as any owner does.
const AS_OWNER =
  process.getuid?.() === 0
    ? 'setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search'
    : '';

/** Runs calls under a limit of the shell's, and gives the code and message with which each fails. */
async function failures(limit, calls, input, before = '') {
  const body = `${before} const results = []; for (const call of [${calls.map((call) => `async () => ${call}`).join()}]) results.push(await call().then(() => 'fine', (error) => error.code + ': ' + error.message)); console.log(JSON.stringify(results));`;
  const { stdout, stderr } = await finish(
    start(
      [
        '-c',
        `ulimit ${limit}; ulimit -t 20; exec ${AS_OWNER} "$@"`,
        'sh',
        process.execPath,
        ...script(body, input),
      ],
      { command: 'sh' },
    ),
  );
  assert.equal(stderr, '');
  return JSON.parse(stdout);
}

test(
  'small files that declare huge pictures, and huge files, are refused by name in little memory',
  LIMITS_MEMORY,
  async () => {
    const plain = sharp({ create: { width: 8, height: 8, channels: 3, background: '#777' } });
    const [png, jpeg] = [
      await plain.clone().png().toBuffer(),
      await plain.clone().jpeg().toBuffer(),
    ];
    for (const at of [16, 20]) png.writeUInt32BE(60_000, at);
    png.writeUInt32BE(crc32(png.subarray(12, 29)), 29);
    for (const at of [5, 7]) jpeg.writeUInt16BE(60_000, jpeg.indexOf('ffc0', 0, 'hex') + at);
    const bmp = Buffer.alloc(60);
    bmp.write('BM');
    [54, 40, 60_000, 60_000, 0x180001].forEach((value, i) => bmp.writeUInt32LE(value, 10 + 4 * i));
    const folder = scratch();
    const files = Object.entries({
      png,
      jpeg,
      bmp,
      pgm: 'P5 60000 60000 255\n',
      short: 'P6 16000 16000 65535\n',
      large: '',
    }).map(([name, bytes]) => {
      writeFileSync(path.join(folder, name), bytes);
      return path.join(folder, name);
    });
    truncateSync(files[5], 2 ** 31);
    const results = await failures(
      '-d 900000',
      files.map((_, i) => `vw.sift(input[${i}])`),
      files,
    );
    for (const result of results.slice(0, 4))
      assert.match(result, /^LIMIT: .*60000×60000.* limit of 268,435,456/);
    assert.match(results[4], /^INVALID_IMAGE: .*cut short/);
    assert.match(results[5], /^LIMIT: .*bytes is over the limit/);
  },
);

test(
  'options that need too much memory are refused, or reject when it runs out',
  LIMITS_MEMORY,
  async () => {
    const flat = '{ data: new Uint8Array(36e6), width: 6000, height: 6000 }';
    const results = await failures(
      '-d 900000',
      [
        'vw.kmeans([[1]], { k: 2 ** 23 })',
        'vw.kmeans({ data: new Uint8Array(70000), dims: 70000 }, { k: 1 })',
        `vw.denseSift(${flat}, { step: 1, maxPixels: Infinity })`,
        'vw.TopicModel.train([[4e6]], { topics: 4000 })',
        "vw.RandomProjection2D.create({ width: 4000, height: 4000, columns: 900, rows: 900, form: '1d' })",
        "vw.ImageClassifier.train('/nowhere', { words: 4096, pcaDims: 128, bands: 16 })",
        `vw.sift(${flat}, { maxPixels: Infinity })`,
        'vw.sift(input)',
      ],
      photo('cat'),
    );
    const expected = [
      /k must be/,
      /dims must be/,
      /16 million descriptors/,
      /words × topics/,
      /over 2 GB/,
      /^LIMIT: .*numbers for an image/,
      /^OUT_OF_MEMORY/,
      /^fine/,
    ];
    expected.forEach((pattern, i) => assert.match(results[i], pattern));
  },
);

test('a full disk leaves the old model whole, and nothing else behind', linuxOnly, async () => {
  const file = path.join(scratch(), 'words.vwv');
  await (await Vocabulary.fromCentroids([[1]])).save(file);
  const before = readFileSync(file);
  const [result] = await failures(
    '-f 100',
    ['(await vw.Vocabulary.builtin()).save(input)'],
    file,
    "process.on('SIGXFSZ', () => {});",
  );
  assert.match(result, /^DISK_FULL: .*words\.vwv/);
  assert.deepEqual([readFileSync(file), readdirSync(path.dirname(file))], [before, ['words.vwv']]);
});

test(
  'an index in a read-only folder can be searched, and changes are refused clearly',
  linuxOnly,
  async (t) => {
    const folder = scratch();
    const file = path.join(folder, 'index.vwi');
    const index = await ImageIndex.open(file);
    await index.add(photo('astronaut'));
    await index.close();
    cpSync(QUERY, path.join(folder, 'query.jpg'));
    chmodSync(folder, 0o555);
    t.after(() => chmodSync(folder, 0o755));
    const results = await failures(
      '-n 999',
      [
        "{ const index = await vw.ImageIndex.open(input + '/index.vwi', { readOnly: true }); if (!(await index.identify(input + '/query.jpg')).hit) throw new Error('not found'); }",
        "(await vw.ImageIndex.open(input + '/index.vwi')).add(input + '/query.jpg')",
        "vw.ImageIndex.open(input + '/new.vwi')",
        "(await vw.Vocabulary.fromCentroids([[1]])).save(input + '/words.vwv')",
      ],
      folder,
    );
    [
      /^fine/,
      /^READ_ONLY: .*index\.vwi/,
      /^IO: .*new\.vwi: .*may be written to/,
      /^IO: .*words\.vwv: permission denied/,
    ].forEach((pattern, i) => assert.match(results[i], pattern));
  },
);

test(
  'one who may not write to an index leaves no log, and misses nothing in one',
  linuxOnly,
  async (t) => {
    const [open, shut] = [scratch(), scratch()];
    const index = await ImageIndex.open(path.join(open, 'index.vwi'));
    await index.add(photo('astronaut'));
    for (const name of ['index.vwi', 'index.vwi-wal']) {
      cpSync(path.join(open, name), path.join(shut, name));
      chmodSync(path.join(shut, name), 0o444);
    }
    await index.close();
    symlinkSync(path.join(shut, 'index.vwi'), path.join(open, 'link.vwi'));
    writeFileSync(path.join(open, 'private.vwi'), 'secret', { mode: 0 });
    chmodSync(path.join(open, 'index.vwi'), 0o444);
    chmodSync(shut, 0o555);
    t.after(() => chmodSync(shut, 0o755));
    const results = await failures(
      '-n 999',
      ['index', 'link', 'private'].map(
        (name) => `(await vw.ImageIndex.open(input + '/${name}.vwi', { readOnly: true })).close()`,
      ),
      open,
    );
    [/^fine/, /^IO: .*link\.vwi/, /^IO: .*private\.vwi: permission denied/].forEach((pattern, i) =>
      assert.match(results[i], pattern),
    );
    assert.deepEqual(readdirSync(open), ['index.vwi', 'link.vwi', 'private.vwi']);
  },
);
