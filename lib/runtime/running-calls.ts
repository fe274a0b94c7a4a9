import { onAbort } from './jobs.js';

/** The calls in flight on something that can be closed. */
export class RunningCalls {
  readonly #closer = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  /** It aborts as closing begins. */
  get closing(): AbortSignal {
    return this.#closer.signal;
  }

  /** Runs work that `close` waits for. */
  async track<T>(work: () => Promise<T>): Promise<T> {
    this.closing.throwIfAborted();
    const running = work();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  /** Runs work that any of the signals stops, and that `close` waits for. */
  interruptible<T>(
    signals: (AbortSignal | undefined)[],
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return this.track(async () => {
      const any = new AbortController();
      const stops = signals.map((signal) =>
        onAbort(signal, () => {
          any.abort(signal?.reason);
        }),
      );
      try {
        any.signal.throwIfAborted();
        return await work(any.signal);
      } finally {
        // Whatever a failure has left in flight stops too.
        any.abort(this.closing.reason ?? any);
        for (const stop of stops) stop();
      }
    });
  }

  /** Refuses later calls with `reason`, and resolves once the others have ended. */
  async close(reason: Error): Promise<void> {
    this.#closer.abort(reason);
    await Promise.allSettled(this.#running);
  }
}
