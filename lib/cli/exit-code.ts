// The statuses that a command ends with, and the flag that makes its answer one of them.
import { Option } from 'commander';
import type { Outcome } from '../image/source.js';

export const EXIT = { failed: 1, wrongUsage: 2, interrupted: 130 };

/** With `--exit-code`, as `diff` and `grep` have them. */
export const ANSWER = { found: 0, notFound: 1, failed: 2 };

export interface ExitCodeFlag {
  exitCode?: boolean;
}

export function exitCodeOption(): Option {
  return new Option(
    '--exit-code',
    `exit with ${ANSWER.notFound} if an image has no match, and with ${ANSWER.failed} on a failure`,
  );
}

/** Makes an answer the exit status, if that was asked for. The worst of a run's answers stands. */
export function noteAnswer({ exitCode }: ExitCodeFlag, answer: keyof typeof ANSWER): void {
  if (exitCode) process.exitCode = Math.max(Number(process.exitCode ?? 0), ANSWER[answer]);
}

/** Passes outcomes on, and notes the answer of each. Of an image that was skipped, none is known. */
export async function* notingAnswers<Result>(
  outcomes: AsyncIterable<Outcome<Result>>,
  flags: ExitCodeFlag,
  isFound: (result: Result) => boolean,
): AsyncGenerator<Outcome<Result>, void, undefined> {
  for await (const outcome of outcomes) {
    noteAnswer(flags, outcome.error ? 'failed' : isFound(outcome) ? 'found' : 'notFound');
    yield outcome;
  }
}
