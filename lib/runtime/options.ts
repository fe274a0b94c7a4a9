import { fileURLToPath } from 'node:url';
import { invalid, misuse, withoutCredentials } from './errors.js';

/** One option: its default and its check, which the command line's flags and docs/options.md are made from too. */
export interface Setting<T> {
  readonly kind: 'flag' | 'number' | 'numbers' | 'texts' | 'choice' | 'other';
  readonly fallback: T;
  readonly help: string;
  /** What to say of the default, where that is not one value. */
  readonly defaults?: string;
  readonly choices?: readonly string[];
  check(value: unknown, name: string): T;
}

export type Schema = Record<string, Setting<unknown>>;

/** Options with every default filled in. */
export type Checked<S extends Schema> = { [K in keyof S]: S[K]['fallback'] };

export function flag(fallback: boolean, help = ''): Setting<boolean> {
  const check = (value: unknown, name: string): boolean => {
    if (typeof value !== 'boolean') throw invalid(name, 'true or false', value);
    return value;
  };
  return { kind: 'flag', fallback, help, check };
}

function numeric<F extends number | undefined>(
  fallback: F,
  expected: string,
  accepts: (value: number) => boolean,
  help: string,
): Setting<number | F> {
  const check = (value: unknown, name: string): number => {
    if (typeof value !== 'number') throw invalid(name, expected, value);
    if (!accepts(value)) throw invalid(name, expected, value, RangeError);
    return value;
  };
  return { kind: 'number', fallback, help, check };
}

/** A whole number. `Infinity` is one too, if `most` is. */
export function whole<F extends number | undefined>(
  fallback: F,
  least: number,
  most: number,
  help = '',
): Setting<number | F> {
  const upper = most === Infinity ? ', or Infinity' : ` to ${most}`;
  const accepts = (value: number): boolean =>
    Math.floor(value) === value && value >= least && value <= most;
  return numeric(fallback, `a whole number from ${least}${upper}`, accepts, help);
}

export function oneOf(values: readonly number[], fallback: number, help = ''): Setting<number> {
  return numeric(fallback, `one of ${values.join(', ')}`, (value) => values.includes(value), help);
}

export function real<F extends number | undefined>(
  fallback: F,
  least: number,
  most: number,
  help = '',
): Setting<number | F> {
  return numeric(
    fallback,
    `a number from ${least} to ${most}`,
    (value) => value >= least && value <= most,
    help,
  );
}

export function choice<const T extends string, F extends T | undefined>(
  choices: readonly T[],
  fallback: F,
  help = '',
): Setting<T | F> {
  const check = (value: unknown, name: string): T => {
    if (choices.includes(value as T)) return value as T;
    const expected = `one of ${choices.map((each) => `'${each}'`).join(', ')}`;
    throw invalid(name, expected, value, typeof value === 'string' ? RangeError : TypeError);
  };
  return { kind: 'choice', fallback, help, choices, check };
}

/** One number or several, as a list. */
export function numbers<F extends readonly number[] | undefined>(
  fallback: F,
  each: Setting<number>,
  help = '',
): Setting<readonly number[] | F> {
  const check = (value: unknown, name: string): number[] => {
    const list: unknown[] = [value].flat();
    if (list.length === 0 || list.length > 64)
      throw invalid(name, 'from 1 to 64 numbers', value, RangeError);
    return list.map((item) => each.check(item, name));
  };
  return { kind: 'numbers', fallback, help, check };
}

/** One text or several, as a list. Its flag may be repeated. */
export function texts(help: string): Setting<readonly string[] | undefined> {
  const check = (value: unknown, name: string): string[] =>
    [value].flat().map((item) => {
      if (typeof item !== 'string' || item === '')
        throw invalid(name, 'text that is not empty, or an array of such', item);
      return item;
    });
  return { kind: 'texts', fallback: undefined, help, check };
}

/** An option with a check of its own, no default and no flag. */
export function custom<T>(check: (value: unknown, name: string) => T): Setting<T | undefined> {
  return { kind: 'other', fallback: undefined, help: '', check };
}

export function instance<T>(
  expected: string,
  accepts: (value: unknown) => value is T,
): Setting<T | undefined> {
  return custom((value, name) => {
    if (!accepts(value)) throw invalid(name, expected, value);
    return value;
  });
}

/** An option whose default depends on the data or on other options. `rule` says how. */
export function derived<T>(setting: Setting<T>, rule: string): Setting<T | undefined> {
  return { ...setting, fallback: undefined, defaults: rule };
}

/** A schema with other defaults. */
export function withDefaults<S extends Schema>(schema: S, defaults: Partial<Checked<S>>): S {
  return Object.fromEntries(
    Object.entries(schema).map(([name, setting]) => [
      name,
      name in defaults ? { ...setting, fallback: defaults[name], defaults: undefined } : setting,
    ]),
  ) as S;
}

export const SEED: Setting<number> = whole(
  1,
  0,
  Number.MAX_SAFE_INTEGER,
  'seed of the random choices',
);

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** Checks options against their schema and fills in the defaults. */
export function checkOptions<S extends Schema>(schema: S, options: unknown = {}): Checked<S> {
  if (!isPlainObject(options)) throw invalid('options', 'an object', options);
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(schema, name));
  if (unknown !== undefined) {
    throw misuse(
      TypeError,
      `unknown option ${unknown}; the options are ${Object.keys(schema).join(', ')}`,
    );
  }
  const entries = Object.entries(schema).map(([name, setting]) => {
    const value = options[name];
    return [name, value === undefined ? setting.fallback : setting.check(value, name)];
  });
  return Object.fromEntries(entries) as Checked<S>;
}

/** The part of `values` that a schema describes. */
export function pick<S extends Schema, V extends Partial<Record<keyof S, unknown>>>(
  schema: S,
  values: V,
): Pick<V, keyof S & keyof V> {
  const present = Object.keys(schema).filter((name) => values[name] !== undefined);
  return Object.fromEntries(present.map((name) => [name, values[name]])) as Pick<
    V,
    keyof S & keyof V
  >;
}

export function isPath(value: unknown): value is string | URL {
  return typeof value === 'string' || value instanceof URL;
}

export function isWebUrl(text: string): boolean {
  return /^https?:\/\//i.test(text);
}

export function toPath(value: unknown, name = 'path'): string {
  if (!isPath(value) || value === '' || String(value).includes('\0'))
    throw invalid(name, 'a path or a file URL', value);
  if (value instanceof URL || value.startsWith('file://')) {
    if (String(value).startsWith('file:')) return fileURLToPath(value);
  } else if (!isWebUrl(value)) {
    return value;
  }
  throw invalid(
    name,
    'a local path or a file URL, as nothing is downloaded',
    withoutCredentials(String(value)),
  );
}
