import { type Features, matchImages, sift } from 'visual-words';
import { areaUnderCurve, poseError } from '../support/poses.mjs';
import { isSolved, posedPairs, steepPairs } from '../support/views.mjs';
import type { Check } from './check.mjs';

/** Extracts each file once, as `matchImages` would. */
function extractor(): (file: string) => Promise<Features> {
  const known = new Map<string, Promise<Features>>();
  return (file) => {
    const features = known.get(file) ?? sift(file, { maxFeatures: 8000, minFeatures: 1000 });
    known.set(file, features);
    return features;
  };
}

export const twoViewChecks: Check[] = [
  {
    name: 'strecha',
    async *run(data) {
      const [featuresOf, errors] = [extractor(), [] as number[]];
      let missed = 0;
      for (const { a, b, cameras, truth, gap } of posedPairs(data)) {
        const both = await Promise.all([featuresOf(a), featuresOf(b)]);
        const { pose } = await matchImages(...both, { model: 'essential', cameras });
        errors.push(poseError(pose, truth));
        if (gap === 1)
          missed += Number(!(await matchImages(...both, { model: 'fundamental' })).verified);
      }
      yield { name: 'AUC of poses up to 5°', value: areaUnderCurve(errors), floor: 81 };
      yield { name: 'neighbouring photos not verified', value: missed, ceiling: 0 };
    },
  },
  {
    name: 'evd',
    async *run(data) {
      const pairs = steepPairs(data);
      let [solved, wrong] = [0, 0];
      for (const { a, b, truth } of pairs)
        solved += Number(isSolved(await matchImages(a, b, { wideBaseline: true }), truth));
      yield { name: `pairs solved, of ${pairs.length}`, value: solved, floor: 7 };
      const unrelated = pairs.flatMap(({ a }, i) =>
        pairs.filter((_, j) => j !== i).map(({ b }) => [a, b] as const),
      );
      for (const pair of unrelated)
        wrong += Number((await matchImages(...pair, { wideBaseline: true })).verified);
      yield { name: `unrelated pairs verified, of ${unrelated.length}`, value: wrong, ceiling: 0 };
    },
  },
  {
    name: 'strangers',
    async *run(data) {
      // One photo of each object. Many lie on the same carpet, so those of a pair are far apart.
      const files = data.files('ukbench').filter((_, i) => i % 4 === 0);
      const half = Math.floor(files.length / 2);
      const featuresOf = extractor();
      let wrong = 0;
      for (const [i, file] of files.slice(0, half).entries()) {
        const both = await Promise.all([featuresOf(file), featuresOf(files[i + half] ?? '')]);
        for (const model of ['fundamental', 'essential'] as const)
          wrong += Number((await matchImages(...both, { model, focalLength: 700 })).verified);
      }
      yield { name: `verified by an epipolar model, of ${2 * half}`, value: wrong, ceiling: 0 };
    },
  },
];
