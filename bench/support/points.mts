import { extractFeatures, type Matrix } from 'visual-words';
import { random } from './maths.mjs';

export async function descriptorsOf(
  files: readonly string[],
  count: number,
): Promise<Matrix<Uint8Array>> {
  const data = new Uint8Array(count * 128);
  let filled = 0;
  for await (const { features } of extractFeatures(files, { maxFeatures: 1000 })) {
    const piece = features?.descriptors.subarray(0, data.length - filled) ?? [];
    data.set(piece, filled);
    if ((filled += piece.length) === data.length) return { data, dims: 128 };
  }
  throw new Error(`the images have fewer than ${count} descriptors`);
}

export const firstRows = ({ data, dims }: Matrix, count: number): Matrix => ({
  data: data.subarray(0, count * dims),
  dims,
});

/** Overlapping clouds, as learned embeddings form. */
export function clouds(
  count: number,
  dims: number,
  kinds = 500,
  spread = 1.5,
): { points: Matrix; labels: number[] } {
  const next = random(1);
  const noise = (): number => next() + next() + next() - 1.5;
  const centres = Float32Array.from({ length: kinds * dims }, noise);
  const data = new Float32Array(count * dims);
  const labels = Array.from({ length: count }, (_, row) => {
    const label = Math.floor(next() * kinds);
    for (let i = 0; i < dims; i++)
      data[row * dims + i] = (centres[label * dims + i] ?? 0) + spread * noise();
    return label;
  });
  return { points: { data, dims }, labels };
}
