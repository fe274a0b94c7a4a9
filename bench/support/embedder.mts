import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Embedder } from 'visual-words';
import { loadEmbedder } from 'visual-words/transformers';

const FOLDER = fileURLToPath(new URL('../../out/dinov2-small', import.meta.url));

let loading: Promise<Embedder> | undefined;

export function dinov2(): Promise<Embedder> {
  if (!existsSync(FOLDER)) throw new Error('DINOv2 is missing; run: npm run bench:model');
  return (loading ??= loadEmbedder(FOLDER));
}

/** The same, which keeps each picture's vector on disk, since the model takes most of a run's time. */
export async function cachedDinov2(): Promise<Embedder> {
  const model = await dinov2();
  const cache = `${FOLDER}/vectors-${hash('sha1', model.digest ?? '')}`;
  mkdirSync(cache, { recursive: true });
  return {
    ...model,
    async embed(pictures) {
      const files = pictures.map(({ data, width }) => `${cache}/${hash('sha1', data)}-${width}`);
      const missing = files.flatMap((file, i) => (existsSync(file) ? [] : i));
      const fresh = pictures.filter((_, i) => missing.includes(i));
      for (const [i, vector] of (fresh.length > 0 ? await model.embed(fresh) : []).entries()) {
        const draft = `${cache}/draft-${process.pid}`;
        writeFileSync(draft, Float32Array.from(vector));
        renameSync(draft, files[missing[i] ?? 0] ?? '');
      }
      return files.map((file) => new Float32Array(new Uint8Array(readFileSync(file)).buffer));
    },
  };
}
