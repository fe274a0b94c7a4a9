import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { codeOf, onFile, VisualWordsError } from '../runtime/errors.js';
import { access, readFile } from '../runtime/file-system.js';

/** A line of a CSV file that pairs an image with a value. */
export interface TableRow {
  image: string;
  value: string;
  line: number;
}

const IMAGE_COLUMNS = ['image', 'path', 'file', 'filename', 'id'];
const DELIMITERS = [',', ';', '\t'];
// A table may hold ids, which need not be possible as paths.
const NO_SUCH_FILE = ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'EINVAL', 'ERR_INVALID_ARG_VALUE'];

/** What the parser puts for bytes that are not text, unlike those that a file's id spells out. */
const UNDECODED = /\uFFFD(?!%)/;
const LINE_BREAK = /[\r\n]/;

interface Line {
  record: string[];
  info: { lines: number };
}

/** Values that are so alike may be one or two, which only their author knows. */
function checkSpellings(rows: readonly TableRow[], fail: (reason: string) => Error): void {
  const firsts = new Map<string, TableRow>();
  for (const row of rows) {
    const folded = row.value.normalize('NFKC').toUpperCase().toLowerCase().normalize();
    const first = firsts.get(folded) ?? row;
    if (first.value !== row.value) {
      throw fail(
        `line ${row.line}: "${row.value}" and "${first.value}" of line ${first.line} differ only in case or in the form of their letters; spell them alike, or rename one`,
      );
    }
    firsts.set(folded, first);
  }
}

/**
 * Reads a CSV file with a column of images and one of values, which a header may name and place.
 * Lines above the header, and empty ones, are passed over.
 */
export async function readTable(
  file: string,
  valueColumns: readonly string[],
): Promise<TableRow[]> {
  const fail = (reason: string): VisualWordsError =>
    new VisualWordsError('INVALID_TABLE', reason, { file });
  const { CsvError, parse } = await import('csv-parse/sync');
  const bytes = await onFile(file, readFile(file));
  const utf8 = isUtf8(bytes);
  const split = (delimiter: string, to?: number): Line[] =>
    (
      parse(bytes, {
        bom: true,
        delimiter,
        to,
        record_delimiter: ['\r\n', '\n', '\r'],
        info: true,
        // The parser trims byte by byte, which spoils letters of UTF-16.
        trim: utf8,
        relax_column_count: true,
        relax_quotes: true,
        skip_records_with_empty_values: true,
        skip_records_with_error: to !== undefined,
      }) as unknown as Line[]
    ).map(({ record, info }) => ({ record: record.map((cell) => cell.trim()), info }));

  let lines: Line[];
  try {
    // The delimiter is the one that splits most of the first lines.
    const votes = DELIMITERS.map(
      (each) => split(each, 50).filter(({ record }) => record.length > 1).length,
    );
    lines = split(DELIMITERS[votes.lastIndexOf(Math.max(...votes))] ?? ',');
  } catch (cause) {
    throw cause instanceof CsvError ? fail(cause.message) : cause;
  }

  if (!utf8 && lines.some(({ record }) => record.some((cell) => UNDECODED.test(cell))))
    throw fail('the text is not UTF-8; save it as "CSV UTF-8"');

  const columnOf = (record: string[], names: readonly string[]): number =>
    names
      .map((name) => record.findIndex((cell) => cell.toLowerCase() === name))
      .find((at) => at >= 0) ?? -1;
  const isHeader = ({ record }: Line): boolean =>
    columnOf(record, IMAGE_COLUMNS) >= 0 && columnOf(record, valueColumns) >= 0;
  const headerAt = lines.findIndex(isHeader);
  const header = lines[headerAt]?.record;
  const [imageAt, valueAt] = header
    ? [columnOf(header, IMAGE_COLUMNS), columnOf(header, valueColumns)]
    : [0, 1];
  const expected = `image,${valueColumns[0] ?? ''}`;

  for (const { record, info } of lines.slice(Math.max(headerAt, 0))) {
    // A note may have several lines. The parser leaves the opening quote on one that was not closed.
    const open = record.find(
      (cell, at) =>
        LINE_BREAK.test(cell) && (at === imageAt || at === valueAt || cell.startsWith('"')),
    );
    if (open !== undefined) {
      const [start = ''] = open.replace(/^"/, '').split(LINE_BREAK);
      throw fail(
        `the quote before "${start}" is left open, and runs on to line ${info.lines}; close it`,
      );
    }
  }

  const rows = lines
    .slice(headerAt + 1)
    .filter((line) => !isHeader(line))
    .map(({ record, info }) => {
      const [image = '', value = ''] = [record[imageAt], record[valueAt]];
      if (record.slice(header?.length ?? 2).some((cell) => cell !== '')) {
        throw fail(
          `line ${info.lines} has more columns than "${header?.join() ?? expected}"; quote values that hold the separator, or add a header`,
        );
      }
      if (image === '') throw fail(`line ${info.lines} names no image`);
      // macOS and Windows spell accents differently.
      return { image, value: value.normalize(), line: info.lines };
    });
  if (rows.length === 0) throw fail(`there are no rows of ${expected}`);
  checkSpellings(rows, fail);
  return rows;
}

/**
 * Finds a file that a table names: beside the table, or else from the working folder. Failing that,
 * a place that cannot be looked at counts as found, so that opening it reports the true fault.
 */
export async function locate(
  image: string,
  table: string,
): Promise<{ file: string; exists: boolean }> {
  // A table made on Windows has backslashes in its paths, and macOS spells accents its own way.
  const names = [image, image.replaceAll('\\', '/')].flatMap((name) => [
    name,
    name.normalize('NFC'),
    name.normalize('NFD'),
  ]);
  const places = [path.dirname(table), '.'].flatMap((folder) =>
    names.map((name) => path.resolve(folder, name)),
  );
  let hidden: string | undefined;
  for (const file of new Set(places)) {
    try {
      await access(file);
      return { file, exists: true };
    } catch (error) {
      if (!NO_SUCH_FILE.includes(codeOf(error) ?? '')) hidden ??= file;
    }
  }
  if (hidden !== undefined) return { file: hidden, exists: true };
  return { file: path.resolve(path.dirname(table), image), exists: false };
}
