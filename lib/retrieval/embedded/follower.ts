import { type NativeMatrix, release } from '../../runtime/addon.js';
import { runJob } from '../../runtime/jobs.js';
import { createMatrix } from '../../runtime/matrix.js';
import { calls, type InvertedFile } from '../calls.js';
import { type Metadata, toFilter } from '../metadata.js';
import { entryBytes, type Ranked, rankIn, stageEntries } from '../ranking.js';
import type { IndexSettings, ShortlistQuery } from '../store.js';
import type { Keyed, Rows } from './rows.js';

/** One step of loading, which becomes one segment. */
const STEP_FEATURES = 6_000_000;
const STEP_IMAGES = 32_768;
const PAGE = 512;
const NO_METADATA: Metadata = {};

/**
 * Keeps the inverted lists in memory in step with the file, whichever process changed it.
 * Keys only grow, so new images are those past the last key; removals have a log.
 */
export class Follower {
  #file: InvertedFile;
  /** Reused from step to step, since fresh memory costs more than filling it. */
  #staging: NativeMatrix | undefined;
  #lastKey = 0;
  #lastRemoval: number;
  #caughtUp: Promise<void> = Promise.resolve();
  readonly #metadata = new Map<number, Metadata>();
  readonly #rows: Rows;
  readonly #settings: IndexSettings;

  constructor(rows: Rows, settings: IndexSettings) {
    this.#rows = rows;
    this.#settings = settings;
    this.#file = calls().createInvertedFile(settings);
    this.#lastRemoval = rows.lastRemoval();
  }

  get file(): InvertedFile {
    return this.#file;
  }

  /** Resolves once every change that was committed before the call is in memory. */
  catchUp(): Promise<void> {
    const run = async (): Promise<void> => {
      try {
        while (await this.#step());
      } finally {
        if (this.#staging) release(this.#staging.handle);
        this.#staging = undefined;
      }
    };
    return (this.#caughtUp = this.#caughtUp.then(run, run));
  }

  #stage(entries: number): NativeMatrix {
    if (this.#staging && this.#staging.count >= entries) return this.#staging;
    if (this.#staging) release(this.#staging.handle);
    this.#staging = undefined;
    return (this.#staging = createMatrix(
      Math.ceil(1.01 * entries),
      entryBytes(this.#settings),
      false,
    ));
  }

  #nextImages(): { images: Keyed[]; features: number; more: boolean } {
    const images: Keyed[] = [];
    let features = 0;
    for (;;) {
      const page = this.#rows.afterKey(images.at(-1)?.key ?? this.#lastKey, PAGE);
      for (const image of page) {
        images.push(image);
        features += image.features;
        if (features >= STEP_FEATURES || images.length >= STEP_IMAGES)
          return { images, features, more: true };
      }
      if (page.length < PAGE) return { images, features, more: false };
    }
  }

  #removedKeys(): number[] {
    const logged = this.#rows.removedSince(this.#lastRemoval);
    if (logged) return logged;
    const present = this.#rows.keys();
    return [...this.#metadata.keys()].filter((key) => !present.has(key));
  }

  /** Applies the next changes, and resolves with whether there may be more. */
  async #step(): Promise<boolean> {
    const step = this.#rows.database.read(() => {
      const removed = this.#removedKeys();
      const { images, features, more } = this.#nextImages();
      if (removed.length === 0 && images.length === 0) return undefined;
      // An image has no more entries than features.
      const matrix = this.#stage(features);
      const ends = stageEntries(matrix, images, (image) => this.#rows.blob('entries', image));
      return { removed, images, more, matrix, ends, lastRemoval: this.#rows.lastRemoval() };
    });
    if (step === undefined) return false;

    const { removed, images, ends } = step;
    const change = {
      file: this.#file.handle,
      removed: Float64Array.from(removed),
      added: Float64Array.from(images, ({ key }) => key),
      ends,
    };
    this.#file = await runJob(() => calls().changeInvertedFile({ ...change, rows: step.matrix }));
    release(change.file);
    for (const key of removed) this.#metadata.delete(key);
    for (const { key, metadata } of images)
      this.#metadata.set(key, Object.keys(metadata).length === 0 ? NO_METADATA : metadata);
    this.#lastKey = images.at(-1)?.key ?? this.#lastKey;
    this.#lastRemoval = step.lastRemoval;
    return step.more;
  }

  async rank(query: ShortlistQuery): Promise<Ranked[]> {
    const { where } = query;
    await this.catchUp();
    let allowed: Float64Array | undefined;
    if (where && where.length > 0) {
      const passes = toFilter(where);
      const keys: number[] = [];
      this.#metadata.forEach((metadata, key) => passes(metadata) && keys.push(key));
      allowed = Float64Array.from(keys);
    }
    return rankIn(this.#file, query, allowed);
  }

  async close(): Promise<void> {
    await this.#caughtUp.catch(() => undefined);
    release(this.#file.handle);
  }
}
