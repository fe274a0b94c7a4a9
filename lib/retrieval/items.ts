// Several photos may show one item, which a field of their metadata then names.
import { invalid } from '../runtime/errors.js';
import { custom, type Setting } from '../runtime/options.js';
import type { Entry } from './store/store.js';

/** Any value that JSON can hold. Usually it is a text or a number. */
export type Item = string | number | boolean | object;

type Image = Pick<Entry, 'id' | 'metadata'>;

export const GROUP_BY: Setting<string | undefined> = {
  ...custom((field, name) => {
    if (typeof field !== 'string' || field === '')
      throw invalid(name, 'the name of a field of the metadata', field);
    return field;
  }),
  help: 'the field of the metadata that names the item in a photo',
};

/** An empty field names nothing, so that images which lack a value are not all one item. */
function valueOf({ metadata }: Image, field: string | undefined): Item | undefined {
  const value = field !== undefined && Object.hasOwn(metadata, field) ? metadata[field] : undefined;
  return value === '' ? undefined : (value ?? undefined);
}

export const itemOf = (image: Image, field: string | undefined): Item =>
  valueOf(image, field) ?? image.id;

/** Equal for the photos of one item, and for no others. */
export function itemKey(image: Image, field: string | undefined): string {
  const value = valueOf(image, field);
  return value === undefined ? `id ${image.id}` : JSON.stringify(value);
}
