// The tables of an index file, and the way from each format version to the next.
// docs/file-formats.md describes them.
import { crc32 } from 'node:zlib';
import type { EmbedderInfo } from '../../../features/embedder.js';
import { VisualWordsError } from '../../../runtime/errors.js';
import { stringifySettings } from '../../../formats/json.js';
import {
  checkVersion,
  FORMAT_VERSIONS,
  type Migrations,
  stepsFrom,
} from '../../../formats/versions.js';
import type { Header, IndexSettings } from '../store.js';
import type { Database } from './database.js';
import { TermRows } from './term-rows.js';

const APPLICATION_ID = 0x56574958; // "VWIX"

const FORMAT = 'index file';

const MIGRATIONS: Migrations<typeof FORMAT, string> = [
  `CREATE TABLE header (settings TEXT NOT NULL, checksum INTEGER NOT NULL, model BLOB NOT NULL) STRICT;
  CREATE TABLE images (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    features INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    file TEXT,
    metadata TEXT NOT NULL
  ) STRICT;
  CREATE TABLE entries (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
  CREATE TABLE sketches (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
  CREATE TABLE removals (sequence INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL, id TEXT NOT NULL) STRICT;
  PRAGMA application_id = ${APPLICATION_ID}`,

  // Version 1 left deleted rows in free space, hence `residue`.
  `ALTER TABLE images ADD COLUMN digest TEXT;
  ALTER TABLE images ADD COLUMN details TEXT;
  CREATE INDEX images_by_digest ON images (digest) WHERE digest IS NOT NULL;
  ALTER TABLE removals DROP COLUMN id;
  ALTER TABLE removals ADD COLUMN successor INTEGER;
  CREATE TABLE vectors (
    name TEXT NOT NULL,
    key INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (key, name)
  ) STRICT;
  CREATE TABLE set_aside (key TEXT PRIMARY KEY, id TEXT NOT NULL, checksum INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
  CREATE INDEX set_aside_by_id ON set_aside (id);
  CREATE TABLE IF NOT EXISTS lists (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    name TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    fullness REAL NOT NULL
  ) STRICT;
  CREATE TABLE state (residue INTEGER NOT NULL, seal BLOB NOT NULL) STRICT;
  INSERT INTO state VALUES ((SELECT count(*) > 0 FROM header), x'');
  CREATE TABLE metadata_terms (term BLOB NOT NULL, key INTEGER NOT NULL, PRIMARY KEY (term, key)) STRICT, WITHOUT ROWID;
  PRAGMA incremental_vacuum`,

  // Sketches may now be packed, and the stored lists are of their version 2. A layout among the
  // vectors would leave most of a page empty.
  `ALTER TABLE sketches ADD COLUMN layout_checksum INTEGER;
  ALTER TABLE sketches ADD COLUMN layout BLOB;
  DELETE FROM lists`,
];

/** Another process may migrate the file at any time, so this holds for one transaction. */
export function versionOf(database: Database): number {
  const version = database.number('PRAGMA user_version');
  checkVersion(FORMAT, version);
  return version;
}

export function hasTable(database: Database, name: string): boolean {
  return database.run('SELECT 1 FROM sqlite_schema WHERE name = ?', name).length > 0;
}

export function hasTerms(database: Database): boolean {
  return versionOf(database) >= 2;
}

/** The format version of its stored lists. A migration drops the old ones, and they are made anew. */
export function listsVersionOf(database: Database): number {
  return versionOf(database) < 3 ? 1 : FORMAT_VERSIONS['stored lists'];
}

/** Part of a commit. Returns whether there was anything to do. */
export function migrate(database: Database): boolean {
  const steps = stepsFrom(FORMAT, MIGRATIONS, versionOf(database));
  if (steps.length === 0) return false;
  const hadTerms = hasTerms(database);
  database.exec([...steps, `PRAGMA user_version = ${FORMAT_VERSIONS[FORMAT]}`].join(';'));
  if (!hadTerms) new TermRows(database).addAll();
  return true;
}

/** Nothing if the database is still blank. */
export function readHeader(database: Database): Header | undefined {
  const application = database.number('PRAGMA application_id');
  const tables = database.number('SELECT count(*) FROM sqlite_schema');
  if (application === 0 && tables === 0 && database.number('PRAGMA user_version') === 0)
    return undefined;
  if (application !== APPLICATION_ID)
    throw new VisualWordsError(
      'WRONG_KIND',
      'this is an SQLite database, but not a visual-words index',
    );
  versionOf(database);
  const settings = readSettings(database);
  delete settings.embedder;
  const [row] = database.run<{ model: Uint8Array }>('SELECT model FROM header');
  return row && { settings, model: row.model };
}

/** The embedder is the one setting that may be added later. */
export function readSettings(database: Database): IndexSettings & { embedder?: EmbedderInfo } {
  const [row] = database.run<{ settings: string; checksum: number }>(
    'SELECT settings, checksum FROM header',
  );
  if (row === undefined || crc32(row.settings) !== row.checksum)
    throw new VisualWordsError('DAMAGED', "the index's settings are damaged");
  return JSON.parse(row.settings) as IndexSettings;
}

/** Part of a commit. Returns the embedder in force. */
export function writeEmbedder(database: Database, embedder: EmbedderInfo): EmbedderInfo {
  const known = readSettings(database);
  if (known.embedder) return known.embedder;
  const settings = stringifySettings({ ...known, embedder });
  database.run('UPDATE header SET settings = ?, checksum = ?', settings, crc32(settings));
  return embedder;
}

/** Part of a commit. Another process may have written one first. Returns the header in force. */
export function writeHeader(database: Database, header: Header): Header {
  if (database.number('SELECT count(*) FROM header') > 0) return readHeader(database) ?? header;
  const settings = stringifySettings(header.settings);
  database.run('INSERT INTO header VALUES (?, ?, ?)', settings, crc32(settings), header.model);
  return header;
}

/** Part of a commit that deletes rows of the user's; see `wipeResidue`. */
export function noteResidue(database: Database): void {
  database.run('UPDATE state SET residue = 1');
}

export function hasResidue(database: Database): boolean {
  return hasTable(database, 'state') && database.number('SELECT residue FROM state') > 0;
}

/**
 * Part of a commit. SQLite overwrites a row when it is deleted, but not the copies that it has left
 * while moving the row between pages. Emptying a table overwrites all of its pages.
 */
export function wipeResidue(database: Database): void {
  for (const table of ['images', 'metadata_terms', 'set_aside', 'removals']) {
    database.exec(`CREATE TEMP TABLE kept AS SELECT * FROM ${table};
      DELETE FROM ${table}; INSERT INTO ${table} SELECT * FROM kept; DROP TABLE kept`);
  }
  database.run('UPDATE state SET residue = 0');
}
