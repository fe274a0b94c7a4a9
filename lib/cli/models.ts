import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import type { ClassifierOptions } from '../classification/classifier-options.js';
import { ImageClassifier } from '../classification/image-classifier.js';
import { checkMethod, METHOD, METHODS } from '../classification/methods.js';
import { unpackModel } from '../formats/container.js';
import { misuse, onFile } from '../runtime/errors.js';
import { pick, type Schema } from '../runtime/options.js';
import { namedEmbedder, recordedEmbedder } from './embedder.js';
import { addSettings, type Flags } from './flags.js';

export const MODEL_FLAG = ['--model <file>', 'the model'] as const;

export async function kindOf(file: string): Promise<string> {
  return (await unpackModel(await onFile(file, readFile(file)), file)).kind;
}

/** The settings of all methods together. Where their defaults differ, the description lists them. */
function allSettings(): Schema {
  const all: Schema = { method: METHOD };
  const defaults = new Map<string, Map<string, Set<string>>>();
  for (const features of ['keypoints', 'dense']) {
    for (const [method, { schema }] of Object.entries(METHODS)) {
      for (const [name, setting] of Object.entries(schema(features))) {
        const known = all[name];
        // The widest list of choices stands for all; each method checks its own later.
        if (known === undefined || (setting.choices?.length ?? 0) > (known.choices?.length ?? 0))
          all[name] = setting;
        const own = defaults.get(name) ?? new Map<string, Set<string>>();
        for (const methods of own.values()) methods.delete(method);
        const value =
          (setting.fallback as { toString(): string } | undefined)?.toString() ?? 'automatic';
        defaults.set(name, own.set(value, (own.get(value) ?? new Set<string>()).add(method)));
      }
    }
  }
  for (const [name, own] of defaults) {
    const setting = all[name];
    const used = [...own].filter(([, methods]) => methods.size > 0);
    if (setting === undefined || setting.kind === 'flag') continue;
    const listed = used.map(([value, methods]) =>
      methods.size === Object.keys(METHODS).length
        ? value
        : `${value} for ${[...methods].join(', ')}`,
    );
    all[name] = { ...setting, defaults: listed.join('; ') };
  }
  return all;
}

const METHOD_SETTINGS = allSettings();

export function addMethodSettings(command: Command): Command {
  return addSettings(command, 'Settings of the methods', METHOD_SETTINGS);
}

export function methodOptions(flags: Flags): ClassifierOptions {
  return pick(METHOD_SETTINGS, { ...flags, embedder: undefined });
}

/** The same, with the embedder that the flags name. */
export async function trainingOptions(
  flags: Flags,
  signal?: AbortSignal,
): Promise<ClassifierOptions> {
  const options = methodOptions(flags);
  // Wrong usage is told before anything is downloaded.
  checkMethod({ ...options, ...(typeof flags.embedder === 'string' && { embedder: undefined }) });
  const embedder = await namedEmbedder(flags, signal);
  return { ...options, ...(embedder && { embedder }) };
}

/** With the embedder that the flags name, or else the one that it has on record. */
export async function loadClassifier(
  file: string,
  flags: Flags,
  signal?: AbortSignal,
): Promise<ImageClassifier> {
  const model = await ImageClassifier.load(file);
  if (model.embedder && flags.embedder === false)
    throw misuse(TypeError, 'the model cannot do without its embedder');
  return model.attach(
    (await namedEmbedder(flags, signal)) ??
      (model.embedder && (await recordedEmbedder(model.embedder, '', signal))),
  );
}
