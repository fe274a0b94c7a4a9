// The commands of compressive sampling.
import type { Command } from 'commander';
import type { Size } from '../image/geometry.js';
import { readGrey, readImage } from '../image/picture.js';
import { sharpLibrary } from '../image/sharp.js';
import { markup, type Markup, page } from '../report/html.js';
import { checkModelTarget, loadModel, saveModel, type Stored } from '../formats/container.js';
import { misuse, VisualWordsError } from '../runtime/errors.js';
import { isTaken, writeAtomically } from '../formats/files.js';
import { pick, real, SEED, checkOptions, whole } from '../runtime/options.js';
import {
  RandomProjection2D,
  RECONSTRUCT_SETTINGS,
  type ReconstructOptions,
} from '../subspace/projection.js';
import { type Invocation, onRun, writePage } from './command.js';
import { addSettings } from './flags.js';

const KIND = 'measurements';

const COMPRESS_SETTINGS = {
  rate: real(0.5, 0.0001, 1, 'measurements for each pixel'),
  maxPixels: whole(512 * 512, 1, 2048 * 2048, 'shrink larger images to this area'),
  seed: SEED,
};

async function compress({
  args: [file = ''],
  flags,
  terminal,
}: Invocation<{ out: string; rate?: number }>): Promise<void> {
  const { rate, maxPixels, seed } = checkOptions(COMPRESS_SETTINGS, pick(COMPRESS_SETTINGS, flags));
  await checkModelTarget(flags.out);
  const image = await readImage(file, { maxPixels });
  const { width, height } = image;
  const [columns = 1, rows = 1] = [width, height].map((side) => Math.ceil(side * Math.sqrt(rate)));
  const projection = await RandomProjection2D.create({
    width,
    height,
    columns,
    rows,
    seed,
    ...terminal.job,
  });
  await saveModel(flags.out, KIND, {
    projection: await projection.store(),
    measurements: await projection.project(image),
  });
  terminal.print(
    { width, height, columns, rows, rate: (columns * rows) / (width * height) },
    `${width}×${height} pixels as ${columns}×${rows} measurements`,
  );
}

function toPng(data: Uint8Array | Uint8ClampedArray, size: Size): Promise<Buffer> {
  return sharpLibrary()(data, { raw: { width: size.width, height: size.height, channels: 1 } })
    .toColourspace('b-w')
    .png()
    .toBuffer();
}

function psnrOf(a: Uint8Array, b: Uint8ClampedArray): number {
  return (
    10 *
    Math.log10(
      (255 ** 2 * a.length) / a.reduce((sum, value, i) => sum + (value - (b[i] ?? 0)) ** 2, 0),
    )
  );
}

const picture = (png: Buffer, caption: string): Markup =>
  markup`<figure><img class="wide" alt="${caption}" src="data:image/png;base64,${png.toString('base64')}"><figcaption>${caption}</figcaption></figure>`;

async function checkPictureTarget(file: string): Promise<void> {
  if (await isTaken(file))
    throw new VisualWordsError(
      'WRONG_KIND',
      'this file exists, and a picture is never overwritten',
      { file },
    );
}

async function reconstruct({
  args: [file = ''],
  flags,
  terminal,
}: Invocation<
  ReconstructOptions & { out?: string; original?: string; html?: string }
>): Promise<void> {
  const { out, html } = flags;
  if ((out ?? html ?? flags.original) === undefined)
    throw misuse(TypeError, 'give --out, --html or --original, or there is nothing to show');
  if (out !== undefined) await checkPictureTarget(out);
  const { projection, measurements } = await loadModel(file, KIND, async (stored) => ({
    projection: await RandomProjection2D.restore(stored.projection as Stored),
    measurements: stored.measurements as Float32Array,
  }));
  const { width, height } = projection.settings;
  const original =
    flags.original === undefined
      ? undefined
      : await readGrey(flags.original, () => ({ width, height }), {});
  const settings = checkOptions(RECONSTRUCT_SETTINGS, pick(RECONSTRUCT_SETTINGS, flags));
  const result = new Uint8ClampedArray(
    (await projection.reconstruct(measurements, { ...settings, ...terminal.job })).data,
  );

  const [png, rate, psnr] = [
    await toPng(result, { width, height }),
    projection.dims / (width * height),
    original && psnrOf(original.data, result),
  ];
  if (out !== undefined) {
    await checkPictureTarget(out);
    await writeAtomically(out, png);
  }
  const caption = `${settings.method} from ${Math.round(100 * rate)}% as many measurements as pixels${psnr === undefined ? '' : `: PSNR ${psnr.toFixed(2)} dB`}`;
  terminal.print({ width, height, rate, psnr, ...settings }, caption);
  await writePage(html, async () => {
    const before = original && picture(await toPng(original.data, original), 'the original');
    return page(
      'Reconstruction',
      markup`<div class="grid" style="grid-template-columns:1fr 1fr">${before}${picture(png, caption)}</div>`,
      { ...projection.settings, ...settings },
    );
  });
}

export function addCommands(program: Command): void {
  const compressing = program
    .command('compress')
    .description('measure a grey image with two random matrices')
    .argument('<image>')
    .requiredOption('--out <file>', 'where to save the measurements');
  onRun(addSettings(compressing, 'Settings', COMPRESS_SETTINGS), compress);
  const reconstructing = program
    .command('reconstruct')
    .description('recover an image from its measurements')
    .argument('<file>', 'what compress saved')
    .option('--out <file>', 'write the result as a new PNG file')
    .option('--original <image>', 'measure the PSNR against this')
    .option('--html <file>', 'write a page of the original and the result');
  onRun(addSettings(reconstructing, 'Settings', RECONSTRUCT_SETTINGS), reconstruct);
}
