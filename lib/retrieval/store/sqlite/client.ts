import path from 'node:path';
import { isTaken } from '../../../formats/files.js';
import { type Header, noSuchIndex, type IndexLocation, type Store } from '../store.js';
import { leastBusyThread } from './threads.js';

/** What the index's thread does. */
export interface Service extends Store {
  /** Resolves with nothing if there is no index there yet. */
  open(
    file: string | undefined,
    readOnly: boolean,
    storesLists: boolean,
  ): Promise<Header | undefined>;
  /** Resolves with the header that won, if another process was creating the index too. */
  create(header: Header): Promise<Header>;
}

/** A file, or memory if there is none. */
export function sqliteLocation(
  file: string | undefined,
  { storesLists = true } = {},
): IndexLocation {
  return {
    name: file,
    file,
    folder: file && path.dirname(file),
    exists: async () => file !== undefined && isTaken(file),
    async connect(readOnly, makeHeader) {
      const service = leastBusyThread().connect(file) as Service;
      try {
        let header = await service.open(file, readOnly, storesLists);
        if (header === undefined && makeHeader) header = await service.create(await makeHeader());
        if (header === undefined) throw noSuchIndex(file);
        return { store: service, header };
      } catch (error) {
        await service.close();
        throw error;
      }
    },
  };
}
