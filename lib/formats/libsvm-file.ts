// LIBSVM's format has no signature, so a file is taken for one only if all of it fits.
import { createReadStream } from 'node:fs';
import { onFile } from '../runtime/errors.js';
import { isTaken, notOverwritten } from './files.js';

/** Whether the text is a number as JavaScript spells it, which "05" and "1.50" are not. */
const isNumber = (text: string): boolean => String(Number(text)) === text;

/** Labels, and then pairs of a rising index and a value that is not zero. */
function isRow(line: string): boolean {
  const [labels = '', ...pairs] = line.split(' ');
  let last = 0;
  for (const pair of pairs) {
    const [, index, value = ''] = /^([1-9]\d*):(.+)$/.exec(pair) ?? [];
    if (!(Number(index) > last && isNumber(value) && value !== '0')) return false;
    last = Number(index);
  }
  return labels === '' || labels.split(',').every(isNumber);
}

async function isAsWritten(file: string): Promise<boolean> {
  let [rest, paired] = ['', false];
  for await (const piece of createReadStream(file, 'latin1') as AsyncIterable<string>) {
    // Spares a large file of another kind from being gathered as one line.
    if (/[^-+\d.,e: \n]/.test(piece)) return false;
    paired ||= piece.includes(':');
    const lines = piece.split('\n');
    lines[0] = rest + (lines[0] ?? '');
    rest = lines.pop() ?? '';
    if (!lines.every(isRow)) return false;
  }
  // Labels alone could be any list of numbers.
  return paired && rest === '';
}

/** Refuses a path that holds anything which `writeLibsvm` could not have written. */
export async function checkLibsvmTarget(file: string): Promise<void> {
  if ((await isTaken(file)) && !(await onFile(file, isAsWritten(file))))
    throw notOverwritten(file, "an export in LIBSVM's format");
}
