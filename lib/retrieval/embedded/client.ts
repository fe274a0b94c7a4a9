import { VisualWordsError } from '../../runtime/errors.js';
import { workerScript } from '../../runtime/package-root.js';
import { connectWorker } from '../../runtime/remote.js';
import type { Header, Store } from '../store.js';

/** What the index's thread does. */
export interface Service extends Store {
  /** Resolves with nothing if there is no index there yet. */
  open(file: string | undefined, readOnly: boolean): Promise<Header | undefined>;
  /** Resolves with the header that won, if another process was creating the index too. */
  create(header: Header): Promise<Header>;
}

/** Opens the index in a file, or in memory. A missing one is created only if there is `makeHeader`. */
export async function connect(
  file: string | undefined,
  readOnly: boolean,
  makeHeader?: () => Promise<Header>,
): Promise<{ store: Store; header: Header }> {
  const service = connectWorker(
    workerScript('retrieval', 'embedded', 'worker.js'),
    file,
  ) as Service;
  try {
    let header = await service.open(file, readOnly);
    if (header === undefined && makeHeader) header = await service.create(await makeHeader());
    if (header === undefined)
      throw new VisualWordsError('NOT_FOUND', 'there is no such index', { file });
    return { store: service, header };
  } catch (error) {
    await service.close();
    throw error;
  }
}
