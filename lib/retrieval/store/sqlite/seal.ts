// SQLite replays whatever log lies beside a file, and so ruins a file that has been restored or
// swapped. So every commit writes a seal, which names the one before it. A log belongs to a file
// if the file's own seal is in the log's chain. Both are read here as plain bytes, without SQLite.
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, fileError } from '../../../runtime/errors.js';
import type { Database } from './database.js';

/** It is not UTF-8, and so no text of the user's can end a page as a seal does. */
const MARK = Buffer.from('\xffVWSEAL\xfe', 'latin1');
const SEAL_BYTES = 40;
const NO_TOKEN = '0'.repeat(16);
/** With auto_vacuum, the first page of every table lies at the start of the file. */
const SEALED_WITHIN_PAGES = 40;
const [LOG_HEADER_BYTES, FRAME_HEADER_BYTES] = [32, 24];
/** Another process may move its log into the file between two reads. */
const READINGS = 4;

interface Seal {
  /** The same for all states of one file. A backup has its own. */
  identity: string;
  commits: number;
  token: string;
  previous: string;
}

const newToken = (): string => randomBytes(8).toString('hex');

/** The seal that ends these bytes. The table's one row ends its page. */
function parse(data: Uint8Array): Seal | undefined {
  const bytes = Buffer.from(data.subarray(-SEAL_BYTES));
  if (bytes.length < SEAL_BYTES || !MARK.equals(bytes.subarray(0, 8))) return undefined;
  const hex = (at: number): string => bytes.toString('hex', at, at + 8);
  return { identity: hex(8), token: hex(16), previous: hex(24), commits: bytes.readDoubleLE(32) };
}

/** Part of every commit. With `anew`, the file becomes one of its own, which no log belongs to. */
export function writeSeal(database: Database, anew = false): void {
  const [row] = database.run<{ seal: Uint8Array }>('SELECT seal FROM state');
  const last = anew || row === undefined ? undefined : parse(row.seal);
  const bytes = Buffer.alloc(SEAL_BYTES);
  MARK.copy(bytes);
  bytes.write(
    [last?.identity ?? newToken(), newToken(), last?.token ?? NO_TOKEN].join(''),
    8,
    'hex',
  );
  bytes.writeDoubleLE((last?.commits ?? 0) + 1, 32);
  database.run('UPDATE state SET seal = ?', bytes);
}

/** The seals in a log, or nothing if it has no commit: https://www.sqlite.org/fileformat2.html#walformat */
function sealsInLog(log: string): Seal[] | undefined {
  let handle: number;
  try {
    handle = openSync(log, 'r');
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw fileError(cause, log);
  }
  try {
    const read = (position: number, length: number): Buffer | undefined => {
      const bytes = Buffer.alloc(length);
      return readSync(handle, bytes, 0, length, position) === length ? bytes : undefined;
    };
    const header = read(0, LOG_HEADER_BYTES);
    if (header === undefined) return undefined;
    const frameBytes = FRAME_HEADER_BYTES + header.readUInt32BE(8);
    const seals: Seal[] = [];
    let committed = false;
    for (let at = LOG_HEADER_BYTES; ; at += frameBytes) {
      const [frame, end] = [
        read(at, FRAME_HEADER_BYTES),
        read(at + frameBytes - SEAL_BYTES, SEAL_BYTES),
      ];
      // Frames with another salt are left from before the log was last begun again.
      if (!frame || !end || !frame.subarray(8, 16).equals(header.subarray(16, 24))) break;
      committed ||= frame.readUInt32BE(4) > 0;
      const seal = parse(end);
      if (seal) seals.push(seal);
    }
    return committed ? seals : undefined;
  } finally {
    closeSync(handle);
  }
}

/** Watches the seal of the file that a connection has open. */
export class SealWatch {
  #seen: Seal | undefined;
  #offset: number | undefined;

  constructor(private readonly database: Database) {}

  #read(): Seal | undefined {
    const at = (offset: number): Seal | undefined =>
      parse(this.database.readFile(offset, SEAL_BYTES));
    const known = this.#offset === undefined ? undefined : at(this.#offset);
    if (known) return known;
    const size = Buffer.from(this.database.readFile(16, 2)).readUInt16BE();
    const pageBytes = size === 1 ? 65_536 : size;
    for (let page = 2; pageBytes >= SEAL_BYTES && page <= SEALED_WITHIN_PAGES; page++) {
      const seal = at(page * pageBytes - SEAL_BYTES);
      if (seal === undefined) continue;
      this.#offset = page * pageBytes - SEAL_BYTES;
      return seal;
    }
    return undefined;
  }

  /** A file of format 1 has no seal, and is given the benefit of the doubt with a log that has none. */
  owns(log: string): boolean {
    return Array.from({ length: READINGS }).some(() => {
      const seals = sealsInLog(log);
      if (seals === undefined) return true;
      const own = this.#read()?.token ?? NO_TOKEN;
      if (seals.length === 0) return own === NO_TOKEN;
      return seals.some(({ token, previous }) => own === token || own === previous);
    });
  }

  /** Whether the file has been written over by another, or by an earlier state, since the last call. */
  isOverwritten(): boolean {
    return Array.from({ length: READINGS }).every(() => {
      const [seen, now] = [this.#seen, this.#read()];
      if (seen && !(now?.identity === seen.identity && now.commits >= seen.commits)) return true;
      this.#seen = now;
      return false;
    });
  }
}
