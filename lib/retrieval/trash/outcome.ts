// What `trash` and `restore` report.
import { VisualWordsError } from '../../runtime/errors.js';

export interface Move {
  from: string;
  to: string;
}

export interface TrashResult {
  /** Companions are listed too. */
  moved: Move[];
  /** The files that were left where they are. */
  skipped: { id: string; reason: string }[];
}

export interface Outcome extends TrashResult {
  /** Whether the file system refused something, as opposed to a rule. */
  faulted: boolean;
}

export const emptyOutcome = (): Outcome => ({ moved: [], skipped: [], faulted: false });

/** A rule says that the file must stay. */
export class Objection extends Error {}

/** Notes why a file stays. Any other error, such as an abort, is thrown on. */
export function noteSkipped(outcome: Outcome, id: string, error: unknown): void {
  if (error instanceof Objection) {
    outcome.skipped.push({ id, reason: error.message });
  } else if (error instanceof VisualWordsError) {
    outcome.skipped.push({ id, reason: error.file === id ? error.reason : error.message });
    outcome.faulted ||= ['IO', 'DISK_FULL', 'READ_ONLY'].includes(error.code);
  } else {
    throw error;
  }
}
