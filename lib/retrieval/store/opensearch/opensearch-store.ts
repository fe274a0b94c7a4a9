import { setTimeout as sleep } from 'node:timers/promises';
import type { EmbedderInfo } from '../../../features/embedder.js';
import type { VectorName } from '../../../features/kinds.js';
import { chunks } from '../../../runtime/streams.js';
import { type Condition, toFilter } from '../metadata.js';
import type {
  Candidate,
  CurrentEntry,
  ImageRecord,
  IndexSettings,
  Move,
  PutOptions,
  SetAside,
  ShortlistQuery,
  Store,
  StoredEntry,
  StoreStatistics,
} from '../store.js';
import { BulkWriter, type Operation } from './bulk.js';
import type { Cluster } from './cluster.js';
import { copyToFile } from './copy.js';
import {
  fieldOf,
  fromBase64,
  type ImageDocument,
  keyOf,
  parseRevision,
  RECORD_FIELDS,
  revisionOf,
  setAsideKeyOf,
  toDocument,
  toEntry,
  toRecord,
  toSetAside,
  toSetAsideDocument,
} from './documents.js';
import { PAGE, pagesOf, toClauses } from './filter.js';
import {
  checkUnchanged,
  type HeaderDocument,
  migrate,
  readEmbedder,
  writeEmbedder,
} from './header.js';
import { moveImages } from './moves.js';
import { Shortlister } from './shortlist.js';

const CLOSING_PATIENCE_MS = 700;
const ALL_SET_ASIDE = { exists: { field: 'setAsideKey' } };

/** An index on a cluster. It holds nothing of the images, so any number of processes may share it. */
export class OpenSearchStore implements Store {
  readonly #writer: BulkWriter;
  readonly #shortlister: Shortlister;
  readonly #copies = new Map<string, AbortController>();
  #migrated = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly header: HeaderDocument,
    private readonly settings: IndexSettings,
    rescore: number,
  ) {
    this.#writer = new BulkWriter(cluster, async () => {
      // The server would answer a write to a deleted index by creating a bare one.
      await checkUnchanged(cluster, header);
      if (!this.#migrated) await migrate(cluster);
      this.#migrated = true;
    });
    this.#shortlister = new Shortlister(cluster, settings, rescore);
  }

  async put(record: ImageRecord, { expected, batched }: PutOptions): Promise<boolean> {
    const [key, source] = [keyOf(record.id), toDocument(record)];
    const { result, repeated } = await this.#writer.write(
      {
        action: expected === null ? 'create' : 'index',
        key,
        source,
        ifStill: typeof expected === 'string' ? parseRevision(expected) : undefined,
      },
      batched,
    );
    if (result !== 'conflict' || !repeated) return result !== 'conflict';
    const [there] = await this.cluster.read<ImageDocument>([key], ['entry']);
    return there?._source.entry === source.entry;
  }

  /** Resolves with whether each was there. One whose reply was lost counts as deleted. */
  #delete(targets: Pick<Operation, 'key' | 'ifStill'>[]): Promise<boolean[]> {
    return Promise.all(
      targets.map(async (target) => {
        const { result, repeated } = await this.#writer.write({ action: 'delete', ...target });
        return result === 'deleted' || repeated;
      }),
    );
  }

  async remove(ids: string[]): Promise<number> {
    let removed = 0;
    for (const some of chunks(ids, PAGE))
      removed += (await this.#delete(some.map((id) => ({ key: keyOf(id) })))).filter(
        Boolean,
      ).length;
    return removed;
  }

  async removeIfUnchanged(entries: Pick<CurrentEntry, 'id' | 'revision'>[]): Promise<string[]> {
    const deleted = await this.#delete(
      entries.map(({ id, revision }) => ({ key: keyOf(id), ifStill: parseRevision(revision) })),
    );
    return entries.flatMap(({ id }, i) => (deleted[i] ? id : []));
  }

  async #setAside(query: object, after: string): Promise<SetAside[]> {
    const { hits } = await this.cluster.search({
      query,
      // Format 1 has no such field.
      sort: [{ setAsideKey: { unmapped_type: 'keyword' } }],
      search_after: [after],
      size: PAGE,
      docvalue_fields: ['entry'],
    });
    return (hits.hits ?? []).map((hit) => toSetAside(fieldOf(hit, 'entry')));
  }

  listSetAside(after: string): Promise<SetAside[]> {
    return this.#setAside(ALL_SET_ASIDE, after);
  }

  async setAsideAt(ids: string[]): Promise<SetAside[]> {
    const found: SetAside[] = [];
    const query = { terms: { setAsideId: ids.map(keyOf) } };
    for (;;) {
      const page = await this.#setAside(query, found.at(-1)?.key ?? '');
      found.push(...page);
      if (page.length < PAGE) return found;
    }
  }

  async changeSetAside(add: SetAside[], drop: string[]): Promise<void> {
    await Promise.all(
      add.map((record) =>
        this.#writer.write({
          action: 'index',
          key: setAsideKeyOf(record.key),
          source: toSetAsideDocument(record),
        }),
      ),
    );
    await this.#delete(drop.map((key) => ({ key: setAsideKeyOf(key) })));
  }

  async removeWhere(where: Condition[]): Promise<number> {
    for (let [removed, after] = [0, '']; ;) {
      const page = await this.list(after, undefined, where);
      const last = page.at(-1);
      if (last === undefined) return removed;
      removed += (await this.removeIfUnchanged(page)).length;
      after = last.id;
    }
  }

  move(moves: Move[], lenient: boolean): Promise<string[]> {
    return moveImages(this.cluster, this.#writer, moves, lenient);
  }

  async get(ids: string[]): Promise<(StoredEntry | undefined)[]> {
    const found = await this.cluster.read<ImageDocument>(ids.map(keyOf), ['entry']);
    return found.map((each) => each && toEntry(each._source.entry));
  }

  async withDigest(digest: string): Promise<StoredEntry[]> {
    const query = { term: { digest } };
    const { hits } = await this.cluster.search({ query, size: PAGE, docvalue_fields: ['entry'] });
    return (hits.hits ?? []).map((hit) => toEntry(fieldOf(hit, 'entry')));
  }

  async load(id: string): Promise<ImageRecord | undefined> {
    const [found] = await this.cluster.read<ImageDocument>([keyOf(id)], RECORD_FIELDS);
    return found && toRecord(found._source);
  }

  async list(after: string, name?: VectorName, where: Condition[] = []): Promise<CurrentEntry[]> {
    const passes = toFilter(where);
    for await (const page of pagesOf(this.cluster, toClauses(where), after, name && [name])) {
      const entries = page
        .map((hit) => ({
          ...toEntry(fieldOf(hit, 'entry')),
          revision: revisionOf(hit),
          vector: name && name in hit.fields ? fromBase64(fieldOf(hit, name)) : undefined,
        }))
        .filter(({ metadata }) => passes(metadata));
      if (entries.length > 0) return entries;
    }
    return [];
  }

  async shortlist(query: ShortlistQuery): Promise<Candidate[]> {
    const finding = this.#shortlister.find(query);
    // If the index has been replaced, that explains whatever else goes wrong.
    finding.catch(() => undefined);
    await checkUnchanged(this.cluster, this.header);
    return finding;
  }

  embedder(): Promise<EmbedderInfo | undefined> {
    return readEmbedder(this.cluster);
  }

  enterEmbedder(embedder: EmbedderInfo): Promise<EmbedderInfo> {
    return writeEmbedder(this.cluster, this.#writer, embedder);
  }

  async statistics(): Promise<StoreStatistics> {
    const count = { size: 0, track_total_hits: true };
    const aggs = { features: { sum: { field: 'features' } } };
    const [images, setAside] = await Promise.all([
      this.cluster.search({ ...count, query: { bool: toClauses() }, aggs }),
      this.cluster.search({ ...count, query: ALL_SET_ASIDE }),
    ]);
    return {
      images: images.hits.total?.value ?? 0,
      features: images.aggregations?.features?.value ?? 0,
      setAside: setAside.hits.total?.value ?? 0,
      memoryBytes: 0,
      loadedEntries: 0,
    };
  }

  preload(): Promise<void> {
    return Promise.resolve();
  }

  async copyTo(file: string): Promise<void> {
    const stopper = new AbortController();
    this.#copies.set(file, stopper);
    await copyToFile(this.cluster, this.header, file, stopper.signal).finally(() =>
      this.#copies.delete(file),
    );
  }

  stopCopying(file: string): Promise<void> {
    this.#copies.get(file)?.abort();
    return Promise.resolve();
  }

  flush(): Promise<void> {
    return this.#writer.flush();
  }

  tidy(): Promise<void> {
    return Promise.resolve();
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
