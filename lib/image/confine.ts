// Holds a WebAssembly decoder to what a file's header promised. The frames of a JPEG XL file can be
// larger than its picture, and of any number. This is for a decoder's own thread only.
import { runInNewContext } from 'node:vm';
import { codeOf, VisualWordsError } from '../runtime/errors.js';
import { LIMITS } from '../runtime/limits.js';
import type { Cost } from './cost.js';

interface Memory {
  buffer: ArrayBuffer;
  grow: (this: Memory, pages: number) => number;
}

declare const WebAssembly: { Memory: { prototype: Memory } };

const PAGE_BYTES = 2 ** 16;
/** Some ways of coding hold whole planes of floats, of which the header says nothing. */
const MEMORY_SLACK = 4;
/** Twenty times the usual, as the machine may be busy. */
const MS_PER_WORK = 60e-6;
const LEAST_MS = 30_000;

export function withinCost<T>(format: string, { memory, work }: Cost, decode: () => T): T {
  const { prototype } = WebAssembly.Memory;
  const { grow } = prototype;
  const tooCostly = (need: string): VisualWordsError =>
    new VisualWordsError(
      'LIMIT',
      `the ${format} image takes far more ${need} than its size explains`,
    );
  const mostBytes = Math.min(MEMORY_SLACK * memory, LIMITS.decodeBytes);
  let refusal: VisualWordsError | undefined;
  // The decoder sees an allocation that fails.
  prototype.grow = function (pages): number {
    if (this.buffer.byteLength + pages * PAGE_BYTES <= mostBytes) return grow.call(this, pages);
    throw (refusal = tooCostly('memory'));
  };
  try {
    const timeout = Math.ceil(LEAST_MS + work * MS_PER_WORK);
    return runInNewContext('decode()', { decode }, { timeout }) as T;
  } catch (error) {
    const isLate = codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw isLate ? tooCostly('time') : (refusal ?? error);
  } finally {
    prototype.grow = grow;
  }
}
