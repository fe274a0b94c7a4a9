import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { matchImages, sift } from 'visual-words';
import { area, cornerError, near, paint, photo, project, random } from '../support/helpers.mjs';

test('matchImages finds a planted map among outliers', async () => {
  const source = await sift(photo('astronaut'), { maxFeatures: 400 });
  const between = (least, most) => fc.double({ min: least, max: most, noNaN: true });
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom('similarity', 'affine', 'homography'),
      between(0.7, 2),
      between(0, 6.28),
      between(-0.25, 0.25),
      fc.nat(),
      async (model, scale, turn, skew, seed) => {
        const next = random(seed);
        const [c, s, k, p] = [
          scale * Math.cos(turn),
          scale * Math.sin(turn),
          model === 'similarity' ? 0 : skew,
          model === 'homography' ? skew / 1000 : 0,
        ];
        const truth = [c, k * c - s, 2000, s, k * s + c, 2000, p / 4, 0, 1];
        const keypoints = source.keypoints.slice();
        for (let i = 0; i < source.count; i++) {
          const [x, y, size, angle] = source.keypoints.subarray(5 * i);
          const [tx, ty] = i % 5 < 3 ? [4000 * next(), 4000 * next()] : project(truth, x, y);
          keypoints.set(
            [
              tx + 0.2 * (next() - 0.5),
              ty + 0.2 * (next() - 0.5),
              size * scale,
              (angle + (turn * 180) / Math.PI) % 360,
            ],
            5 * i,
          );
        }
        const target = {
          ...source,
          keypoints,
          width: 4000,
          height: 4000,
          settings: { rootSift: true, maxPixels: Infinity },
        };
        const { verified, homography, indices, points } = await matchImages(source, target, {
          model,
        });
        assert.ok(verified && cornerError(homography, truth, 512, 512) < 0.25);
        assert.ok(indices.length / 2 > 140 && indices.every((at) => at % 5 >= 3));
        project(homography, points[0], points[1]).forEach((value, axis) =>
          near(value, points[2 + axis], 0.5),
        );
      },
    ),
  );
});

test('matchImages on photos: a crop, a mirror image, a stranger and a blank', async () => {
  const crop = await sharp(photo('coffee'))
    .extract({ left: 100, top: 50, width: 300, height: 250 })
    .png()
    .toBuffer();
  const { verified, homography, region } = await matchImages(crop, photo('coffee'));
  assert.ok(verified && cornerError(homography, [1, 0, 100, 0, 1, 50, 0, 0, 1], 300, 250) < 0.1);
  near(area(region), 300 * 250, 100);

  const flipped = await sharp(crop).flop().toBuffer();
  assert.equal((await matchImages(flipped, photo('coffee'))).verified, false);
  assert.ok(
    cornerError(
      (await matchImages(flipped, photo('coffee'), { mirror: true })).homography,
      [-1, 0, 399, 0, 1, 50, 0, 0, 1],
      300,
      250,
    ) < 0.2,
  );
  assert.equal((await matchImages(crop, photo('cat'))).verified, false);
  assert.equal(
    (
      await matchImages(
        crop,
        paint(50, 50, () => 0),
      )
    ).homography,
    null,
  );
  await assert.rejects(matchImages(await sift(crop), await sift(crop, { rootSift: false })), {
    code: 'SETTINGS_MISMATCH',
  });
  const broken = await sift(crop);
  broken.keypoints[0] = NaN;
  await assert.rejects(matchImages(broken, crop), RangeError);
});
