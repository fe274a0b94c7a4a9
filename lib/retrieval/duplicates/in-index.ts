// The entries of an index as subjects. What the index holds of a file counts only while that is untouched.
import path from 'node:path';
import { isCurrent } from '../../features/vectors.js';
import { blameInput } from '../../image/faults.js';
import { EncodedImage, type LoadedImage, loadImage } from '../../image/input.js';
import { quietly } from '../../image/options.js';
import { codeOf, fileError, VisualWordsError } from '../../runtime/errors.js';
import { stat } from '../../runtime/file-system.js';
import { abortable } from '../../runtime/jobs.js';
import type { Checked } from '../../runtime/options.js';
import { mapAll } from '../../runtime/streams.js';
import { pipelineWidth } from '../../runtime/threads.js';
import { type Context, findEntry } from '../context.js';
import { isUntouched, stampOf } from '../stamps.js';
import { allEntries, type CurrentEntry, type FileStamp, notIndexed } from '../store/store.js';
import type { DuplicateGroup } from './groups.js';
import type { DUPLICATE_OPTIONS } from './options.js';
import { searchForDuplicates } from './search.js';
import { fileFacts, glancer, markUnread, type Subject, unlessUnread } from './subject.js';

type Options = Checked<typeof DUPLICATE_OPTIONS>;

const STATS_IN_FLIGHT = 64;

/** A file that is missing from the very folder that it was in has been deleted, and not unplugged. */
async function isDeleted(file: string, stamp: FileStamp): Promise<boolean> {
  const folder = await stat(path.dirname(file)).catch(() => undefined);
  return folder?.ino === stamp.folder && folder.dev === stamp.device;
}

async function fromFile(
  subject: Subject,
  stamp: FileStamp,
  { signal }: Options,
): Promise<Subject | undefined> {
  const { id } = subject.image;
  try {
    const stats = await stat(id);
    Object.assign(subject.image, fileFacts(stats));
    if (!isUntouched(stamp, stampOf(stats, stats))) subject.thumbnail = undefined;
    return Object.assign(subject, {
      isFile: true,
      path: id,
      load: async () => loadImage(id, signal),
    });
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' && (await isDeleted(id, stamp))) return undefined;
    subject.image.bytes = stamp.size;
    return markUnread(subject, fileError(cause, id));
  }
}

function fromCaller(subject: Subject, { read, signal }: Options): Subject {
  const { id } = subject.image;
  if (read === undefined) {
    subject.image.unread = 'it is not a file, and `read` was not given';
    return subject;
  }
  const load = async (): Promise<LoadedImage> => {
    const input = await abortable((async () => read(id))(), signal).catch((error: unknown) => {
      signal?.throwIfAborted();
      throw blameInput(error);
    });
    if (input === undefined || input === null)
      throw new VisualWordsError('NOT_FOUND', '`read` gave nothing');
    const image = await loadImage(input, signal);
    subject.path = image instanceof EncodedImage ? image.file : undefined;
    return image;
  };
  return Object.assign(subject, { load });
}

async function toSubject(entry: CurrentEntry, options: Options): Promise<Subject | undefined> {
  const { id, metadata, width, height, digest, file, vector, revisions } = entry;
  const subject = {
    image: { id, metadata, width, height, ...(digest && { digest }) },
    thumbnail: isCurrent(revisions, 'thumbnail') ? vector : undefined,
    isFile: false,
  };
  return file ? fromFile(subject, file, options) : fromCaller(subject, options);
}

export async function duplicatesIn(context: Context, options: Options): Promise<DuplicateGroup[]> {
  const { signal, onProgress } = options;
  const idOf = async (given: string): Promise<string> => {
    const entry = await findEntry(context, given);
    if (entry === undefined) throw notIndexed(given);
    return entry.id;
  };
  const ids = options.ids && (await mapAll(options.ids, STATS_IN_FLIGHT, idOf, signal));
  const entries = allEntries(context.store, 'thumbnail', options.where);
  const found = await mapAll(
    entries,
    STATS_IN_FLIGHT,
    (entry) => toSubject(entry, options),
    signal,
  );
  const subjects = found.filter((each) => each !== undefined);

  const unseen = subjects.filter(({ thumbnail, load }) => load && !thumbnail);
  const look = glancer(quietly(options));
  let done = 0;
  const refresh = async (subject: Subject): Promise<void> => {
    const { digest } = subject.image;
    await unlessUnread(subject, () => look(subject));
    subject.isStale = digest !== undefined && digest !== subject.image.digest;
    onProgress?.({ stage: 'reading', done: ++done, total: unseen.length });
  };
  await mapAll(unseen, pipelineWidth(), refresh, signal);
  return searchForDuplicates(subjects, (_, use) => use(context), { ...options, ids });
}
