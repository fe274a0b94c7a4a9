// Calls to an object that lives on a worker thread.
import { parentPort, Worker } from 'node:worker_threads';
import { type ErrorCode, VisualWordsError } from './errors.js';

interface Request {
  id: number;
  method: string;
  args: unknown[];
}

type Reply = { id: number } & (
  { value: unknown } | { fault: { code: ErrorCode; reason: string; file?: string } }
);

interface Warning {
  warning: string;
  code: ErrorCode;
}

interface Closable {
  close(): Promise<void>;
}

/** Starts a script that calls `serve`. While idle, its thread does not keep the process alive. */
export function connectWorker(script: string, file?: string): Closable {
  // The parent's flags, such as --input-type or a loader, are not meant for this script.
  const worker = new Worker(script, { execArgv: [] });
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
    end(new VisualWordsError('IO', `a worker thread failed: ${cause.message}`, { file, cause }));
  });
  const exited = new Promise((resolve) => worker.on('exit', resolve)).then(() => {
    end(new VisualWordsError('CLOSED', 'it has been closed', { file }));
  });
  worker.on('message', (reply: Reply | Warning) => {
    if ('warning' in reply) {
      process.emitWarning(reply.warning, 'VisualWordsWarning', reply.code);
      return;
    }
    const waiter = pending.get(reply.id);
    pending.delete(reply.id);
    if (pending.size === 0) worker.unref();
    if ('value' in reply) waiter?.resolve(reply.value);
    else waiter?.reject(new VisualWordsError(reply.fault.code, reply.fault.reason, reply.fault));
  });

  const call = (method: string, args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      if (ended) throw ended;
      worker.postMessage({ id: nextId, method, args } satisfies Request);
      pending.set(nextId++, { resolve, reject });
      worker.ref();
    });
  const close = async (): Promise<void> => {
    // A thread that has failed has nothing left to close.
    const closing = ended ? undefined : call('close', []);
    // The thread ends by itself, which is also what releases its files.
    await Promise.allSettled([closing]);
    worker.ref();
    await exited;
    await closing;
  };
  return new Proxy({} as Closable, {
    get: (_, method: string) =>
      method === 'then'
        ? undefined
        : method === 'close'
          ? close
          : (...args: unknown[]): Promise<unknown> => call(method, args),
  });
}

/** On a worker: has the thread that started it emit a process warning. */
export function warn(warning: string, code: ErrorCode): void {
  parentPort?.postMessage({ warning, code } satisfies Warning);
}

/** `movable` names the memory of a result that may be handed over, not copied. */
export function serve(
  service: Closable,
  explain: (error: unknown) => VisualWordsError,
  movable?: (value: unknown) => ArrayBuffer[],
): void {
  const answer = async ({ id, method, args }: Request): Promise<void> => {
    let reply: Reply;
    try {
      reply = {
        id,
        value: await (service[method as 'close'] as (...args: unknown[]) => Promise<unknown>)(
          ...args,
        ),
      };
    } catch (error) {
      const { code, reason, file } = explain(error);
      reply = { id, fault: { code, reason, file } };
    }
    parentPort?.postMessage(reply, 'value' in reply ? movable?.(reply.value) : undefined);
    if (method === 'close') parentPort?.close();
  };
  parentPort?.on('message', (request: Request) => void answer(request));
}
