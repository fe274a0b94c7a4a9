export const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

export const mean = (values: readonly number[]): number => sum(values) / values.length;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}

/** Numbers in [0, 1) from a seed. */
export function random(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function project(h: readonly number[], x: number, y: number): [number, number] {
  const row = (i: number): number => (h[i] ?? 0) * x + (h[i + 1] ?? 0) * y + (h[i + 2] ?? 0);
  return [row(0) / row(6), row(3) / row(6)];
}

/** The mean distance between where two homographies put an image's corners. */
export function cornerError(
  found: readonly number[] | null,
  truth: readonly number[],
  width: number,
  height: number,
): number {
  if (found === null) return Infinity;
  const corners = [
    [0, 0],
    [width - 1, 0],
    [width - 1, height - 1],
    [0, height - 1],
  ] as const;
  return mean(
    corners.map(([x, y]) => {
      const [[ax, ay], [bx, by]] = [project(found, x, y), project(truth, x, y)];
      return Math.hypot(ax - bx, ay - by);
    }),
  );
}
