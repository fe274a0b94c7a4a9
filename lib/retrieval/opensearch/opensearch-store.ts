import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../../runtime/streams.js';
import type { Condition } from '../metadata.js';
import { asQuery } from '../ranking.js';
import type {
  Candidate,
  Encoded,
  ImageRecord,
  IndexSettings,
  Move,
  ShortlistQuery,
  Store,
  StoredEntry,
  StoreStatistics,
} from '../store.js';
import { BulkWriter, type Operation } from './bulk.js';
import type { Cluster, SearchHit } from './cluster.js';
import {
  fieldOf,
  type ImageDocument,
  keyOf,
  RECORD_FIELDS,
  toClauses,
  toDocument,
  toEntry,
  toRecord,
} from './documents.js';
import { checkUnchanged, type HeaderDocument } from './header.js';
import { moveImages } from './moves.js';
import { Shortlister } from './shortlist.js';

const PAGE = 1000;
const CLOSING_PATIENCE_MS = 700;

/** An index on a cluster. It holds nothing of the images, so any number of processes may share it. */
export class OpenSearchStore implements Store {
  readonly #writer: BulkWriter;
  readonly #shortlister: Shortlister;
  /** Those that writes wait for before they join the queue. */
  #reads = Promise.resolve();

  constructor(
    private readonly cluster: Cluster,
    private readonly header: HeaderDocument,
    private readonly settings: IndexSettings,
    rescore: number,
  ) {
    // The server would answer a write to a deleted index by creating a bare one.
    this.#writer = new BulkWriter(cluster, () => checkUnchanged(cluster, header));
    this.#shortlister = new Shortlister(cluster, settings, rescore);
  }

  async put(
    record: ImageRecord,
    { keepMetadata, patient }: Parameters<Store['put']>[1],
  ): Promise<void> {
    const reading = keepMetadata ? this.get([record.id]) : undefined;
    if (reading) this.#reads = Promise.allSettled([this.#reads, reading]).then(() => undefined);
    const { metadata } = (reading && (await reading)[0]) ?? record;
    const source = toDocument({ ...record, metadata });
    await this.#writer.write({ action: 'index', key: keyOf(record.id), source }, patient);
  }

  async #delete(targets: Pick<Operation, 'key' | 'ifStill'>[]): Promise<number> {
    const results = await Promise.all(
      targets.map((target) => this.#writer.write({ action: 'delete', ...target })),
    );
    return results.filter(({ result, repeated }) => result === 'deleted' || repeated).length;
  }

  async remove(ids: string[]): Promise<number> {
    let removed = 0;
    for (const some of chunks(ids, PAGE))
      removed += await this.#delete(some.map((id) => ({ key: keyOf(id) })));
    return removed;
  }

  async #page(where: Condition[], after: string, field: keyof ImageDocument): Promise<SearchHit[]> {
    const { hits } = await this.cluster.search({
      query: { bool: toClauses(where) },
      sort: ['id'],
      search_after: [after],
      size: PAGE,
      docvalue_fields: [field],
      seq_no_primary_term: true,
    });
    return hits.hits ?? [];
  }

  async removeWhere(where: Condition[]): Promise<number> {
    for (let [removed, after] = [0, '']; ;) {
      const page = await this.#page(where, after, 'id');
      if (page.length === 0) return removed;
      removed += await this.#delete(
        page.map((hit) => ({ key: keyOf((after = fieldOf(hit, 'id'))), ifStill: hit })),
      );
    }
  }

  move(moves: Move[], replace: boolean): Promise<void> {
    return moveImages(this.cluster, this.#writer, moves, replace);
  }

  async get(ids: string[]): Promise<(StoredEntry | undefined)[]> {
    const found = await this.cluster.read<ImageDocument>(ids.map(keyOf), ['entry']);
    return found.map((each) => each && toEntry(each._source.entry));
  }

  async load(id: string): Promise<(ImageRecord & Encoded) | undefined> {
    const [found] = await this.cluster.read<ImageDocument>([keyOf(id)], RECORD_FIELDS);
    return found && asQuery(toRecord(found._source), this.settings);
  }

  async list(after: string): Promise<StoredEntry[]> {
    return (await this.#page([], after, 'entry')).map((hit) => toEntry(fieldOf(hit, 'entry')));
  }

  async shortlist(query: ShortlistQuery): Promise<Candidate[]> {
    const finding = this.#shortlister.find(query);
    // If the index has been replaced, that explains whatever else goes wrong.
    finding.catch(() => undefined);
    await checkUnchanged(this.cluster, this.header);
    return finding;
  }

  async statistics(): Promise<StoreStatistics> {
    const { hits, aggregations } = await this.cluster.search({
      query: { bool: toClauses() },
      size: 0,
      track_total_hits: true,
      aggs: { features: { sum: { field: 'features' } } },
    });
    return {
      images: hits.total?.value ?? 0,
      features: aggregations?.features?.value ?? 0,
      memoryBytes: 0,
      loadedEntries: 0,
    };
  }

  preload(): Promise<void> {
    return Promise.resolve();
  }

  async settle(): Promise<void> {
    await this.#reads;
    await this.#writer.flush();
  }

  async close(): Promise<void> {
    // Only the writes of batches that were stopped are left, and those are not worth a long wait.
    await Promise.race([
      this.#writer.flush(),
      sleep(CLOSING_PATIENCE_MS, undefined, { ref: false }),
    ]);
    await this.cluster.close();
  }
}
