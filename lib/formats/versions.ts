// The version of every stored format. docs/file-formats.md describes the formats.
import { VisualWordsError } from '../runtime/errors.js';

/** What this release writes. It reads these and all earlier ones. */
export const FORMAT_VERSIONS = {
  model: 1,
  'index file': 3,
  'stored lists': 2,
  'OpenSearch index': 3,
  'trash manifest': 1,
} as const;

export type Format = keyof typeof FORMAT_VERSIONS;

/**
 * Step n makes version n + 1 of version n, where version 0 is nothing at all. A version that is
 * raised without its step does not compile.
 */
export type Migrations<F extends Format, Step> = readonly [Step, ...Step[]] & {
  length: (typeof FORMAT_VERSIONS)[F];
};

export function checkVersion(format: Format, version: number, file?: string): void {
  const known = FORMAT_VERSIONS[format];
  if (version <= known) return;
  const what = `the ${format} has format version ${version}`;
  throw new VisualWordsError(
    'NEWER_VERSION',
    `${what}, from a later release; this one reads up to ${known}`,
    { file },
  );
}

/** The steps from a stored version to this release's. */
export function stepsFrom<F extends Format, Step>(
  format: F,
  migrations: Migrations<F, Step>,
  version: number,
  file?: string,
): Step[] {
  checkVersion(format, version, file);
  return migrations.slice(version);
}
