// The settings and the vocabulary, kept as documents of the index itself so that they go wherever it does.
import type { EmbedderInfo } from '../../../features/embedder.js';
import { stringifySettings } from '../../../formats/json.js';
import { mapAll } from '../../../runtime/streams.js';
import { checkVersion } from '../../../formats/versions.js';
import type { Header, IndexSettings } from '../store.js';
import { BulkWriter } from './bulk.js';
import type { Cluster } from './cluster.js';
import { digest, FORMAT_VERSION, fromBase64, INDEX_DEFINITION, toBase64 } from './documents.js';
import { Fault } from './faults.js';

/** An image's key has no colon. */
const HEADER_KEY = 'header:';
const EMBEDDER_KEY = 'embedder:';
const PIECE_BYTES = 3 << 16;
const PIECES_IN_FLIGHT = 16;

export interface HeaderDocument {
  settings: string;
  /** The digest of the model, which also names its pieces. */
  model: string;
  pieces: number;
}

export interface Layout {
  shards?: number;
  replicas?: number;
}

interface Mapping {
  _meta?: Record<string, unknown>;
  _source?: { enabled?: boolean; includes?: string[]; excludes?: string[] };
}

type Mappings = Record<string, { mappings?: Mapping }>;

const pieceKeys = ({ model, pieces }: HeaderDocument): string[] =>
  Array.from({ length: pieces }, (_, i) => `model:${model}:${i}`);

/** The format version of the index, or 0 if the server has none. One that is not ours is refused. */
export function versionOf(cluster: Cluster, mostAttempts?: number): Promise<number> {
  return cluster.persist(async () => {
    let found: Mappings;
    try {
      found = await cluster.once({ method: 'GET', path: '/_mapping' });
    } catch (fault) {
      if (fault instanceof Fault && fault.code === 'NOT_FOUND') return 0;
      throw fault;
    }
    const [first, second] = Object.values(found);
    const version = first?.mappings?._meta?.['visual-words'];
    if (second) throw new Fault('WRONG_KIND', 'this alias names several indexes; give one of them');
    if (typeof version !== 'number')
      throw new Fault(
        'WRONG_KIND',
        'this is not a visual-words index; choose a name that is not yet taken',
      );
    const { enabled = true, includes = [], excludes = [] } = first?.mappings?._source ?? {};
    if (!enabled || includes.length + excludes.length > 0) {
      throw new Fault(
        'WRONG_KIND',
        'its mapping does not keep the whole _source; delete the index, and change the template that made it so',
      );
    }
    checkVersion('OpenSearch index', version, cluster.shown);
    return version;
  }, mostAttempts);
}

/** Brings the index to this format version, in one request that any number of processes may make. */
export async function migrate(cluster: Cluster): Promise<void> {
  if ((await versionOf(cluster)) === FORMAT_VERSION) return;
  const body = INDEX_DEFINITION.mappings;
  await cluster.persist(() => cluster.once({ method: 'PUT', path: '/_mapping', body }));
}

/** Nothing if the creation of the index has not been finished. */
export async function readHeaderDocument(cluster: Cluster): Promise<HeaderDocument | undefined> {
  return (await cluster.read<HeaderDocument>([HEADER_KEY]))[0]?._source;
}

/** Refuses an index that has been deleted, or made anew, since `expected` was read from it. */
export async function checkUnchanged(cluster: Cluster, expected: HeaderDocument): Promise<void> {
  const found = await readHeaderDocument(cluster);
  if (found?.model === expected.model && found.settings === expected.settings) return;
  throw cluster.error({
    code: 'SETTINGS_MISMATCH',
    message: 'the index has been replaced by one with other settings; open it again',
  });
}

export async function readEmbedder(cluster: Cluster): Promise<EmbedderInfo | undefined> {
  const [found] = await cluster.read<{ embedder: EmbedderInfo }>([EMBEDDER_KEY]);
  return found?._source.embedder;
}

/** It has a document of its own, as it may come later. The first to arrive is everyone's. */
export async function writeEmbedder(
  cluster: Cluster,
  writer: BulkWriter,
  embedder: EmbedderInfo,
): Promise<EmbedderInfo> {
  await writer.write({ action: 'create', key: EMBEDDER_KEY, source: { embedder } });
  return (await readEmbedder(cluster)) ?? embedder;
}

export async function loadHeader(cluster: Cluster, document: HeaderDocument): Promise<Header> {
  const pieces = await mapAll(pieceKeys(document), PIECES_IN_FLIGHT, async (key) =>
    fromBase64((await cluster.read<{ piece: string }>([key]))[0]?._source.piece),
  );
  // The model has a checksum of its own, which a missing piece fails.
  return { settings: JSON.parse(document.settings) as IndexSettings, model: Buffer.concat(pieces) };
}

function define(cluster: Cluster, { shards, replicas }: Layout): Promise<void> {
  const { settings, mappings } = INDEX_DEFINITION;
  const body = {
    settings: { ...settings, number_of_shards: shards, number_of_replicas: replicas },
    mappings,
  };
  return cluster.persist(async () => {
    try {
      await cluster.once({ method: 'PUT', path: '', body });
    } catch (fault) {
      if (!/resource_already_exists/.test((fault as Fault).message)) throw fault;
    }
  });
}

/** Any number of processes may do this at once. The first header to arrive is everyone's. */
export async function createIndex(
  cluster: Cluster,
  { settings, model }: Header,
  layout: Layout,
): Promise<HeaderDocument | undefined> {
  await define(cluster, layout);
  if ((await versionOf(cluster)) === 0) return undefined;
  const writer = new BulkWriter(cluster);
  const own = {
    settings: stringifySettings(settings),
    model: digest(model),
    pieces: Math.ceil(model.length / PIECE_BYTES),
  };
  await mapAll(pieceKeys(own).entries(), PIECES_IN_FLIGHT, ([i, key]) => {
    const piece = toBase64(model.subarray(i * PIECE_BYTES, (i + 1) * PIECE_BYTES));
    return writer.write({ action: 'index', key, source: { piece } });
  });
  await writer.write({ action: 'create', key: HEADER_KEY, source: own });
  const winner = await readHeaderDocument(cluster);
  if (winner?.model !== own.model)
    await Promise.all(pieceKeys(own).map((key) => writer.write({ action: 'delete', key })));
  return winner;
}
