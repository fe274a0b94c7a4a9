import { copyFileSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { ImageIndex, runtimeInfo } from 'visual-words';
import { type Data, scratch } from '../support/data.mjs';
import { random } from '../support/maths.mjs';
import { makePictures } from '../support/pictures.mjs';
import { type Benchmark, CLI, compare, time, timeCommand } from './bench.mjs';

const CZKAWKA = fileURLToPath(new URL('../../out/peers/bin/czkawka_cli', import.meta.url));

/** 60 large photos. Of every ten, one has an identical copy, and another a recompressed one. */
async function largePhotos(data: Data): Promise<string> {
  const folder = scratch('large photos');
  if (mkdirSync(folder, { recursive: true }) === undefined) return folder;
  for (const [i, file] of (await makePictures(data, '12 MP JPEGs', 60)).entries()) {
    copyFileSync(file, path.join(folder, `${i}.jpg`));
    const copy = path.join(folder, `${i} copy.jpg`);
    if (i % 10 === 0) copyFileSync(file, copy);
    if (i % 10 === 5) await sharp(file).jpeg({ quality: 80 }).toFile(copy);
  }
  return folder;
}

/** Small files, each a random part of a photo. Every twentieth has a recompressed copy. */
async function writeCrops(data: Data, folder: string, count: number): Promise<void> {
  mkdirSync(folder);
  const [photos, next] = [[...data.files('ukbench'), ...data.files('holidays')], random(count)];
  const raw = { width: 320, height: 240, channels: 3 } as const;
  let pixels = Buffer.alloc(0);
  for (let i = 0, loaded = -1; i < count; i++) {
    const photo = Math.floor((i * photos.length) / count);
    if (photo > loaded)
      pixels = await sharp(photos[photo]).resize(320, 240).toColourspace('srgb').raw().toBuffer();
    loaded = photo;
    const part = {
      left: Math.floor(160 * next()),
      top: Math.floor(120 * next()),
      width: 160,
      height: 120,
    };
    const crop = sharp(pixels, { raw })
      .extract(part)
      .flip(next() < 0.5)
      .flop(next() < 0.5);
    await crop.jpeg({ quality: 90 }).toFile(path.join(folder, `${i}.jpg`));
    if (i % 20 === 0) await crop.jpeg({ quality: 70 }).toFile(path.join(folder, `${++i}.jpg`));
  }
}

export const duplicateBenchmarks: Benchmark[] = [
  {
    name: 'duplicates',
    async *run({ data, rounds }) {
      const folder = await largePhotos(data);
      const threads = (): string => String(runtimeInfo().threads);
      const timings = await compare(
        rounds,
        () => timeCommand(process.execPath, CLI, 'duplicates', folder, '--threads', threads()),
        () => timeCommand(CZKAWKA, 'image', '-d', folder, '-T', threads(), '--disable-cache', '-W'),
      );
      yield {
        label: 'duplicates',
        work: 'duplicates among 72 JPEGs of 12 MP, as a command',
        peer: "Czkawka's similar images",
        target: 2,
        ...timings,
      };
    },
  },
  {
    name: 'duplicates-in-index',
    async *run({ data }) {
      // The keypoints play no part, so few are kept.
      await using index = await ImageIndex.open(scratch(`crops-${runtimeInfo().threads}.vwi`), {
        minFeatures: 0,
        maxFeatures: 20,
      });
      let held = 0;
      for (const size of [10_000, 100_000]) {
        const folder = scratch(`crops-${runtimeInfo().threads}-${size}`);
        await writeCrops(data, folder, size - held);
        await index.sync(folder);
        held = size;
        const { seconds, result } = await time(() => index.duplicates());
        yield {
          work: `duplicates in an index of ${size.toLocaleString('en')} files (${result.length} groups)`,
          value: seconds,
          unit: 's',
        };
      }
    },
  },
];
