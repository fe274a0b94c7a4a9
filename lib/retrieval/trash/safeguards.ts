// What must hold, at the moment of its move, for a copy to go.
import path from 'node:path';
import { resolveReal, TRASH_MANIFEST } from '../../image/folder.js';
import { withinArea } from '../../image/geometry.js';
import { EncodedImage, loadImage } from '../../image/input.js';
import { isRawName } from '../../image/names.js';
import { withPicture } from '../../image/picture.js';
import { type Provenance, provenanceOf } from '../../image/provenance.js';
import { memoized } from '../../runtime/memoized.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { Companions } from './companions.js';
import type { Decision } from './decisions.js';
import { Objection } from './outcome.js';
import { areOneFile, fileKey, lookAt, witness, type Witnessed } from './witness.js';

/** Only the header matters, so the decoder may shrink the picture as far as it likes. */
const GLANCE_PIXELS = 64 * 64;

async function extraIn(file: string, signal?: AbortSignal): Promise<Provenance['extra']> {
  if (isRawName(file)) return 'raw data';
  const image = await loadImage(file, signal);
  const bytes = image instanceof EncodedImage ? image.bytes : undefined;
  return withPicture(
    image,
    { signal, workingSize: (size) => withinArea(size, GLANCE_PIXELS) },
    ({ header }) => Promise.resolve(provenanceOf(bytes, header).extra),
  );
}

export class Safeguards {
  readonly #signal: AbortSignal | undefined;
  readonly #companions: Companions;
  /** Real paths. */
  readonly #keepers = new Set<string>();
  /** The decisions whose keeper another one removes. */
  readonly #contested = new Set<Decision>();
  readonly #isTrash: (folder: string) => Promise<boolean> = memoized(
    async (folder) =>
      (await lookAt(path.join(folder, TRASH_MANIFEST))) !== undefined ||
      (path.dirname(folder) !== folder && this.#isTrash(path.dirname(folder))),
  );

  private constructor(signal?: AbortSignal) {
    this.#signal = signal;
    this.#companions = new Companions(signal);
  }

  /** Files are compared here, before any move, because a move changes the key of a hard link. */
  static async over(decisions: readonly Decision[], signal?: AbortSignal): Promise<Safeguards> {
    const guards = new Safeguards(signal);
    const keptBy = new MultiMap<string, Decision>();
    for (const decision of decisions) {
      signal?.throwIfAborted();
      const keeper = await resolveReal(decision.keep);
      guards.#keepers.add(keeper);
      keptBy.add(await fileKey(keeper), decision);
    }
    for (const decision of decisions) {
      for (const id of decision.remove) {
        signal?.throwIfAborted();
        const file = await resolveReal(id);
        for (const other of keptBy.all(await fileKey(file))) {
          if (other === decision) continue;
          guards.#contested.add(other);
          guards.#keepers.add(file);
        }
      }
    }
    return guards;
  }

  async #asJudged(file: string, judged: unknown, subject: string): Promise<Witnessed> {
    if (await this.#isTrash(path.dirname(file)))
      throw new Objection(`${subject} is in a trash folder`);
    const seen = await witness(file, this.#signal);
    if (!seen) throw new Objection(`${subject} is missing, or is not a file`);
    if (judged === undefined)
      throw new Objection(`${subject} has no digest among the group's images`);
    if (seen.digest !== judged) throw new Objection(`${subject} has changed since it was judged`);
    return seen;
  }

  /** The files to move for an id, in order, and its keeper. It objects if the id must stay. */
  async clear(id: string, decision: Decision): Promise<{ leaving: Witnessed[]; keeper: string }> {
    const { keep, digests } = decision;
    const [file, keeper] = [await resolveReal(id), await resolveReal(keep)];
    if (id === keep) throw new Objection('it is the keeper');
    if (await areOneFile(file, keeper)) throw new Objection('it is the same file as the keeper');
    if (this.#keepers.has(file)) throw new Objection('it is the keeper of another group');
    if (this.#contested.has(decision))
      throw new Objection(`another group would remove its keeper ${keep}`);
    if ((await lookAt(id))?.isSymbolicLink()) throw new Objection('it is a link, not a file');
    const copy = await this.#asJudged(file, digests.get(id), 'it');
    const kept = await this.#asJudged(keeper, digests.get(keep), `its keeper ${keep}`);
    const extra = copy.digest === kept.digest ? undefined : await extraIn(file, this.#signal);
    if (extra) throw new Objection(`it holds ${extra}, and the keeper is not identical to it`);
    const companions = await this.#companions.leavingWith(file, keeper);
    const needed = companions.find((companion) => this.#keepers.has(companion.file));
    if (needed) throw new Objection(`its companion ${needed.file} is the keeper of another group`);
    return { leaving: [...companions, copy], keeper };
  }
}
