import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { readImage } from 'visual-words';
import { bmp, gif, heifGrid, jpeg, png, tiff, webp } from '../support/flat-images.mjs';
import { MAGICK, mean, needs, photo, runScript, scratch } from '../support/helpers.mjs';

const heicTile = () => execFileSync(MAGICK, [photo('astronaut'), '-resize', '512x512!', 'heic:-']);
const avifTile = () =>
  sharp({ create: { width: 512, height: 512, channels: 3, background: '#777' } })
    .avif({ effort: 0 })
    .toBuffer();

/** Adds the files to an index in a process of its own, and gives what became of each. */
async function addWithinBounds(t, files, mostBytes = 600e6) {
  const folder = scratch();
  files.forEach((bytes, i) => writeFileSync(path.join(folder, `${i}.png`), bytes));
  const { results, bytes, seconds } = await runScript(
    `import { existsSync, readFileSync } from 'node:fs';
     vw.setThreads(2);
     const [index, results] = [await vw.ImageIndex.open(), []];
     for await (const { error } of index.addAll(input)) results.push(error?.code ?? 'read');
     await index.close();
     const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
     // On Linux, maxRSS starts from that of the parent.
     const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
     const bytes = 1024 * (/VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? maxRSS);
     console.log(JSON.stringify({ results, bytes, seconds: (userCPUTime + systemCPUTime) / 1e6 }));`,
    folder,
  );
  const figures = `${Math.round(bytes / 1e6)} MB, ${seconds.toFixed(1)} s of CPU time`;
  t.diagnostic(figures);
  // A sanitizer's or an emulator's own memory and time would count too.
  if (!process.env.LD_PRELOAD && process.env.VISUAL_WORDS_TEST_ELSEWHERE !== 'linux-arm64')
    assert.ok(bytes < mostBytes && seconds < 10 * files.length, figures);
  return results;
}

const REFUSED = {
  'a PNG of 8,000,000×32': () => png(8e6, 32),
  'a PNG of 200,000×400': () => png(2e5, 400),
  'a PNG of 8×8,000,000': () => png(8, 8e6),
  'an interlaced PNG of 16,000×16,000': () => png(16_000, 16_000, { interlaced: true }),
  'a GIF with one pixel on a screen of 16,000×16,000': () => gif(16_000, 16_000),
  'a progressive JPEG of 16,000×16,000': () => jpeg(16_000, 16_000, { layout: 'progressive' }),
  'a JPEG with a scan for each channel': () => jpeg(12_000, 12_000, { layout: 'planar' }),
  'a JPEG of 10,000 scans': () => jpeg(4000, 4000, { layout: 'progressive', repeats: 10_000 }),
  'a TIFF with one strip for each channel': () => tiff(14_000, 14_000, { planar: true }),
  'a TIFF of huge tiles': () => tiff(16_000, 16_000, { tile: 8000 }),
  'a TIFF of floats': () => tiff(16_000, 16_000, { rows: 16, depth: 32 }),
  'a lossless WebP of 16,000×16,000': () => webp(16_000, 16_000),
  'an animated WebP with a huge canvas': () => webp(16_000, 16_000, { animated: true }),
  'a run-length BMP of 16,000×16,000': () => bmp(16_000, 16_000),
  'an AVIF grid that declares less than it holds': async () =>
    heifGrid(await avifTile(), 512, 30, 30, [64, 64]),
};

const READ = {
  'a 200-megapixel JPEG': () => jpeg(16_320, 12_240, { subsampled: true }),
  'a 200-megapixel JPEG that EXIF turns': () =>
    jpeg(16_320, 12_240, { subsampled: true, orientation: 6 }),
  'a 23-megapixel progressive JPEG': () => jpeg(5760, 4000, { layout: 'progressive' }),
  'a 12-megapixel interlaced PNG': () => png(4000, 3000, { channels: 4, interlaced: true }),
  'a screenshot of 1,000×30,000': () => png(1000, 30_000, { channels: 4 }),
  'a plain PNG of 16,000×16,000': () => png(16_000, 16_000),
  'a PNG whose text unpacks to 1.4 GB': () => png(64, 64, { texts: Array(200).fill(7e6) }),
  'a tiled TIFF of 16,000×16,000': () => tiff(16_000, 16_000, { tile: 256 }),
};

for (const [expected, files] of Object.entries({ LIMIT: REFUSED, read: READ })) {
  for (const [name, make] of Object.entries(files)) {
    test(`${name}: ${expected}, within 10 s and 600 MB`, async (t) => {
      assert.deepEqual(await addWithinBounds(t, [await make()]), [expected]);
    });
  }
}

test('a 50-megapixel HEIC is read, and a larger small file refused', needs(MAGICK), async (t) => {
  const tile = heicTile();
  const files = [heifGrid(tile, 512, 16, 12), heifGrid(tile, 512, 30, 30, [64, 64])];
  assert.deepEqual(await addWithinBounds(t, files), ['read', 'LIMIT']);
});

test('a large HEIC that is shrunk early shows the same picture', needs(MAGICK), async () => {
  const tile = heicTile();
  const one = await readImage(tile, { maxPixels: 64 * 64 });
  const all = await readImage(heifGrid(tile, 512, 9, 9), { maxPixels: 576 * 576 });
  assert.deepEqual([all.width, all.originalWidth], [576, 4608]);
  const gaps = Array.from(all.data, (value, i) =>
    Math.abs(value - one.data[(Math.floor(i / 576) % 64) * 64 + (i % 64)]),
  );
  assert.ok(mean(gaps) < 2, `they differ by ${mean(gaps)}`);
});

test('costly files in one folder do not add up', async (t) => {
  const kinds = [
    jpeg(7000, 7000, { layout: 'progressive' }),
    await png(9000, 9000, { interlaced: true }),
    gif(6000, 6000),
    webp(7500, 7500),
    bmp(6500, 6500),
  ];
  const files = kinds.flatMap((bytes) => [bytes, bytes, bytes]);
  // sharp's build for musl keeps some of a large picture's memory after it has decoded it.
  const mostBytes = process.env.LIBC === 'musl' ? 1200e6 : undefined;
  assert.deepEqual(await addWithinBounds(t, files, mostBytes), Array(15).fill('read'));
});

test('a larger file is allowed more memory', async () => {
  const small = jpeg(9000, 9000, { layout: 'progressive' });
  await assert.rejects(readImage(small, { maxPixels: 1e5 }), { code: 'LIMIT', message: /384 MiB/ });
  const large = Buffer.concat([small, Buffer.alloc(5e6)]);
  assert.equal((await readImage(large, { maxPixels: 1e5 })).originalWidth, 9000);
});
