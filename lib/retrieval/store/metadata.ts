import { isDeepStrictEqual, types } from 'node:util';
import { codeOf, invalid, MISUSE, misuse, toError } from '../../runtime/errors.js';
import { LIMITS, overLimit } from '../../runtime/limits.js';
import { custom, isPlainObject, type Setting } from '../../runtime/options.js';

export type Scalar = string | number | boolean | null;

/** Anything that JSON can hold, by name. */
export type Metadata = Record<string, unknown>;

/**
 * Conditions on metadata fields, all of which must hold: equal to a value, one of several, none of
 * them, or within bounds. A field that holds an array is equal to each of its items, and within
 * bounds if one item is within them all. A missing field is equal to nothing, and within no bounds.
 *
 * A number bounds only numbers, and a string only strings, which are ordered by code point. A
 * `Date` stands for its ISO string.
 *
 * @example
 * { album: 'trips', year: { in: [2023, 2024] }, owner: { not: 'guest' }, price: { gte: 5, lt: 20 } }
 */
export type Where = Record<
  string,
  | Scalar
  | readonly Scalar[]
  | {
      in?: readonly Scalar[];
      not?: Scalar | readonly Scalar[];
      gt?: number | string | Date;
      gte?: number | string | Date;
      lt?: number | string | Date;
      lte?: number | string | Date;
    }
>;

export interface Equality {
  field: string;
  values: Scalar[];
  negated: boolean;
}

interface Bound {
  value: number | string;
  lower: boolean;
  inclusive: boolean;
}

export interface Range {
  field: string;
  /** At least one, and all of one type. */
  bounds: Bound[];
}

/** One condition of a `Where`. */
export type Condition = Equality | Range;

export const isRange = (condition: Condition): condition is Range => 'bounds' in condition;

export const isNegated = (condition: Condition): boolean =>
  !isRange(condition) && condition.negated;

const BOUNDS = new Map<string, Omit<Bound, 'value'>>([
  ['gt', { lower: true, inclusive: false }],
  ['gte', { lower: true, inclusive: true }],
  ['lt', { lower: false, inclusive: false }],
  ['lte', { lower: false, inclusive: true }],
]);

const OPERATORS = ['in', 'not', ...BOUNDS.keys()];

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

function checkBound(given: unknown, name: string): number | string {
  if (typeof given === 'string' || (typeof given === 'number' && Number.isFinite(given)))
    return given;
  if (types.isDate(given) && !Number.isNaN(given.getTime())) return given.toISOString();
  throw invalid(name, 'a finite number, a string or a valid Date', given);
}

function conditionsOf(field: string, test: unknown, name: string): Condition[] {
  const refuse = (): Error =>
    invalid(name, `a value, an array of values, or an object of ${OPERATORS.join(', ')}`, test);
  const equality = (given: unknown, negated: boolean): Equality => {
    const values: unknown[] = Array.isArray(given) ? [...(given as unknown[])] : [given];
    if (!values.every(isScalar)) throw refuse();
    return { field, values, negated };
  };
  if (!isPlainObject(test)) return [equality(test, false)];
  const operators = Object.keys(test);
  if (operators.length === 0 || operators.some((each) => !OPERATORS.includes(each))) throw refuse();
  const conditions: Condition[] = [];
  const bounds: Bound[] = [];
  for (const operator of operators) {
    const side = BOUNDS.get(operator);
    if (side) bounds.push({ ...side, value: checkBound(test[operator], `${name}.${operator}`) });
    else conditions.push(equality(test[operator], operator === 'not'));
  }
  if (new Set(bounds.map(({ value }) => typeof value)).size > 1)
    throw invalid(name, 'bounded by numbers alone, or by strings and Dates alone', test);
  return bounds.length > 0 ? [...conditions, { field, bounds }] : conditions;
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

/** JavaScript's own order is that of UTF-16, which puts an emoji before U+FFFD. */
export function compareCodePoints(a: string, b: string): number {
  for (let i = 0; ; i++) {
    const [left, right] = [a.codePointAt(i) ?? -1, b.codePointAt(i) ?? -1];
    if (left !== right || left < 0) return left - right;
  }
}

function isWithin(item: unknown, { value, lower, inclusive }: Bound): boolean {
  let order: number;
  if (typeof item === 'number' && typeof value === 'number') order = item - value;
  else if (typeof item === 'string' && typeof value === 'string')
    order = compareCodePoints(item, value);
  else return false;
  return order === 0 ? inclusive : order > 0 === lower;
}

function toItemTest(condition: Condition): (item: unknown) => boolean {
  if (isRange(condition)) return (item) => condition.bounds.every((bound) => isWithin(item, bound));
  const wanted = new Set<unknown>(condition.values);
  return (item) => wanted.has(item);
}

export function toFilter(conditions: readonly Condition[]): (metadata: Metadata) => boolean {
  const tests = conditions.map((condition) => {
    const [{ field }, negated, meets] = [condition, isNegated(condition), toItemTest(condition)];
    return ({ [field]: value }: Metadata): boolean =>
      (Array.isArray(value) ? value.some(meets) : meets(value)) !== negated;
  });
  return (metadata) => tests.every((test) => test(metadata));
}
