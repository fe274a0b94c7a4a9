// A search in two requests: the engine proposes images, and their records are fetched, to be scored
// and verified here as in any index.
import { isCurrent } from '../../../features/vectors.js';
import { overLimit } from '../../../runtime/limits.js';
import { chunks, mapAll } from '../../../runtime/streams.js';
import { toFilter } from '../metadata.js';
import { nearestAmong } from '../embeddings.js';
import { deepened, rankExactly, rescored } from '../ranking.js';
import type { Candidate, IndexSettings, ShortlistQuery } from '../store.js';
import { needsVerdict, type Sketched, verify } from '../verify.js';
import type { Cluster, SearchHit } from './cluster.js';
import {
  fieldOf,
  fromBase64,
  type ImageDocument,
  isPacked,
  keyOf,
  toEntry,
  toRecord,
} from './documents.js';
import { Fault } from './faults.js';
import { clauseCount, toExactClauses } from './filter.js';
import { votesFor } from './votes.js';

/** The defaults of index.max_result_window and indices.query.bool.max_clause_count. */
export const MOST_HITS = 10_000;
const MOST_CLAUSES = 1024;
/** Replies of about 2 MB, which the event loop parses without a stall. */
const IMAGES_PER_FETCH = 64;
const FETCHES_IN_FLIGHT = 4;

async function inBatches<T>(ids: string[], fetch: (keys: string[]) => Promise<T[]>): Promise<T[]> {
  return (await mapAll(chunks(ids.map(keyOf), IMAGES_PER_FETCH), FETCHES_IN_FLIGHT, fetch)).flat();
}

export class Shortlister {
  /** It falls if the server says that it allows fewer. */
  #clauses = MOST_CLAUSES;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: IndexSettings,
    private readonly rescore: number,
  ) {}

  async #propose(query: ShortlistQuery, size: number): Promise<string[]> {
    const bool = await toExactClauses(this.cluster, query.where);
    const reserved = 8 + clauseCount(query.where ?? []);
    return this.cluster.persist(async () => {
      const allowed = this.#clauses;
      if (allowed < 2 * reserved)
        throw new Fault('LIMIT', "the conditions are too many for the server's max_clause_count");
      try {
        const { hits } = await this.cluster.searchOnce({
          query: { bool: { should: votesFor(query, this.settings, allowed - reserved) } },
          // The engine adds up votes three times as fast if it may neither filter nor skip meanwhile.
          post_filter: query.where?.length ? { bool } : undefined,
          track_total_hits: true,
          size,
          docvalue_fields: ['id'],
        });
        return (hits.hits ?? []).map((hit) => fieldOf(hit, 'id'));
      } catch (fault) {
        const limit = Number(/maxClauseCount is set to (\d+)/.exec((fault as Fault).message)?.[1]);
        if (!(limit < allowed)) throw fault;
        this.#clauses = limit;
        throw new Fault('LIMIT', (fault as Fault).message, true);
      }
    });
  }

  async #fetchRecords(values: string[], { embedding, view }: ShortlistQuery): Promise<SearchHit[]> {
    const { hits } = await this.cluster.search({
      query: { ids: { values } },
      size: values.length,
      docvalue_fields: [
        'entry',
        'entries',
        'colour',
        ...(embedding ? ['embedding'] : []),
        ...(view ? ['layout'] : []),
      ],
    });
    return hits.hits ?? [];
  }

  async find(query: ShortlistQuery): Promise<Candidate[]> {
    const { embedding } = query;
    if (query.postings.length === 0 && embedding === undefined) return [];
    const ids = await this.#propose(query, Math.min(MOST_HITS, Math.max(this.rescore, query.top)));
    if (query.top > MOST_HITS && ids.length >= MOST_HITS)
      throw overLimit('hits', query.top, MOST_HITS, this.cluster.shown);

    // An image may have been replaced between two requests, by one that the conditions exclude.
    const passes = toFilter(query.where ?? []);
    const fetched = await inBatches(ids, async (keys) =>
      (await this.#fetchRecords(keys, query)).map((hit) => ({
        entry: toEntry(fieldOf(hit, 'entry')),
        hit,
        histogram: fromBase64(fieldOf(hit, 'colour')),
        embedding: fromBase64(fieldOf(hit, 'embedding')),
      })),
    );
    const images = fetched
      .filter(({ entry }) => passes(entry.metadata))
      .sort((a, b) => (a.entry.id < b.entry.id ? -1 : 1));
    const entriesAt = (key: number): Uint8Array =>
      fromBase64(images[key] && fieldOf(images[key].hit, 'entries'));
    const byWords = await rankExactly(
      this.settings,
      embedding ? { ...query, top: Infinity } : deepened(query),
      images.keys(),
      entriesAt,
    );
    // The engine cannot search the embeddings, so they only rescore what its words propose.
    const embedded = images.flatMap((image, key) =>
      isCurrent(image.entry.revisions, 'embedding') ? { key, embedding: image.embedding } : [],
    );
    const cosines = embedding && (await nearestAmong(embedded, embedding));
    const ranking = rescored(this.settings, query, { byWords, cosines }, (key) =>
      isCurrent(images[key]?.entry.revisions, 'colour') ? images[key]?.histogram : undefined,
    );
    const sketched = ranking.flatMap(({ key, ...scores }, rank): Sketched | [] => {
      if (images[key] === undefined) return [];
      const { entry, hit } = images[key];
      if (!needsVerdict(query, entry.id, rank)) return { ...entry, ...scores };
      const hasLayout = isCurrent(entry.revisions, 'layout');
      const layout = hasLayout ? fromBase64(fieldOf(hit, 'layout')) : undefined;
      return { ...entry, ...scores, sketch: entriesAt(key), layout };
    });
    const complete = await this.#withPlainSketches(sketched);
    return verify(
      query,
      complete.filter(({ metadata }) => passes(metadata)),
    );
  }

  /** An image from before format 3 has its sketch in its source, which takes a further request. */
  async #withPlainSketches(candidates: Sketched[]): Promise<Sketched[]> {
    const ids = candidates.flatMap(({ id, sketch }) => (sketch && !isPacked(sketch) ? id : []));
    const documents = await inBatches(ids, (keys) =>
      this.cluster.read<ImageDocument>(keys, ['entry', 'entries', 'sketch', 'layout']),
    );
    const sources = new Map(ids.map((id, i) => [id, documents[i]?._source]));
    return candidates.flatMap((candidate) => {
      if (!sources.has(candidate.id)) return candidate;
      const [{ score, colour, likeness }, source] = [candidate, sources.get(candidate.id)];
      if (source === undefined) return [];
      const { vectors, ...record } = toRecord(source);
      const layout = isCurrent(record.revisions, 'layout') ? vectors.layout : undefined;
      return { ...record, postings: undefined, score, colour, likeness, layout };
    });
  }
}
