import type { ImageInput } from '../../image/input.js';
import { IMAGE_OPTIONS, type ImageOptions } from '../../image/options.js';
import type { Skipped } from '../../image/source.js';
import { VERIFY_SETTINGS, type VerifySettings } from '../../matching/verdict.js';
import { invalid } from '../../runtime/errors.js';
import { custom, flag, instance, withDefaults } from '../../runtime/options.js';
import { checkId, WHERE, type Where } from '../store/metadata.js';

/** The settings of verification apply to related pictures. */
export interface FindDuplicatesOptions extends Partial<VerifySettings>, ImageOptions {
  /** Also list pictures that were turned, cropped or edited. None of them is proposed for deletion. */
  related?: boolean;
  /** Count flipped pictures as related. */
  mirror?: boolean;
  /** Hears of each image that could not be read. */
  onSkipped?: (skipped: Skipped) => void;
}

type Read = ImageInput | null | undefined;

export interface DuplicateOptions extends FindDuplicatesOptions {
  /** Find only the copies of these images, anywhere in the index. */
  ids?: readonly string[];
  /** Consider only the images whose metadata meets these conditions. */
  where?: Where;
  /** Gives the image of an entry that is not a file, or nothing if it cannot be had. */
  read?: (id: string) => Read | Promise<Read>;
}

const callback = <T>(): ReturnType<typeof instance<T>> =>
  instance('a function', (value): value is T => typeof value === 'function');

export const FIND_DUPLICATES_OPTIONS = {
  related: flag(false, 'also list turned, cropped and edited pictures'),
  mirror: flag(true, 'count flipped pictures as related'),
  // An edit, unlike another photo of the same scene, follows an affine map closely and everywhere.
  ...withDefaults(VERIFY_SETTINGS, { model: 'affine', tolerance: 2, minCoverage: 0.5 }),
  onSkipped: callback<NonNullable<DuplicateOptions['onSkipped']>>(),
  ...IMAGE_OPTIONS,
};

export const DUPLICATE_OPTIONS = {
  ...FIND_DUPLICATES_OPTIONS,
  ids: custom((ids, name) => {
    if (!Array.isArray(ids)) throw invalid(name, 'an array of ids', ids);
    return ids.map((id, i) => checkId(id, `${name}[${i}]`));
  }),
  where: WHERE,
  read: callback<NonNullable<DuplicateOptions['read']>>(),
};
