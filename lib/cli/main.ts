#!/usr/bin/env node
import './compile-cache.js';
import { Command, CommanderError } from 'commander';
import {
  codeOf,
  fileError,
  MISUSE,
  toError,
  VisualWordsError,
  withoutCredentials,
} from '../runtime/errors.js';
import { interruption } from './command.js';
import { addCommands } from './commands.js';
import { ANSWER, EXIT } from './exit-code.js';
import { printable } from './terminal.js';

const STOP_WITHIN_MS = 900;

let keepsFinishedWork = false;
let failureCode = EXIT.failed;
let outputFault: VisualWordsError | undefined;

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.wrongUsage;
  if (interruption.signal.aborted && toError(error).name === 'AbortError') {
    if (outputFault) return failureCode;
    console.error(keepsFinishedWork ? 'stopped; finished work is kept' : 'stopped');
    return EXIT.interrupted;
  }
  const known = error instanceof VisualWordsError || codeOf(error) === MISUSE;
  console.error(known ? `error: ${printable(toError(error).message)}` : error);
  return codeOf(error) === MISUSE ? EXIT.wrongUsage : failureCode;
}

const { version } = require('../../package.json') as { version: string };
const program = new Command('visual-words')
  .description('Search and classify images by their local features.')
  .version(version)
  .configureOutput({
    outputError: (text, write) => {
      write(text.replace(/https?:\S*/gi, withoutCredentials));
    },
  })
  .hook('preAction', (_, command) => {
    // Only a sync and moves last as they go. What is being learned, written or printed is lost.
    keepsFinishedWork =
      ['trash', 'restore'].includes(command.name()) ||
      (command.name() === 'index' && command.opts().words === undefined);
    if (command.opts().exitCode === true) {
      failureCode = ANSWER.failed;
      // Node's own status for a crash would read as "no match".
      process.once('uncaughtException', (error) => process.exit(exitCodeFor(error)));
    }
  })
  .exitOverride();
addCommands(program, process.argv[2]);

process.stdout.on('error', (error) => {
  // A reader that has seen enough is no fault; see `onRun`.
  if (codeOf(error) === 'EPIPE' || outputFault) return;
  outputFault = fileError(error, 'standard output');
  process.exitCode = exitCodeFor(outputFault);
  interruption.abort();
});
process.once('SIGINT', () => {
  interruption.abort();
  // Work stops well before this, unless it is waiting for a silent server or a locked index.
  setTimeout(() => process.exit(exitCodeFor(interruption.signal.reason)), STOP_WITHIN_MS).unref();
});
program.parseAsync().catch((error: unknown) => {
  const code = exitCodeFor(error);
  process.exitCode = outputFault ? failureCode : code;
});
