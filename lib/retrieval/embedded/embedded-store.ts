import { VisualWordsError } from '../../runtime/errors.js';
import { type Condition, toFilter } from '../metadata.js';
import { asQuery } from '../ranking.js';
import type {
  Candidate,
  Encoded,
  Header,
  ImageRecord,
  IndexSettings,
  Move,
  ShortlistQuery,
  StoredEntry,
  StoreStatistics,
} from '../store.js';
import { needsVerdict, type Sketched, verify } from '../verify.js';
import { Database, explain } from './database.js';
import { Follower } from './follower.js';
import { Housekeeper } from './housekeeper.js';
import { IndexFile, locate } from './index-file.js';
import type { Service } from './client.js';
import { Rows } from './rows.js';
import { StoredLists } from './stored-lists.js';
import { takeTurn, Writer } from './writer.js';

const PAGE = 500;
const RANKING_ATTEMPTS = 2;

interface Open {
  rows: Rows;
  writer: Writer;
  follower: Follower;
  housekeeper: Housekeeper | undefined;
  settings: IndexSettings;
}

/** An index in an SQLite file. It runs on its own thread, so its calls are free to block. */
export class EmbeddedStore implements Service {
  #name: string | undefined;
  #file: IndexFile | undefined;
  #frozen = false;
  #database: Database | undefined;
  #state: Open | undefined;

  get #open(): Open {
    if (this.#frozen && this.#file?.hasChanged()) {
      throw new VisualWordsError(
        'BUSY',
        'another user has changed the index, which this one can follow only by opening it again',
      );
    }
    if (this.#state === undefined) throw new VisualWordsError('CLOSED', 'the index is closed');
    return this.#state;
  }

  explain(error: unknown): VisualWordsError {
    return explain(error, this.#name);
  }

  async #start(database: Database, { settings }: Header, readOnly: boolean): Promise<void> {
    if (!readOnly) await takeTurn(() => database.tryEnableLog());
    const [rows, writer] = [new Rows(database), new Writer(database)];
    const stored = this.#file && new StoredLists(this.#file.path, rows, settings);
    this.#state = {
      rows,
      settings,
      writer,
      follower: new Follower(rows, settings, stored),
      housekeeper:
        stored && !readOnly ? new Housekeeper(rows, settings, stored, writer) : undefined,
    };
  }

  async open(name: string | undefined, readOnly: boolean): Promise<Header | undefined> {
    this.#name = name;
    const file = (this.#file = name === undefined ? name : await IndexFile.find(name));
    if (file === undefined) return undefined;
    try {
      if (!file.wouldLeaveLog()) return await this.#openFile(file, readOnly);
    } catch (error) {
      // In a read-only folder, the log's files cannot be created.
      const refused = ['READ_ONLY', 'IO'].includes(this.explain(error).code);
      if (!readOnly || !refused || file.hasLoggedChanges()) throw error;
    }
    this.#frozen = true;
    return this.#openFile(file, true);
  }

  async #openFile({ path }: IndexFile, readOnly: boolean): Promise<Header | undefined> {
    this.#database?.close();
    this.#database = undefined;
    const database = (this.#database = new Database(path, readOnly, this.#frozen));
    const header = database.read(() => database.readHeader());
    if (header) await this.#start(database, header, readOnly);
    return header;
  }

  async create(proposed: Header): Promise<Header> {
    const name = this.#name;
    const database = (this.#database ??= new Database(name && (await locate(name)), false));
    const header = database.create(proposed);
    if (name !== undefined) this.#file = await IndexFile.find(name);
    await this.#start(database, header, false);
    if (header === proposed) await this.#open.housekeeper?.startAfresh();
    return header;
  }

  /** Whether the file has left its place. The log stays behind, so a moved file is given its commits. */
  #followMove(): boolean {
    const place = this.#file?.whereabouts() ?? 'in place';
    // The log of a file that has been replaced may already be its successor's.
    if (place === 'gone' && !this.#frozen) this.#database?.emptyLog();
    return place !== 'in place';
  }

  /** Commits `apply`, which returns how many images it has added or removed. */
  async #change(apply: (rows: Rows) => number, patient = false): Promise<number> {
    const { rows, writer, housekeeper } = this.#open;
    if (this.#followMove())
      throw new VisualWordsError(
        'IO',
        'the index was moved, replaced or deleted while it was open',
      );
    const count = await writer.write(() => apply(rows), patient);
    housekeeper?.noteChanges(count);
    return count;
  }

  async put(
    record: ImageRecord,
    { keepMetadata = false, patient }: Parameters<Service['put']>[1],
  ): Promise<void> {
    await this.#change((rows) => {
      rows.put(record, keepMetadata);
      return 1;
    }, patient);
  }

  remove(ids: string[]): Promise<number> {
    return this.#change((rows) => ids.filter((id) => rows.remove(id)).length);
  }

  removeWhere(where: Condition[]): Promise<number> {
    const passes = toFilter(where);
    return this.#change((rows) => {
      let removed = 0;
      for (const { id, metadata } of rows.between(0))
        removed += Number(passes(metadata) && rows.remove(id));
      return removed;
    });
  }

  async move(moves: Move[], replace: boolean): Promise<void> {
    await this.#change((rows) => {
      rows.move(moves, replace);
      return 0;
    });
  }

  get(ids: string[]): Promise<(StoredEntry | undefined)[]> {
    return Promise.resolve(ids.map((id) => this.#open.rows.byId(id)));
  }

  load(id: string): Promise<(ImageRecord & Encoded) | undefined> {
    const { rows, settings } = this.#open;
    const record = rows.database.read(() => {
      const image = rows.byId(id);
      return (
        image && {
          ...image,
          entries: rows.blob('entries', image),
          sketch: rows.blob('sketches', image),
        }
      );
    });
    return Promise.resolve(record && asQuery(record, settings));
  }

  list(after: string): Promise<StoredEntry[]> {
    return Promise.resolve(this.#open.rows.afterId(after, PAGE));
  }

  async shortlist(query: ShortlistQuery): Promise<Candidate[]> {
    const { rows, follower } = this.#open;
    const passes = toFilter(query.where ?? []);
    for (let attempt = 1; ; attempt++) {
      const ranking = await follower.rank(query);
      // An image that has gone since it was ranked may have been replaced, and must not be missed.
      // If ranking again does not settle it, the replacement takes its place.
      const last = attempt === RANKING_ATTEMPTS;
      const candidates = rows.database.read(() =>
        ranking.flatMap(({ key, score }, rank): Sketched[] => {
          const image = rows.byKey(key) ?? (last ? rows.successorOf(key) : undefined);
          if (image === undefined || !passes(image.metadata)) return [];
          return [
            {
              ...image,
              score,
              sketch: needsVerdict(query, image.id, rank)
                ? rows.blob('sketches', image)
                : undefined,
            },
          ];
        }),
      );
      if (last || candidates.length === ranking.length) return verify(query, candidates);
    }
  }

  statistics(): Promise<StoreStatistics> {
    const { rows, follower } = this.#open;
    const [totals] = rows.database.run<{ images: number; features: number }>(
      'SELECT count(*) AS images, total(features) AS features FROM images',
    );
    return Promise.resolve({
      images: 0,
      features: 0,
      ...totals,
      memoryBytes: follower.file.bytes,
      loadedEntries: follower.file.entries,
    });
  }

  preload(): Promise<void> {
    return this.#open.follower.catchUp();
  }

  async settle(): Promise<void> {
    const { writer, housekeeper } = this.#open;
    await writer.flush();
    await housekeeper?.settle();
  }

  async close(): Promise<void> {
    const state = this.#state;
    this.#state = undefined;
    await state?.writer.flush();
    await state?.housekeeper?.close();
    await state?.follower.close();
    try {
      this.#followMove();
    } finally {
      this.#database?.close();
    }
  }
}
