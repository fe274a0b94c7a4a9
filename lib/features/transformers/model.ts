// An image model of Transformers.js. Loading and running it both block, so it has a thread of its own.
import { codeOf, toError, VisualWordsError } from '../../runtime/errors.js';
import { loadDependency } from '../../runtime/package-root.js';
import type { RgbImage } from '../embedder.js';

const PACKAGE = '@huggingface/transformers';

export interface ModelPlace {
  /** The real path of a folder, or a name on the hub. */
  name: string;
  download: boolean;
  cache: string | undefined;
}

interface Tensor {
  dims: number[];
  data: Float32Array;
}

type Outputs = Partial<Record<string, Tensor>>;

interface Network {
  (inputs: { pixel_values: Tensor }): Promise<Outputs>;
  dispose(): Promise<unknown>;
}

type Processor = (image: unknown) => Promise<{ pixel_values: Tensor }>;

interface Pretrained<T> {
  from_pretrained(name: string, options: object): Promise<T>;
}

/** The part of the package that is used. It is too large to install just for its types. */
interface Library {
  env: { logLevel: number };
  LogLevel: { NONE: number };
  RawImage: new (data: Uint8Array, width: number, height: number, channels: 3) => unknown;
  cat(tensors: Tensor[], axis: number): Tensor;
  AutoConfig: Pretrained<{ model_type: string }>;
  AutoImageProcessor: Pretrained<Processor>;
  AutoModel: Pretrained<Network>;
  CLIPVisionModelWithProjection: Pretrained<Network>;
  SiglipVisionModel: Pretrained<Network>;
}

/** Of the models that also read text, the half that reads pictures. */
const VISION_HALVES = new Map([
  ['clip', 'CLIPVisionModelWithProjection'],
  ['siglip', 'SiglipVisionModel'],
] as const);

/** In the order of preference. */
const OUTPUTS = ['image_embeds', 'pooler_output', 'last_hidden_state', 'logits'];

function library(): Library {
  try {
    return loadDependency(PACKAGE) as Library;
  } catch (cause) {
    if (codeOf(cause) !== 'MODULE_NOT_FOUND') throw cause;
    throw new VisualWordsError('NOT_FOUND', `this needs Transformers.js: npm install ${PACKAGE}`);
  }
}

/** A vector for each picture: the first of its tokens, or the mean over a map of features. */
function pooled(outputs: Outputs): Float32Array[] {
  const [output] = OUTPUTS.flatMap((name) => outputs[name] ?? []);
  if (output === undefined) throw new Error(`it has none of the outputs ${OUTPUTS.join(', ')}`);
  const { dims, data } = output;
  const [count = 1, width = 1, tokenWidth = 1] = dims;
  const length = data.length / count;
  return Array.from({ length: count }, (_, i) => {
    const own = data.subarray(i * length, (i + 1) * length);
    if (dims.length === 3) return own.slice(0, tokenWidth);
    const area = length / width;
    return new Float32Array(width).map(
      (_, channel) =>
        own.subarray(channel * area, (channel + 1) * area).reduce((a, b) => a + b) / area,
    );
  });
}

export class TransformersModel {
  #loaded: { processor: Processor; network: Network; threads: number } | undefined;

  /** A session's threads are fixed, so a new budget needs a new one. */
  async load({ name, download, cache }: ModelPlace, threads: number): Promise<void> {
    if (this.#loaded?.threads === threads) return;
    await this.close();
    const transformers = library();
    // Faults reach the caller as errors, and need not be printed too.
    transformers.env.logLevel = transformers.LogLevel.NONE;
    const options = { local_files_only: !download, cache_dir: cache };
    const config = await transformers.AutoConfig.from_pretrained(name, options);
    const processor = await transformers.AutoImageProcessor.from_pretrained(name, options);
    const kind = VISION_HALVES.get(config.model_type as 'clip') ?? 'AutoModel';
    const network = await transformers[kind].from_pretrained(name, {
      ...options,
      dtype: 'fp32',
      device: 'cpu',
      session_options: {
        intraOpNumThreads: threads,
        interOpNumThreads: 1,
        // Between batches the cores belong to the rest of the library.
        extra: { session: { force_spinning_stop: '1' } },
      },
    });
    this.#loaded = { processor, network, threads };
  }

  async embed(place: ModelPlace, threads: number, pictures: RgbImage[]): Promise<Float32Array[]> {
    await this.load(place, threads);
    if (this.#loaded === undefined) throw new VisualWordsError('CLOSED', 'it has been closed');
    const [{ processor, network }, transformers] = [this.#loaded, library()];
    const inputs: Tensor[] = [];
    for (const { data, width, height } of pictures)
      inputs.push(
        (await processor(new transformers.RawImage(data, width, height, 3))).pixel_values,
      );
    // Some processors keep each picture's shape, and then the pictures cannot share a tensor.
    const isUniform = new Set(inputs.map(({ dims }) => dims.join())).size === 1;
    const vectors: Float32Array[] = [];
    for (const batch of isUniform ? [transformers.cat(inputs, 0)] : inputs)
      vectors.push(...pooled(await network({ pixel_values: batch })));
    return vectors;
  }

  async close(): Promise<void> {
    const network = this.#loaded?.network;
    this.#loaded = undefined;
    await network?.dispose();
  }
}

export function explain(error: unknown): VisualWordsError {
  if (error instanceof VisualWordsError) return error;
  const { message } = toError(error);
  const isMissing = /not found|could not locate|unauthorized|forbidden|doesn't exist/i.test(
    message,
  );
  return new VisualWordsError(isMissing ? 'NOT_FOUND' : 'UNAVAILABLE', message);
}
