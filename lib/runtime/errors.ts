import { inspect } from 'node:util';

/** Why something failed. Codes are stable; messages are not. */
export type ErrorCode =
  | 'BUSY'
  | 'CLOSED'
  | 'DAMAGED'
  | 'DENIED'
  | 'DISK_FULL'
  | 'ID_EXISTS'
  | 'INVALID_IMAGE'
  | 'INVALID_TABLE'
  | 'IO'
  | 'LIMIT'
  | 'NEWER_VERSION'
  | 'NO_BINARY'
  | 'NOT_FOUND'
  | 'OUT_OF_MEMORY'
  | 'READ_ONLY'
  | 'SETTINGS_MISMATCH'
  | 'TOO_LITTLE_DATA'
  | 'UNAVAILABLE'
  | 'UNKNOWN_LABEL'
  | 'UNSUPPORTED_FORMAT'
  | 'WRONG_KIND';

/** Any fault other than misuse, which is a `TypeError` or a `RangeError`. */
export class VisualWordsError extends Error {
  override readonly name: string = 'VisualWordsError';
  readonly code: ErrorCode;
  /** The file or the index's URL at fault, if there is one. The message begins with it. */
  readonly file: string | undefined;
  /** The message without the file's name. */
  readonly reason: string;

  constructor(code: ErrorCode, reason: string, options: { file?: string; cause?: unknown } = {}) {
    super(options.file === undefined ? reason : `${options.file}: ${reason}`, options);
    this.code = code;
    this.file = options.file;
    this.reason = reason;
  }
}

/** The `code` of the errors that report misuse. */
export const MISUSE = 'INVALID_ARGUMENT';

export function misuse(kind: typeof TypeError | typeof RangeError, message: string): Error {
  return Object.assign(new kind(message), { code: MISUSE });
}

/** Words every complaint about an argument. */
export function invalid(
  name: string,
  expected: string,
  received: unknown,
  kind: typeof TypeError | typeof RangeError = TypeError,
): Error {
  const shown = inspect(received, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 60,
    breakLength: Infinity,
  });
  return misuse(kind, `${name} must be ${expected}, but got ${shown}`);
}

/** A URL as it may be shown. An unescaped password can hold anything, so all before an @ goes. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(\s*[a-z]+:\/+)?.*@/is, '$1');
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Whether a file is of a format that is not read, as opposed to being damaged or out of reach. */
export function isUnsupported(error: unknown): boolean {
  return codeOf(error) === ('UNSUPPORTED_FORMAT' satisfies ErrorCode);
}

const SYSTEM_FAULTS: Record<string, [ErrorCode, string] | undefined> = {
  ENOENT: ['NOT_FOUND', 'no such file or folder'],
  ENOTDIR: ['NOT_FOUND', 'no such file or folder'],
  EISDIR: ['IO', 'it is a folder, not a file'],
  EACCES: ['IO', 'permission denied'],
  EPERM: ['IO', 'permission denied'],
  EROFS: ['READ_ONLY', 'the drive is read-only'],
  ENOSPC: ['DISK_FULL', 'the disk is full'],
  EDQUOT: ['DISK_FULL', 'the disk quota is used up'],
  EFBIG: ['DISK_FULL', 'the file may not grow any larger'],
};

/** Gives a fault of the file system a code, and the name of the file that the user knows. */
export function fileError(cause: unknown, file: string): VisualWordsError {
  if (cause instanceof VisualWordsError) return cause;
  const [code, reason] = SYSTEM_FAULTS[codeOf(cause) ?? ''] ?? ['IO', toError(cause).message];
  return new VisualWordsError(code, reason, { file, cause });
}

/** Awaits work on a file, and rejects with `fileError`. */
export async function onFile<T>(file: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    throw fileError(cause, file);
  }
}
