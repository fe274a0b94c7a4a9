// What it costs to index one photo, as a phone or a camera saves it.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { ImageIndex } from 'visual-words';
import { type Data, scratch } from '../support/data.mjs';
import { median } from '../support/maths.mjs';
import type { Benchmark } from './bench.mjs';

const [WIDTH, HEIGHT, TILES] = [4032, 3024, 6];
const RAW_FILES = new URL('../../test/support/raw-files.mjs', import.meta.url).href;

/** Twelve megapixels with detail all over, which no enlarged photo has. */
async function mosaic(data: Data): Promise<Buffer> {
  const [width, height] = [WIDTH / TILES, HEIGHT / TILES];
  const photos = data.files('ukbench').filter((_, i) => i % 4 === 0);
  const tiles = photos
    .slice(0, TILES ** 2)
    .map((file) => sharp(file).resize(width, height).toBuffer());
  return sharp(await Promise.all(tiles), { join: { across: TILES } })
    .jpeg({ quality: 92 })
    .toBuffer();
}

async function filesOf(jpeg: Buffer): Promise<Record<string, Buffer>> {
  const { rawFile } = (await import(RAW_FILES)) as {
    rawFile: (kind: string, picture: Buffer) => Promise<Buffer>;
  };
  const [from, to] = [scratch('photo.jpg'), scratch('photo.heic')];
  writeFileSync(from, jpeg);
  execFileSync('convert', [from, '-quality', '50', to]);
  return { JPEG: jpeg, HEIC: readFileSync(to), DNG: await rawFile('dng', jpeg) };
}

export const formatBenchmark: Benchmark = {
  name: 'formats',
  async *run({ data, rounds }) {
    const index = await ImageIndex.open();
    for (const [format, bytes] of Object.entries(await filesOf(await mosaic(data)))) {
      // The first call loads the decoder.
      await index.add(bytes, { id: format });
      const times: number[] = [];
      for (let round = 0; round < rounds; round++) {
        const start = process.cpuUsage();
        await index.add(bytes, { id: `${format} ${round}` });
        const { user, system } = process.cpuUsage(start);
        times.push((user + system) / 1e3);
      }
      const work = `Indexing a 12-megapixel ${format} of ${(bytes.length / 1e6).toFixed(1)} MB`;
      yield { work, value: median(times), unit: 'ms of CPU time' };
    }
    await index.close();
  },
};
