// The files that belong to a picture by their names: RAW twins, sidecars and live photos' videos.
import path from 'node:path';
import { isImageName, isRawName } from '../../image/names.js';
import { onFile } from '../../runtime/errors.js';
import { readFolder } from '../../runtime/file-system.js';
import { memoized } from '../../runtime/memoized.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { Objection } from './outcome.js';
import { areOneFile, foldName, lookAt, witness, type Witnessed } from './witness.js';

const VIDEO = /\.(mov|mp4)$/;
const SIDECAR = /\.(xmp|aae|json|pp3|dop)$/;
/** Google Takeout cuts "supplemental-metadata" short, and describes `a(1).jpg` in `a.jpg(1).json`. */
const TAKEOUT = /^(.+)(\.[a-z]\w{2,3})(?:\.s[a-z-]*)?(\(\d+\))?\.json$/;
const APPLE_DOUBLE = '._';

const stemOf = (name: string): string => path.parse(name).name;

/** The names or stems of the files that a file of this folded name would accompany. */
function claimsOf(name: string): string[] {
  if (name.startsWith(APPLE_DOUBLE)) return [];
  if (!(isRawName(name) || VIDEO.test(name) || SIDECAR.test(name))) return [];
  return [stemOf(name), name.replace(TAKEOUT, '$1$3$2')];
}

const keysOf = (name: string): string[] => [name, stemOf(name)];

interface Listing {
  /** By what they claim. */
  companions: MultiMap<string, string>;
  /** By their names and their stems. A RAW file is not among them, as it goes with its twin. */
  pictures: MultiMap<string, string>;
  /** By the name of the file whose attributes they hold. */
  appleDoubles: MultiMap<string, string>;
}

async function list(folder: string): Promise<Listing> {
  const listing: Listing = {
    companions: new MultiMap(),
    pictures: new MultiMap(),
    appleDoubles: new MultiMap(),
  };
  for (const entry of await onFile(folder, readFolder(folder))) {
    if (entry.kind.isDirectory()) continue;
    const [file, name] = [path.join(folder, entry.name), foldName(entry.name)];
    for (const claim of claimsOf(name)) listing.companions.add(claim, file);
    if (name.startsWith(APPLE_DOUBLE))
      listing.appleDoubles.add(name.slice(APPLE_DOUBLE.length), file);
    else if (entry.kind.isFile() && isImageName(name) && !isRawName(name))
      for (const key of keysOf(name)) listing.pictures.add(key, file);
  }
  return listing;
}

/** All paths are real ones. A listing is read once, so what it names may have been moved since. */
export class Companions {
  readonly #listing = memoized(list);
  readonly #signal: AbortSignal | undefined;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  async #beside(
    file: string,
    table: keyof Listing,
    keys: (name: string) => string[],
  ): Promise<string[]> {
    const files = (await this.#listing(path.dirname(file)))[table];
    const named = keys(foldName(path.basename(file))).flatMap((key) => files.all(key));
    const present: string[] = [];
    for (const each of new Set(named))
      if (each !== file && (await lookAt(each))) present.push(each);
    return present;
  }

  /** With the companions of those, such as the sidecar of a RAW twin. */
  async #of(file: string, stays?: (companion: string) => Promise<boolean>): Promise<string[]> {
    const family = new Set([file]);
    for (const member of family)
      for (const companion of await this.#beside(member, 'companions', keysOf))
        if (!family.has(companion) && !(await stays?.(companion))) family.add(companion);
    return [...family].slice(1);
  }

  /** A picture that it belongs to, other than `leaving`. */
  async #ownerOf(companion: string, leaving: string): Promise<string | undefined> {
    for (const owner of await this.#beside(companion, 'pictures', claimsOf))
      if (!(await areOneFile(owner, leaving))) return owner;
    return undefined;
  }

  async #hasTwin({ file, stats, digest }: Witnessed, others: readonly string[]): Promise<boolean> {
    for (const other of others) {
      if ((await lookAt(other))?.size !== stats.size || other === file) continue;
      if ((await witness(other, this.#signal))?.digest === digest) return true;
    }
    return false;
  }

  /** What must be moved along with a file. It objects if something would be orphaned. */
  async leavingWith(file: string, keeper: string): Promise<Witnessed[]> {
    const owner = await this.#ownerOf(file, file);
    if (owner !== undefined) throw new Objection(`it is a companion of ${owner}, which stays`);
    const keepers = await this.#of(keeper);
    const stays = async (companion: string): Promise<boolean> =>
      companion === keeper ||
      keepers.includes(companion) ||
      (await this.#ownerOf(companion, file)) !== undefined;
    const leaving: Witnessed[] = [];
    for (const companion of await this.#of(file, stays)) {
      const seen = await witness(companion, this.#signal);
      if (!seen || !(await this.#hasTwin(seen, keepers)))
        throw new Objection(`the keeper has no copy of its companion ${path.basename(companion)}`);
      leaving.push(seen);
    }
    for (const each of [file, ...leaving.map((seen) => seen.file)]) {
      for (const double of await this.#beside(each, 'appleDoubles', (name) => [name])) {
        const seen = await witness(double, this.#signal);
        if (seen) leaving.push(seen);
      }
    }
    // A companion is found through its file, so an interrupted run must have moved it first.
    return leaving.reverse();
  }
}
