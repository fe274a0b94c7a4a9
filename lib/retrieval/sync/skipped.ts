// A file that a sync skips is not missing, so pruning must not forget what is set aside of it.
import { findImages } from '../../image/folder.js';
import { stat } from '../../runtime/file-system.js';
import { mapAll } from '../../runtime/streams.js';
import type { SetAside } from '../store/store.js';
import { digestOfFile, READS_IN_FLIGHT } from './listing.js';

/** Also those in the bins and caches that lie within these places. */
async function* filesIn(places: readonly string[]): AsyncGenerator<string, void, undefined> {
  const survey = { seen: new Set<string>(), skipped: [...places] };
  for (const place of survey.skipped) {
    // A link may lead nowhere, and then hides nothing.
    if (!(await stat(place).catch(() => undefined))) continue;
    for await (const { file, error } of findImages(place, survey)) if (!error) yield file;
  }
}

/** The records whose path and content no file in the skipped places has. */
export async function withoutSkipped(
  records: readonly SetAside[],
  skipped: readonly string[],
  signal?: AbortSignal,
): Promise<SetAside[]> {
  if (records.length === 0) return [];
  const sizes = new Set(records.map(({ file }) => file?.size));
  const paths = new Set<string>();
  const digests = new Set<string>();
  // Only the size can tell where a file cannot be read, or a record is too old to have a digest.
  const [suspect, unread] = [new Set<number | undefined>(), new Set<number | undefined>()];
  const look = async (file: string): Promise<void> => {
    paths.add(file);
    const stats = await stat(file).catch(() => undefined);
    if (!stats || !sizes.has(stats.size)) return;
    suspect.add(stats.size);
    const digest = await digestOfFile(file, signal);
    if (digest === undefined) unread.add(stats.size);
    else digests.add(digest);
  };
  await mapAll(filesIn(skipped), READS_IN_FLIGHT, look, signal);
  const isThere = ({ id, digest, file }: SetAside): boolean =>
    paths.has(id) ||
    unread.has(file?.size) ||
    (digest === undefined ? suspect.has(file?.size) : digests.has(digest));
  return records.filter((record) => !isThere(record));
}
