// Reading that can be ended at any moment. A generator cannot: its return() waits behind a stalled next().
import { onAbort } from './jobs.js';

export type AnyIterable<T> = Iterable<T> | AsyncIterable<T>;

type Step<T> = IteratorResult<T, unknown>;

interface Cursor<T> {
  next(): Promise<Step<T>>;
  release(): Promise<unknown>;
}

export interface Interruptible<T> extends AsyncIterable<T> {
  next(): Promise<Step<T>>;
  /** Releases the source and ends a waiting `next`, without waiting for either. */
  return(): Promise<Step<T>>;
}

interface NodeStream {
  destroy(): void;
  httpVersionMajor?: number;
  method?: unknown;
  socket?: unknown;
}

const DONE = { done: true, value: undefined } as const;

function isNodeStream(source: object): source is NodeStream {
  return 'pipe' in source && 'destroy' in source && typeof source.destroy === 'function';
}

function destroy(stream: NodeStream): void {
  // As in Node's own pipelines, a server's request gives up its socket first, so it can be answered.
  if (stream.httpVersionMajor === 1 && typeof stream.method === 'string') stream.socket = null;
  stream.destroy();
}

async function* awaitEach<T>(source: Iterable<T>): AsyncGenerator<T, void, undefined> {
  for (const item of source) yield await item;
}

function openWebStream<T>(stream: ReadableStream<T>): Cursor<T> {
  const reader = stream.getReader();
  return {
    async next() {
      let step: Step<T> = DONE;
      try {
        return (step = await reader.read());
      } finally {
        if (step.done === true) reader.releaseLock();
      }
    },
    release() {
      const cancelled = reader.cancel();
      reader.releaseLock();
      return cancelled;
    },
  };
}

function open<T>(source: AnyIterable<T>): Cursor<T> {
  if (source instanceof ReadableStream) return openWebStream(source as ReadableStream<T>);
  const iterator: AsyncIterator<T, unknown> =
    Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : awaitEach(source);
  return {
    next: async () => iterator.next(),
    release: async () => {
      if (isNodeStream(source)) destroy(source);
      return iterator.return?.();
    },
  };
}

/** The items of a source. An abort releases it at once, even if it has stalled, and `next` rejects. */
export function interruptible<T>(source: AnyIterable<T>, signal?: AbortSignal): Interruptible<T> {
  const cursor = open(source);
  let ended = false;
  let endWait: ((step: Step<T>) => void) | undefined;
  const stop = (): void => {
    // Whoever stops has a reason of their own to report, and the source's last words would hide it.
    if (!ended) cursor.release().catch(() => undefined);
    ended = true;
    endWait?.(DONE);
  };
  const unwatch = onAbort(signal, stop);
  const items: Interruptible<T> = {
    [Symbol.asyncIterator]: () => items,
    async next() {
      let step: Step<T> = DONE;
      try {
        if (!ended)
          step = await new Promise<Step<T>>((resolve, reject) => {
            endWait = resolve;
            cursor.next().then(resolve, reject);
          });
      } finally {
        if (step.done === true) {
          ended = true;
          unwatch();
        }
      }
      signal?.throwIfAborted();
      return step;
    },
    return() {
      stop();
      unwatch();
      return Promise.resolve(DONE);
    },
  };
  return items;
}

/** Items that `generate` makes from those of `inner`. Leaving them releases `inner` at once. */
export function derived<T, R>(
  inner: Interruptible<T>,
  generate: (items: AsyncIterable<T>) => AsyncGenerator<R, void, undefined>,
): AsyncIterableIterator<R> {
  const results = generate(inner);
  const items: AsyncIterableIterator<R> = {
    [Symbol.asyncIterator]: () => items,
    next: () => results.next(),
    return: () => inner.return().then(() => results.return()),
  };
  return items;
}
