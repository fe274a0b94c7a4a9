// The commands that hand facts and numbers to other tools.
import { stat } from 'node:fs/promises';
import { Argument, type Command } from 'commander';
import { readLabelled } from '../classification/labelled.js';
import { MODELS } from '../classification/models.js';
import { DENSE_SETTINGS, denseSift } from '../features/dense-sift.js';
import { DESCRIPTOR_DIMS } from '../features/features.js';
import { sift, SIFT_SETTINGS } from '../features/sift.js';
import { processItems, type SourceItem } from '../image/source.js';
import { describeSettings } from '../report/html.js';
import { COLMAP_OPTIONS, exportColmap } from '../retrieval/colmap/export.js';
import { isModelFile } from '../formats/container.js';
import { misuse } from '../runtime/errors.js';
import { writeLibsvm, writeNpy } from '../formats/export.js';
import { type Matrix, rowCount } from '../runtime/matrix.js';
import { pick } from '../runtime/options.js';
import { mapAll } from '../runtime/streams.js';
import { Vocabulary } from '../vocabulary/vocabulary.js';
import { answered, type Invocation, listImages, onRun } from './command.js';
import { addEmbedderFlag } from './embedder.js';
import { addSettings, type Flags } from './flags.js';
import { kindOf, loadClassifier, MODEL_FLAG } from './models.js';
import { counted } from './terminal.js';
import { namesCluster, READING, withIndex } from './with-index.js';

/** Each export is given all that were typed, so that it refuses those of another. */
const SETTINGS = { ...SIFT_SETTINGS, ...DENSE_SETTINGS, ...COLMAP_OPTIONS };

type Export = Invocation<{ out: string; model?: string; dense?: boolean }>;

const namesIndex = async (file: string): Promise<boolean> =>
  namesCluster(file) || !(await isModelFile(file));

async function describeFile(file: string): Promise<object> {
  if (await namesIndex(file)) {
    return withIndex({ index: file }, READING, async (index) => {
      const { images, features, setAside, embedder } = await index.info();
      return {
        kind: 'index',
        images,
        features,
        setAside,
        ...index.settings,
        ...(embedder && { embedder }),
      };
    });
  }
  const kind = await kindOf(file);
  const type = MODELS.find(({ Class }) => Class.KIND === kind);
  return { kind, ...(await type?.describe?.(file)) };
}

async function info({ args: [file = ''], terminal }: Invocation<object>): Promise<void> {
  const facts = {
    ...(await describeFile(file)),
    ...(!namesCluster(file) && { bytes: (await stat(file)).size }),
  };
  terminal.print(
    facts,
    Object.entries(facts).map(([name, value]) => describeSettings({ [name.padEnd(18)]: value })),
  );
}

/** Each image's rows, and on stdout which rows are whose. */
async function* rowsOfImages<Item extends SourceItem>(
  { terminal }: Export,
  items: Item[],
  encode: (item: Item) => Promise<Matrix>,
  done?: (item: Item) => object,
): AsyncGenerator<Matrix, void, undefined> {
  let row = 0;
  const job = { signal: terminal.job.signal };
  const outcomes = processItems(items, job, 'exporting', async (each) => ({
    item: each,
    matrix: await encode(each),
  }));
  for await (const { id, matrix, item } of answered(outcomes, terminal)) {
    const count = rowCount(matrix);
    terminal.print({ image: id, row, count, ...done?.(item) }, `${String(row).padStart(9)}  ${id}`);
    row += count;
    yield matrix;
  }
}

const EXPORTS = {
  async descriptors(invocation: Export, paths: string[]): Promise<void> {
    const { flags, terminal } = invocation;
    const options = {
      ...pick(SETTINGS, flags as Flags),
      signal: terminal.job.signal,
    } as object;
    const extract = flags.dense ? denseSift : sift;
    // A setting of the other kind is wrong usage, and not a fault of each image.
    await extract({ data: new Uint8Array(1), width: 1, height: 1 }, options);
    await writeNpy(
      flags.out,
      rowsOfImages(invocation, await listImages(paths), async ({ id }) => ({
        data: (await extract(id, options)).descriptors,
        dims: DESCRIPTOR_DIMS,
      })),
    );
  },

  async centres({ flags, terminal }: Export, [file = '']: string[]): Promise<void> {
    const vocabulary = (await namesIndex(file))
      ? await withIndex({ index: file }, READING, (index) => Promise.resolve(index.vocabulary))
      : await Vocabulary.load(file);
    const [count, dims] = await writeNpy(flags.out, vocabulary.centroids);
    terminal.print({ count, dims }, `${count} × ${dims}`);
  },

  async vectors(invocation: Export, paths: string[]): Promise<void> {
    const { flags, terminal } = invocation;
    if (flags.model === undefined) throw misuse(TypeError, 'vectors need --model');
    const model = await loadClassifier(flags.model, flags, terminal.job.signal);
    const encode = async ({ id }: SourceItem): Promise<Matrix> => ({
      data: await model.encode(id, { signal: terminal.job.signal }),
      dims: model.dims,
    });
    if (flags.out.toLowerCase().endsWith('.npy')) {
      await writeNpy(flags.out, rowsOfImages(invocation, await listImages(paths), encode));
      return;
    }
    const items = (
      await mapAll(paths, 1, async (path) =>
        mapAll(await readLabelled(path), 1, (item) => Promise.resolve(item)),
      )
    ).flat();
    const classes = [...new Set([...model.classes, ...items.flatMap((item) => item.labels)])];
    const labels: number[][] = [];
    const note = (item: (typeof items)[number]): object => {
      labels.push(item.labels.map((label) => classes.indexOf(label) + 1));
      return { labels: item.labels, numbers: labels.at(-1) };
    };
    await writeLibsvm(flags.out, rowsOfImages(invocation, items, encode, note), labels);
  },

  async colmap({ flags, terminal }: Export, [folder = '', ...others]: string[]): Promise<void> {
    if (others.length > 0) throw misuse(TypeError, 'colmap takes one folder');
    const options = pick(SETTINGS, flags as Flags);
    const { skipped, ...counts } = await exportColmap(folder, flags.out, {
      ...(options as object),
      ...terminal.job,
    });
    for (const { id, error } of skipped) terminal.skipped(id, error);
    terminal.print(
      counts,
      `${counts.images} images; ${counts.pairs} of ${counted(counts.tried, 'pair')} verified`,
    );
  },
};

export function addCommands(program: Command): void {
  onRun(
    program.command('info').description('describe an index or a model').argument('<file>'),
    info,
  );
  const command = program
    .command('export')
    .description('write descriptors, centres, vectors or a COLMAP database for other tools')
    .addArgument(new Argument('<what>').choices(Object.keys(EXPORTS)))
    .argument('<path...>', 'images or folders; for centres, a vocabulary or an index')
    .requiredOption(
      '--out <file>',
      "a .npy file, or COLMAP's database; vectors of labelled images go to any other name in LIBSVM's format",
    )
    .option(...MODEL_FLAG)
    .option('--dense', 'dense SIFT, not keypoints');
  addEmbedderFlag(command);
  addSettings(command, 'Descriptors', { ...SIFT_SETTINGS, ...DENSE_SETTINGS });
  addSettings(command, 'COLMAP', COLMAP_OPTIONS);
  onRun(command, (invocation: Export) =>
    EXPORTS[invocation.args[0] as keyof typeof EXPORTS](invocation, invocation.args.slice(1)),
  );
}
