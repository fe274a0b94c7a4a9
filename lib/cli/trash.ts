import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { parseDecisions, readDecisions } from '../retrieval/trash/decisions.js';
import type { Outcome } from '../retrieval/trash/outcome.js';
import { bringBack } from '../retrieval/trash/restore.js';
import { carryOut } from '../retrieval/trash/trash.js';
import { VisualWordsError } from '../runtime/errors.js';
import { toPath } from '../runtime/options.js';
import { type Invocation, onRun } from './command.js';
import { counted, type Terminal } from './terminal.js';

/** As it would be typed into a shell. */
function quoted(folder: string): string {
  const word = folder.startsWith('-') ? `./${folder}` : folder;
  if (/^[\w./:-]+$/.test(word)) return word;
  return process.platform === 'win32' ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

function report(terminal: Terminal, { moved, skipped, faulted }: Outcome, verb: string): void {
  terminal.print({ moved, skipped }, [
    ...skipped.map(({ id, reason }) => `skipped ${id}: ${reason}`),
    `${verb} ${counted(moved.length, 'file')}, skipped ${counted(skipped.length, 'file')}`,
  ]);
  if (faulted && moved.length === 0) throw new VisualWordsError('IO', 'no file could be moved');
}

async function trash({ args, flags, terminal }: Invocation<{ to: string }>): Promise<void> {
  const folder = toPath(flags.to, '--to');
  const decisions =
    args[0] === '-'
      ? parseDecisions(await buffer(process.stdin), 'standard input')
      : await readDecisions(args[0]);
  const outcome = await carryOut(decisions, folder, terminal.job);
  report(terminal, outcome, 'moved');
  if (outcome.moved.length > 0) terminal.remark(`to undo: visual-words restore ${quoted(folder)}`);
}

async function restore({ args, terminal }: Invocation<object>): Promise<void> {
  report(terminal, await bringBack(toPath(args[0], 'folder'), terminal.job), 'restored');
}

export function addCommands(program: Command): void {
  onRun(
    program
      .command('trash')
      .description('move spare copies into a folder; nothing is deleted')
      .argument('<decisions>', "the output of duplicates --json, the review page's file, or -")
      .requiredOption('--to <folder>', 'a new or empty folder, or an earlier trash folder'),
    trash,
  );
  onRun(
    program
      .command('restore')
      .description('put back what trash moved; nothing is overwritten')
      .argument('<folder>', 'the trash folder'),
    restore,
  );
}
