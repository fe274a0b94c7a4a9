// The entry point of a thread that decodes HEIC. The decoder is WebAssembly, and blocks while it works.
import { codeOf, toError, VisualWordsError } from '../runtime/errors.js';
import { loadDependency } from '../runtime/package-root.js';
import { serve } from '../runtime/remote.js';
import type { HeicService, Rgba } from './heic.js';
import { checkPixelCount } from './input.js';

interface Decoder {
  all(input: {
    buffer: Uint8Array;
  }): Promise<{ width: number; height: number; decode(): Promise<Rgba> }[] & { dispose(): void }>;
}

// The decoder reports damage on the console, which is the user's.
console.log = console.error = (): void => undefined;

const service: HeicService = {
  async decode(buffer) {
    const images = await (loadDependency('heic-decode') as Decoder).all({ buffer });
    try {
      const [first] = images;
      if (first === undefined) throw new Error('it holds no picture');
      checkPixelCount(first.width, first.height);
      return await first.decode();
    } finally {
      images.dispose();
    }
  },
  close: () => Promise.resolve(),
};

function explain(error: unknown): VisualWordsError {
  if (error instanceof VisualWordsError) return error;
  if (codeOf(error) === 'MODULE_NOT_FOUND')
    return new VisualWordsError(
      'UNSUPPORTED_FORMAT',
      'HEIC needs the optional package heic-decode, which is not installed',
    );
  return new VisualWordsError('INVALID_IMAGE', `the image is damaged (${toError(error).message})`);
}

serve(service, explain, (value) => [(value as Rgba).data.buffer as ArrayBuffer]);
