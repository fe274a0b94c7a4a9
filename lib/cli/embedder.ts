// The --embedder flag, and the embedder that an index or a model names.
import type { Command } from 'commander';
import {
  describeEmbedder,
  type Embedder,
  type EmbedderInfo,
  infoOf,
} from '../features/embedder.js';
import { loadEmbedder } from '../features/transformers/embedder.js';
import { codeOf, toError, VisualWordsError } from '../runtime/errors.js';

export interface EmbedderFlag {
  embedder?: string | false;
}

export function addEmbedderFlag(
  command: Command,
  help = 'in place of the one that is on record',
): Command {
  return command.option(
    '--embedder <name|folder>',
    `a model for Transformers.js, on the Hugging Face hub or in a folder, ${help}`,
  );
}

/** An index works without its embedder, too. */
export function addIndexEmbedderFlags(command: Command, help?: string): Command {
  return addEmbedderFlag(command, help).option('--no-embedder', "leave the index's embedder out");
}

/** The one that the user named. */
export async function namedEmbedder(
  { embedder }: EmbedderFlag,
  signal?: AbortSignal,
): Promise<Embedder | undefined> {
  return typeof embedder === 'string' ? loadEmbedder(embedder, { signal }) : undefined;
}

/** A file may be someone else's, so a name in it is never looked up on the network. */
export async function recordedEmbedder(
  recorded: EmbedderInfo,
  otherwise: string,
  signal?: AbortSignal,
): Promise<Embedder> {
  const { name } = infoOf(recorded);
  try {
    if (/^([\\/]{2}|file:)/i.test(name))
      throw new VisualWordsError('NOT_FOUND', 'it is no plain local path');
    return await loadEmbedder(name, { download: false, signal });
  } catch (cause) {
    signal?.throwIfAborted();
    throw new VisualWordsError(
      codeOf(cause) === 'UNAVAILABLE' ? 'UNAVAILABLE' : 'NOT_FOUND',
      `${describeEmbedder(recorded)} is on record, but is not at hand (${JSON.stringify(toError(cause).message)}). ` +
        `Nothing is downloaded unless you name it: pass --embedder with its name or folder${otherwise}`,
      { cause },
    );
  }
}
