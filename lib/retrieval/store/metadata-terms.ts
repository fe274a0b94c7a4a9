// Metadata as terms whose order is that of their values, for every store's index. A term is bytes,
// written here in hex, which sorts alike. docs/file-formats.md describes them.
import { hash } from 'node:crypto';
import {
  type Condition,
  isRange,
  type Metadata,
  type Range,
  type Scalar,
  valuesOf,
} from './metadata.js';

/** The terms from the first up to, but without, the second. */
export type Span = [from: string, to: string];

/** Where an index has the images that meet a condition, leaving its negation aside. */
export interface Lookup {
  /** An image with one of these terms meets it. */
  sure: Span[];
  /** Any other with one of these may, and only its metadata can tell. */
  unsure: Span[];
}

/** These two bound what one image costs an index, whatever its metadata. */
const MOST_TERMS = 256;
const PREFIX_BYTES = 64;

const FIELD_BYTES = 8;
const DIGEST_BYTES = 16;

/** What follows a field's digest. */
const KIND = { leftOut: '00', constant: '01', number: '02', string: '03', end: '04' };

/** The only term of an image whose fields are all left out. */
export const ALL_LEFT_OUT = '00';

const digest = (data: string | Uint8Array, bytes: number): string =>
  hash('sha256', data, 'hex').slice(0, 2 * bytes);

/** JSON keeps apart the halves of surrogate pairs, which UTF-8 would not. */
const fieldPrefix = (field: string): string => digest(JSON.stringify(field), FIELD_BYTES);

/** The least term that is greater. */
const after = (term: string): string => `${term}00`;

const only = (term: string): Span => [term, after(term)];

function numberBytes(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(Math.abs(value));
  bytes.writeUInt8(bytes.readUInt8() | 0x80);
  if (value < 0) bytes.set(bytes.map((byte) => ~byte));
  return bytes;
}

/** UTF-8, in which half a surrogate pair is written as any other code point. */
function stringBytes(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  return Buffer.concat(
    text.split(/(\p{Surrogate})/u).map((part, i) => {
      if (i % 2 === 0) return Buffer.from(part);
      const code = part.charCodeAt(0);
      return Buffer.of(0xed, 0x80 | ((code >> 6) & 0x3f), 0x80 | (code & 0x3f));
    }),
  );
}

/** A long string has a `tail` in place of its end. That tells it from others, but has no order. */
function encode(value: Scalar): { head: string; tail: string } {
  if (typeof value === 'number')
    return { head: KIND.number + numberBytes(value).toString('hex'), tail: '' };
  if (typeof value !== 'string')
    return { head: `${KIND.constant}0${[null, false, true].indexOf(value)}`, tail: '' };
  const bytes = stringBytes(value);
  return {
    head: KIND.string + bytes.toString('hex', 0, PREFIX_BYTES),
    tail: bytes.length > PREFIX_BYTES ? digest(bytes, DIGEST_BYTES) : '',
  };
}

function termOf(prefix: string, value: Scalar): string {
  const { head, tail } = encode(value);
  return prefix + head + tail;
}

/** No two are equal. Where they would be too many, the largest fields are only marked as left out. */
export function termsOf(metadata: Metadata): string[] {
  const fields = Object.entries(metadata)
    .map(([field, value]) => ({ field, values: new Set(valuesOf(value)) }))
    .filter(({ values }) => values.size > 0)
    .sort((a, b) => a.values.size - b.values.size);
  let spare = MOST_TERMS - fields.length;
  if (spare < 0) return [ALL_LEFT_OUT];
  return fields.flatMap(({ field, values }) => {
    const prefix = fieldPrefix(field);
    spare -= values.size - 1;
    return spare < 0 ? prefix + KIND.leftOut : [...values].map((value) => termOf(prefix, value));
  });
}

function lookupOfRange(prefix: string, { bounds }: Range): Lookup {
  const isNumeric = typeof bounds[0]?.value === 'number';
  let from = prefix + (isNumeric ? KIND.number : KIND.string);
  let to = prefix + (isNumeric ? KIND.string : KIND.end);
  const unsure: Span[] = [];
  for (const { value, lower, inclusive } of bounds) {
    const { head, tail } = encode(value);
    const term = prefix + head;
    // The terms that cannot be told from the bound by their order.
    const level: Span = tail ? [after(term), after(term + 'ff'.repeat(DIGEST_BYTES))] : only(term);
    if (tail) unsure.push(level);
    const takesLevel = inclusive && !tail;
    const edge = lower === takesLevel ? level[0] : level[1];
    if (lower && edge > from) from = edge;
    if (!lower && edge < to) to = edge;
  }
  return { sure: from < to ? [[from, to]] : [], unsure };
}

export function lookupOf(condition: Condition): Lookup {
  const prefix = fieldPrefix(condition.field);
  const { sure, unsure } = isRange(condition)
    ? lookupOfRange(prefix, condition)
    : { sure: condition.values.map((value) => only(termOf(prefix, value))), unsure: [] };
  return { sure, unsure: [...unsure, only(prefix + KIND.leftOut), only(ALL_LEFT_OUT)] };
}
