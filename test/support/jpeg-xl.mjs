import { readFileSync } from 'node:fs';
import { initializeImageMagick, MagickImageCollection } from '@imagemagick/magick-wasm';

await initializeImageMagick(
  readFileSync(new URL(import.meta.resolve('@imagemagick/magick-wasm/magick.wasm'))),
);

/** An image file as JPEG XL. A quality of 100 is lossless. */
export const jxl = (file, settings = {}) =>
  MagickImageCollection.use((frames) => {
    frames.read(file);
    for (const frame of frames) Object.assign(frame, { quality: 100, ...settings });
    return frames.write('JXL', (bytes) => Buffer.from(bytes));
  });
