// The list of what a trash folder holds. docs/trash.md describes the format.
import { open, readFile, truncate } from 'node:fs/promises';
import path from 'node:path';
import { withHandle, writeAtomically } from '../../formats/files.js';
import { checkVersion, FORMAT_VERSIONS } from '../../formats/versions.js';
import { onFile, VisualWordsError } from '../../runtime/errors.js';
import { isPlainObject } from '../../runtime/options.js';

export interface ManifestEntry {
  /** The absolute path that the file had. */
  original: string;
  /** Its path within the trash folder, with forward slashes. */
  stored: string;
  digest: string;
}

const FORMAT = 'trash manifest';

const lineOf = (value: object): string => `${JSON.stringify(value)}\n`;

function parseLine(line: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(line);
    return isPlainObject(value) ? value : {};
  } catch {
    return {};
  }
}

export function writeManifest(file: string, entries: readonly ManifestEntry[]): Promise<void> {
  const header = { format: FORMAT, version: FORMAT_VERSIONS[FORMAT] };
  return writeAtomically(file, [header, ...entries].map(lineOf).join(''));
}

/** Resolves once the entry is on the disk, with a function that takes it out while it is the last. */
export function appendEntry(file: string, entry: ManifestEntry): Promise<() => Promise<void>> {
  return withHandle(file, open(file, 'a'), async (handle) => {
    const { size } = await onFile(file, handle.stat());
    const withdraw = (): Promise<void> => onFile(file, truncate(file, size));
    await onFile(file, handle.writeFile(lineOf(entry))).catch(async (error: unknown) => {
      // Half a line, as a full disk leaves, would spoil the next one.
      await withdraw();
      throw error;
    });
    await onFile(file, handle.datasync());
    return withdraw;
  });
}

/** Reads the entries, oldest first, and leaves the file fit to be appended to. */
export async function openManifest(file: string): Promise<ManifestEntry[]> {
  const text = await onFile(file, readFile(file, 'utf8'));
  const lines = text.split('\n').map((line) => line.trim());
  const damaged = (line: number): VisualWordsError =>
    new VisualWordsError('DAMAGED', `line ${line} of the manifest is damaged`, { file });
  const { format, version } = parseLine(lines[0] ?? '');
  if (text !== '') {
    if (format !== FORMAT || typeof version !== 'number') throw damaged(1);
    checkVersion(FORMAT, version, file);
  }
  const entries = lines.flatMap((line, i): ManifestEntry[] => {
    if (i === 0 || line === '') return [];
    const { original, stored, digest } = parseLine(line);
    const whole =
      typeof original === 'string' && typeof stored === 'string' && typeof digest === 'string';
    if (whole && path.isAbsolute(original)) return [{ original, stored, digest }];
    // No move begins before its line is whole, so a torn last line describes nothing.
    if (i === lines.length - 1 && !whole) return [];
    throw damaged(i + 1);
  });
  if (!text.endsWith('\n')) await writeManifest(file, entries);
  return entries;
}
