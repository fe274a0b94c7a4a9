import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { warpImage } from 'visual-words';
import { near, paint, photo, project } from '../support/helpers.mjs';

const IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0, 1];

test('the identity and a quarter turn keep every pixel, in colour', async () => {
  const source = sharp(photo('coffee'));
  const { data, info } = await source.clone().raw().toBuffer({ resolveWithObject: true });
  const { width, height } = info;
  const same = await warpImage(
    photo('coffee'),
    IDENTITY.map((value) => -3 * value),
  );
  assert.deepEqual(
    { ...same, data: data.equals(same.data) },
    { data: true, width, height, channels: 3 },
  );
  const quarter = [
    [0, -1, height - 1],
    [1, 0, 0],
    [0, 0, 1],
  ];
  const turned = await warpImage(photo('coffee'), quarter, { width: height, height: width });
  assert.ok((await source.rotate(90).raw().toBuffer()).equals(turned.data));
});

test('a pixel lands where the homography puts it, and the rest is background', async () => {
  const shade = (x, y) => 20 + x + y / 2;
  const ramp = paint(120, 90, shade);
  const small = fc.double({ min: -0.3, max: 0.3, noNaN: true });
  await fc.assert(
    fc.asyncProperty(small, small, small, async (a, b, c) => {
      const map = [2 + a, b, 60, c, 2 - b, 60, a / 200, c / 200, 1];
      const { data, channels } = await warpImage(ramp, map, {
        width: 450,
        height: 400,
        background: 250,
      });
      assert.deepEqual([channels, data[0]], [1, 250]);
      for (const spot of [
        [3, 3],
        [60, 40],
        [115, 85],
      ]) {
        const [x, y] = project(map, ...spot).map(Math.round);
        near(data[450 * y + x], shade(...spot), 1.6);
      }
    }),
  );
});

test('shrinking averages fine stripes instead of aliasing them', async () => {
  const stripes = paint(400, 60, (x) => (x % 2) * 255);
  const { data } = await warpImage(stripes, [1 / 6, 0, -0.5, 0, 1, 0, 0, 0, 1], { width: 66 });
  assert.ok(data.every((value) => Math.abs(value - 128) < 25));
});

test('what lies beyond the horizon is not drawn', async () => {
  const white = paint(100, 100, () => 255);
  // Rows below 50 are behind the camera, and would land above row 100.
  const map = [1, -2, 100, 0, -1, 150, 0, -0.02, 1];
  for (const sign of [1, -1]) {
    const { data } = await warpImage(
      white,
      map.map((value) => sign * value),
      { width: 300, height: 300 },
    );
    assert.ok(data.subarray(0, 300 * 100).every((value) => value === 0));
    assert.ok(data.includes(255));
  }
});

test('a bad map or size is refused', async () => {
  const image = paint(8, 8, () => 1);
  for (const map of [
    null,
    [1, 2, 3],
    IDENTITY.with(2, NaN),
    IDENTITY.with(4, 0),
    Array(9).fill(1e200),
  ])
    await assert.rejects(warpImage(image, map), {
      code: 'INVALID_ARGUMENT',
      message: /homography/,
    });
  await assert.rejects(warpImage(image, IDENTITY, { width: 0 }), RangeError);
  await assert.rejects(warpImage(image, IDENTITY, { width: 1e6, height: 1e6 }), { code: 'LIMIT' });
  const extreme = await warpImage(image, [1e-40, 0, 0, 0, 1e30, 0, 1e-9, 0, 1]);
  assert.equal(extreme.data.length, 64);
});
