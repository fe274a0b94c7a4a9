import type { Client } from '@opensearch-project/opensearch';
import { invalid, misuse, VisualWordsError } from '../../../runtime/errors.js';
import { onAbort } from '../../../runtime/jobs.js';
import {
  custom,
  isPlainObject,
  type Setting,
  type Checked,
  whole,
} from '../../../runtime/options.js';
import { loadDependency } from '../../../runtime/package-root.js';
import { type IndexSettings, noSuchIndex, type IndexLocation } from '../store.js';
import { checkIndexName, type Credentials, parseAddress } from './address.js';
import { Cluster } from './cluster.js';
import { SERVERLESS } from './faults.js';
import {
  createIndex,
  type HeaderDocument,
  loadHeader,
  readHeaderDocument,
  versionOf,
} from './header.js';
import { OpenSearchStore } from './opensearch-store.js';
import { MOST_HITS } from './shortlist.js';

const CLIENT_PACKAGE = '@opensearch-project/opensearch';

/** No complaint shows the value, which may be a secret. */
function secretive<T>(
  expected: string,
  accepts: (value: Record<string, unknown>) => boolean,
): Setting<T | undefined> {
  return custom((value, name) => {
    if (isPlainObject(value) && accepts(value)) return value as T;
    throw misuse(TypeError, `${name} must be ${expected}`);
  });
}

export const CLUSTER_OPTIONS = {
  client: secretive<Client>(`a Client of ${CLIENT_PACKAGE}`, (value) => 'transport' in value),
  auth: secretive<Credentials>(
    '{ username, password }',
    ({ username, password }) => typeof username === 'string' && typeof password === 'string',
  ),
  shards: whole(undefined, 1, 1024, 'shards of a new index'),
  replicas: whole(undefined, 0, 100, 'replicas of a new index'),
  rescore: whole(400, 1, MOST_HITS, "score this many of the cluster's proposals exactly"),
  timeout: whole(30_000, 100, 2 ** 31 - 1, 'milliseconds for a request, and then for its retries'),
};

type Options = Checked<typeof CLUSTER_OPTIONS>;

function clientLibrary(): typeof import('@opensearch-project/opensearch') {
  try {
    return loadDependency(CLIENT_PACKAGE) as ReturnType<typeof clientLibrary>;
  } catch (cause) {
    throw new VisualWordsError(
      'NOT_FOUND',
      `an index on OpenSearch needs its client: npm install ${CLIENT_PACKAGE}`,
      { cause },
    );
  }
}

interface Route {
  shown: string;
  /** A mistyped address should fail at once, so the first request gets about one try for each node. */
  firstAttempts: number;
  open(): Cluster;
}

function checkNodes(nodes: readonly (string | URL)[], file: string): void {
  if (nodes.some((node) => new URL(node).hostname.endsWith('.aoss.amazonaws.com')))
    throw new VisualWordsError('WRONG_KIND', SERVERLESS, { file });
}

function routeTo(location: unknown, { client, auth, timeout }: Options): Route {
  if (client) {
    if (auth) throw misuse(TypeError, 'a client has its own credentials, so leave out auth');
    const name = checkIndexName(location);
    checkNodes(
      client.connectionPool.connections.map(({ url }) => url),
      name,
    );
    const firstAttempts = client.connectionPool.size + 1;
    return { shown: name, firstAttempts, open: () => new Cluster(client, name, name, timeout) };
  }
  const address = parseAddress(String(location));
  const { nodes, index, shown } = address;
  checkNodes(nodes, shown);
  return {
    shown,
    firstAttempts: nodes.length + 1,
    open() {
      const own = new (clientLibrary().Client)({
        nodes,
        auth: address.auth ?? auth,
        // That would scan megabytes for names which no reply has: users' names travel as base64.
        disablePrototypePoisoningProtection: true,
      });
      return new Cluster(own, index, shown, timeout, () => own.close());
    },
  };
}

function checkScoring({ scoring }: Pick<IndexSettings, 'scoring'>): void {
  // TF-IDF's weights depend on the whole collection, which no process sees.
  if (scoring !== 'asmk') throw invalid('scoring', "'asmk' on OpenSearch", scoring, RangeError);
}

/** The index at a URL, or the one of this name on the options' client. */
export function clusterLocation(location: unknown, options: Options): IndexLocation {
  const route = routeTo(location, options);
  const find = async (cluster: Cluster): Promise<HeaderDocument | undefined> =>
    (await versionOf(cluster, route.firstAttempts)) > 0 ? readHeaderDocument(cluster) : undefined;
  const exists = async (): Promise<boolean> => {
    const cluster = route.open();
    return (await find(cluster).finally(() => cluster.close())) !== undefined;
  };
  return {
    name: route.shown,
    exists,
    checkSettings: checkScoring,
    async connect(_, makeHeader, signal) {
      const cluster = route.open();
      const stop = onAbort(signal, () => {
        cluster.abort(signal?.reason);
      });
      try {
        let document = await find(cluster);
        if (document === undefined && makeHeader) {
          const proposed = await makeHeader();
          checkScoring(proposed.settings);
          document = await createIndex(cluster, proposed, options);
        }
        if (document === undefined) throw noSuchIndex(route.shown);
        const header = await loadHeader(cluster, document);
        return {
          store: new OpenSearchStore(cluster, document, header.settings, options.rescore),
          header,
        };
      } catch (error) {
        await cluster.close();
        throw error;
      } finally {
        stop();
      }
    },
  };
}
