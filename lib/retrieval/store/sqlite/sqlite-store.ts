import type { EmbedderInfo } from '../../../features/embedder.js';
import type { VectorName } from '../../../features/kinds.js';
import { isCurrent } from '../../../features/vectors.js';
import { VisualWordsError } from '../../../runtime/errors.js';
import { warn } from '../../../runtime/remote.js';
import { type Condition, toFilter } from '../metadata.js';
import { deepened, rescored } from '../ranking.js';
import type {
  Candidate,
  CurrentEntry,
  Header,
  ImageRecord,
  IndexSettings,
  Move,
  PutOptions,
  SetAside,
  ShortlistQuery,
  StoredEntry,
  StoreStatistics,
} from '../store.js';
import { needsVerdict, type Sketched, verify } from '../verify.js';
import type { Service } from './client.js';
import { Database, explain } from './database.js';
import { EmbeddingFollower } from './embedding-follower.js';
import { Follower } from './follower.js';
import { Housekeeper } from './housekeeper.js';
import { IndexFile, locate } from './index-file.js';
import { OpenFile } from './open-file.js';
import { Rows } from './rows.js';
import {
  hasResidue,
  hasTable,
  readSettings,
  wipeResidue,
  writeEmbedder,
  writeHeader,
} from './schema.js';
import { writeSeal } from './seal.js';
import { Selector } from './selector.js';
import { SetAsideRows } from './set-aside-rows.js';
import { StoredLists } from './stored-lists.js';
import { quickVector } from './vector-rows.js';
import { takeTurn, Writer } from './writer.js';

const PAGE = 500;
const RANKING_ATTEMPTS = 2;

interface Open {
  rows: Rows;
  selector: Selector;
  setAside: SetAsideRows;
  writer: Writer;
  follower: Follower;
  /** From the first query that has an embedding. */
  embeddings?: EmbeddingFollower;
  housekeeper: Housekeeper | undefined;
  settings: IndexSettings;
}

/** An index in an SQLite file. It runs on a worker, so its calls may block, but never hold a lock while they wait. */
export class SqliteStore implements Service {
  readonly #copies = new Map<string, AbortController>();
  readonly #reported = new Set<string>();
  #name: string | undefined;
  #opened: OpenFile | undefined;
  #state: Open | undefined;
  #storesLists = true;
  #hasWritten = false;

  get #open(): Open {
    if (this.#state === undefined) throw new VisualWordsError('CLOSED', 'the index is closed');
    this.#opened?.checkReadable();
    return this.#state;
  }

  explain(error: unknown): VisualWordsError {
    return explain(error, this.#name);
  }

  /** For upkeep that no call waits for. Each fault is told once. */
  readonly #report = (fault: unknown): void => {
    const { code, message } = this.explain(fault);
    if (!this.#reported.has(message))
      warn(`the upkeep of an index failed, which loses no image: ${message}`, code);
    this.#reported.add(message);
  };

  #writerOn(database: Database): Writer {
    return new Writer(database, () => this.#opened?.checkWritable(), this.#report);
  }

  #start(database: Database, writer: Writer, { settings }: Header, readOnly: boolean): void {
    // The vocabulary has filled the cache of pages, and is not read again.
    database.forgetPages();
    const rows = new Rows(database);
    const selector = new Selector(rows);
    const stored = this.#opened && new StoredLists(this.#opened.file.path, rows, settings);
    this.#state = {
      rows,
      selector,
      settings,
      writer,
      setAside: new SetAsideRows(database),
      follower: new Follower(rows, selector, settings, stored),
      housekeeper:
        stored && !readOnly && this.#storesLists
          ? new Housekeeper(rows, settings, stored, writer, this.#report)
          : undefined,
    };
  }

  async open(
    name: string | undefined,
    readOnly: boolean,
    storesLists: boolean,
  ): Promise<Header | undefined> {
    [this.#name, this.#storesLists] = [name, storesLists];
    const file = name === undefined ? name : await IndexFile.find(name);
    if (file === undefined) return undefined;
    const { database, header, frozen } = (this.#opened = OpenFile.open(file, readOnly));
    if (header === undefined) return undefined;
    if (!readOnly && !frozen) await takeTurn(() => database.tryEnableLog());
    this.#start(database, this.#writerOn(database), header, readOnly || frozen);
    return header;
  }

  async create(proposed: Header): Promise<Header> {
    const name = this.#name;
    const database = this.#opened?.database ?? new Database(name && (await locate(name)), false);
    await takeTurn(() => database.tryEnableLog());
    const file = name === undefined ? name : await IndexFile.find(name);
    this.#opened ??= file && new OpenFile(file, database);
    const writer = this.#writerOn(database);
    const header = await writer.write(() => writeHeader(database, proposed));
    this.#start(database, writer, header, false);
    if (header === proposed) await this.#open.housekeeper?.startAfresh();
    return header;
  }

  /** Commits `apply`. `count` says how many images it has added or removed. */
  async #change<T>(
    apply: (open: Open) => T,
    count: (result: T) => number,
    batched = false,
  ): Promise<T> {
    const open = this.#open;
    const result = await open.writer.write(() => apply(open), batched);
    this.#hasWritten = true;
    open.housekeeper?.noteChanges(count(result));
    return result;
  }

  put(record: ImageRecord, { expected, batched }: PutOptions): Promise<boolean> {
    const apply = ({ rows }: Open): boolean => {
      if (expected !== undefined && (rows.byId(record.id)?.revision ?? null) !== expected)
        return false;
      rows.put(record);
      return true;
    };
    return this.#change(apply, Number, batched);
  }

  remove(ids: string[]): Promise<number> {
    return this.#change(({ rows }) => ids.filter((id) => rows.remove(id)).length, Number);
  }

  removeWhere(where: Condition[]): Promise<number> {
    const passes = toFilter(where);
    return this.#change(({ rows, selector }) => {
      let removed = 0;
      // Terms have no checksum, so the row has the last word.
      for (const { id, metadata } of rows.among(selector.select(where)))
        removed += Number(passes(metadata) && rows.remove(id));
      return removed;
    }, Number);
  }

  removeIfUnchanged(entries: Pick<CurrentEntry, 'id' | 'revision'>[]): Promise<string[]> {
    return this.#change(
      ({ rows }) =>
        entries.flatMap(({ id, revision }) =>
          rows.byId(id)?.revision === revision && rows.remove(id) ? id : [],
        ),
      ({ length }) => length,
    );
  }

  move(moves: Move[], lenient: boolean): Promise<string[]> {
    return this.#change(
      ({ rows }) => rows.move(moves, lenient),
      ({ length }) => length,
    );
  }

  changeSetAside(add: SetAside[], drop: string[]): Promise<void> {
    return this.#change(
      ({ setAside }) => {
        setAside.change(add, drop);
      },
      () => 0,
    );
  }

  listSetAside(after: string): Promise<SetAside[]> {
    return Promise.resolve(this.#open.setAside.afterKey(after, PAGE));
  }

  setAsideAt(ids: string[]): Promise<SetAside[]> {
    const { setAside } = this.#open;
    return Promise.resolve([...new Set(ids)].flatMap((id) => setAside.byId(id)));
  }

  withDigest(digest: string): Promise<StoredEntry[]> {
    return Promise.resolve(this.#open.rows.withDigest(digest));
  }

  get(ids: string[]): Promise<(StoredEntry | undefined)[]> {
    return Promise.resolve(ids.map((id) => this.#open.rows.byId(id)));
  }

  load(id: string): Promise<ImageRecord | undefined> {
    const { rows } = this.#open;
    return Promise.resolve(
      rows.database.read(() => {
        const image = rows.byId(id);
        return image && rows.load(image);
      }),
    );
  }

  list(after: string, name?: VectorName, where: Condition[] = []): Promise<CurrentEntry[]> {
    const { rows, selector } = this.#open;
    return Promise.resolve(
      rows.database.read(() =>
        selector
          .afterId(after, PAGE, where)
          .map((image) => ({ ...image, vector: name && rows.vector(name, image) })),
      ),
    );
  }

  async shortlist(query: ShortlistQuery): Promise<Candidate[]> {
    const open = this.#open;
    const { rows, selector, follower, settings } = open;
    const { embedding } = query;
    if (embedding)
      open.embeddings ??= new EmbeddingFollower(rows, selector, follower, embedding.length);
    const passes = toFilter(query.where ?? []);
    for (let attempt = 1; ; attempt++) {
      const found =
        embedding && open.embeddings
          ? await open.embeddings.rank(deepened(query), embedding)
          : { byWords: await follower.rank(deepened(query)) };
      const ranking = rows.database.read(() => {
        const hasVectors = hasTable(rows.database, 'vectors');
        return rescored(settings, query, found, (key) =>
          hasVectors ? quickVector(rows.database, 'colour', key) : undefined,
        );
      });
      // An image that has gone since it was ranked may have been replaced, and must not be missed.
      // If ranking again does not find it, the replacement takes its place.
      const last = attempt === RANKING_ATTEMPTS;
      const candidates = rows.database.read(() =>
        ranking.flatMap(({ key, ...scores }, rank): Sketched | [] => {
          const image = rows.byKey(key) ?? (last ? rows.successorOf(key) : undefined);
          if (image === undefined || !passes(image.metadata)) return [];
          if (!needsVerdict(query, image.id, rank)) return { ...image, ...scores };
          const layout =
            query.view && isCurrent(image.revisions, 'layout')
              ? rows.vector('layout', image)
              : undefined;
          return { ...image, ...scores, sketch: rows.sketch(image), layout };
        }),
      );
      if (last || candidates.length === ranking.length) return verify(query, candidates);
    }
  }

  embedder(): Promise<EmbedderInfo | undefined> {
    return Promise.resolve(readSettings(this.#open.rows.database).embedder);
  }

  enterEmbedder(embedder: EmbedderInfo): Promise<EmbedderInfo> {
    return this.#change(
      ({ rows }) => writeEmbedder(rows.database, embedder),
      () => 0,
    );
  }

  statistics(): Promise<StoreStatistics> {
    const { rows, setAside, follower, embeddings } = this.#open;
    const [totals] = rows.database.run<{ images: number; features: number }>(
      'SELECT count(*) AS images, total(features) AS features FROM images',
    );
    return Promise.resolve({
      images: 0,
      features: 0,
      ...totals,
      setAside: setAside.count(),
      memoryBytes: follower.file.bytes + (embeddings?.bytes ?? 0),
      loadedEntries: follower.file.postings,
    });
  }

  preload(): Promise<void> {
    return this.#open.follower.catchUp();
  }

  async copyTo(file: string): Promise<void> {
    const { database } = this.#open.rows;
    // The copy is read through a connection of its own, and so by the index's path.
    this.#opened?.checkWritable();
    const stopper = new AbortController();
    this.#copies.set(file, stopper);
    await database
      .copyTo(await locate(file), stopper.signal)
      .finally(() => this.#copies.delete(file));
    const copy = new Database(file, false);
    try {
      // The caller syncs the draft, and deletes it after a fault.
      copy.exec('PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF');
      if (hasTable(copy, 'state')) writeSeal(copy, true);
    } finally {
      copy.close();
    }
  }

  stopCopying(file: string): Promise<void> {
    this.#copies.get(file)?.abort();
    return Promise.resolve();
  }

  flush(): Promise<void> {
    return this.#open.writer.flush();
  }

  async tidy(): Promise<void> {
    await this.#open.housekeeper?.catchUp();
  }

  async close(): Promise<void> {
    const state = this.#state;
    this.#state = undefined;
    try {
      if (state === undefined) return;
      const { rows, writer, housekeeper, follower, embeddings } = state;
      await writer.flush();
      await housekeeper?.close();
      await embeddings?.close();
      await follower.close();
      if (this.#hasWritten && this.#opened?.isInPlace() && hasResidue(rows.database))
        await writer
          .write(() => {
            wipeResidue(rows.database);
          })
          .catch(this.#report);
      await writer.close();
    } finally {
      (this.#opened ?? state?.rows.database)?.close();
    }
  }
}
