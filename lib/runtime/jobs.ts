import { addon, release, type Started } from './addon.js';
import { codeOf, MISUSE, VisualWordsError } from './errors.js';
import { instance } from './options.js';

/** How far a stage of the work has come. */
export interface Progress {
  stage: string;
  done: number;
  /** Absent when it is not known, as for a stream. */
  total?: number;
  /** From topic models: of the words given their topics, for each word. */
  logLikelihood?: number;
}

/** What every long call takes. */
export interface JobOptions {
  /** Aborting stops the work and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** If it throws, the work stops and rejects with that error. */
  onProgress?: (progress: Progress) => void;
}

export const JOB_OPTIONS = {
  signal: instance('an AbortSignal', (value) => value instanceof AbortSignal),
  onProgress: instance(
    'a function',
    (value): value is (progress: Progress) => void => typeof value === 'function',
  ),
};

const PROGRESS_INTERVAL_MS = 100;

// One listener a signal, however many calls share it: Node warns of a leak from the eleventh.
const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/** Calls `listener` when the signal aborts, unless the returned function is called first. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal === undefined) return () => undefined;
  if (signal.aborted) listener();
  const known = watchers.get(signal);
  const listeners = known ?? new Set();
  if (known === undefined) {
    watchers.set(signal, listeners);
    signal.addEventListener(
      'abort',
      () => {
        for (const each of listeners) each();
      },
      { once: true },
    );
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Settles as `work` does, or rejects as soon as the signal aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, () => {
      reject(signal.reason as Error);
    });
    void work.then(resolve, reject).finally(stop);
  });
}

const urgentSignals = new WeakSet<AbortSignal>();

/** All work under this signal goes ahead of other work, as someone is waiting for its answer. */
export function makeUrgent(signal: AbortSignal): AbortSignal {
  urgentSignals.add(signal);
  return signal;
}

export function isUrgent(signal: AbortSignal | undefined): boolean {
  return signal !== undefined && urgentSignals.has(signal);
}

/** For urgent work that nobody can abort. */
export const URGENT: JobOptions = { signal: makeUrgent(new AbortController().signal) };

/** Runs a call of the core that is no job. */
export function runNow<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw publicError(error);
  }
}

function publicError(error: unknown): unknown {
  const code = codeOf(error);
  if (error instanceof RangeError) return Object.assign(error, { code: MISUSE });
  if (code !== 'DAMAGED' && code !== 'OUT_OF_MEMORY') return error;
  return new VisualWordsError(code, (error as Error).message);
}

/** Starts a native job and awaits it. Progress is reported only if the job is given a `stage`. */
export async function runJob<T>(
  start: () => Started<T>,
  { signal, onProgress }: JobOptions = {},
  stage?: string,
): Promise<T> {
  signal?.throwIfAborted();
  const { promise, job } = runNow(start);
  if (isUrgent(signal)) addon().hurry({ job });
  const report = (done: number): void => {
    if (stage !== undefined) onProgress?.({ stage, done, total: 1 });
  };
  let timer: NodeJS.Timeout | undefined;
  const watched = new Promise<T>((resolve, reject) => {
    promise.then(resolve, (error: unknown) => {
      reject(publicError(error));
    });
    if (stage === undefined || onProgress === undefined) return;
    timer = setInterval(() => {
      try {
        report(addon().progress({ job }));
      } catch (error) {
        reject(error);
      }
    }, PROGRESS_INTERVAL_MS);
  });
  try {
    const result = await abortable(watched, signal);
    report(1);
    return result;
  } finally {
    clearInterval(timer);
    addon().cancel({ job });
    release(job);
  }
}
