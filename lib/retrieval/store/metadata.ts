import { isDeepStrictEqual } from 'node:util';
import { codeOf, invalid, MISUSE, misuse, toError } from '../../runtime/errors.js';
import { LIMITS, overLimit } from '../../runtime/limits.js';
import { custom, isPlainObject, type Setting } from '../../runtime/options.js';

export type Scalar = string | number | boolean | null;

/** Anything that JSON can hold, by name. */
export type Metadata = Record<string, unknown>;

/**
 * Conditions on metadata fields, all of which must hold: equal to a value, one of several, or none
 * of them. A field that holds an array is equal to each of its items; a missing one, to nothing.
 *
 * @example
 * { album: 'trips', year: { in: [2023, 2024] }, owner: { not: 'guest' } }
 */
export type Where = Record<
  string,
  Scalar | readonly Scalar[] | { in?: readonly Scalar[]; not?: Scalar | readonly Scalar[] }
>;

/** One condition of a `Where`. */
export interface Condition {
  field: string;
  values: Scalar[];
  negated: boolean;
}

export function checkId(id: unknown, name = 'id'): string {
  if (typeof id !== 'string' || id === '') throw invalid(name, 'text that is not empty', id);
  // SQLite would store these as a different string.
  if (id.includes('\0') || !id.isWellFormed())
    throw invalid(name, 'text with no NUL and no half of a surrogate pair', id);
  const bytes = Buffer.byteLength(id);
  if (bytes > LIMITS.idBytes) throw overLimit('bytes of id', bytes, LIMITS.idBytes);
  return id;
}

function isScalar(value: unknown): value is Scalar {
  return (
    value === null ||
    typeof value === 'string' ||
    typeof value === 'boolean' ||
    Number.isFinite(value)
  );
}

/** A copy of the metadata. What JSON would lose without a word is refused. */
export function checkMetadata(metadata: unknown, name = 'metadata'): Metadata {
  if (!isPlainObject(metadata)) throw invalid(name, 'an object', metadata);
  let text: string;
  try {
    text = JSON.stringify(metadata, (key, value: unknown) => {
      if (value === undefined || isScalar(value) || Array.isArray(value) || isPlainObject(value))
        return value;
      throw invalid(`${name}.${key}`, 'a value that JSON can hold', value);
    });
  } catch (error) {
    if (codeOf(error) === MISUSE) throw error;
    throw misuse(TypeError, `${name} cannot be held by JSON: ${toError(error).message}`);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes > LIMITS.metadataBytes)
    throw overLimit('bytes of metadata', bytes, LIMITS.metadataBytes);
  return JSON.parse(text) as Metadata;
}

export function hasMetadata(metadata: Metadata): boolean {
  return Object.keys(metadata).length > 0;
}

export const sameMetadata: (a: Metadata, b: Metadata) => boolean = isDeepStrictEqual;

function conditionsOf(field: string, test: unknown, name: string): Condition[] {
  const refuse = (): Error =>
    invalid(name, 'a value, an array of values, { in: [...] } or { not: ... }', test);
  const condition = (given: unknown, negated: boolean): Condition => {
    const values: unknown[] = Array.isArray(given) ? [...(given as unknown[])] : [given];
    if (!values.every(isScalar)) throw refuse();
    return { field, values, negated };
  };
  if (!isPlainObject(test)) return [condition(test, false)];
  const operators = Object.keys(test);
  if (operators.length === 0 || operators.some((each) => each !== 'in' && each !== 'not'))
    throw refuse();
  return operators.map((operator) => condition(test[operator], operator === 'not'));
}

/** An undefined value is refused: dropping that condition would widen the filter. */
export const WHERE: Setting<Condition[] | undefined> = custom((where, name) => {
  if (!isPlainObject(where)) throw invalid(name, 'an object of conditions', where);
  return Object.entries(where).flatMap(([field, test]) =>
    conditionsOf(field, test, `${name}.${field}`),
  );
});

/** What a field with this value is equal to. */
export function valuesOf(value: unknown): Scalar[] {
  return (Array.isArray(value) ? value : [value]).filter(isScalar);
}

export function toFilter(conditions: readonly Condition[]): (metadata: Metadata) => boolean {
  const tests = conditions.map(({ field, values, negated }) => {
    const wanted = new Set<unknown>(values);
    const isWanted = (item: unknown): boolean => wanted.has(item);
    return ({ [field]: value }: Metadata): boolean =>
      (Array.isArray(value) ? value.some(isWanted) : isWanted(value)) !== negated;
  });
  return (metadata) => tests.every((test) => test(metadata));
}
