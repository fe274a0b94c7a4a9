import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { VisualWordsError } from '../../runtime/errors.js';
import type { Header, Store } from '../store.js';
import type { Reply, Request, Service } from './protocol.js';

/** Starts the thread that holds the SQLite connection, and calls it like a local object. */
function startService(file: string | undefined): Service {
  // The parent's flags, such as --input-type or a loader, are not meant for this script.
  const worker = new Worker(path.join(__dirname, 'worker.js'), { execArgv: [] });
  const pending = new Map<
    number,
    { resolve: (value: unknown) => void; reject: (error: Error) => void }
  >();
  let nextId = 0;
  let ended: Error | undefined;

  const end = (error: Error): void => {
    ended ??= error;
    for (const { reject } of pending.values()) reject(ended);
    pending.clear();
  };
  worker.on('error', (cause) => {
    end(new VisualWordsError('IO', `the index's thread failed: ${cause.message}`, { file, cause }));
  });
  const exited = new Promise((resolve) => worker.on('exit', resolve)).then(() => {
    end(new VisualWordsError('CLOSED', 'the index is closed'));
  });
  worker.on('message', (reply: Reply) => {
    const waiter = pending.get(reply.id);
    pending.delete(reply.id);
    // An idle index does not keep the process alive.
    if (pending.size === 0) worker.unref();
    if ('value' in reply) waiter?.resolve(reply.value);
    else waiter?.reject(new VisualWordsError(reply.fault.code, reply.fault.reason, reply.fault));
  });

  const call = (method: keyof Service, args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      if (ended) throw ended;
      worker.postMessage({ id: nextId, method, args } satisfies Request);
      pending.set(nextId++, { resolve, reject });
      worker.ref();
    });
  const close = async (): Promise<void> => {
    // The thread ends by itself, which is also what releases SQLite's files.
    await call('close', []).catch(() => undefined);
    await exited;
  };
  return new Proxy({} as Service, {
    get: (_, method: keyof Service | 'then') =>
      method === 'then'
        ? undefined
        : method === 'close'
          ? close
          : (...args: unknown[]): Promise<unknown> => call(method, args),
  });
}

/** Opens the index in a file, or in memory. A missing one is created only if there is `makeHeader`. */
export async function connect(
  file: string | undefined,
  readOnly: boolean,
  makeHeader?: () => Promise<Header>,
): Promise<{ store: Store; header: Header }> {
  const service = startService(file);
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
