import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readImage, sift } from 'visual-words';
import { cosine, descriptorsOf, keypointsOf, paint, photo } from '../support/helpers.mjs';

const image = await readImage(photo('astronaut'));
const shareOf = (items, holds) => items.filter(holds).length / items.length;

test('a mask of any size keeps just the keypoints under it, before the cap counts', async () => {
  const wanted = keypointsOf(await sift(image)).filter(({ x }) => x + 0.5 < image.width / 4);
  for (const mask of [
    paint(4, 1, (x) => Number(x === 0)),
    paint(512, 512, (x) => (x < 128 ? 255 : 0)),
  ]) {
    assert.deepEqual(keypointsOf(await sift(image, { mask })), wanted);
    assert.deepEqual(
      keypointsOf(await sift(image, { mask, maxFeatures: 50 })),
      wanted.slice(0, 50),
    );
  }
  assert.equal((await sift(image, { mask: paint(3, 3, () => 0) })).count, 0);
  await assert.rejects(sift(image, { mask: 'no-such-mask.png' }), { code: 'NOT_FOUND' });
});

test("given keypoints keep their order, and get the detector's own descriptors", async () => {
  for (const options of [{}, { maxPixels: 100_000, rootSift: false }]) {
    const detected = await sift(image, options);
    const described = await sift(image, { ...options, keypoints: detected.keypoints });
    assert.deepEqual({ ...described, descriptors: null }, { ...detected, descriptors: null });
    const expected = descriptorsOf(detected);
    const likeness = descriptorsOf(described).map((row, i) => cosine(row, expected[i]));
    assert.ok(Math.min(...likeness) > 0.9 && shareOf(likeness, (value) => value > 0.999) > 0.9);
  }
});

test('a keypoint without an angle gets that of its gradients', async () => {
  const ramp = paint(64, 64, (x, y) => 2 * y);
  const found = keypointsOf(
    await sift(ramp, {
      keypoints: [
        { x: 30, y: 30, size: 5 },
        { x: 30, y: 30, size: 5, angle: 10 },
      ],
    }),
  );
  assert.deepEqual(
    found.map(({ angle }) => Math.round(angle)),
    [90, 10],
  );
});

test('keypoints at the corners and of any size are described, and bad ones refused', async () => {
  const keypoints = [0.01, 3, 300, 9e5].flatMap((size) =>
    [-0.5, 511.5].map((x) => ({ x, y: x, size })),
  );
  assert.equal((await sift(image, { keypoints })).count, 8);
  assert.equal((await sift(image, { keypoints: [] })).count, 0);
  for (const [options, message] of [
    [{ keypoints: [{ x: 600, y: 5, size: 3 }] }, /within the image/],
    [{ keypoints: Float32Array.of(1, 1, 3, NaN, 0) }, /angle/],
    [{ keypoints: [{ x: 5, y: 5 }] }, /keypoints\[0\]/],
    [{ keypoints: new Float32Array(4) }, /rows of 5/],
    [{ keypoints, mask: image }, /not both/],
  ])
    await assert.rejects(sift(image, options), { code: 'INVALID_ARGUMENT', message });
  await assert.rejects(
    sift(
      paint(3, 3, () => 0),
      { keypoints: [{ x: 1, y: 1, size: 2 }] },
    ),
    /too small/,
  );
});
