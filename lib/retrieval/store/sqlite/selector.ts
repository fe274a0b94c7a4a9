// Finds the images that meet conditions. Every call is part of a caller's transaction.
import { type Condition, isNegated, toFilter } from '../metadata.js';
import { type Lookup, lookupOf } from '../metadata-terms.js';
import type { Keyed, Rows } from './rows.js';
import { hasTerms } from './schema.js';

/** Reading an image's metadata takes as long as reading about so many terms. */
const TERMS_PER_ROW = 20;
/** Up to this share of unused keys, looking them up in vain is quicker than listing the used ones. */
const MOST_GAPS = 1 / 16;
const SAMPLES = 32;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The selections that are remembered, and how many images may be added before one is made anew. */
const REMEMBERED = 8;
const MOST_ADDED = 1000;

/** Where this share of all images passes, a listing does best to read them all. */
const DENSE = 1 / 3;
/** Each page of a selection sorts all of it, so a large one has larger pages. */
const MOST_PAGES = 4;

interface Step extends Lookup {
  negated: boolean;
}

interface Selection {
  keys: Float64Array;
  /** Images with later keys have not been looked at. */
  lastKey: number;
}

/** Ascending, and each once. */
function sortedKeys(keys: number[]): Float64Array {
  const sorted = new Float64Array(keys);
  if (keys.every((key, i) => i === 0 || key > (keys[i - 1] ?? 0))) return sorted;
  sorted.sort();
  let count = 0;
  for (const key of sorted) if (count === 0 || key !== sorted[count - 1]) sorted[count++] = key;
  return sorted.subarray(0, count);
}

/** Parts keys into those that are among `others` and those that are not. All lists ascend. */
function split(keys: Float64Array, others: Float64Array): [Float64Array, Float64Array] {
  const [among, rest] = [new Float64Array(keys.length), new Float64Array(keys.length)];
  let [inside, outside, at] = [0, 0, 0];
  for (const key of keys) {
    while ((others[at] ?? Infinity) < key) at++;
    if (others[at] === key) among[inside++] = key;
    else rest[outside++] = key;
  }
  return [among.subarray(0, inside), rest.subarray(0, outside)];
}

function union(a: Float64Array, b: ArrayLike<number>): Float64Array {
  if (b.length === 0) return a;
  const both = new Float64Array(a.length + b.length);
  both.set(a);
  both.set(b, a.length);
  return both.sort();
}

export class Selector {
  readonly #remembered = new Map<string, Selection>();

  constructor(private readonly rows: Rows) {}

  #isWithin({ sure, unsure }: Lookup, terms: number): boolean {
    return this.rows.terms.hasAtMost([...sure, ...unsure], terms);
  }

  /** About the one with the fewest terms, found without counting much further than those. */
  #rarest(steps: Step[]): Step | undefined {
    if (steps.length <= 1) return steps[0];
    for (let terms = 256; ; terms *= 4) {
      const found = steps.find((step) => this.#isWithin(step, terms));
      if (found) return found;
    }
  }

  #allKeys(): Float64Array {
    const { first, last } = this.rows.keyRange();
    const length = last - first + 1;
    if (this.rows.count() < (1 - MOST_GAPS) * length) return this.rows.keys();
    return new Float64Array(length).map((_, i) => first + i);
  }

  #keysOf({ sure, unsure }: Lookup): { met: Float64Array; open: Float64Array } {
    const met = sortedKeys(this.rows.terms.keys(sure));
    return { met, open: split(sortedKeys(this.rows.terms.keys(unsure)), met)[1] };
  }

  /** Those of the keys whose images meet the conditions, by their metadata. */
  #passing(keys: Iterable<number>, where: readonly Condition[]): number[] {
    const passes = toFilter(where);
    const found: number[] = [];
    for (const [key, metadata] of this.rows.metadataOf(keys)) if (passes(metadata)) found.push(key);
    return found;
  }

  /** The keys of the images that meet the conditions, and perhaps some that no image has, ascending. */
  select(where: readonly Condition[]): Float64Array {
    const { rows } = this;
    if (!hasTerms(rows.database)) return sortedKeys(this.#passing(rows.keys(), where));
    const steps = where.map((each) => ({ ...lookupOf(each), negated: isNegated(each) }));
    const first = this.#rarest(steps.filter(({ negated }) => !negated));
    // An image that lacks a field has no term to say so, and so negations alone start from all keys.
    const start = first && this.#keysOf(first);
    let sure = start?.met ?? this.#allKeys();
    let unsure = start?.open ?? new Float64Array();
    for (const step of steps) {
      if (step === first || sure.length === 0) continue;
      if (first && !this.#isWithin(step, TERMS_PER_ROW * sure.length))
        return sortedKeys(this.#passing(union(sure, unsure), where));
      const { met, open } = this.#keysOf(step);
      const [meeting, others] = split(sure, met);
      const [doubtful, failing] = split(others, open);
      sure = step.negated ? failing : meeting;
      unsure = union(unsure, doubtful);
    }
    return union(sure, this.#passing(unsure, where));
  }

  /**
   * As `select`. A key's metadata never changes, so an earlier answer lacks only the images added
   * since. Not for use in a commit, whose keys may be undone and given out again.
   */
  recall(where: readonly Condition[]): Float64Array {
    const name = JSON.stringify(where);
    const [known, lastKey] = [this.#remembered.get(name), this.rows.keyRange().last];
    let keys: Float64Array;
    if (known && lastKey >= known.lastKey && lastKey - known.lastKey <= MOST_ADDED) {
      const added = Array.from({ length: lastKey - known.lastKey }, (_, i) => lastKey - i);
      keys = union(known.keys, this.#passing(added, where));
    } else keys = this.select(where);
    this.#remembered.delete(name);
    this.#remembered.set(name, { keys, lastKey });
    for (const old of [...this.#remembered.keys()].slice(0, -REMEMBERED))
      this.#remembered.delete(old);
    return keys;
  }

  /** A rough share of the images that meet the conditions. It only ever chooses a way to the answer. */
  share(where: readonly Condition[]): number {
    const { first, last } = this.rows.keyRange();
    // Even steps could fall in with a period of the metadata.
    const places = Array.from({ length: SAMPLES }, (_, i) =>
      Math.floor(first + ((i * GOLDEN_RATIO) % 1) * (last - first + 1)),
    );
    const keys = new Set(places.map((place) => this.rows.keyFrom(place)));
    return this.#passing(keys, where).length / keys.size;
  }

  /** The next images that meet the conditions, in the order of their ids; none only at the end. */
  afterId(id: string, size: number, where: readonly Condition[]): Keyed[] {
    const { rows } = this;
    if (where.length > 0 && hasTerms(rows.database) && this.share(where) < DENSE) {
      const keys = this.recall(where);
      return rows.amongAfterId(keys, id, Math.max(size, Math.ceil(keys.length / MOST_PAGES)));
    }
    const passes = toFilter(where);
    for (let after = id; ;) {
      const page = rows.afterId(after, size);
      const found = page.filter(({ metadata }) => passes(metadata));
      if (found.length > 0 || page.length < size) return found;
      after = page.at(-1)?.id ?? after;
    }
  }
}
