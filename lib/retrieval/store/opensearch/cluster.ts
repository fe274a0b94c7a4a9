// Requests to one index of a cluster. An answer is complete, or else it is an error.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@opensearch-project/opensearch';
import { VisualWordsError } from '../../../runtime/errors.js';
import { onAbort } from '../../../runtime/jobs.js';
import { isPlainObject } from '../../../runtime/options.js';
import { Fault, itemFault, type ServerError, serverFault, toFault } from './faults.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Below the index's own, unless `atRoot`. */
  path: string;
  atRoot?: boolean;
  querystring?: Record<string, unknown>;
  body?: Record<string, unknown>;
  bulkBody?: string;
}

/** Which writing of a document was read. */
export interface Revision {
  _seq_no: number;
  _primary_term: number;
}

export interface Found<Source> extends Revision {
  _id: string;
  _source: Source;
}

export interface SearchHit extends Revision {
  fields: Record<string, string[] | undefined>;
}

export interface SearchReply {
  timed_out: boolean;
  _shards: { total: number; successful: number; failures?: { reason: ServerError }[] };
  hits: { hits?: SearchHit[]; total?: { value: number } };
  aggregations?: Record<string, { value: number } | undefined>;
}

const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 2000;
const MISSING_SHARDS = { type: 'partial_results', reason: 'not every shard has answered' };

function whole<Reply extends SearchReply>(reply: Reply): Reply {
  const { total, successful, failures } = reply._shards;
  if (successful < total) throw serverFault(503, failures?.[0]?.reason ?? MISSING_SHARDS);
  if (reply.timed_out)
    throw new Fault('UNAVAILABLE', 'the search was cut short by a time-out', true);
  return reply;
}

export class Cluster {
  readonly #closer = new AbortController();

  /** `shown` names the index in errors. `timeout` bounds a request, and then its retries. */
  constructor(
    private readonly client: Pick<Client, 'transport'>,
    private readonly index: string,
    readonly shown: string,
    readonly timeout: number,
    private readonly closeClient?: () => Promise<unknown>,
  ) {}

  error(
    { code, message }: Pick<Fault, 'code' | 'message'>,
    Kind = VisualWordsError,
  ): VisualWordsError {
    return new Kind(code, message, { file: this.shown });
  }

  /** One request to one node, which the client then avoids if it has failed. It rejects with a `Fault`. */
  async once<Reply>({ path, atRoot, ...request }: Request): Promise<Reply> {
    this.#closer.signal.throwIfAborted();
    const sent = this.client.transport.request(
      { ...request, path: atRoot ? path : `/${this.index}${path}` },
      { requestTimeout: this.timeout, maxRetries: 0 },
    );
    const stop = onAbort(this.#closer.signal, () => {
      sent.abort();
    });
    try {
      const body: unknown = (await sent).body;
      if (isPlainObject(body)) return body as Reply;
      throw new Fault('WRONG_KIND', 'the server does not answer as OpenSearch does');
    } catch (error) {
      throw toFault(error);
    } finally {
      stop();
    }
  }

  /** Repeats `attempt`, with ever longer pauses, while its `Fault` may pass. */
  async persist<T>(attempt: () => Promise<T>, mostAttempts = Infinity): Promise<T> {
    let deadline: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (fault) {
        const { signal } = this.#closer;
        signal.throwIfAborted();
        if (!(fault instanceof Fault)) throw fault;
        deadline ??= performance.now() + this.timeout;
        if (!fault.retryable || failures + 1 >= mostAttempts || performance.now() >= deadline)
          throw this.error(fault);
        const pause = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** failures);
        await sleep(pause * (0.5 + Math.random() / 2), undefined, { signal }).catch(
          () => undefined,
        );
      }
    }
  }

  /** Fields come from doc values only, so that no hit's large source is unpacked. */
  async searchOnce(body: Record<string, unknown>): Promise<SearchReply> {
    const reply = await this.once<SearchReply>({
      method: 'POST',
      path: '/_search',
      querystring: { allow_partial_search_results: false, timeout: `${this.timeout}ms` },
      body: { stored_fields: '_none_', track_total_hits: false, ...body },
    });
    return whole(reply);
  }

  search(body: Record<string, unknown>): Promise<SearchReply> {
    return this.persist(() => this.searchOnce(body));
  }

  /** The sources of all documents that a query finds, in pages, as they were at the first. */
  async *snapshot<Source>(
    body: Record<string, unknown>,
  ): AsyncGenerator<Source[], void, undefined> {
    type Page = SearchReply & { _scroll_id: string };
    const scroll = '5m';
    const ask = (request: Request, mostAttempts?: number): Promise<Page> =>
      this.persist(async () => whole(await this.once<Page>(request)), mostAttempts);
    const next = { atRoot: true, path: '/_search/scroll' };
    let page = await ask({
      method: 'POST',
      path: '/_search',
      querystring: { scroll, allow_partial_search_results: false },
      body: { ...body, sort: ['_doc'] },
    });
    try {
      while (page.hits.hits?.length) {
        yield (page.hits.hits as unknown as Found<Source>[]).map(({ _source }) => _source);
        // A second try would skip the page whose reply was lost.
        page = await ask(
          { ...next, method: 'POST', body: { scroll, scroll_id: page._scroll_id } },
          1,
        );
      }
    } finally {
      // Otherwise it expires by itself.
      const body = { scroll_id: page._scroll_id };
      await Promise.allSettled([this.once({ ...next, method: 'DELETE', body })]);
    }
  }

  /** The latest state of documents, with only the given fields, or with all. */
  async read<Source>(ids: string[], fields?: string[]): Promise<(Found<Source> | undefined)[]> {
    if (ids.length === 0) return [];
    return this.persist(async () => {
      const { docs } = await this.once<{
        docs: (Found<Source> & { found?: boolean; error?: ServerError })[];
      }>({
        method: 'POST',
        path: '/_mget',
        querystring: fields && { _source_includes: fields.join() },
        body: { ids },
      });
      return docs.map((doc) => {
        if (doc.error) throw itemFault(doc.error);
        return doc.found === true ? doc : undefined;
      });
    });
  }

  /** Ends the requests in flight, and all later ones, with this reason. */
  abort(reason: unknown): void {
    this.#closer.abort(reason);
  }

  async close(): Promise<void> {
    this.abort(new VisualWordsError('CLOSED', 'the index is closed'));
    await this.closeClient?.();
  }
}
