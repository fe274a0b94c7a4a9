// The one file format of all models; docs/file-formats.md gives the layout.
import { readFile } from 'node:fs/promises';
import { types } from 'node:util';
import { crc32 } from 'node:zlib';
import { type ErrorCode, invalid, onFile, VisualWordsError } from '../runtime/errors.js';
import { checkReplaceable, readStart, writeAtomically } from './files.js';
import { stringifySettings } from './json.js';
import { FORMAT_VERSIONS, type Migrations, stepsFrom } from './versions.js';
import { bytesOf, eachPiece, isBytes } from '../runtime/matrix.js';
import { isPath, isPlainObject, toPath } from '../runtime/options.js';

const MAGIC = Buffer.from('VISWORDS');
// The magic, the version, the header's length, the file's length, and a checksum of those four.
const PREAMBLE_BYTES = 28;
const ALIGNMENT = 8;
/** Stands for the file while bytes are loaded, since a verdict is known by its naming one. */
const NO_FILE = 'bytes';

const ARRAY_TYPES = { u8: Uint8Array, i32: Int32Array, f32: Float32Array, f64: Float64Array };
type ArrayType = keyof typeof ARRAY_TYPES;
type StoredArray = Uint8Array | Int32Array | Float32Array | Float64Array;

/** What is saved of a model: JSON values and typed arrays, nested in any way. */
export interface Stored {
  [name: string]: unknown;
}

/** A model's file, or the bytes that it holds. */
export type ModelSource = string | URL | Uint8Array | ArrayBuffer;

type Step = (kind: string, model: Stored) => Stored;

/** A model is migrated as it is read, and its file stays as it is. */
const MIGRATIONS: Migrations<'model', Step> = [(_, model) => model];

interface ArrayReference {
  $array: ArrayType;
  offset: number;
  length: number;
}

const aligned = (size: number): number => Math.ceil(size / ALIGNMENT) * ALIGNMENT;

const CONTENT_FAULTS: readonly ErrorCode[] = [
  'DAMAGED',
  'LIMIT',
  'SETTINGS_MISMATCH',
  'TOO_LITTLE_DATA',
  'UNKNOWN_LABEL',
];

/** Whether an error objects to stored values, and not to the machine, its memory or the install. */
function blamesContent(error: unknown): error is Error {
  // One that names the file is a verdict on it already, such as that its features are outdated.
  if (error instanceof VisualWordsError)
    return error.file === undefined && CONTENT_FAULTS.includes(error.code);
  // V8 tells a lack of memory from a bad length only by its message.
  if (error instanceof RangeError) return !error.message.includes('allocation failed');
  return error instanceof TypeError;
}

async function checksum(bytes: Uint8Array): Promise<number> {
  let sum = 0;
  await eachPiece(bytes, (piece) => (sum = crc32(piece, sum)));
  return sum;
}

export async function packModel(kind: string, model: Stored): Promise<Buffer> {
  const arrays: { array: StoredArray; offset: number }[] = [];
  let size = 0;
  const extract = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(extract);
    if (isPlainObject(value))
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, extract(each)]));
    const type = (Object.keys(ARRAY_TYPES) as ArrayType[]).find(
      (name) => value instanceof ARRAY_TYPES[name],
    );
    if (type === undefined) return value;
    const array = value as StoredArray;
    const offset = size;
    arrays.push({ array, offset });
    size = aligned(size + array.byteLength);
    return { $array: type, offset, length: array.length } satisfies ArrayReference;
  };
  const header = Buffer.from(stringifySettings({ kind, model: extract(model) }));
  const start = aligned(PREAMBLE_BYTES + header.length);

  const bytes = Buffer.alloc(start + size + 4);
  MAGIC.copy(bytes);
  bytes.writeUInt32LE(FORMAT_VERSIONS.model, 8);
  bytes.writeUInt32LE(header.length, 12);
  bytes.writeBigUInt64LE(BigInt(bytes.length), 16);
  bytes.writeUInt32LE(crc32(bytes.subarray(0, 24)), 24);
  header.copy(bytes, PREAMBLE_BYTES);
  for (const { array, offset } of arrays) {
    await eachPiece(array, (piece, at) => {
      bytes.set(piece, start + offset + at);
    });
  }
  bytes.writeUInt32LE(await checksum(bytes.subarray(0, -4)), bytes.length - 4);
  return bytes;
}

/** Checks a model file's bytes. The arrays of the result are views of them. */
export async function unpackModel(
  source: Uint8Array,
  file: string,
): Promise<{ kind: string; model: Stored }> {
  const view = source.byteOffset % ALIGNMENT === 0 ? source : new Uint8Array(source);
  const bytes = Buffer.from(view.buffer, view.byteOffset, view.length);
  const damaged = (reason: string): VisualWordsError =>
    new VisualWordsError('DAMAGED', reason, { file });
  const changed = 'the model is damaged: its checksum does not match';

  if (
    bytes.length < PREAMBLE_BYTES &&
    MAGIC.subarray(0, bytes.length).equals(bytes.subarray(0, 8))
  ) {
    throw damaged(`the model is truncated to ${bytes.length} bytes`);
  }
  // Summed with the true magic, so that damage to the magic is told from a foreign file.
  const sealed =
    bytes.length >= PREAMBLE_BYTES &&
    crc32(bytes.subarray(8, 24), crc32(MAGIC)) === bytes.readUInt32LE(24);
  if (!sealed) {
    if (MAGIC.equals(bytes.subarray(0, 8))) throw damaged(changed);
    throw new VisualWordsError('WRONG_KIND', 'this is not a visual-words model', { file });
  }
  const steps = stepsFrom('model', MIGRATIONS, bytes.readUInt32LE(8), file);
  const length = Number(bytes.readBigUInt64LE(16));
  if (bytes.length < length)
    throw damaged(`the model is truncated to ${bytes.length} of ${length} bytes`);
  if ((await checksum(bytes.subarray(0, -4))) !== bytes.readUInt32LE(bytes.length - 4))
    throw damaged(changed);

  const headerEnd = PREAMBLE_BYTES + bytes.readUInt32LE(12);
  const body = bytes.subarray(aligned(headerEnd), -4);
  const restore = (_: string, value: unknown): unknown => {
    if (!isPlainObject(value) || !('$array' in value)) return value;
    const { $array, offset, length: count } = value as unknown as ArrayReference;
    const Type = ARRAY_TYPES[$array];
    if (!(offset >= 0 && offset + count * Type.BYTES_PER_ELEMENT <= body.length))
      throw new RangeError('an array lies outside the file');
    return new Type(body.buffer as ArrayBuffer, body.byteOffset + offset, count);
  };
  try {
    const { kind, model } = JSON.parse(
      bytes.toString('utf8', PREAMBLE_BYTES, headerEnd),
      restore,
    ) as Stored;
    if (typeof kind !== 'string' || !isPlainObject(model)) throw new TypeError('it names no model');
    return { kind, model: steps.reduce((earlier, step) => step(kind, earlier), model) };
  } catch (cause) {
    if (!(cause instanceof SyntaxError || blamesContent(cause))) throw cause;
    throw damaged(`the model's header cannot be read: ${cause.message}`);
  }
}

/** Builds a model of the expected kind from a file's bytes. What `build` refuses is damage. */
export async function restoreModel<T>(
  bytes: Uint8Array,
  file: string,
  expected: string,
  build: (model: Stored) => T | Promise<T>,
): Promise<T> {
  const { kind, model } = await unpackModel(bytes, file);
  if (kind !== expected)
    throw new VisualWordsError(
      'WRONG_KIND',
      `this is a model of kind "${kind}", not "${expected}"`,
      { file },
    );
  try {
    return await build(model);
  } catch (cause) {
    if (!blamesContent(cause)) throw cause;
    throw new VisualWordsError('DAMAGED', `the model is not valid: ${cause.message}`, {
      file,
      cause,
    });
  }
}

/** `build` is also given the name by which its own errors are to call the source. */
export async function loadModel<T>(
  source: ModelSource,
  kind: string,
  build: (model: Stored, file: string) => T | Promise<T>,
): Promise<T> {
  const restore = (bytes: Uint8Array, file: string): Promise<T> =>
    restoreModel(bytes, file, kind, (model) => build(model, file));
  if (isPath(source)) {
    const file = toPath(source);
    return restore(await onFile(file, readFile(file)), file);
  }
  if (!isBytes(source) && !types.isAnyArrayBuffer(source))
    throw invalid('source', 'a path, a file URL or bytes', source);
  // A model's arrays are views of its bytes, which the caller must not be able to change.
  const copy = new Uint8Array(isBytes(source) ? bytesOf(source) : new Uint8Array(source));
  return restore(copy, NO_FILE).catch((cause: unknown) => {
    if (!(cause instanceof VisualWordsError) || cause.file !== NO_FILE) throw cause;
    throw new VisualWordsError(cause.code, cause.reason, { cause });
  });
}

export async function isModelFile(file: string): Promise<boolean> {
  return (await readStart(file, MAGIC.length))?.equals(MAGIC) === true;
}

/** Refuses a path that holds something other than a model, such as a photo or an index. */
export function checkModelTarget(file: string): Promise<void> {
  // No text has the zeros of the version.
  return checkReplaceable(file, 'a model', /^VISWORDS.\0{3}/s);
}

export async function saveModel(
  location: string | URL,
  kind: string,
  model: Stored,
): Promise<void> {
  const file = toPath(location);
  const bytes = await packModel(kind, model);
  await checkModelTarget(file);
  await writeAtomically(file, bytes);
}
