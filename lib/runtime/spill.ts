import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import path from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { onFile } from './errors.js';
import { mapInOrder } from './streams.js';

/** Values parked in a temporary file, to be read back in order as often as needed. */
export class Spill<T> implements AsyncIterable<T> {
  readonly #file: FileHandle;
  readonly #folder: string;
  readonly #places: { position: number; length: number }[] = [];
  #end = 0;

  private constructor(file: FileHandle, folder: string) {
    this.#file = file;
    this.#folder = folder;
  }

  /** The file has no name once it is open, so not even a kill leaves it behind. */
  static async create<T>(folder: string): Promise<Spill<T>> {
    const name = path.join(folder, `.visual-words-${randomUUID()}`);
    const file = await onFile(folder, open(name, 'ax+', 0o600));
    await rm(name);
    return new Spill(file, folder);
  }

  get length(): number {
    return this.#places.length;
  }

  /** Must be awaited before the next call. */
  async add(value: T): Promise<void> {
    const bytes = serialize(value);
    await onFile(this.#folder, this.#file.appendFile(bytes));
    this.#places.push({ position: this.#end, length: bytes.length });
    this.#end += bytes.length;
  }

  [Symbol.asyncIterator](): AsyncGenerator<T, void, undefined> {
    return this.spread(Infinity);
  }

  /** Up to `most` of the values, evenly spread. */
  spread(most: number): AsyncGenerator<T, void, undefined> {
    const share = Math.min(1, most / this.length);
    const places = this.#places.filter(
      (_, i) => Math.floor((i + 1) * share) > Math.floor(i * share),
    );
    return mapInOrder(places, 3, async ({ position, length }) => {
      const bytes = Buffer.allocUnsafeSlow(length);
      await onFile(this.#folder, this.#file.read(bytes, 0, length, position));
      return deserialize(bytes) as T;
    });
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
