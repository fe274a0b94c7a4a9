import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { denseSift, readImage } from 'visual-words';
import {
  cosine,
  descriptorsOf,
  keypointsOf,
  near,
  paint,
  photo,
  sameOnAnyThreads,
} from '../support/helpers.mjs';
import { describeUpright } from '../support/sift-oracle.mjs';

const source = await readImage(photo('astronaut'));

test('descriptors equal the plain algorithm, for any patch, step and image size', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 4, max: 41 }),
      fc.integer({ min: 1, max: 45 }),
      fc.integer({ min: 30, max: 90 }),
      fc.integer({ min: 30, max: 90 }),
      async (patchSize, step, width, height) => {
        const image = paint(
          width,
          height,
          (x, y) => source.data[(3 * y + 40) * source.width + 3 * x + 100],
        );
        const features = await denseSift(image, {
          patchSize,
          step,
          rootSift: false,
          minContrast: 0,
        });
        const [{ columns, rows }] = features.grids;
        assert.equal(features.count, columns * rows);
        if (features.count === 0) return assert.ok(Math.min(width, height) < patchSize);
        assert.ok((columns - 1) * step + patchSize <= width && columns * step + patchSize > width);
        const [keypoints, descriptors, describe] = [
          keypointsOf(features),
          descriptorsOf(features),
          describeUpright(image, patchSize),
        ];
        for (const i of [0, features.count >> 1, features.count - 1]) {
          const [left, top] = [(i % columns) * step, Math.floor(i / columns) * step];
          assert.deepEqual(
            [keypoints[i].x, keypoints[i].y, keypoints[i].size],
            [left + (patchSize - 1) / 2, top + (patchSize - 1) / 2, patchSize],
          );
          near(cosine([...descriptors[i]], describe(left, top)), 1, 0.003);
        }
      },
    ),
    { numRuns: 25 },
  );
});

test('scales follow one another, in the coordinates of the original', async () => {
  const options = { step: 6, maxPixels: 256 * 256 };
  const [both, small, large] = await Promise.all(
    [{ scales: [1, 2] }, {}, { patchSize: 32 }].map((own) =>
      denseSift(source, { ...options, ...own }),
    ),
  );
  assert.deepEqual(
    Buffer.from(both.descriptors),
    Buffer.concat([small.descriptors, large.descriptors]),
  );
  assert.deepEqual(
    [both.grids.length, keypointsOf(small)[0].x, keypointsOf(small)[0].size],
    [2, 15.5, 32],
  );
  await sameOnAnyThreads(() => denseSift(source, { step: 3 }));
});

test('a flat patch gives zeros, and a slope gives its contrast', async () => {
  const features = await denseSift(paint(200, 40, (x) => (x < 100 ? 20 : 2 * x - 180)));
  assert.ok(descriptorsOf(features)[0].every((value) => value === 0));
  near(keypointsOf(features)[18].response, 2, 0.1);
  near(Math.hypot(...descriptorsOf(features)[18]), 512, 4);
});
