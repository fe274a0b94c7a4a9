import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Rectangle } from '../image/geometry.js';
import type { Schema, Setting } from '../runtime/options.js';

/** What the user typed, by option name. Defaults are left to the library. */
export type Flags = Record<string, unknown>;

const PLACEHOLDERS = {
  number: 'n',
  numbers: 'n,...',
  texts: 'text',
  choice: 'name',
  other: 'value',
};

const kebab = (name: string): string =>
  name.replace(/(?<=.)[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export function parseNumber(text: string): number {
  const value = text.trim() === '' ? NaN : Number(text);
  if (Number.isNaN(value)) throw new InvalidArgumentError('It must be a number.');
  return value;
}

function toOption(name: string, setting: Setting<unknown>): Option {
  const flag = kebab(name);
  if (setting.kind === 'flag') {
    return setting.fallback === true
      ? new Option(`--no-${flag}`, `turn off: ${setting.help}`)
      : new Option(`--${flag}`, setting.help);
  }
  const defaults = setting.defaults ?? (setting.fallback as string | undefined);
  const fallback = defaults === undefined ? '' : ` (default: ${defaults})`;
  const help = `${setting.help}${setting.choices ? `: ${setting.choices.join(', ')}` : ''}${fallback}`;
  return new Option(`--${flag} <${PLACEHOLDERS[setting.kind]}>`, help).argParser(
    (text, earlier: unknown) => {
      try {
        if (setting.kind === 'texts') return setting.check([earlier ?? [], text].flat(), 'It');
        const value =
          setting.kind === 'numbers'
            ? text.split(',').map(parseNumber)
            : setting.kind === 'number'
              ? parseNumber(text)
              : text;
        return setting.check(value, 'It');
      } catch (error) {
        throw new InvalidArgumentError((error as Error).message);
      }
    },
  );
}

/** Gives a command a flag for every setting that has a description. */
export function addSettings(command: Command, heading: string, schema: Schema): Command {
  for (const [name, setting] of Object.entries(schema)) {
    const taken = command.options.some((option) => option.attributeName() === name);
    if (setting.help !== '' && !taken)
      command.addOption(toOption(name, setting).helpGroup(`${heading}:`));
  }
  return command;
}

export function typedFlags(command: Command): Flags {
  return Object.fromEntries(
    Object.entries(command.opts()).filter(([name]) => command.getOptionValueSource(name) === 'cli'),
  );
}

export function parseRectangle(text: string): Rectangle {
  const parts = text.split(',').map(parseNumber);
  if (parts.length !== 4) throw new InvalidArgumentError('It must be x,y,width,height.');
  const [x, y, width, height] = parts as [number, number, number, number];
  return { x, y, width, height };
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError('It must be JSON.');
  }
}

export function whereOption(): Option {
  return new Option(
    '--where <json>',
    'only images whose metadata fits, as {"album":"trips"}',
  ).argParser(parseJson);
}
