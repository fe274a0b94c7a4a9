// The table of feature kinds, and the checks that keep one kind or revision from passing for another.
import type { Rectangle } from '../image/geometry.js';
import type { ImageOptions } from '../image/options.js';
import { VisualWordsError } from '../runtime/errors.js';
import { choice, isPlainObject, whole } from '../runtime/options.js';
import { COLOUR, LAYOUT } from './colour.js';
import { DENSE_SIFT } from './dense-sift.js';
import { EMBEDDING } from './embedding.js';
import {
  checkShape,
  cropFeatures,
  type Features,
  isFeatures,
  type LocalKindName,
} from './features.js';
import type { LocalKind } from './kind.js';
import { detect, SIFT, type SiftSettings } from './sift.js';
import { THUMBNAIL } from './thumbnail.js';

export const LOCAL_KINDS: Record<LocalKindName, LocalKind> = { sift: SIFT, dense: DENSE_SIFT };

/** An index keeps each of these for every image whose pixels it has seen. */
export const VECTOR_KINDS = { thumbnail: THUMBNAIL, colour: COLOUR, layout: LAYOUT };

/** With an embedder it keeps one more. */
export const STORED_KINDS = { ...VECTOR_KINDS, embedding: EMBEDDING };

export type OwnVectorName = keyof typeof VECTOR_KINDS;
export type VectorName = keyof typeof STORED_KINDS;

const KIND_NAME = choice(Object.keys(LOCAL_KINDS) as LocalKindName[], undefined);
const REVISION = whole(1, 1, 2 ** 31);

const mismatch = (reason: string): Error => new VisualWordsError('SETTINGS_MISMATCH', reason);

/** The revision of each local kind, for a model or an index to store. */
export function currentRevisions(): Record<string, number> {
  return Object.fromEntries(Object.values(LOCAL_KINDS).map((kind) => [kind.name, kind.revision]));
}

/**
 * Refuses a model or an index that was made with another revision of a kind which it uses. What was
 * stored without revisions has the first.
 */
export function checkRevision(name: LocalKindName, stored: unknown, file?: string): void {
  const revision = (isPlainObject(stored) ? stored[name] : undefined) ?? 1;
  const current = LOCAL_KINDS[name].revision;
  if (REVISION.check(revision, 'revision') === current) return;
  throw new VisualWordsError(
    Number(revision) > current ? 'NEWER_VERSION' : 'SETTINGS_MISMATCH',
    `it was made with revision ${Number(revision)} of ${name} features, and this release extracts revision ${current}`,
    { file },
  );
}

/** Checks features from the caller, and refuses those that are not of the `needed` sort. */
export function checkFeatures(
  features: Features,
  needed: { kind?: LocalKindName; rootSift?: boolean } = {},
): Features {
  const { settings, kind: given, revision = 1 } = checkShape(features);
  const kind =
    given === undefined
      ? 'patchSize' in settings
        ? 'dense'
        : 'sift'
      : (KIND_NAME.check(given, 'features.kind') as LocalKindName);
  if (kind !== (needed.kind ?? kind))
    throw mismatch(
      `the features are of the kind '${kind}', but '${String(needed.kind)}' is needed`,
    );
  const current = LOCAL_KINDS[kind].revision;
  if (REVISION.check(revision, 'features.revision') !== current)
    throw mismatch(`the features are of revision ${revision}, not ${current}; extract them again`);
  if (settings.rootSift !== (needed.rootSift ?? settings.rootSift))
    throw mismatch(
      `the features were made with rootSift: ${String(settings.rootSift)}, but rootSift: ${String(needed.rootSift)} is needed`,
    );
  return features;
}

/** Extracts an image's keypoint features, or checks those that the caller has already extracted. */
export async function featuresOf(
  input: unknown,
  settings: SiftSettings,
  job: ImageOptions,
  region?: Rectangle,
): Promise<Features> {
  if (!isFeatures(input)) return detect(input, settings, job, region);
  checkFeatures(input, { kind: 'sift', rootSift: settings.rootSift });
  return region === undefined ? input : cropFeatures(input, region);
}
