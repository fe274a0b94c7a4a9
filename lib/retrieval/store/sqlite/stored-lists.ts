// The inverted lists of full runs of images, in files beside the index, which opening maps and so
// need not build. They only repeat what the index holds: one that is missing or damaged is passed over.
import { randomUUID } from 'node:crypto';
import { constants, type Stats, statSync } from 'node:fs';
import {
  access,
  chmod,
  lchown,
  lstat,
  mkdir,
  open,
  readdir,
  rm,
  stat,
  statfs,
} from 'node:fs/promises';
import path from 'node:path';
import { FORMAT_VERSIONS } from '../../../formats/versions.js';
import { addon, release } from '../../../runtime/addon.js';
import { codeOf, onFile, VisualWordsError } from '../../../runtime/errors.js';
import { type JobOptions, runJob, URGENT } from '../../../runtime/jobs.js';
import { calls, type Lists, type ListsKind } from '../../calls.js';
import { buildLists } from '../lists.js';
import type { Rows, Run } from './rows.js';
import { hasTable, listsVersionOf } from './schema.js';

/** A file of lists, as the index knows it. */
export interface ListsRecord {
  /** It has every image with a key from `first` to `last`, and any that were removed since. */
  first: number;
  last: number;
  name: string;
  bytes: number;
  checksum: number;
  /** Of its run, when it was written. */
  fullness: number;
}

const NAME = /^[0-9a-f-]{36}\.vwl$/;
/** A file that the index does not know may be one that another process is about to record. */
const ORPHAN_AGE_MS = 600_000;
/** A file takes up to 70 MB, and must never take the room that the index itself needs. */
const LEAST_FREE_BYTES = 400e6;
const WRITTEN_PIECE_BYTES = 1 << 22;

/** Builds a run's lists from its rows, which are read before the call returns. */
export function listsOf(
  rows: Rows,
  kind: ListsKind,
  { images, features }: Run,
  job: JobOptions = {},
): Promise<Lists> {
  // An image has no more postings than features.
  return buildLists(kind, images, features, (image) => rows.postings(image), job);
}

/** Nothing if it is not there, or is on a drive that has gone. */
function lookAt(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

export class StoredLists {
  readonly #index: string;
  readonly #folder: string;
  readonly #unusable = new Set<string>();
  /** The files that have been mapped, as they were then. */
  readonly #mapped = new Map<string, Stats>();
  #hasMapped = false;
  #losses = calls().mappingLosses({});

  /** `index` is a real path. */
  constructor(
    index: string,
    private readonly rows: Rows,
    private readonly kind: ListsKind,
  ) {
    this.#index = index;
    this.#folder = `${this.#index}-lists`;
  }

  #pathOf(name: string): string {
    return path.join(this.#folder, name);
  }

  /** In the order of their keys. In format 1 the table may be missing. */
  records(): ListsRecord[] {
    const { database } = this.rows;
    if (!hasTable(database, 'lists')) return [];
    return database.run<ListsRecord>(
      'SELECT first, last, name, bytes, checksum, fullness FROM lists ORDER BY first',
    );
  }

  /** Those that this process has not found fault with. */
  usable(): ListsRecord[] {
    return this.records().filter(({ name }) => NAME.test(name) && !this.#unusable.has(name));
  }

  isThere({ name, bytes }: ListsRecord): boolean {
    return lookAt(this.#pathOf(name))?.size === bytes;
  }

  /** The lists of the images with these keys, or nothing if the file is unusable. */
  async map({ name, checksum }: ListsRecord, keys: Float64Array): Promise<Lists | undefined> {
    const file = this.#pathOf(name);
    try {
      const stats = statSync(file);
      const version = listsVersionOf(this.rows.database);
      const place = { path: path.toNamespacedPath(file), keys, version, checksum };
      const lists = await runJob(() => calls().mapLists({ ...this.kind, ...place }), URGENT);
      this.#mapped.set(name, stats);
      this.#hasMapped = true;
      return lists;
    } catch (error) {
      // Otherwise the fault is the file's, and the rows have all that it had.
      if (codeOf(error) === 'OUT_OF_MEMORY') throw error;
    }
    this.#unusable.add(name);
    return undefined;
  }

  /** One set of lists in place of several, or nothing if a file is unusable. */
  async merge(records: readonly ListsRecord[]): Promise<Lists | undefined> {
    const { rows } = this;
    const keys = rows.database.read(() => records.map(({ first, last }) => rows.keys(first, last)));
    const parts: Lists[] = [];
    try {
      for (const [i, record] of records.entries()) {
        const lists = await this.map(record, keys[i] as Float64Array);
        if (lists === undefined) return undefined;
        parts.push(lists);
      }
      return await runJob(() => calls().mergeLists({ parts }));
    } finally {
      for (const lists of parts) release(lists);
    }
  }

  /** Whether any lists that were mapped may have changed since. If so, all are to be mapped again. */
  haveChanged(): boolean {
    const losses = calls().mappingLosses({});
    let changed = losses !== this.#losses && this.#hasMapped;
    this.#losses = losses;
    for (const [name, then] of this.#mapped) {
      const now = lookAt(this.#pathOf(name));
      // A file that is deleted or replaced stays as it was for those who have it open.
      if (now === undefined && !this.records().some((record) => record.name === name))
        this.#mapped.delete(name);
      if (now?.ino !== then.ino) continue;
      changed ||= now.mtimeMs !== then.mtimeMs || now.size !== then.size;
    }
    if (changed) this.#mapped.clear();
    return changed;
  }

  /** Gives the folder, if there is one, the index's permissions. Only its owner may. */
  async copyPermissions(): Promise<void> {
    try {
      const [folder, { mode }] = await Promise.all([lstat(this.#folder), stat(this.#index)]);
      const wanted = (mode & 0o666) | ((mode & 0o444) >> 2);
      if (folder.isDirectory() && (folder.mode & 0o777) !== wanted)
        await chmod(this.#folder, wanted);
    } catch (error) {
      if (!['ENOENT', 'EPERM', 'ENOTSUP'].includes(codeOf(error) ?? '')) throw error;
    }
  }

  /** As SQLite does for its log, or one write by root would lock the owner out. Others may be refused. */
  async #copyOwner(place: string): Promise<void> {
    const { uid, gid } = await stat(this.#index);
    await lchown(place, uid, gid).catch(() => undefined);
  }

  /** Rejects if the disk has no room for a file, or the folder cannot be written to. */
  async getReady(): Promise<void> {
    const { bavail, bsize } = await statfs(this.#index);
    if (bavail * bsize < LEAST_FREE_BYTES)
      throw new VisualWordsError('DISK_FULL', 'the disk is nearly full', { file: this.#folder });
    if (await onFile(this.#folder, mkdir(this.#folder, { recursive: true }))) {
      await this.copyPermissions();
      await this.#copyOwner(this.#folder);
    }
    await onFile(this.#folder, access(this.#folder, constants.W_OK));
  }

  /** Writes a new file, which counts only once it is recorded. */
  async write(lists: Lists): Promise<Pick<ListsRecord, 'name' | 'bytes' | 'checksum'>> {
    const name = `${randomUUID()}.vwl`;
    // Nobody may write to it while it is mapped.
    const file = await open(this.#pathOf(name), 'wx', (await stat(this.#index)).mode & 0o444);
    const { head, block } = calls().serialiseLists({
      lists,
      version: FORMAT_VERSIONS['stored lists'],
    });
    try {
      await this.#copyOwner(this.#pathOf(name));
      await file.writeFile(head);
      let checksum = calls().checksum({ bytes: head, earlier: 0 });
      const buffer = new Uint8Array(WRITTEN_PIECE_BYTES);
      for (let offset = 0; offset < block.count; offset += buffer.length) {
        const piece = buffer.subarray(0, block.count - offset);
        addon().readMatrix({ matrix: block, offset, piece });
        checksum = calls().checksum({ bytes: piece, earlier: checksum });
        await file.writeFile(piece);
      }
      await file.sync();
      return { name, checksum, bytes: head.length + block.count };
    } catch (error) {
      await this.delete(name);
      throw error;
    } finally {
      release(block.handle);
      await file.close();
    }
  }

  /** Part of a commit. It declines if another process has stored some of those images first. */
  record(
    { first, last, name, bytes, checksum, fullness }: ListsRecord,
    replaced: readonly ListsRecord[],
  ): boolean {
    const inTheWay = this.records().filter((other) => other.first <= last && first <= other.last);
    if (inTheWay.some((other) => replaced.every((each) => each.name !== other.name))) return false;
    for (const each of inTheWay) this.forget(each);
    const values = [first, last, name, bytes, checksum, fullness];
    this.rows.database.run('INSERT INTO lists VALUES (?, ?, ?, ?, ?, ?)', ...values);
    return true;
  }

  /** Part of a commit. */
  forget({ name }: ListsRecord): void {
    this.rows.database.run('DELETE FROM lists WHERE name = ?', name);
  }

  /** Windows may refuse while the file is mapped; then it goes later, as an orphan. */
  async delete(name: string): Promise<void> {
    if (NAME.test(name)) await rm(this.#pathOf(name)).catch(() => undefined);
  }

  /** Deletes what a kill, or an earlier index of the same name, has left behind. */
  async deleteOrphans(leastAgeMs = ORPHAN_AGE_MS): Promise<void> {
    const known = new Set(this.records().map(({ name }) => name));
    for (const name of await readdir(this.#folder).catch(() => [])) {
      if (known.has(name)) continue;
      const stats = lookAt(this.#pathOf(name));
      if (stats && Date.now() - stats.mtimeMs > leastAgeMs) await this.delete(name);
    }
  }
}
