import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { readImage, sift } from 'visual-words';
import {
  cosine,
  descriptorsOf,
  keypointsOf,
  near,
  paint,
  photo,
  random,
  sameOnAnyThreads,
  mean,
} from '../support/helpers.mjs';
import * as oracle from '../support/sift-oracle.mjs';

test('keypoints, directions and descriptors agree with the plain algorithm on a photo', async () => {
  const image = await readImage(photo('astronaut'), { maxPixels: 171 * 171 });
  const features = await sift(image, { rootSift: false });
  const [keypoints, descriptors, octaves] = [
    keypointsOf(features),
    descriptorsOf(features),
    oracle.pyramid(image),
  ];

  const expected = oracle.clearExtrema(octaves);
  const isFound = (e) =>
    keypoints.some(
      (k) =>
        Math.hypot(k.x - e.x, k.y - e.y) < 1.5 * e.step &&
        Math.abs(Math.log2(k.size / e.size)) < 0.5,
    );
  assert.ok(expected.length > 80);
  // Refinement drops the few whose true extremum lies in another octave.
  assert.ok(expected.filter(isFound).length > 0.9 * expected.length);
  assert.ok(keypoints.length < 3 * expected.length);

  const supports = keypoints.map((keypoint) => oracle.orientationSupport(octaves, keypoint));
  // A keypoint midway between two layers may have been oriented in the other one.
  assert.ok(supports.filter((support) => support > 0.7).length > 0.98 * supports.length);
  const likeness = keypoints.map((keypoint, i) =>
    cosine([...descriptors[i]], oracle.describe(octaves, keypoint)),
  );
  assert.ok(mean(likeness) > 0.99, `mean cosine ${mean(likeness)}`);
  assert.ok(Math.min(...likeness) > 0.94, `least cosine ${Math.min(...likeness)}`);
});

test('RootSIFT is the square root of SIFT divided by its sum', async () => {
  const [plain, root] = await Promise.all(
    [false, true].map((rootSift) => sift(photo('coffee'), { rootSift })),
  );
  assert.deepEqual(root.keypoints, plain.keypoints);
  descriptorsOf(plain).forEach((descriptor, i) => {
    const total = descriptor.reduce((a, b) => a + b);
    assert.ok(
      cosine(
        [...root.descriptors.subarray(128 * i, 128 * (i + 1))],
        [...descriptor].map((value) => Math.sqrt(value / total)),
      ) > 0.99,
    );
    near(Math.hypot(...root.descriptors.subarray(128 * i, 128 * (i + 1))), 512, 4);
  });
});

test('a blob is found at its centre, with its size', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 600, max: 700 }),
      fc.integer({ min: 600, max: 700 }),
      fc.constantFrom(2, 3, 4),
      async (a, b, sigma) => {
        const [cx, cy] = [a / 10, b / 10];
        const [first] = keypointsOf(
          await sift(
            paint(
              131,
              128,
              (x, y) => 20 + 220 * Math.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * sigma ** 2)),
            ),
          ),
        );
        near(first.x, cx, 0.05, 'x');
        near(first.y, cy, 0.05, 'y');
        near(first.size / (2 * sigma), 0.9, 0.08, 'size');
      },
    ),
  );
});

test('turning a photo by 180° shows no bias, also when it is shrunk', async () => {
  for (const maxPixels of [Infinity, 100_000]) {
    const upright = await sift(photo('camera'), { maxPixels });
    const turned = keypointsOf(
      await sift(await sharp(photo('camera')).rotate(180).png().toBuffer(), { maxPixels }),
    );
    const gaps = keypointsOf(upright).flatMap(({ x, y, size }) => {
      const [tx, ty] = [upright.width - 1 - x, upright.height - 1 - y];
      const twin = turned.find(
        (k) => Math.hypot(k.x - tx, k.y - ty) < 1.5 && Math.abs(k.size / size - 1) < 0.1,
      );
      return twin ? [[twin.x - tx, twin.y - ty]] : [];
    });
    assert.ok(gaps.length > 0.8 * upright.count);
    for (const axis of [0, 1]) near(mean(gaps.map((gap) => gap[axis])), 0, 0.05, 'bias');
  }
});

test('the cap is exact, repeatable and keeps the strongest, even among ties', async () => {
  const board = paint(600, 600, (x, y) => ((Math.floor(x / 12) + Math.floor(y / 12)) % 2) * 255);
  const all = await sift(board);
  assert.ok(all.count > 2000);
  const capped = await sift(board, { maxFeatures: 550 });
  assert.equal(capped.count, 550);
  assert.deepEqual(capped.keypoints, all.keypoints.subarray(0, 5 * 550));
  assert.deepEqual(await sift(board, { maxFeatures: 550 }), capped);
});

test('images of any size and content give finite features inside the image', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 150 }),
      fc.integer({ min: 1, max: 150 }),
      fc.nat(),
      fc.constantFrom(0, 500),
      async (width, height, seed, minFeatures) => {
        const next = random(seed);
        const features = await sift(
          paint(width, height, () => (next() < 0.5 ? 0 : 255)),
          { minFeatures },
        );
        for (const { x, y, size, angle } of keypointsOf(features)) {
          assert.ok(
            x >= 0 && x < width && y >= 0 && y < height && size > 0 && angle >= 0 && angle < 360,
          );
        }
        assert.deepEqual(
          [features.width, features.height, features.descriptors.length],
          [width, height, 128 * features.count],
        );
      },
    ),
    {
      examples: [
        [1, 1, 0, 0],
        [8, 8, 0, 0],
        [1, 1, 0, 500],
        [150, 1, 0, 500],
      ],
    },
  );
});

test('flat parts have no features', async () => {
  for (const shade of [0, 128, 255])
    assert.equal(
      (
        await sift(
          paint(300, 200, () => shade),
          { minFeatures: 1000, contrastThreshold: 0 },
        )
      ).count,
      0,
    );
  const { data, width, height } = await readImage(photo('gravel'));
  const half = await sift(
    paint(width, height, (x, y) => (x < 200 ? data[y * width + x] : 255)),
    { minFeatures: 5000 },
  );
  assert.ok(half.count > 500 && half.keypoints.every(Number.isFinite));
  assert.ok(keypointsOf(half).every(({ x, size }) => x < 200 + 3 * size));
});

test('dark, smooth and small images are topped up', async () => {
  const variants = [
    sharp(photo('coffee')).linear(0.08, 0),
    sharp(photo('retina')),
    sharp(photo('coffee')).resize(64),
  ];
  for (const variant of variants) {
    const image = await variant.png().toBuffer();
    const [plain, topped] = [await sift(image), await sift(image, { minFeatures: 1000 })];
    assert.ok(
      topped.count >= Math.max(60, 1.5 * plain.count),
      `${plain.count} became ${topped.count}`,
    );
  }
});

test('features do not depend on the number of threads', async () => {
  await sameOnAnyThreads(() => sift(photo('galaxies'), { minFeatures: 1000 }));
});

test('misuse is named', async () => {
  await assert.rejects(sift(photo('cat'), { maxFeature: 5 }), {
    name: 'TypeError',
    message: /unknown option maxFeature/,
  });
  await assert.rejects(sift(photo('cat'), { maxFeatures: 1.5 }), {
    name: 'RangeError',
    message: /maxFeatures must be a whole number.*1\.5/,
  });
  await assert.rejects(sift(photo('cat'), { rootSift: 'no' }), {
    name: 'TypeError',
    message: /rootSift.*'no'/,
  });
  await assert.rejects(sift(42), TypeError);
});
