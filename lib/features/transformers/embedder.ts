import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import path from 'node:path';
import { isFolder } from '../../formats/files.js';
import { resolveReal } from '../../image/folder.js';
import { invalid, onFile, VisualWordsError } from '../../runtime/errors.js';
import { readFolder } from '../../runtime/file-system.js';
import { abortable, JOB_OPTIONS } from '../../runtime/jobs.js';
import { checkOptions, custom, flag, toPath } from '../../runtime/options.js';
import { workerScript } from '../../runtime/package-root.js';
import { Thread } from '../../runtime/remote.js';
import { runtimeInfo, withAllThreads } from '../../runtime/threads.js';
import type { Embedder, RgbImage } from '../embedder.js';
import type { ModelPlace, TransformersModel } from './model.js';

export interface LoadEmbedderOptions {
  /** Fetch a model of the hub if it is not in the cache yet. */
  download?: boolean;
  /** The folder that keeps fetched models. Without it, that of Transformers.js. */
  cache?: string | URL;
  /** Aborting stops the wait and rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface TransformersEmbedder extends Embedder, AsyncDisposable {
  embed(pictures: RgbImage[]): Promise<Float32Array[]>;
  /** Frees the model. An idle one does not keep the process alive, so this is optional. */
  close(): Promise<void>;
}

export const LOAD_EMBEDDER_OPTIONS = {
  download: flag(true),
  cache: custom(toPath),
  signal: JOB_OPTIONS.signal,
};

type Service = Pick<TransformersModel, 'load' | 'embed' | 'close'>;

const HUB_NAME = /^\w[\w.-]*\/\w[\w.-]*$/;
const WEIGHTS = /^(vision_)?model\.onnx/;
const PROBE_SIDE = 64;

/** So that a folder may be moved, but not filled with another model. */
async function digestOf(folder: string): Promise<string> {
  const onnx = path.join(folder, 'onnx');
  const weights = (await onFile(onnx, readFolder(onnx)))
    .flatMap(({ name }) => (WEIGHTS.test(name) ? path.join(onnx, name) : []))
    .sort();
  const hash = createHash('sha256');
  for (const file of [path.join(folder, 'preprocessor_config.json'), ...weights])
    await onFile(
      file,
      createReadStream(file).forEach((piece: Buffer) => void hash.update(piece)),
    );
  return hash.digest('base64');
}

/**
 * Loads an image model for Transformers.js, to run on a thread of its own within the thread budget.
 *
 * @param model - A folder, or else a name on the Hugging Face hub. Only such a name is downloaded.
 * @example
 * const embedder = await loadEmbedder('Xenova/dinov2-small');
 * const index = await ImageIndex.open('photos.vwi', { embedder });
 */
export async function loadEmbedder(
  model: string | URL,
  options?: LoadEmbedderOptions,
): Promise<TransformersEmbedder> {
  const { download, cache, signal } = checkOptions(LOAD_EMBEDDER_OPTIONS, options);
  const given = toPath(model, 'model');
  const isLocal = await isFolder(given);
  if (!isLocal && !HUB_NAME.test(given))
    throw new VisualWordsError(
      'NOT_FOUND',
      'it is neither a folder nor a name on the hub, such as owner/model',
      { file: given },
    );
  const name = isLocal ? await resolveReal(given) : given;
  const digest = isLocal ? await digestOf(name) : undefined;
  signal?.throwIfAborted();

  const place: ModelPlace = { name, download: false, cache: cache && path.resolve(cache) };
  const script = workerScript('features', 'transformers', 'worker.js');
  const service = new Thread(script).connect(name) as Service;
  let closed: Promise<void> | undefined;
  let running: Promise<unknown> = Promise.resolve();
  const close = (): Promise<void> => (closed ??= running.then(() => service.close()));
  const embed = async (pictures: RgbImage[]): Promise<Float32Array[]> => {
    if (closed) throw new VisualWordsError('CLOSED', 'the embedder is closed');
    if (!Array.isArray(pictures) || !pictures.every(isRgb))
      throw invalid('pictures', 'an array of { data, width, height } in RGB', pictures);
    const vectors = withAllThreads((threads) => service.embed(place, threads, pictures));
    running = Promise.allSettled([running, vectors]).then(() => undefined);
    return vectors;
  };
  const probe = async (): Promise<number> => {
    // A download takes long and needs no core, so it is not made on the budget.
    await service.load({ ...place, download: download && !isLocal }, runtimeInfo().threads);
    const [side, data] = [PROBE_SIDE, new Uint8Array(3 * PROBE_SIDE ** 2)];
    const [vector] = await embed([{ data, width: side, height: side, channels: 3 }]);
    return vector?.length ?? 0;
  };
  const probing = probe().catch((cause: unknown) => {
    const { code, reason } = cause as VisualWordsError;
    throw new VisualWordsError(code, `the model cannot be loaded: ${reason}`, {
      file: name,
      cause,
    });
  });
  try {
    const dims = await abortable(probing, signal);
    return { name, dims, digest, embed, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    probing.finally(close).catch(() => undefined);
    throw error;
  }
}

function isRgb(picture: unknown): boolean {
  const { data, width = 0, height = 0 } = Object(picture) as Partial<RgbImage>;
  return data instanceof Uint8Array && data.length > 0 && data.length === 3 * width * height;
}
