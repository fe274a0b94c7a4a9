import path from 'node:path';
import { findImages } from '../image/folder.js';
import type { ImageInput } from '../image/input.js';
import { isHidden, isImageName } from '../image/names.js';
import { readSource, type SourceItem } from '../image/source.js';
import { invalid, onFile, VisualWordsError } from '../runtime/errors.js';
import { readFolder, stat } from '../runtime/file-system.js';
import { isFolder } from '../formats/files.js';
import { derived, interruptible } from '../runtime/interruptible.js';
import { isPath, toPath } from '../runtime/options.js';
import type { AnyIterable } from '../runtime/streams.js';
import { locate, readTable } from '../formats/table.js';
import { isLabel, type Label } from '../learning/labels.js';

export interface LabelledImage {
  image: ImageInput;
  /** Its class, or all of its classes. */
  label: Label | readonly Label[];
  id?: string;
}

/** A folder with a folder for each class, a CSV file of `image,label`, or a stream of labelled images. */
export type LabelledSource = string | URL | AnyIterable<LabelledImage>;

export interface LabelledItem extends SourceItem {
  labels: string[];
}

// macOS and Windows spell accented names differently.
const nameOf = (label: Label): string => String(label).normalize();

async function fromFolders(root: string): Promise<LabelledItem[]> {
  const items: LabelledItem[] = [];
  for (const { name } of await onFile(root, readFolder(root))) {
    const place = path.resolve(root, name);
    if (isHidden(name, root)) continue;
    if (await isFolder(place)) {
      for await (const { file, error } of findImages(place))
        items.push({ id: file, image: file, labels: [nameOf(name)], error });
    } else if (isImageName(name)) {
      items.push({
        id: place,
        labels: [],
        error: new VisualWordsError('UNKNOWN_LABEL', "it lies in no class's folder", {
          file: place,
        }),
      });
    }
  }
  return items;
}

/** An image that is on several lines has several labels. */
async function fromTable(table: string): Promise<LabelledItem[]> {
  const items = new Map<string, LabelledItem>();
  for (const { image, value, line } of await readTable(table, ['label', 'class', 'category'])) {
    const fail = (reason: string): Error =>
      new VisualWordsError('INVALID_TABLE', `line ${line}: ${reason}`, { file: table });
    if (value === '') throw fail(`"${image}" has no label`);
    const { file } = await locate(image, table);
    items.set(file, {
      id: file,
      image: file,
      labels: [...new Set([...(items.get(file)?.labels ?? []), value])],
    });
  }
  return [...items.values()];
}

async function* withLabels(
  items: AsyncIterable<SourceItem>,
): AsyncGenerator<LabelledItem, void, undefined> {
  for await (const item of items) {
    const labels = [item.given?.label].flat();
    if (!labels.every(isLabel))
      throw invalid(
        `the label of image ${item.id}`,
        'a string, a number or an array of them',
        item.given?.label,
      );
    yield { ...item, labels: [...new Set(labels.map(nameOf))] };
  }
}

export async function readLabelled(source: unknown): Promise<AnyIterable<LabelledItem>> {
  if (!isPath(source)) return derived(interruptible(readSource(source)), withLabels);
  const place = toPath(source, 'source');
  return (await onFile(place, stat(place))).isDirectory() ? fromFolders(place) : fromTable(place);
}
