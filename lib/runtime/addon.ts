import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { fileError, toError, VisualWordsError } from './errors.js';
import { loadDependency, packagePath } from './package-root.js';

/** An object that lives in the native core. */
export interface Handle<Kind extends string = string> {
  readonly kind?: Kind;
}

/** What a native call that takes time returns; see `runJob`. */
export interface Started<T> {
  promise: Promise<T>;
  job: Handle<'job'>;
}

export interface NativeMatrix {
  handle: Handle<'matrix'>;
  count: number;
  dims: number;
  floats: boolean;
}

/** How the native core runs in this process. */
export interface RuntimeInfo {
  /** The thread budget. */
  threads: number;
  threading: 'openmp' | 'threads';
  /** The instruction set in use, by Highway's name for it. */
  simd: string;
  /** All that this CPU could use, best first. */
  simdTargets: string[];
}

interface Piece {
  matrix: NativeMatrix;
  offset: number;
  piece: Uint8Array;
}

interface RuntimeCalls {
  configure(args: { threads: number; decodes: number }): void;
  setThreads(args: { threads: number }): void;
  describe(args: object): RuntimeInfo;
  release(args: { handle: Handle }): void;
  detach(args: { buffer: ArrayBufferLike }): void;
  cancel(args: { job: Handle<'job'> }): void;
  hurry(args: { job: Handle<'job'> }): void;
  progress(args: { job: Handle<'job'> }): number;
  acquireDecodeSlot(args: { urgent: boolean }): Promise<void>;
  releaseDecodeSlot(args: object): void;
  acquireAllSlots(args: object): Promise<number>;
  releaseAllSlots(args: object): void;
  createMatrix(args: { count: number; dims: number; floats: boolean }): NativeMatrix;
  writeMatrix(args: Piece): void;
  readMatrix(args: Piece): void;
}

/** Node 20 counts the cores that a container can see, not the share of them that it may use. */
function usableCores(): number {
  try {
    const [quota, period] = readFileSync('/sys/fs/cgroup/cpu.max', 'utf8').split(' ').map(Number);
    return Math.min(availableParallelism(), Math.ceil(Number(quota) / Number(period)) || Infinity);
  } catch {
    // Most systems have no such file, and the quota only tunes a default.
    return availableParallelism();
  }
}

function load(): RuntimeCalls {
  let calls: RuntimeCalls;
  try {
    calls = (loadDependency('node-gyp-build') as (root: string) => RuntimeCalls)(
      path.dirname(packagePath('prebuilds')),
    );
  } catch (cause) {
    const { syscall, path: file, message } = toError(cause) as NodeJS.ErrnoException;
    // Such as a lack of file descriptors, which no other binary would mend.
    if (syscall !== undefined && file !== undefined) throw fileError(cause, file);
    throw new VisualWordsError(
      'NO_BINARY',
      `visual-words has no binary that loads on ${process.platform}-${process.arch} (${message.split('\n')[0] ?? ''}). ` +
        'If node_modules came from another system, install again on this one. ' +
        `To build it, with GCC 16 or Clang 20, make and Python, run: npm run build:addon --prefix "${packagePath()}"`,
      { cause },
    );
  }
  // Decodes run on libuv's pool, which must keep a thread for the file system.
  const pool = Number(process.env.UV_THREADPOOL_SIZE) || 4;
  calls.configure({ threads: usableCores(), decodes: Math.max(1, Math.floor(pool) - 1) });
  return calls;
}

let loaded: RuntimeCalls | undefined;

/** The native module, loaded on first use. */
export function addon(): RuntimeCalls {
  return (loaded ??= load());
}

/** The accessor of the calls that a stage adds to the native module. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters
export function callsOf<Calls>(): () => Calls {
  return addon as () => Calls;
}

/** Frees a native object now, or when the last job that uses it ends. */
export function release(handle: Handle): void {
  addon().release({ handle });
}

/**
 * Frees arrays now, which must be the library's own. Left to the garbage collector, they would bring
 * on several full collections a second. One that shares its buffer is left alone.
 */
export function discard(arrays: (ArrayBufferView | undefined)[]): void {
  for (const array of arrays) {
    if (array && array.byteLength > 0 && array.byteLength === array.buffer.byteLength)
      addon().detach({ buffer: array.buffer });
  }
}
