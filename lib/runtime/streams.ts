import { type AnyIterable, derived, interruptible } from './interruptible.js';
import { abortable } from './jobs.js';

export type { AnyIterable };

export function isIterable(value: unknown): value is AnyIterable<unknown> {
  return (
    typeof value === 'object' &&
    value !== null &&
    (Symbol.iterator in value || Symbol.asyncIterator in value)
  );
}

const ignore = (): void => undefined;

/**
 * Maps a source with up to `width` items in hand, and yields the results in order. A result is
 * yielded when it is ready, even if the source has nothing more yet. If the source throws, the
 * results of its earlier items come first. An abort, or leaving early, releases the source.
 */
export async function* mapInOrder<T, R>(
  source: AnyIterable<T>,
  width: number,
  map: (item: T) => Promise<R>,
  signal?: AbortSignal,
): AsyncGenerator<R, void, undefined> {
  const items = interruptible(source, signal);
  const results: Promise<R>[] = [];
  const state = { ended: false, abandoned: false };
  let wakeReader = ignore;
  let wakeFeeder = ignore;

  const add = (result: Promise<R>): void => {
    result.catch(ignore);
    results.push(result);
    wakeReader();
  };
  const feed = async (): Promise<void> => {
    for await (const item of items) {
      if (!state.abandoned) add(map(item));
      while (results.length >= width && !state.abandoned)
        await new Promise<void>((resolve) => (wakeFeeder = resolve));
      if (state.abandoned) return;
    }
  };

  signal?.throwIfAborted();
  void feed()
    .catch((error: unknown) => {
      add(Promise.reject(error as Error));
    })
    .finally(() => {
      state.ended = true;
      wakeReader();
    });
  try {
    while (results.length > 0 || !state.ended) {
      const first = results[0];
      if (first === undefined) {
        await abortable(new Promise<void>((resolve) => (wakeReader = resolve)), signal);
        continue;
      }
      const result = await abortable(first, signal);
      void results.shift();
      wakeFeeder();
      yield result;
    }
  } finally {
    state.abandoned = true;
    void items.return();
    wakeFeeder();
  }
}

/** Maps all the items, `width` at a time. */
export async function mapAll<T, R>(
  items: AnyIterable<T>,
  width: number,
  map: (item: T) => Promise<R>,
  signal?: AbortSignal,
): Promise<R[]> {
  const results: R[] = [];
  for await (const result of mapInOrder(items, width, map, signal)) results.push(result);
  return results;
}

export function* chunks<T>(items: readonly T[], size: number): Generator<T[], void, undefined> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** The first item of a source, and a source that still has all of them. */
export async function peek<T>(
  source: AnyIterable<T>,
  signal?: AbortSignal,
): Promise<[T | undefined, AnyIterable<T>]> {
  if (Array.isArray(source)) return [source[0] as T | undefined, source];
  const items = interruptible(source, signal);
  const first = await items.next();
  const again = derived(items, async function* (rest) {
    if (first.done !== true) yield first.value;
    yield* rest;
  });
  return [first.done === true ? undefined : first.value, again];
}

export async function collect<T>(items: AnyIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
