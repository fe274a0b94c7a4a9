import path from 'node:path';
import { type Features, KdForest, matchImages, sift } from 'visual-words';
import type { Data } from '../support/data.mjs';
import { cornerError, mean, project } from '../support/maths.mjs';
import type { Check } from './check.mjs';

const position = ({ keypoints }: Features, i: number): [number, number] => [
  keypoints[5 * i] ?? 0,
  keypoints[5 * i + 1] ?? 0,
];

/** Plain uncapped SIFT, the ratio test at 0.8, and matches within 3 px of the truth. */
export async function siftQuality(data: Data): Promise<{ correct: number; precision: number }> {
  const plain = { rootSift: false, maxPixels: Infinity };
  let [correct, matches] = [0, 0];
  for (const pair of data.affinePairs()) {
    const [a, b] = await Promise.all([sift(pair.a, plain), sift(pair.b, plain)]);
    const forest = await KdForest.build({ data: b.descriptors, dims: 128 });
    const { indices, distances } = await forest.search(
      { data: a.descriptors, dims: 128 },
      { k: 2 },
    );
    for (let i = 0; i < a.count; i++) {
      if ((distances[2 * i] ?? 0) >= 0.8 ** 2 * (distances[2 * i + 1] ?? 0)) continue;
      const [[x, y], [bx, by]] = [
        project(pair.truth, ...position(a, i)),
        position(b, indices[2 * i] ?? 0),
      ];
      matches++;
      correct += Number(Math.hypot(x - bx, y - by) <= 3);
    }
  }
  return { correct, precision: correct / matches };
}

/** For each pair, the mean distance of the corners from where the true homography puts them. */
export async function cornerErrors(data: Data): Promise<{ name: string; error: number }[]> {
  const errors = [];
  for (const { a, b, truth } of data.affinePairs()) {
    const { width, height } = await sift(a, { maxFeatures: 1 });
    const { verified, homography } = await matchImages(a, b);
    errors.push({
      name: path.relative(data.path('affine'), b),
      error: cornerError(verified ? homography : null, truth, width, height),
    });
  }
  return errors;
}

export const matchingChecks: Check[] = [
  {
    name: 'affine',
    quick: true,
    async *run(data) {
      const { correct, precision } = await siftQuality(data);
      yield { name: 'correct SIFT matches', value: correct, floor: 8300, goal: 9100 };
      yield { name: 'their precision', value: precision, floor: 0.85, goal: 0.87 };
      const errors = (await cornerErrors(data)).map(({ error }) => error);
      yield { name: 'mean corner error of matchImages, px', value: mean(errors), ceiling: 2 };
    },
  },
];
