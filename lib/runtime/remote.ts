// Calls to objects that live on a worker thread.
import { parentPort, Worker } from 'node:worker_threads';
import { type ErrorCode, VisualWordsError } from './errors.js';

interface Request {
  id: number;
  /** Which of the thread's objects is meant. */
  target: number;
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

const LEAVE = null;

const closed = (file?: string): Error =>
  new VisualWordsError('CLOSED', 'it has been closed', { file });

interface Waiter {
  resolve: (value: unknown) => void;
  reject: (error: Error) => void;
  file: string | undefined;
}

/** Runs a script that calls `serve`, until its last object is closed. While idle, it does not keep the process alive. */
export class Thread {
  readonly #worker: Worker;
  readonly #exited: Promise<void>;
  readonly #pending = new Map<number, Waiter>();
  #nextId = 0;
  #objects = 0;
  #leaving = false;
  #fault: ((file?: string) => Error) | undefined;

  constructor(script: string) {
    // The parent's flags, such as --input-type or a loader, are not meant for this script.
    const worker = (this.#worker = new Worker(script, { execArgv: [] }));
    worker.on('error', (cause) => {
      const reason = `a worker thread failed: ${cause.message}`;
      this.#end((file) => new VisualWordsError('IO', reason, { file, cause }));
    });
    this.#exited = new Promise((resolve) => worker.on('exit', resolve)).then(() => {
      this.#end(closed);
    });
    worker.on('message', (reply: Reply | Warning) => {
      this.#receive(reply);
    });
    worker.unref();
  }

  get objects(): number {
    return this.#objects;
  }

  get isUsable(): boolean {
    return !this.#leaving && this.#fault === undefined;
  }

  #end(fault: (file?: string) => Error): void {
    this.#fault ??= fault;
    for (const { reject, file } of this.#pending.values()) reject(this.#fault(file));
    this.#pending.clear();
  }

  #receive(reply: Reply | Warning): void {
    if ('warning' in reply) {
      process.emitWarning(reply.warning, 'VisualWordsWarning', reply.code);
      return;
    }
    const waiter = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if (this.#pending.size === 0 && !this.#leaving) this.#worker.unref();
    if ('value' in reply) waiter?.resolve(reply.value);
    else waiter?.reject(new VisualWordsError(reply.fault.code, reply.fault.reason, reply.fault));
  }

  #call(request: Omit<Request, 'id'>, file: string | undefined): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#fault) throw this.#fault(file);
      this.#worker.postMessage({ id: this.#nextId, ...request } satisfies Request);
      this.#pending.set(this.#nextId++, { resolve, reject, file });
      this.#worker.ref();
    });
  }

  async #close(target: number, file: string | undefined): Promise<void> {
    try {
      // A thread that has failed has nothing left to close.
      if (!this.#fault) await this.#call({ target, method: 'close', args: [] }, file);
    } finally {
      if (--this.#objects === 0) {
        this.#leaving = true;
        this.#worker.postMessage(LEAVE);
        this.#worker.ref();
        await this.#exited;
      }
    }
  }

  /** Another object on this thread. `file` names it in errors. */
  connect(file?: string): Closable {
    const target = this.#nextId++;
    let closing: Promise<void> | undefined;
    this.#objects++;
    const call = (method: string, args: unknown[]): Promise<unknown> =>
      method === 'close'
        ? (closing ??= this.#close(target, file))
        : closing
          ? Promise.reject(closed(file))
          : this.#call({ target, method, args }, file);
    return new Proxy({} as Closable, {
      get: (_, method: string) =>
        method === 'then'
          ? undefined
          : (...args: unknown[]): Promise<unknown> => call(method, args),
    });
  }
}

/** On a worker: has the thread that started it emit a process warning. */
export function warn(warning: string, code: ErrorCode): void {
  parentPort?.postMessage({ warning, code } satisfies Warning);
}

/** `make` gives each new object. `movable` names the memory of a result that may be handed over, not copied. */
export function serve<Service extends Closable>(
  make: () => Service,
  explain: (error: unknown, service: Service) => VisualWordsError,
  movable?: (value: unknown) => ArrayBuffer[],
): void {
  const services = new Map<number, Service>();
  const answer = async ({ id, target, method, args }: Request): Promise<void> => {
    const service = services.get(target) ?? make();
    if (method === 'close') services.delete(target);
    else services.set(target, service);
    let reply: Reply;
    try {
      reply = {
        id,
        value: await (service[method as 'close'] as (...args: unknown[]) => Promise<unknown>)(
          ...args,
        ),
      };
    } catch (error) {
      const { code, reason, file } = explain(error, service);
      reply = { id, fault: { code, reason, file } };
    }
    parentPort?.postMessage(reply, 'value' in reply ? movable?.(reply.value) : undefined);
  };
  parentPort?.on('message', (request: Request | typeof LEAVE) => {
    if (request === LEAVE) parentPort?.close();
    else void answer(request);
  });
}
