// Writes, in bulk requests that follow one another, so that they keep their order.
import { CommitQueue, type Waiting } from '../commit-queue.js';
import { Refusal } from '../store.js';
import type { Cluster, Revision } from './cluster.js';
import { Fault, type ServerError, serverFault } from './faults.js';

export interface Operation {
  action: 'index' | 'create' | 'delete';
  key: string;
  source?: object;
  /** Only if the document is still as it was read. */
  ifStill?: Revision;
}

export interface Written extends Revision {
  /** `'conflict'` means that a `create` found its key taken, or that `ifStill` did not hold. */
  result: 'created' | 'updated' | 'deleted' | 'not_found' | 'conflict';
  /** It was sent more than once, so it may have met its own effect. */
  repeated: boolean;
}

interface ItemReply extends Partial<Omit<Written, 'repeated'>> {
  status: number;
  error?: ServerError;
}

/** Each request ends in a refresh, which makes a small segment in every shard that it touched. */
const BATCH_DELAY_MS = 500;
/** Under the 10 MB of the smallest hosted clusters, and quick to put together. */
const REQUEST_BYTES = 5 << 20;
const REQUEST_ITEMS = 1000;

function toLines({ action, key, source, ifStill }: Operation): string {
  const target = { _id: key, if_seq_no: ifStill?._seq_no, if_primary_term: ifStill?._primary_term };
  return `${JSON.stringify({ [action]: target })}\n${source ? `${JSON.stringify(source)}\n` : ''}`;
}

export class BulkWriter {
  readonly #queue = new CommitQueue<string>(BATCH_DELAY_MS, (group) => this.#commit(group));
  #requestBytes = REQUEST_BYTES;

  /** `guard` runs before every request, and may forbid it by throwing. */
  constructor(
    private readonly cluster: Cluster,
    private readonly guard?: () => Promise<unknown>,
  ) {}

  /** Resolves once the write is durable and searchable on every copy of its shard. */
  write(operation: Operation, batched = false): Promise<Written> {
    return this.#queue.push(toLines(operation), batched);
  }

  flush(): Promise<void> {
    return this.#queue.flush();
  }

  async #commit(group: Waiting<string>[]): Promise<void> {
    while (group.length > 0) {
      let [count, bytes] = [0, 0];
      for (const { change } of group.slice(0, REQUEST_ITEMS)) {
        if (count > 0 && bytes + change.length > this.#requestBytes) break;
        [count, bytes] = [count + 1, bytes + change.length];
      }
      if (await this.#deliver(group.slice(0, count))) group.splice(0, count);
      else this.#requestBytes = bytes / 2;
    }
  }

  /** Answers each of the writes, or resolves with false if together they are too large. */
  async #deliver(writes: Waiting<string>[]): Promise<boolean> {
    let open = writes;
    let faults: Fault[] = [];
    let sendings = 0;
    try {
      return await this.cluster.persist(async () => {
        faults = [];
        await this.guard?.();
        const repeated = sendings++ > 0;
        const replies = await this.#send(open);
        if (replies === undefined) return false;
        // A shard turns away all of its items or none, so sending these again keeps each key's order.
        open = open.filter((write, i) => {
          const fault = this.#answer(write, replies[i], repeated);
          return fault && faults.push(fault);
        });
        if (faults[0]) throw faults[0];
        return true;
      });
    } catch (error) {
      if (faults.length === 0) throw error;
      faults.forEach((fault, i) => open[i]?.reject(this.cluster.error(fault, Refusal)));
      return true;
    }
  }

  async #send(writes: Waiting<string>[]): Promise<ItemReply[] | undefined> {
    try {
      const { items } = await this.cluster.once<{ items: Record<string, ItemReply>[] }>({
        method: 'POST',
        path: '/_bulk',
        // The server gives up on a missing shard before the client gives up on the server.
        querystring: { refresh: true, timeout: `${Math.ceil(this.cluster.timeout / 2)}ms` },
        bulkBody: writes.map(({ change }) => change).join(''),
      });
      return items.flatMap((item) => Object.values(item));
    } catch (fault) {
      if (!(fault instanceof Fault) || fault.status !== 413) throw fault;
      return writes.length > 1 ? undefined : [{ status: 413, error: {} }];
    }
  }

  /** Gives the fault instead, if the write is worth another try. */
  #answer(
    { resolve, reject }: Waiting<string>,
    reply: ItemReply | undefined,
    repeated: boolean,
  ): Fault | undefined {
    if (reply?.status === 409) resolve({ result: 'conflict', repeated });
    else if (reply && !reply.error) resolve({ ...reply, repeated });
    else {
      const fault = serverFault(reply?.status ?? 500, reply?.error);
      if (fault.retryable) return fault;
      reject(this.cluster.error(fault, Refusal));
    }
    return undefined;
  }
}
