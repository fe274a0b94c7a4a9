// The commands that create and change indexes and vocabularies.
import { type Command, Option } from 'commander';
import { RETRIEVAL_SETTINGS } from '../features/sift.js';
import { BUILD_OPTIONS } from '../retrieval/build.js';
import { INDEX_SETTINGS } from '../retrieval/codec.js';
import { ImageIndex } from '../retrieval/image-index.js';
import { faultStatus } from '../retrieval/ingest.js';
import type { Where } from '../retrieval/store/metadata.js';
import { type OpenOptions, settingsMismatch } from '../retrieval/open.js';
import { emptyCounts, SYNC_OPTIONS, type SyncCounts } from '../retrieval/sync/sync.js';
import { checkModelTarget } from '../formats/container.js';
import { misuse, onFile, VisualWordsError } from '../runtime/errors.js';
import { stat } from '../runtime/file-system.js';
import { pick, checkOptions } from '../runtime/options.js';
import { Vocabulary, type VocabularyOptions, WORD_SETTINGS } from '../vocabulary/vocabulary.js';
import { type Invocation, noUsableImage, onRun } from './command.js';
import { addIndexEmbedderFlags, type EmbedderFlag, namedEmbedder } from './embedder.js';
import { addSettings, whereOption } from './flags.js';
import { counted } from './terminal.js';
import {
  addClusterSettings,
  EDITING,
  INDEX_FLAG,
  locationOf,
  READING,
  withEmbeddedIndex,
  withIndex,
} from './with-index.js';

interface IndexFlags extends Omit<OpenOptions, 'embedder'>, VocabularyOptions, EmbedderFlag {
  index: string;
  prune?: boolean;
  exclude?: string[];
}

/** A mistyped path fails before anything is created. */
async function checkPaths(paths: readonly string[]): Promise<void> {
  for (const path of paths) await onFile(path, stat(path));
}

async function learnAndIndex({
  args,
  flags,
  terminal,
}: Invocation<IndexFlags>): Promise<SyncCounts> {
  const options = checkOptions(BUILD_OPTIONS, {
    ...pick(BUILD_OPTIONS, flags),
    embedder: await namedEmbedder(flags, terminal.job.signal),
    ...terminal.job,
  });
  const { index, added, skipped, passedOver } = await ImageIndex.buildAt(
    locationOf(flags),
    args,
    options,
  );
  await index.close();
  const counts = { ...emptyCounts(), added, passedOver };
  for (const { id, error } of skipped) {
    terminal.skipped(id, error);
    counts[faultStatus(error)]++;
  }
  return counts;
}

function syncIndex({ args, flags, terminal }: Invocation<IndexFlags>): Promise<SyncCounts> {
  const options = { ...pick(INDEX_SETTINGS, flags), vocabulary: flags.vocabulary, preload: false };
  return withEmbeddedIndex(flags, { ...options, signal: terminal.job.signal }, async (index) => {
    const { words } = index.settings;
    if ((flags.words ?? words) !== words)
      throw settingsMismatch(locationOf(flags).name, `${words} words, not ${String(flags.words)}`);
    const run = index.sync(args, { ...pick(SYNC_OPTIONS, flags), ...terminal.job });
    for await (const { id, error } of run) if (error) terminal.skipped(id, error);
    return run;
  });
}

const SHOWN_ONLY_IF_ANY = ['moved', 'absent', 'unsupported'];

function summaryOf({ passedOver, ...counts }: SyncCounts): string {
  const shown = Object.entries(counts)
    .filter(([name, count]) => count > 0 || !SHOWN_ONLY_IF_ANY.includes(name))
    .map(([name, count]) => `${count} ${name}`);
  const kinds = Object.entries(passedOver).sort(([, a], [, b]) => b - a);
  const total = kinds.reduce((sum, [, count]) => sum + count, 0);
  const each = kinds.map(([extension, count]) => `${count} ${extension || 'with no extension'}`);
  return `${shown.join(', ')}, ${total} passed over${total > 0 ? ` (${each.join(', ')})` : ''}`;
}

async function index(invocation: Invocation<IndexFlags>): Promise<void> {
  const { args, flags, terminal } = invocation;
  const stray = Object.keys(pick(WORD_SETTINGS, flags)).find((name) => name !== 'seed');
  if (flags.words === undefined && stray !== undefined)
    throw misuse(TypeError, `${stray} applies only when --words learns a vocabulary`);
  await checkPaths(args);
  const learn = flags.words !== undefined && !(await locationOf(flags).exists());
  const counts = await (learn ? learnAndIndex : syncIndex)(invocation);
  if (counts.absent > 0) {
    terminal.warn(
      `kept ${counted(counts.absent, 'missing file')}: the drive may be unplugged, or a folder could not be read. If they were deleted, run again with --prune.`,
    );
  }
  terminal.print(counts, summaryOf(counts));
  const { added, unchanged, moved, failed, unsupported } = counts;
  if (added + unchanged + moved === 0 && failed + unsupported > 0) throw noUsableImage();
}

async function vocabulary({
  args,
  flags,
  terminal,
}: Invocation<VocabularyOptions & { out: string }>): Promise<void> {
  await checkPaths(args);
  await checkModelTarget(flags.out);
  const learned = await Vocabulary.train(args, {
    ...pick({ ...WORD_SETTINGS, ...RETRIEVAL_SETTINGS }, flags),
    ...terminal.job,
  });
  const { images = 0, descriptors = 0, skipped = [] } = learned.training ?? {};
  for (const { id, error } of skipped) terminal.skipped(id, error);
  await learned.save(flags.out);
  terminal.print(
    { words: learned.size, images, descriptors, failed: skipped.length },
    `${counted(learned.size, 'word')} from ${counted(descriptors, 'descriptor')} of ${counted(images, 'image')}, ${skipped.length} failed`,
  );
}

async function remove({
  args,
  flags,
  terminal,
}: Invocation<{ index: string; where?: Where }>): Promise<void> {
  const { where } = flags;
  if ((args.length === 0) === (where === undefined))
    throw misuse(TypeError, 'give either ids or --where');
  await withIndex(flags, EDITING, async (opened) => {
    const [indexed, missing]: [string[], string[]] = [[], []];
    let removed = 0;
    for (const id of args) {
      if (await opened.has(id)) indexed.push(id);
      // Its metadata may have been set aside.
      else if ((await opened.remove(id)) > 0) removed++;
      else missing.push(id);
    }
    for (const id of missing) terminal.warn(`skipped ${id}: it is not in the index`);
    removed += await opened.remove(where ? { where } : indexed);
    terminal.print({ removed, missing: missing.length }, `${removed} removed`);
    if (removed === 0 && missing.length > 0)
      throw new VisualWordsError('NOT_FOUND', 'none of the ids is in the index');
  });
}

async function rebase({
  args: [from = '', to = ''],
  flags,
  terminal,
}: Invocation<{ index: string }>): Promise<void> {
  const moved = await withIndex(flags, EDITING, (opened) => opened.rebase(from, to));
  if (moved === 0) terminal.warn(`no indexed image lies under ${from}`);
  terminal.print({ moved }, `${moved} moved`);
}

async function backup({
  args: [file = ''],
  flags,
  terminal,
}: Invocation<{ index: string }>): Promise<void> {
  await withIndex(flags, READING, (opened) => opened.backup(file, { signal: terminal.job.signal }));
  const { images, setAside } = await withIndex({ index: file }, READING, (copy) => copy.info());
  terminal.print({ images, setAside }, `${counted(images, 'image')} in ${file}`);
}

export function addCommands(program: Command): void {
  const indexing = program
    .command('index')
    .description('create an index, or bring it up to date with the files')
    .argument('<path...>', 'folders or images')
    .requiredOption(...INDEX_FLAG)
    .addOption(
      new Option('--vocabulary <file>', 'use this vocabulary, not the built-in one').conflicts(
        'words',
      ),
    );
  addIndexEmbedderFlags(indexing, 'whose embeddings join the words from now on');
  addSettings(indexing, 'Options', SYNC_OPTIONS);
  addSettings(indexing, 'Settings of a new index', INDEX_SETTINGS);
  addSettings(indexing, 'Learning a vocabulary', {
    ...WORD_SETTINGS,
    words: { ...WORD_SETTINGS.words, fallback: undefined },
  });
  onRun(addClusterSettings(indexing, 'shards', 'replicas'), index);

  const learning = program
    .command('vocabulary')
    .description('learn a vocabulary from images')
    .argument('<path...>', 'folders or images')
    .requiredOption('--out <file>', 'where to save it');
  addSettings(learning, 'Clustering', WORD_SETTINGS);
  onRun(addSettings(learning, 'Features', RETRIEVAL_SETTINGS), vocabulary);

  onRun(
    addClusterSettings(
      program
        .command('remove')
        .description('remove images from an index')
        .argument('[id...]', 'ids or paths')
        .requiredOption(...INDEX_FLAG)
        .addOption(whereOption()),
    ),
    remove,
  );
  onRun(
    addClusterSettings(
      program
        .command('rebase')
        .description('follow a folder to a new place, without reading it')
        .argument('<from>')
        .argument('<to>')
        .requiredOption(...INDEX_FLAG),
    ),
    rebase,
  );
  onRun(
    addClusterSettings(
      program
        .command('backup')
        .description('copy an index to one file, even while it is being written to')
        .argument('<to>')
        .requiredOption(...INDEX_FLAG),
    ),
    backup,
  );
}
