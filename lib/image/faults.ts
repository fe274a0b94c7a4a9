// Which faults belong to one image, and so leave the others worth trying.
import { codeOf, type ErrorCode, MISUSE, toError, VisualWordsError } from '../runtime/errors.js';

const OF_ONE_IMAGE: readonly (ErrorCode | typeof MISUSE)[] = [
  'INVALID_IMAGE',
  'IO',
  'LIMIT',
  MISUSE,
  'NOT_FOUND',
  'SETTINGS_MISMATCH',
  'TOO_LITTLE_DATA',
  'UNKNOWN_LABEL',
  'UNSUPPORTED_FORMAT',
];

/** V8, libvips and the codecs tell of a failed allocation only in words. */
const NO_MEMORY =
  /out of memory|(insufficient|not enough) memory|allocation (failed|error)|(cannot|could not|unable to|failed to) (allocate|enlarge memory)|bad_alloc|\bOOM\b|error creating thread/i;
/** And so of the limits that they set themselves. */
const OWN_LIMIT =
  /security limit|beyond the \d+ .*limit|exceeds user limit|tile size out of range/i;
/** And of a kind of file that libtiff or LibRaw cannot read. */
const NOT_BUILT_IN = /compression support is not configured|unsupported file format/i;

/** The caller's own errors, such as a stream's. They go back as they are, so they carry no mark. */
const ofInput = new WeakSet<Error>();

/** Any other fault, such as a missing binary, no memory or a bug, ends work on many images. */
export function isImageFault(error: unknown): error is Error {
  return (
    error instanceof Error &&
    (ofInput.has(error) || OF_ONE_IMAGE.some((code) => code === codeOf(error)))
  );
}

function noMemory(cause: unknown): VisualWordsError {
  return new VisualWordsError('OUT_OF_MEMORY', 'there is not enough memory to read the image', {
    cause,
  });
}

/** What to throw for something that was thrown while the caller's input was being taken in. */
export function blameInput(thrown: unknown): Error {
  const error = toError(thrown);
  if (error instanceof VisualWordsError) return error;
  if (error instanceof RangeError && NO_MEMORY.test(error.message)) return noMemory(error);
  ofInput.add(error);
  return error;
}

/** What it means that the decoder in an optional package cannot be loaded or run. */
export function loadingFault(format: string, name: string, cause: unknown): VisualWordsError {
  const { message } = toError(cause);
  if (codeOf(cause) === 'MODULE_NOT_FOUND')
    return new VisualWordsError(
      'UNSUPPORTED_FORMAT',
      `${format} needs the optional package ${name}, which is not installed`,
    );
  if (NO_MEMORY.test(message)) return noMemory(cause);
  return new VisualWordsError('NO_BINARY', `the ${format} decoder does not work: ${message}`);
}

/** What a decoder means by an error of its own. */
export function decoderFault(format: string, cause: unknown): VisualWordsError {
  const { message } = toError(cause);
  const [detail = ''] = message.split('\n');
  const fault = (code: ErrorCode, reason: string): VisualWordsError =>
    new VisualWordsError(code, reason, { cause });
  const precision = /JPEG data precision (\d+)/.exec(message)?.[1];
  if (precision !== undefined)
    return fault('UNSUPPORTED_FORMAT', `${precision}-bit JPEG is not supported`);
  if (NOT_BUILT_IN.test(message))
    return fault('UNSUPPORTED_FORMAT', `this kind of ${format} is not supported (${detail})`);
  if (OWN_LIMIT.test(message))
    return fault('LIMIT', `the ${format} image is over its decoder's limits (${detail})`);
  if (NO_MEMORY.test(message)) return noMemory(cause);
  return fault('INVALID_IMAGE', `the ${format} image is damaged (${detail})`);
}
