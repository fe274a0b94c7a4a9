// A file's name is bytes, which need not be UTF-8, but a path in this library is well-formed text.
// A byte that is not text is spelled as U+FFFD, a percent sign and two hex digits, so that the path
// passes unchanged through SQLite, JSON, HTML and a command line.
import { isUtf8 } from 'node:buffer';

const MARK = '\uFFFD%';
const SPELLED_BYTE = /\uFFFD%([89A-F][0-9A-F])/;

const spell = (byte: number): string => MARK + byte.toString(16).toUpperCase();

/** Different bytes give different text, since a name that only looks spelled is spelled in its turn. */
export function pathFromBytes(bytes: Buffer): string {
  const plain = bytes.toString();
  if (!plain.includes('\uFFFD')) return plain;
  // Each run stands alone, so that a folder is spelled the same in every path that it is part of.
  return bytes.toString('latin1').replace(/[\x80-\xff]+/g, (run, at: number) => {
    const end = at + run.length;
    const part = bytes.subarray(at, end);
    const looksSpelled = SPELLED_BYTE.test(
      part.toString() + bytes.toString('latin1', end, end + 3),
    );
    return isUtf8(part) && !looksSpelled ? part.toString() : Array.from(part, spell).join('');
  });
}

/** What to give the operating system for a path. */
export function systemPath(file: string): string | Buffer {
  if (!file.includes(MARK)) return file;
  return Buffer.concat(
    file.split(SPELLED_BYTE).map((part, i) => Buffer.from(part, i % 2 === 0 ? 'utf8' : 'hex')),
  );
}
