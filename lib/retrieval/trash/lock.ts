// One run at a time in a trash folder. Otherwise a `trash` and a `restore` of one file could each
// drop the name that the other relies on. SQLite lends the system's lock, which a kill releases.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { VisualWordsError } from '../../runtime/errors.js';
import type { JobOptions } from '../../runtime/jobs.js';
import { Database, explain } from '../store/sqlite/database.js';

const LOCK_NAME = '.lock';
const RETRY_MS = 50;

function tryLock(folder: string): Database | undefined {
  let database: Database | undefined;
  try {
    database = new Database(path.join(folder, LOCK_NAME), false);
    database.exec('PRAGMA busy_timeout = 0; PRAGMA journal_mode = OFF; BEGIN IMMEDIATE');
    return database;
  } catch (cause) {
    database?.close();
    if (explain(cause, folder).code === 'BUSY') return undefined;
    const reason = 'the trash folder cannot be locked; check that it may be written to';
    throw new VisualWordsError('IO', reason, { file: folder, cause });
  }
}

export async function withLock<T>(
  folder: string,
  { signal, onProgress }: JobOptions,
  work: () => Promise<T>,
): Promise<T> {
  let lock: Database | undefined;
  while (!(lock = tryLock(folder))) {
    onProgress?.({ stage: 'waiting for another run', done: 0 });
    await sleep(RETRY_MS);
    signal?.throwIfAborted();
  }
  try {
    return await work();
  } finally {
    lock.close();
  }
}
