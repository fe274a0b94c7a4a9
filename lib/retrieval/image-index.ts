import path from 'node:path';
import type { EmbedderInfo } from '../features/embedder.js';
import type { Features } from '../features/features.js';
import type { SiftSettings } from '../features/sift.js';
import { EXCLUDE_OPTIONS, type FolderFilter, exclusionOf } from '../image/exclude.js';
import { type PassedOver, resolveReal } from '../image/folder.js';
import { RECTANGLE, type Rectangle } from '../image/geometry.js';
import { type ImageInput, loadImage } from '../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../image/options.js';
import { checkSource, type ImageSource, listSource, type Skipped } from '../image/source.js';
import { Batch } from '../runtime/batch.js';
import { invalid, misuse, VisualWordsError } from '../runtime/errors.js';
import { abortable, JOB_OPTIONS, type JobOptions, makeUrgent } from '../runtime/jobs.js';
import {
  custom,
  isPath,
  isPlainObject,
  isWebUrl,
  checkOptions,
  type Checked,
  toPath,
} from '../runtime/options.js';
import { RunningCalls } from '../runtime/running-calls.js';
import type { Vocabulary } from '../vocabulary/vocabulary.js';
import { backUp } from './backup.js';
import { BUILD_OPTIONS, buildContext, type BuildOptions } from './build.js';
import { type Context, findEntry, findFile, forIndex } from './context.js';
import type { DuplicateGroup } from './duplicates/groups.js';
import { duplicatesIn } from './duplicates/in-index.js';
import { DUPLICATE_OPTIONS, type DuplicateOptions } from './duplicates/options.js';
import { sqliteLocation } from './store/sqlite/client.js';
import {
  type Identification,
  identify,
  IDENTIFY_OPTIONS,
  type IdentifyOptions,
} from './identify.js';
import {
  type AddCounts,
  addItems,
  type AddResult,
  extractFor,
  faultStatus,
  prepare,
  putRecord,
  toRecord,
} from './ingest.js';
import { checkId, checkMetadata, type Metadata, WHERE, type Where } from './store/metadata.js';
import {
  LOCATE_ITEMS_OPTIONS,
  type LocatedItem,
  locateItems,
  type LocateItemsOptions,
} from './locate.js';
import { OPEN_OPTIONS, openContext, type OpenOptions } from './open.js';
import { rebase } from './rebase.js';
import { removeIds, removeWhere } from './remove.js';
import { type Hit, type Query, search, SEARCH_OPTIONS, type SearchOptions } from './search.js';
import {
  allEntries,
  type CurrentEntry,
  type Entry,
  type IndexSettings,
  type IndexLocation,
  notIndexed,
  publicEntry,
  type StoreStatistics,
} from './store/store.js';
import {
  emptyCounts,
  sync,
  SYNC_OPTIONS,
  type SyncCounts,
  type SyncOptions,
  type SyncResult,
} from './sync/sync.js';

export interface AddOptions extends ImageOptions {
  /** By default a file's absolute real path. Any other input needs one. */
  id?: string;
  /** Your own fields, which `where` filters by. */
  metadata?: Metadata;
  /** Learn only this part, so that the background is not taken for the subject. */
  region?: Rectangle;
  /** The same with an image of any size, which is light or opaque where the subject is. */
  mask?: ImageInput;
}

export interface AddAllOptions extends FolderFilter, ImageOptions {}

/** Images or their features, each of which may have an id and the other options of `add`. */
export type IndexSource = ImageSource<
  ImageInput | Features,
  Pick<AddOptions, 'metadata' | 'region' | 'mask'>
>;

export interface BuiltIndex {
  index: ImageIndex;
  added: number;
  skipped: Skipped[];
  passedOver: PassedOver;
}

export interface IndexInfo extends IndexSettings, StoreStatistics {
  /** What made its embeddings, if it has had any. */
  embedder?: EmbedderInfo;
}

/** How long `close` lets an `add` go on reading its stream. */
const STREAM_GRACE_MS = 2000;

export const ADD_OPTIONS = {
  id: custom(checkId),
  metadata: custom(checkMetadata),
  region: RECTANGLE,
  mask: custom((mask) => mask as ImageInput),
  ...IMAGE_OPTIONS,
};

export const ADD_ALL_OPTIONS = { ...EXCLUDE_OPTIONS, ...IMAGE_OPTIONS };

/**
 * A searchable collection of images, in one SQLite file that several processes may share.
 * `visual-words/opensearch` opens one on a cluster.
 * Wherever an id is taken, any path to an indexed file serves as well.
 *
 * @example
 * const index = await ImageIndex.open('photos.vwi');
 * await index.sync('photos/');
 * const hits = await index.search('query.jpg');
 * await index.close();
 */
export class ImageIndex implements AsyncDisposable {
  readonly #context: Context;
  readonly #readOnly: boolean;
  readonly #file: string | undefined;
  readonly #calls = new RunningCalls();
  readonly #streamCloser = new AbortController();
  #closed: Promise<void> | undefined;

  private constructor(context: Context, { file }: IndexLocation, readOnly: boolean) {
    this.#file = file && path.resolve(file);
    this.#context = context;
    this.#readOnly = readOnly;
  }

  /**
   * Opens an index, or creates it. With no path it is in memory.
   * Settings apply to a new index; those that an existing one contradicts are refused.
   */
  static open(file?: string | URL, options?: OpenOptions): Promise<ImageIndex>;
  static open(options: OpenOptions): Promise<ImageIndex>;
  static async open(first?: string | URL | OpenOptions, second?: OpenOptions): Promise<ImageIndex> {
    const [file, options] = isPlainObject(first) ? [undefined, first] : [first, second];
    if (isPath(file) && isWebUrl(String(file)))
      throw misuse(
        TypeError,
        "an index at a URL is opened by openIndex of 'visual-words/opensearch'",
      );
    return ImageIndex.openAt(sqliteLocation(file === undefined ? file : toPath(file)), options);
  }

  /** @internal */
  static async openAt(location: IndexLocation, options: OpenOptions = {}): Promise<ImageIndex> {
    const { readOnly } = checkOptions(OPEN_OPTIONS, options);
    return new ImageIndex(await openContext(location, options), location, readOnly);
  }

  /** Creates an index of the given images, with a vocabulary that is learned from them. */
  static async build(source: IndexSource, options?: BuildOptions): Promise<BuiltIndex> {
    const all = checkOptions({ path: custom(toPath), ...BUILD_OPTIONS }, options);
    return ImageIndex.buildAt(sqliteLocation(all.path), source, all);
  }

  /** @internal */
  static async buildAt(
    location: IndexLocation,
    source: IndexSource,
    options: Checked<typeof BUILD_OPTIONS>,
  ): Promise<BuiltIndex> {
    const { context, ...rest } = await buildContext(location, source, options);
    return { index: new ImageIndex(context, location, false), ...rest };
  }

  get settings(): Readonly<IndexSettings> {
    return this.#context.codec.settings;
  }

  get vocabulary(): Vocabulary {
    return this.#context.codec.vocabulary;
  }

  #read<Options extends JobOptions, T>(
    options: Options,
    work: (context: Context, options: Options) => Promise<T>,
  ): Promise<T> {
    return this.#calls.interruptible([this.#calls.closing, options.signal], (signal) =>
      abortable(work(this.#context, { ...options, signal }), signal),
    );
  }

  /** A read that goes ahead of any adds that are waiting. */
  #ask<Options extends JobOptions, T>(
    options: Options,
    work: (context: Context, options: Options) => Promise<T>,
  ): Promise<T> {
    return this.#read(options, (context, all) =>
      work(context, { ...all, signal: all.signal && makeUrgent(all.signal) }),
    );
  }

  #checkWritable(): void {
    if (this.#readOnly) throw new VisualWordsError('READ_ONLY', 'the index was opened read-only');
  }

  #write<T>(work: (context: Context) => Promise<T>): Promise<T> {
    return this.#calls.track(() => {
      this.#checkWritable();
      return work(this.#context);
    });
  }

  #batch<Item, Status extends string, Counts extends Record<Status, number>>(
    counts: Counts,
    statusOf: (item: Item) => Status,
    signal: AbortSignal | undefined,
    run: (signal: AbortSignal) => AsyncIterable<Item>,
  ): Batch<Item, Counts> {
    return new Batch(counts, (emit, stop) =>
      this.#calls.interruptible([this.#calls.closing, signal, stop], async (any) => {
        this.#checkWritable();
        for await (const item of run(any)) {
          counts[statusOf(item)]++;
          await abortable(emit(item), any).catch(() => undefined);
        }
      }),
    );
  }

  /** Adds an image, or atomically replaces the one with its id. It is durable when this resolves. */
  async add(image: ImageInput | Features, options?: AddOptions): Promise<Entry> {
    const { id: given, metadata, region, mask, ...job } = checkOptions(ADD_OPTIONS, options);
    return this.#write(async (context) => {
      const real =
        isPath(image) && given === undefined && (await resolveReal(toPath(image, 'image')));
      const file = real ? ((await findFile(context.store, real))?.id ?? real) : undefined;
      const id = given ?? file ?? '';
      const input =
        id !== '' && Symbol.asyncIterator in (Object(image) as object)
          ? await this.#calls.interruptible(
              [this.#streamCloser.signal, job.signal],
              async (signal) => loadImage(image, signal),
            )
          : (file ?? image);
      const prepared = await prepare(
        { id, anonymous: id === '', image: input, given: { id: given, metadata, region, mask } },
        context.codec.features,
        forIndex(context, job),
      );
      const record = await toRecord(context, id, prepared, job);
      await putRecord(context.store, record, {});
      return publicEntry(record);
    });
  }

  /** Adds many images. A bad one gives its own error, and the rest go on. */
  addAll(source: IndexSource, options?: AddAllOptions): Batch<AddResult, AddCounts> {
    const { signal, exclude, ...job } = checkOptions(ADD_ALL_OPTIONS, options);
    checkSource(source);
    const context = this.#context;
    const counts: AddCounts = { added: 0, failed: 0, unsupported: 0, passedOver: {} };
    const survey = { excludes: exclusionOf(exclude), passedOver: counts.passedOver };
    return this.#batch(
      counts,
      ({ error }: AddResult) => (error ? faultStatus(error) : 'added'),
      signal,
      async function* (any) {
        yield* addItems(context, await listSource(source, any, survey), { ...job, signal: any });
      },
    );
  }

  /**
   * Brings the index into line with folders or files. Only new and changed files are extracted.
   * A file that is gone leaves searches, and its metadata is set aside until its content or its path
   * is seen again.
   */
  sync(
    folders: string | URL | readonly (string | URL)[],
    options?: SyncOptions,
  ): Batch<SyncResult, SyncCounts> {
    const settings = checkOptions(SYNC_OPTIONS, options);
    const roots = [folders].flat().map((folder) => toPath(folder, 'folder'));
    const counts = emptyCounts();
    return this.#batch(
      counts,
      ({ status }: SyncResult) => status,
      settings.signal,
      (signal) => sync(this.#context, roots, { ...settings, signal }, counts.passedOver),
    );
  }

  /** Features with this index's settings, which `search`, `identify` and `add` all take. */
  async extract(image: ImageInput, options?: ImageOptions): Promise<Features<SiftSettings>> {
    return this.#read(checkOptions(IMAGE_OPTIONS, options), (context, job) =>
      extractFor(context, image, job),
    );
  }

  /** The best hits, verified ones first. A query with no features has none. */
  async search(query: Query, options?: SearchOptions): Promise<Hit[]> {
    return this.#ask(checkOptions(SEARCH_OPTIONS, options), (context, all) =>
      search(context, query, all),
    );
  }

  /** Says which indexed image or item the query shows, if any, and how sure that is. */
  async identify(query: Query, options?: IdentifyOptions): Promise<Identification> {
    return this.#ask(checkOptions(IDENTIFY_OPTIONS, options), (context, all) =>
      identify(context, query, all),
    );
  }

  /** @internal */
  examine<Options extends JobOptions, T>(
    options: Options,
    work: (context: Context, options: Options) => Promise<T>,
  ): Promise<T> {
    return this.#read(options, work);
  }

  /** Finds every known item in one large photo, such as a shelf, each with its outline there. */
  async locate(photo: ImageInput, options?: LocateItemsOptions): Promise<LocatedItem[]> {
    return this.#ask(checkOptions(LOCATE_ITEMS_OPTIONS, options), (context, all) =>
      locateItems(context, photo, all),
    );
  }

  /** Groups of images that are copies of one picture, each with the copy to keep. It deletes nothing. */
  async duplicates(options?: DuplicateOptions): Promise<DuplicateGroup[]> {
    return this.#read(checkOptions(DUPLICATE_OPTIONS, options), duplicatesIn);
  }

  async get(id: string | URL): Promise<Entry | undefined> {
    const entry = await this.#calls.track(() => findEntry(this.#context, id));
    return entry && publicEntry(entry);
  }

  async has(id: string | URL): Promise<boolean> {
    return (await this.get(id)) !== undefined;
  }

  /** The indexed images, in the order of their ids. */
  async *entries(options?: { where?: Where }): AsyncGenerator<Entry, void, undefined> {
    const { where } = checkOptions({ where: WHERE }, options);
    const list = (after: string): Promise<CurrentEntry[]> =>
      this.#calls.track(() => this.#context.store.list(after, undefined, where));
    for await (const entry of allEntries({ list })) yield publicEntry(entry);
  }

  /** The settings, and how much the index holds. */
  async info(): Promise<IndexInfo> {
    const { store } = this.#context;
    const [statistics, embedder] = await this.#calls.track(() =>
      Promise.all([store.statistics(), store.embedder()]),
    );
    return { ...this.settings, ...statistics, ...(embedder && { embedder }) };
  }

  /** Forgets images, also set-aside ones, by id or by their metadata. Resolves with how many there were. */
  async remove(
    target: string | URL | readonly (string | URL)[] | { where: Where },
  ): Promise<number> {
    if (isPlainObject(target)) {
      const { where = [] } = checkOptions({ where: WHERE }, target);
      if (where.length === 0) throw invalid('where', 'at least one condition', target.where);
      return this.#write((context) => removeWhere(context, where));
    }
    return this.#write((context) => removeIds(context, [target].flat()));
  }

  /** Gives an image a new id, which must be free. `sync` no longer follows its file. */
  async rename(id: string | URL, newId: string): Promise<void> {
    const to = checkId(newId, 'newId');
    return this.#write(async (context) => {
      const entry = await findEntry(context, id);
      if (entry === undefined) throw notIndexed(id);
      if (entry.id !== to)
        await context.store.move(
          [{ from: entry.id, to, changes: { file: undefined, history: undefined } }],
          false,
        );
    });
  }

  /** Follows a folder to a new place without reading it, and resolves with how many ids changed. */
  async rebase(from: string | URL, to: string | URL): Promise<number> {
    const [given, target] = [toPath(from, 'from'), toPath(to, 'to')];
    return this.#write(({ store }) => rebase(store, given, target));
  }

  /**
   * Writes the index to one file, with every change that was acknowledged before the call. Others
   * may go on writing meanwhile. The copy is an index like any other, and replaces only an index.
   */
  async backup(file: string | URL, options?: Pick<JobOptions, 'signal'>): Promise<void> {
    const [target, { signal }] = [
      toPath(file),
      checkOptions({ signal: JOB_OPTIONS.signal }, options),
    ];
    return this.#calls.interruptible([this.#calls.closing, signal], (any) =>
      backUp(this.#context.store, this.#file, target, any),
    );
  }

  /**
   * Lets single writes finish, unless one is still reading a stream after two seconds. That one,
   * searches, batches and backups reject with `CLOSED`, as do later calls.
   */
  close(): Promise<void> {
    return (this.#closed ??= (async (): Promise<void> => {
      const reason = new VisualWordsError('CLOSED', 'the index is closed');
      const grace = setTimeout(() => {
        this.#streamCloser.abort(reason);
      }, STREAM_GRACE_MS);
      await this.#calls.close(reason);
      clearTimeout(grace);
      this.#context.codec.close();
      await this.#context.store.close();
    })());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
