/**
 * The index on an OpenSearch cluster. It needs the package `@opensearch-project/opensearch`.
 *
 * @module visual-words/opensearch
 */
import type { Client } from '@opensearch-project/opensearch';
import { BUILD_OPTIONS, type BuildOptions } from './retrieval/build.js';
import { type BuiltIndex, ImageIndex, type IndexSource } from './retrieval/image-index.js';
import { OPEN_OPTIONS, type OpenOptions } from './retrieval/open.js';
import { CLUSTER_OPTIONS, clusterLocation } from './retrieval/store/opensearch/location.js';
import { pick, checkOptions } from './runtime/options.js';

export interface ClusterOptions {
  /** A client of your own, for signed requests or a private authority. The index is then given by its name. It is left open. */
  client?: Client;
  /** For a URL that has no credentials of its own. */
  auth?: { username: string; password: string };
  /** Shards of a new index. Without it, the cluster decides. */
  shards?: number;
  /** Replicas of a new index. Without it, the cluster decides. */
  replicas?: number;
  /** How many of the cluster's proposals a search scores exactly, or `top` if that is more. */
  rescore?: number;
  /** Milliseconds that a request may take, and for which one that fails is then tried again. */
  timeout?: number;
}

/**
 * Opens an index on a cluster, or creates it, as `ImageIndex.open` does in a file.
 *
 * @param location - `http[s]://HOST:PORT/NAME`. Several nodes are separated by commas.
 * @example
 * const index = await openIndex('http://localhost:9200/photos', { shards: 4 });
 * await index.addAll('photos/');
 * const hits = await index.search('query.jpg');
 */
export async function openIndex(
  location: string | URL,
  options: OpenOptions & ClusterOptions = {},
): Promise<ImageIndex> {
  const all = checkOptions({ ...OPEN_OPTIONS, ...CLUSTER_OPTIONS }, options);
  return ImageIndex.openAt(clusterLocation(location, all), pick(OPEN_OPTIONS, options));
}

/** Creates an index on a cluster with a vocabulary that is learned from its first images, as `ImageIndex.build` does. */
export async function buildIndex(
  location: string | URL,
  source: IndexSource,
  options?: Omit<BuildOptions, 'path'> & ClusterOptions,
): Promise<BuiltIndex> {
  const all = checkOptions({ ...BUILD_OPTIONS, ...CLUSTER_OPTIONS }, options);
  return ImageIndex.buildAt(clusterLocation(location, all), source, all);
}
