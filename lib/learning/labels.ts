import { invalid, VisualWordsError } from '../runtime/errors.js';
import { LIMITS, overLimit } from '../runtime/limits.js';
import { isPlainObject, real, type Setting } from '../runtime/options.js';
import type { Targets } from './calls.js';

export type Label = string | number;

/** `'balanced'` makes every class count alike, however many samples it has. Unnamed classes weigh 1. */
export type ClassWeights = 'none' | 'balanced' | Readonly<Record<string, number>>;

export const CLASS_WEIGHTS: Setting<ClassWeights> = {
  kind: 'choice',
  fallback: 'none',
  choices: ['none', 'balanced'],
  help: 'weights of the classes',
  check(value, name) {
    if (value === 'none' || value === 'balanced') return value;
    if (!isPlainObject(value)) throw invalid(name, "'none', 'balanced' or weights by class", value);
    return Object.fromEntries(
      Object.entries(value).map(([label, weight]) => [
        label,
        real(1, 1e-6, 1e6).check(weight, `${name}.${label}`),
      ]),
    );
  },
};

export function isLabel(value: unknown): value is Label {
  return (typeof value === 'string' && value !== '') || Number.isFinite(value);
}

/** The classes of some samples, and each sample's among them. */
export class Labelling<L extends Label = Label> {
  readonly classes: L[];
  /** Whether every sample has exactly one class. */
  readonly exclusive: boolean;
  /** The classes of all samples, one sample after another, and where each sample's end. */
  readonly #members: Int32Array;
  readonly #ends: Int32Array;

  constructor(labels: ArrayLike<L | readonly L[]>, count: number) {
    if ((labels as unknown[] | undefined)?.length !== count)
      throw invalid('labels', `one for each of the ${count} samples`, labels, RangeError);
    const all: L[] = [];
    this.#ends = new Int32Array(count).map((_, i) => {
      const label = labels[i];
      if (isLabel(label)) return all.push(label);
      if (!Array.isArray(label) || !Array.from(label).every(isLabel))
        throw invalid(`labels[${i}]`, 'a string, a number or an array of them', label);
      for (const each of new Set<L>(label)) all.push(each);
      return all.length;
    });
    this.classes = [...new Set(all)].sort((a, b) =>
      typeof a === typeof b ? (a < b ? -1 : 1) : typeof a === 'number' ? -1 : 1,
    );
    this.exclusive = this.#ends.every((end, i) => end === i + 1);
    if (this.classes.length < (this.exclusive ? 2 : 1)) {
      throw new VisualWordsError(
        'TOO_LITTLE_DATA',
        `training needs at least two classes, but there ${count === 0 ? 'are no samples' : `is only ${JSON.stringify(this.classes[0] ?? 'none')}`}`,
      );
    }
    if (this.classes.length > LIMITS.classes)
      throw overLimit('classes', this.classes.length, LIMITS.classes);
    const numbers = new Map(this.classes.map((label, i) => [label, i]));
    this.#members = new Int32Array(all.map((label) => numbers.get(label) ?? 0));
  }

  /** The class of each sample, for methods that take just one. */
  single(): Int32Array {
    if (this.exclusive) return this.#members;
    const odd = this.#ends.findIndex((end, i) => end !== i + 1);
    const own = Array.from(this.#members.subarray(odd, this.#ends[odd]), (at) => this.classes[at]);
    throw invalid('labels', 'exactly one for each sample', own);
  }

  /** The lowest class of each sample, or the number of classes if it has none. */
  firsts(): Int32Array {
    return this.#ends.map((end, i) =>
      this.#members
        .subarray(this.#ends[i - 1] ?? 0, end)
        .reduce((a, b) => Math.min(a, b), this.classes.length),
    );
  }

  targets(weighting: ClassWeights): Targets {
    const { classes, exclusive } = this;
    const count = this.#ends.length;
    const member = new Uint8Array(count * classes.length);
    const sizes = classes.map(() => 0);
    let sample = 0;
    this.#members.forEach((at, i) => {
      while (i === this.#ends[sample]) sample++;
      member[sample * classes.length + at] = 1;
      sizes[at] = (sizes[at] ?? 0) + 1;
    });
    const given = new Map(typeof weighting === 'object' ? Object.entries(weighting) : []);
    const stray = [...given.keys()].find(
      (name) => !classes.some((label) => String(label) === name),
    );
    if (stray !== undefined)
      throw invalid('each name in classWeights', 'a class', stray, RangeError);
    const balanced = (size: number): number =>
      (exclusive ? count / classes.length : Math.max(1, count - size)) / size;
    const weights = Float32Array.from(sizes, (size, i) =>
      weighting === 'balanced' ? balanced(size) : (given.get(String(classes[i])) ?? 1),
    );
    return { classes: classes.length, exclusive, member, weights };
  }
}

export function checkClasses<L extends Label>(classes: unknown): L[] {
  if (!Array.isArray(classes) || classes.length === 0 || !classes.every(isLabel))
    throw invalid('classes', 'an array of labels', classes);
  return classes as L[];
}

/** With a `sign` of -1, of the smallest. */
export function indexOfLargest(values: ArrayLike<number>, sign: 1 | -1 = 1): number {
  let best = 0;
  for (let i = 1; i < values.length; i++)
    if (sign * (values[i] ?? 0) > sign * (values[best] ?? 0)) best = i;
  return best;
}
