import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import type { ClassifierOptions } from '../classification/classifier-options.js';
import { METHOD, METHODS } from '../classification/methods.js';
import { unpackModel } from '../formats/container.js';
import { onFile } from '../runtime/errors.js';
import { pick, type Schema } from '../runtime/options.js';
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
  return pick(METHOD_SETTINGS, flags);
}
