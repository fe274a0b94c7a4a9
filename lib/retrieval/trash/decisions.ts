// What is to be moved, from groups of duplicates or from a file of them.
import { readFile } from 'node:fs/promises';
import { misuse, onFile, toError, VisualWordsError } from '../../runtime/errors.js';
import { isPath, isPlainObject, toPath } from '../../runtime/options.js';
import type { DuplicateGroup } from '../duplicates/groups.js';

/** One group of copies. */
export interface Decision {
  keep: string;
  remove: string[];
  /** Of what was judged, by id. */
  digests: Map<unknown, unknown>;
}

const KINDS: readonly string[] = [
  'copies',
  'unchecked',
  'related',
] satisfies DuplicateGroup['kind'][];

type Complaint = (reason: string) => Error;

const isText = (value: unknown): value is string => typeof value === 'string';

function decisionsIn(group: unknown, fail: Complaint): Decision[] {
  if (!isPlainObject(group) || !isText(group.kind))
    throw fail('has no "kind", so it is not from a search for duplicates');
  const { kind, keep, remove, images } = group;
  if (!KINDS.includes(kind))
    throw fail(`has the "kind" ${JSON.stringify(kind)}, which is none of ${KINDS.join(', ')}`);
  if (kind !== 'copies' || keep === null || keep === undefined || keep === '') return [];
  if (!isText(keep)) throw fail('needs one id or null as "keep"');
  if (!Array.isArray(remove) || !remove.every(isText))
    throw fail('needs a list of ids as "remove"');
  if (!Array.isArray(images) || !images.every(isPlainObject))
    throw fail('needs its list of "images", which says what was judged');
  return [{ keep, remove, digests: new Map(images.map(({ id, digest }) => [id, digest])) }];
}

function checkGroups(groups: readonly unknown[], fail: Complaint): Decision[] {
  return groups.flatMap((group, i) =>
    decisionsIn(group, (reason) => fail(`group ${i + 1} ${reason}`)),
  );
}

/** JSON values one after another, each on any number of lines, as `jq` prints them. */
function parseValues(text: string, fail: Complaint): unknown[] {
  const values: unknown[] = [];
  let [start, depth] = [0, 0];
  const takeUpTo = (end: number): void => {
    const piece = text.slice(start, end).trimStart();
    try {
      if (piece !== '') values.push(JSON.parse(piece));
    } catch (error) {
      const line = text.slice(0, end - piece.length).split('\n').length;
      throw fail(
        `what starts on line ${line} is not JSON (${toError(error).message}); ` +
          'give the output of duplicates --json, or the file that the review page saves',
      );
    }
    start = end;
  };
  for (const { 0: token, index } of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[[\]{}]/g)) {
    if (token === '[' || token === '{') depth++;
    else if (!token.startsWith('"') && --depth === 0) takeUpTo(index + 1);
  }
  takeUpTo(text.length);
  return values;
}

export function parseDecisions(bytes: Uint8Array, file: string): Decision[] {
  const fail: Complaint = (reason) => new VisualWordsError('WRONG_KIND', reason, { file });
  // Windows PowerShell's `>` writes UTF-16.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw fail(`it cannot be read as text (${toError(error).message}); save it as UTF-8`);
  }
  return checkGroups(parseValues(text, fail).flat(), fail);
}

export async function readDecisions(source: unknown): Promise<Decision[]> {
  const fail: Complaint = (reason) => misuse(TypeError, reason);
  if (Array.isArray(source)) return checkGroups(source, fail);
  if (!isPath(source)) throw fail('groups must be an array of groups, or the path of a file');
  const file = toPath(source, 'groups');
  return parseDecisions(await onFile(file, readFile(file)), file);
}
