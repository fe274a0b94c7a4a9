import { type Command, Option } from 'commander';
import { type Outcome, readSource, type SourceItem } from '../image/source.js';
import { checkPageTarget } from '../report/html.js';
import { codeOf, VisualWordsError } from '../runtime/errors.js';
import { isFolder, writeAtomically } from '../formats/files.js';
import { setThreads } from '../runtime/threads.js';
import { type Flags, parseNumber, typedFlags } from './flags.js';
import { Terminal } from './terminal.js';

export interface Invocation<F> {
  /** The positional arguments. */
  args: string[];
  flags: F & Flags;
  terminal: Terminal;
}

export const interruption = new AbortController();

/** Completes a command with the flags that all of them share, and its action. */
export function onRun<F>(
  command: Command,
  run: (invocation: Invocation<F>) => Promise<void>,
): void {
  command
    .option('--json', 'print one JSON object a line')
    .addOption(
      new Option('--threads <n>', 'threads to use (default: all cores)').argParser(parseNumber),
    )
    .action(async () => {
      const flags = typedFlags(command);
      if (typeof flags.threads === 'number') setThreads(flags.threads);
      if (typeof flags.html === 'string') await checkPageTarget(flags.html);
      process.stdout.on('error', (error) => {
        // The reader, such as `head`, has seen enough. A file or a status that is wanted is finished.
        const wanted = flags.html ?? flags.out ?? flags.warp ?? flags.exitCode;
        if (codeOf(error) === 'EPIPE' && wanted === undefined) process.exit(0);
      });
      const terminal = new Terminal(flags.json === true, interruption.signal);
      try {
        await run({ args: command.args, flags: flags as F & Flags, terminal });
      } finally {
        terminal.clear();
      }
    });
}

/** Writes the page, if one was asked for. */
export async function writePage(
  file: string | undefined,
  make: () => Promise<string>,
): Promise<void> {
  if (file === undefined) return;
  const text = await make();
  // The command may itself have put something there since it began.
  await checkPageTarget(file);
  await writeAtomically(file, text);
}

/** The images that the arguments name. A file keeps the name that the user typed. */
export async function listImages(paths: readonly string[]): Promise<SourceItem[]> {
  const items: SourceItem[] = [];
  for (const path of paths) {
    if (await isFolder(path)) for await (const item of readSource(path)) items.push(item);
    else items.push({ id: path, image: path });
  }
  return items;
}

export function noUsableImage(): VisualWordsError {
  return new VisualWordsError('INVALID_IMAGE', 'there was no image that could be used');
}

/** The outcomes that are results. The others are named, and it is a failure if there are no results. */
export async function* answered<Result>(
  outcomes: AsyncIterable<Outcome<Result>>,
  terminal: Terminal,
): AsyncGenerator<Result & { id: string }, void, undefined> {
  let count = 0;
  for await (const outcome of outcomes) {
    if (outcome.error) {
      terminal.skipped(outcome.id, outcome.error);
    } else {
      count++;
      yield outcome;
    }
  }
  if (count === 0) throw noUsableImage();
}
