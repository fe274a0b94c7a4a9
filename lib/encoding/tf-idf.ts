import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid, VisualWordsError } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import { LIMITS } from '../runtime/limits.js';
import {
  type Matrix,
  type MatrixInput,
  takeFloats,
  toMatrix,
  withMatrix,
  withWidth,
} from '../runtime/matrix.js';
import { checkOptions } from '../runtime/options.js';
import { calls } from './calls.js';

/**
 * Weighs histograms of words by idf = ln((N + 1) / (df + 1)), and scales them to unit length.
 *
 * @example
 * const tfIdf = await TfIdf.train(histograms);
 * const vector = await tfIdf.encode(await bagOfWords(features, vocabulary));
 */
export class TfIdf extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'tf-idf';
  readonly #idf: Float32Array;

  private constructor(idf: Float32Array) {
    super();
    this.#idf = idf;
  }

  /** Each row is one image's histogram. */
  static async train(histograms: MatrixInput, options?: JobOptions): Promise<TfIdf> {
    const job = checkOptions(JOB_OPTIONS, options);
    const matrix = toMatrix(histograms, 'histograms', LIMITS.words);
    if (matrix.data.length === 0)
      throw new VisualWordsError('TOO_LITTLE_DATA', 'there are no histograms to learn from');
    return new TfIdf(
      await withMatrix(matrix, (counts) =>
        runJob(() => calls().learnIdf({ counts }), job, 'counting'),
      ),
    );
  }

  static load(source: ModelSource): Promise<TfIdf> {
    return loadSaved(TfIdf, source);
  }

  /** @internal */
  static restore({ idf }: Stored): TfIdf {
    if (!(idf instanceof Float32Array)) throw invalid('idf', 'a Float32Array', idf);
    return new TfIdf(idf);
  }

  /** @internal */
  store(): Stored {
    return { idf: this.#idf };
  }

  get dims(): number {
    return this.#idf.length;
  }

  /** A copy of the weights. */
  get idf(): Float32Array {
    return this.#idf.slice();
  }

  /** Weighs one histogram, or each row of a matrix. */
  encode(histogram: Float32Array, options?: JobOptions): Promise<Float32Array>;
  encode(histograms: MatrixInput, options?: JobOptions): Promise<Matrix<Float32Array>>;
  async encode(
    input: Float32Array | MatrixInput,
    options?: JobOptions,
  ): Promise<Float32Array | Matrix<Float32Array>> {
    const job = checkOptions(JOB_OPTIONS, options);
    const single = ArrayBuffer.isView(input);
    const matrix = withWidth(
      toMatrix(single ? [input] : input, 'histograms', LIMITS.words),
      this.dims,
      'the histograms',
    );
    const weighted = await withMatrix(matrix, async (counts) =>
      takeFloats(await runJob(() => calls().applyIdf({ counts, idf: this.#idf }), job, 'weighing')),
    );
    return single ? weighted.data : weighted;
  }
}
