// Whether a vector is like those that a model was trained on, and which of those are near-copies.
import type { Stored } from '../formats/container.js';
import { invalid } from '../runtime/errors.js';
import { type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import { download, toMatrix, upload, withMatrix } from '../runtime/matrix.js';
import { real } from '../runtime/options.js';
import { calls, type Samples } from './calls.js';
import type { Labelling } from './labels.js';
import { withRows } from './samples.js';

const SKETCH_DIMS = 2048;
const MOST_EXAMPLES = 4096;
/** The share of new pictures of the trained classes that are taken for strangers. */
const REFUSED = 0.05;

/** A short vector with about the same inner products: the count sketch of Charikar et al. (2002). */
export function sketchOf(vector: Float32Array): Float32Array {
  if (vector.length <= SKETCH_DIMS) return vector;
  const sketch = new Float32Array(SKETCH_DIMS);
  for (let i = 0; i < vector.length; i++) {
    const mixed = Math.imul(i + 1, 0x9e3779b1);
    const hash = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 20;
    const value = vector[i] ?? 0;
    sketch[hash >> 1] = (sketch[hash >> 1] ?? 0) + (hash & 1 ? value : -value);
  }
  return sketch;
}

/** For each sample a number, which it shares with its near-copies. */
export function groupNearCopies(
  sketches: readonly Float32Array[],
  labelling: Labelling,
  { signal }: JobOptions,
): Promise<Int32Array> {
  const classes = { labels: labelling.firsts(), classes: labelling.classes.length + 1 };
  return withRows(sketches, (samples) =>
    runJob(() => calls().groupNearCopies({ ...samples, ...classes }), { signal }),
  );
}

/** Keeps examples of the training set, and how near to one of them a known picture must be. */
export class Familiarity {
  private constructor(
    private readonly examples: Samples,
    private readonly least: number,
  ) {}

  /** Each example is measured as a new picture would be: against the others, without its near-copies. */
  static async learn(
    sketchAt: (sample: number) => Float32Array,
    groups: Int32Array,
    { signal }: JobOptions,
  ): Promise<Familiarity> {
    const count = Math.min(groups.length, MOST_EXAMPLES);
    const picks = Array.from({ length: count }, (_, i) => Math.floor((i * groups.length) / count));
    const own = Int32Array.from(picks, (i) => groups[i] ?? 0);
    return withRows(picks.map(sketchAt), async ({ samples, steps }) => {
      const cosines = await runJob(() => calls().highestCosines({ samples, steps, groups: own }), {
        signal,
      });
      const least = cosines.sort()[Math.max(0, Math.floor(REFUSED * (count + 1)) - 1)];
      return Familiarity.restore({ examples: await download(samples), steps, least });
    });
  }

  static async restore({ examples, steps, least }: Stored): Promise<Familiarity> {
    if (!(steps instanceof Float32Array)) throw invalid('steps', 'a Float32Array', steps);
    const cosine = real(0, -2, 2).check(least, 'least');
    const samples = await upload(toMatrix(examples, 'examples', LIMITS.vectorDims));
    return new Familiarity({ samples, steps }, cosine);
  }

  async store(): Promise<Stored> {
    const { samples, steps } = this.examples;
    return { examples: await download(samples), steps, least: this.least };
  }

  async knows(sketch: Float32Array, { signal }: JobOptions): Promise<boolean> {
    const [cosine = -1] = await withMatrix({ data: sketch, dims: sketch.length }, (queries) =>
      runJob(() => calls().highestCosines({ ...this.examples, queries }), { signal }),
    );
    // Rounding must not make a stranger of a copy of an example.
    return cosine >= this.least - 1e-4;
  }
}
