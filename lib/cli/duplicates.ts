import type { Command } from 'commander';
import { reviewPage } from '../report/review/page.js';
import type { DuplicateGroup } from '../retrieval/duplicates/groups.js';
import { findDuplicates } from '../retrieval/duplicates/in-files.js';
import { DUPLICATE_OPTIONS, type DuplicateOptions } from '../retrieval/duplicates/options.js';
import { misuse, onFile } from '../runtime/errors.js';
import { access } from '../runtime/file-system.js';
import { checkOptions, pick } from '../runtime/options.js';
import { type Invocation, onRun, writePage } from './command.js';
import { addSettings, whereOption } from './flags.js';
import { counted, inBytes } from './terminal.js';
import { addClusterSettings, INDEX_FLAG, READING, withIndex } from './with-index.js';

type Run = Invocation<DuplicateOptions & { index?: string; html?: string }>;

function linesOf({ kind, keep, why, images, pairs }: DuplicateGroup): string[] {
  const relations = new Map(pairs.map(({ b, relation }) => [b, relation]));
  const lines = images.map(({ id, width, height, bytes }) => {
    const label =
      kind === 'copies' && id === keep
        ? 'keep'
        : kind === 'unchecked'
          ? kind
          : (relations.get(id) ?? kind);
    const size = bytes === undefined ? '' : inBytes(bytes);
    return `${label.padEnd(9)} ${`${width}×${height}`.padStart(11)} ${size.padStart(8)}  ${id}`;
  });
  return [...lines, why, ''];
}

function summaryOf(groups: readonly DuplicateGroup[]): string {
  const count = (wanted: DuplicateGroup['kind']): number =>
    groups.filter(({ kind }) => kind === wanted).length;
  const spare = groups.reduce((sum, { remove }) => sum + remove.length, 0);
  const bytes = groups.reduce((sum, { spareBytes }) => sum + spareBytes, 0);
  return [
    `${counted(count('copies'), 'group')} of copies, with ${counted(spare, 'spare file')} of ${inBytes(bytes)}`,
    ...(['unchecked', 'related'] as const).flatMap((kind) =>
      count(kind) > 0 ? counted(count(kind), `${kind} group`) : [],
    ),
  ].join('; ');
}

async function find(
  { args, flags, terminal }: Run,
  options: DuplicateOptions,
): Promise<DuplicateGroup[]> {
  const { index } = flags;
  const all: DuplicateOptions = {
    ...options,
    ...terminal.job,
    onSkipped({ id, error }) {
      terminal.skipped(id, error);
    },
  };
  if (index !== undefined) {
    const ids = args.length > 0 ? args : undefined;
    return withIndex({ ...flags, index }, READING, (opened) => opened.duplicates({ ...all, ids }));
  }
  if (args.length === 0) throw misuse(TypeError, 'give folders or files, or --index');
  if (options.where) throw misuse(TypeError, '--where needs --index');
  // A mistyped folder is no file to pass over.
  for (const each of args) await onFile(each, access(each));
  return findDuplicates(args, all);
}

async function duplicates(run: Run): Promise<void> {
  const { flags, terminal } = run;
  const options = pick(DUPLICATE_OPTIONS, flags);
  const groups = await find(run, options);
  for (const group of groups) terminal.print(group, linesOf(group));
  terminal.remark(summaryOf(groups));
  await writePage(flags.html, () =>
    reviewPage(groups, checkOptions(DUPLICATE_OPTIONS, options), terminal.job),
  );
}

export function addCommands(program: Command): void {
  const command = program
    .command('duplicates')
    .description('list the copies of each picture, and the one to keep; nothing is deleted')
    .argument('[path...]', 'folders or files; with --index, the ids whose copies are wanted')
    .option(...INDEX_FLAG)
    .addOption(whereOption())
    .option('--html <file>', 'write a page to review them');
  onRun(
    addClusterSettings(addSettings(command, 'Settings', DUPLICATE_OPTIONS), 'rescore'),
    duplicates,
  );
}
