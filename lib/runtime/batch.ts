import { misuse } from './errors.js';

/** Results that a slow reader may fall behind by before the work pauses. */
const BACKLOG = 64;

/**
 * Work on many items, which starts at once. Iterate it for each item's result, or await it for the
 * counts. For both, iterate first: a batch that is only awaited keeps no results, and iterating it
 * after any have passed is a `TypeError`, as is iterating twice. Leaving the iteration early stops
 * the work.
 */
export class Batch<Item, Counts> implements AsyncIterable<Item>, PromiseLike<Counts> {
  readonly #counts: Promise<Counts>;
  readonly #stopper = new AbortController();
  readonly #backlog: Item[] = [];
  #use: 'none' | 'awaited' | 'iterated' = 'none';
  #missed = false;
  #ended = false;
  #wakeReader?: () => void;
  #wakeWork?: () => void;

  /** @internal `work` updates `counts` as it goes, and calls `emit` for each item. */
  constructor(
    counts: Counts,
    work: (emit: (item: Item) => Promise<void>, stop: AbortSignal) => Promise<void>,
  ) {
    const { signal } = this.#stopper;
    this.#counts = work((item) => this.#emit(item), signal)
      .catch((error: unknown) => {
        if (!signal.aborted || error !== signal.reason) throw error;
      })
      .then(() => counts)
      .finally(() => {
        this.#ended = true;
        this.#wakeReader?.();
      });
  }

  async #emit(item: Item): Promise<void> {
    if (this.#use === 'awaited') this.#missed = true;
    else this.#backlog.push(item);
    this.#wakeReader?.();
    while (
      this.#use === 'iterated' &&
      this.#backlog.length >= BACKLOG &&
      !this.#stopper.signal.aborted
    ) {
      await new Promise<void>((resolve) => (this.#wakeWork = resolve));
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void, undefined> {
    if (this.#use === 'iterated') throw misuse(TypeError, 'a batch can be iterated only once');
    if (this.#missed)
      throw misuse(
        TypeError,
        'this batch was awaited, so its results were not kept; iterate it first, and then await its counts',
      );
    this.#use = 'iterated';
    this.#counts.catch(() => undefined);
    try {
      while (this.#backlog.length > 0 || !this.#ended) {
        if (this.#backlog.length === 0)
          await new Promise<void>((resolve) => (this.#wakeReader = resolve));
        else yield this.#backlog.shift() as Item;
        this.#wakeWork?.();
      }
    } finally {
      this.#stopper.abort();
      this.#wakeWork?.();
      await this.#counts;
    }
  }

  then<A = Counts, B = never>(
    onCounts?: ((counts: Counts) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    if (this.#use === 'none') this.#use = 'awaited';
    return this.#counts.then(onCounts, onError);
  }

  catch<B>(onError: (error: unknown) => B | PromiseLike<B>): Promise<Counts | B> {
    return this.then(undefined, onError);
  }

  finally(onEnd: () => void): Promise<Counts> {
    return this.then().finally(onEnd);
  }
}
