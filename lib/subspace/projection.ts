import type { Size } from '../image/geometry.js';
import type { ImageInput } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions, quietly } from '../image/options.js';
import { readGrey } from '../image/picture.js';
import {
  checkSource,
  type ImageSource,
  isStreamOfImages,
  listSource,
  type Outcome,
  processItems,
} from '../image/source.js';
import type { NativeMatrix } from '../runtime/addon.js';
import type { ModelSource, Stored } from '../formats/container.js';
import { loadSaved, SavedModel } from '../vocabulary/saved-model.js';
import { invalid, misuse } from '../runtime/errors.js';
import { JOB_OPTIONS, type JobOptions, runJob } from '../runtime/jobs.js';
import {
  download,
  downloadSync,
  type Matrix,
  rowCount,
  takeFloats,
  toMatrix,
  upload,
  withMatrix,
} from '../runtime/matrix.js';
import { choice, derived, flag, pick, SEED, checkOptions, whole } from '../runtime/options.js';
import { calls } from './calls.js';

export interface ProjectionOptions extends JobOptions {
  /** The width of the images. Others are brought to it. */
  width: number;
  /** Their height. */
  height: number;
  /** The width of the measurements. */
  columns: number;
  /** Their height. */
  rows: number;
  /** `'1d'` projects the flattened image with one large matrix, as a baseline. */
  form?: '2d' | '1d';
  /** Make the Gaussian rows orthonormal. */
  orthonormal?: boolean;
  /** The seed of the random choices. */
  seed?: number;
}

export interface ReconstructOptions extends JobOptions {
  /**
   * - `'joint-tv'`: the least total variation over the whole image; the best for photos.
   * - `'two-step-tv'`: the least total variation of each row, and then of each column.
   * - `'two-step-l1'`: likewise with the ℓ₁ norm, for sparse signals.
   * - `'least-squares'`: the image of least energy, as a baseline.
   */
  method?: 'joint-tv' | 'two-step-tv' | 'two-step-l1' | 'least-squares';
  /** Steps of the minimisation. */
  iterations?: number;
}

export type Projections = AsyncGenerator<Outcome<{ measurements: Float32Array }>, void, undefined>;

const SIDE = whole(undefined, 1, 8192);

export const PROJECTION_SETTINGS = {
  width: SIDE,
  height: SIDE,
  columns: SIDE,
  rows: SIDE,
  form: choice(['2d', '1d'], '2d'),
  orthonormal: derived(flag(true), "true for the form '2d'"),
  seed: SEED,
};

export const RECONSTRUCT_SETTINGS = {
  method: choice(
    ['joint-tv', 'two-step-tv', 'two-step-l1', 'least-squares'],
    'joint-tv',
    'what is minimised',
  ),
  iterations: whole(300, 1, 1e6, 'steps of the minimisation'),
};

type Settings = Required<Omit<ProjectionOptions, keyof JobOptions>>;

function checkSizes(options: unknown): Settings & JobOptions {
  const all = checkOptions({ ...PROJECTION_SETTINGS, ...JOB_OPTIONS }, options);
  const [width, height] = [
    SIDE.check(all.width, 'width') ?? 0,
    SIDE.check(all.height, 'height') ?? 0,
  ];
  const [columns, rows] = [
    whole(1, 1, width).check(all.columns, 'columns'),
    whole(1, 1, height).check(all.rows, 'rows'),
  ];
  return {
    ...all,
    width,
    height,
    columns,
    rows,
    orthonormal: all.orthonormal ?? all.form === '2d',
  };
}

/**
 * 2-D compressive sampling: an image X becomes Y = Φ₁ X Φ₂, with two small random matrices. Immutable.
 *
 * @example
 * const projection = await RandomProjection2D.create({ width: 128, height: 128, columns: 80, rows: 80 });
 * const { data } = await projection.reconstruct(await projection.project('face.png'));
 */
export class RandomProjection2D extends SavedModel {
  /** @internal */
  static readonly KIND: string = 'projection';

  readonly settings: Readonly<Settings>;
  /** The number of measurements. */
  readonly dims: number;
  readonly #sides: { left: NativeMatrix; right: NativeMatrix };

  private constructor(settings: Settings, left: NativeMatrix, right: NativeMatrix) {
    super();
    this.settings = Object.freeze(pick(PROJECTION_SETTINGS, settings));
    this.dims = settings.rows * settings.columns;
    this.#sides = { left, right };
    if (
      left.count * right.count !== this.dims ||
      left.dims * right.dims !== settings.width * settings.height
    )
      throw invalid('the matrices', 'of the stated size', [left, right]);
  }

  static async create(options: ProjectionOptions): Promise<RandomProjection2D> {
    const settings = checkSizes(options);
    const { width, height, columns, rows, orthonormal, seed } = settings;
    const draw = (count: number, dims: number, stream: number): Promise<NativeMatrix> =>
      runJob(
        () => calls().randomRows({ count, dims, orthonormal, seed, stream }),
        settings,
        'drawing',
      );
    // The 1-D form is the 2-D one on an image of a single row.
    const sides =
      settings.form === '2d'
        ? [draw(rows, height, 0), draw(columns, width, 1)]
        : [upload({ data: Float32Array.of(1), dims: 1 }), draw(rows * columns, width * height, 1)];
    return new RandomProjection2D(
      settings,
      ...((await Promise.all(sides)) as [NativeMatrix, NativeMatrix]),
    );
  }

  static load(source: ModelSource): Promise<RandomProjection2D> {
    return loadSaved(RandomProjection2D, source);
  }

  /** @internal */
  static async restore({ settings, left, right }: Stored): Promise<RandomProjection2D> {
    return new RandomProjection2D(
      checkSizes(settings),
      await upload(toMatrix(left, 'left')),
      await upload(toMatrix(right, 'right', 2 ** 26)),
    );
  }

  /** @internal */
  async store(): Promise<Stored> {
    return {
      settings: this.settings,
      left: await download(this.#sides.left),
      right: await download(this.#sides.right),
    };
  }

  /** Copies of Φ₁ and of the transpose of Φ₂: both have a row for each measurement. */
  get matrices(): { left: Matrix; right: Matrix } {
    return { left: downloadSync(this.#sides.left), right: downloadSync(this.#sides.right) };
  }

  /** @internal With `unit`, the measurements are scaled to unit length. */
  async measure(
    { data }: Pick<Matrix, 'data'>,
    unit: boolean,
    job: JobOptions,
  ): Promise<Float32Array> {
    const found = await withMatrix({ data, dims: this.#sides.right.dims }, (image) =>
      runJob(() => calls().measureImage({ ...this.#sides, image, unit }), job, 'projecting'),
    );
    return (await takeFloats(found)).data;
  }

  async #projectOne(input: unknown, options?: ImageOptions): Promise<Float32Array> {
    const job = checkOptions(IMAGE_OPTIONS, options);
    const { width, height } = this.settings;
    if (!('dims' in (Object(input) as object)) || 'getData' in (Object(input) as object))
      return this.measure(
        await readGrey(input, (): Size => ({ width, height }), quietly(job)),
        false,
        job,
      );
    const signal = toMatrix(input, 'the signal');
    if (signal.dims !== width || rowCount(signal) !== height)
      throw invalid(
        'the signal',
        `${height} rows of ${width}`,
        [rowCount(signal), signal.dims],
        RangeError,
      );
    return this.measure(signal, false, job);
  }

  /** The measurements, row by row, of one image or matrix, or of each of an array or stream of them. */
  project(
    input: Exclude<ImageInput, AsyncIterable<Uint8Array>> | NodeJS.ReadableStream | Matrix,
    options?: ImageOptions,
  ): Promise<Float32Array>;
  project(
    inputs: Exclude<ImageSource<ImageInput | Matrix>, string | URL>,
    options?: ImageOptions,
  ): Projections;
  project(input: unknown, options?: ImageOptions): Promise<Float32Array> | Projections {
    return isStreamOfImages(input)
      ? this.projectAll(input as ImageSource, options)
      : this.#projectOne(input, options);
  }

  /** Projects a folder or a stream, in order. A bad image gives its own error. */
  async *projectAll(source: ImageSource<ImageInput | Matrix>, options?: ImageOptions): Projections {
    const job = checkOptions(IMAGE_OPTIONS, options);
    checkSource(source);
    yield* processItems(
      await listSource(source, job.signal),
      job,
      'projecting',
      async ({ image }) => ({
        measurements: await this.#projectOne(image, quietly(job)),
      }),
    );
  }

  /** The image that best explains some measurements. Its values are not rounded or clamped. */
  async reconstruct(
    measurements: Float32Array,
    options?: ReconstructOptions,
  ): Promise<Matrix<Float32Array>> {
    const { method, iterations, ...job } = checkOptions(
      { ...RECONSTRUCT_SETTINGS, ...JOB_OPTIONS },
      options,
    );
    if (this.settings.form === '1d')
      throw misuse(TypeError, "only the form '2d' can be reconstructed");
    if (!(measurements instanceof Float32Array) || measurements.length !== this.dims)
      throw invalid('measurements', `a Float32Array of ${this.dims}`, measurements, RangeError);
    return withMatrix({ data: measurements, dims: this.settings.columns }, async (matrix) =>
      takeFloats(
        await runJob(
          () => calls().recoverImage({ ...this.#sides, measurements: matrix, method, iterations }),
          job,
          'reconstructing',
        ),
      ),
    );
  }
}
