// A trash folder: where files go in it, and how they come back.
import { mkdtemp } from 'node:fs/promises';
import path from 'node:path';
import { makeFolders, syncFolder } from '../../formats/files.js';
import { isInside, resolveReal, TRASH_MANIFEST } from '../../image/folder.js';
import { isHidden } from '../../image/names.js';
import { onFile, VisualWordsError } from '../../runtime/errors.js';
import { open, readFolder, realpath, rmdir } from '../../runtime/file-system.js';
import type { JobOptions } from '../../runtime/jobs.js';
import { withLock } from './lock.js';
import { appendEntry, type ManifestEntry, openManifest, writeManifest } from './manifest.js';
import { clearDraft, dropName, moveFile } from './move.js';
import { type Move, Objection } from './outcome.js';
import { foldName, lookAt, witness, type Witnessed } from './witness.js';

/** What FAT and NTFS do not allow in a name. */
const UNPORTABLE = /[<>:"|?*\\\p{Cc}]|[. ]$/gu;

const refusal = (file: string, reason: string): VisualWordsError =>
  new VisualWordsError('WRONG_KIND', reason, { file });

/** Searches pass over a trash folder, so one that holds other things must not become one. */
export async function makeTrashFolder(folder: string): Promise<void> {
  await makeFolders(folder);
  const names = (await onFile(folder, readFolder(folder))).map(({ name }) => name);
  if (names.includes(TRASH_MANIFEST)) return;
  if (!names.every((name) => isHidden(name, folder)))
    throw refusal(folder, 'it holds other files; give a new or empty folder for the trash');
  await (await onFile(folder, open(path.join(folder, TRASH_MANIFEST), 'a'))).close();
}

export class TrashFolder {
  readonly #root: string;
  readonly #manifest: string;
  readonly #taken = new Set<string>();
  #run: string | undefined;

  private constructor(root: string) {
    this.#root = root;
    this.#manifest = path.join(root, TRASH_MANIFEST);
  }

  /** No other run works in the folder until `work` is done. The entries come oldest first. */
  static async use<T>(
    folder: string,
    job: JobOptions,
    work: (trash: TrashFolder, entries: ManifestEntry[]) => Promise<T>,
  ): Promise<T> {
    const trash = new TrashFolder(await onFile(folder, realpath(folder)));
    if (!(await lookAt(trash.#manifest)))
      throw refusal(folder, `this is not a trash folder, as it has no ${TRASH_MANIFEST}`);
    return withLock(trash.#root, job, async () => work(trash, await openManifest(trash.#manifest)));
  }

  /** A file keeps its whole path, below a new folder that is named for the day. */
  async #newPlace(file: string): Promise<string> {
    if (this.#run === undefined) {
      const prefix = path.join(this.#root, `${new Date().toISOString().slice(0, 10)}-`);
      this.#run = path.basename(await onFile(this.#root, mkdtemp(prefix)));
      await syncFolder(this.#root, this.#root);
    }
    const parts = file.split(path.sep).filter(Boolean);
    const portable = parts.map((part) => part.replace(UNPORTABLE, '_')).join('/');
    let place = portable;
    for (let n = 2; this.#taken.has(foldName(place)); n++) place = `${n}/${portable}`;
    this.#taken.add(foldName(place));
    return `${this.#run}/${place}`;
  }

  /** Where an entry's file is. Neither `..` nor a link may lead out of a run's folder. */
  async #placeOf({ stored, original }: ManifestEntry): Promise<string> {
    const named = path.resolve(this.#root, stored);
    const folder = await resolveReal(path.dirname(named));
    if (folder === this.#root || !isInside(folder, this.#root))
      throw new Objection('the manifest names a file that is not among those in the trash');
    if (isInside(await resolveReal(path.dirname(original)), this.#root))
      throw new Objection('its place is now inside the trash folder');
    return path.join(folder, path.basename(named));
  }

  async #pruneAbove(place: string): Promise<void> {
    for (let up = path.dirname(place); up !== this.#root; up = path.dirname(up)) {
      const stays = await rmdir(up).then(
        () => undefined,
        () => lookAt(up),
      );
      if (stays) return;
    }
  }

  async put(source: Witnessed): Promise<{ entry: ManifestEntry; move: Move }> {
    const { file, digest } = source;
    const entry = { original: file, stored: await this.#newPlace(file), digest };
    const to = path.join(this.#root, entry.stored);
    const withdraw = await appendEntry(this.#manifest, entry);
    await moveFile(source, to, entry.stored).catch(async (error: unknown) => {
      if (!(await lookAt(to))) await withdraw();
      await this.#pruneAbove(to);
      throw error;
    });
    return { entry, move: { from: file, to } };
  }

  /** Undoes the entry's move if that was interrupted, so that the file is in one place only. */
  async settle(entry: ManifestEntry): Promise<void> {
    if ((await witness(entry.original))?.digest === entry.digest) await this.takeBack(entry);
  }

  /** Gives nothing if the file is back already, and rejects if it has to be left. */
  async takeBack(entry: ManifestEntry, signal?: AbortSignal): Promise<Move | undefined> {
    const { original: to, stored } = entry;
    const from = await this.#placeOf(entry);
    await clearDraft(from, stored);
    await clearDraft(to, stored);
    const [source, occupant] = [await witness(from, signal), await lookAt(to)];
    if (source && !occupant) {
      await moveFile(source, to, stored);
    } else if (source) {
      if ((await witness(to, signal))?.digest !== source.digest)
        throw new Objection(`something else is in its place, so it stays at ${from}`);
      await dropName(from, to);
    } else if (!occupant) {
      throw new Objection('it is no longer in the trash folder');
    }
    await this.#pruneAbove(from);
    return source && { from, to };
  }

  keepOnly(entries: readonly ManifestEntry[]): Promise<void> {
    return writeManifest(this.#manifest, entries);
  }
}
