import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { estimateGeometry, runtimeInfo } from 'visual-words';
import {
  cornerError,
  mean,
  near,
  project,
  random,
  runScript,
  sameOnAnyThreads,
} from '../support/helpers.mjs';
import {
  CAMERAS,
  epipolarDistance,
  plantPairs,
  poseAt,
  poseError,
  randomPose,
  rotationError,
} from '../support/views.mjs';

const ESSENTIAL = { model: 'essential', cameras: CAMERAS };
const FUNDAMENTAL = { model: 'fundamental' };
const forSeeds = (check, numRuns = Number(process.env.FUZZ_RUNS ?? 25)) =>
  fc.assert(fc.asyncProperty(fc.noShrink(fc.nat(1e6)), check), { numRuns });

/** How far new, exact pairs of the whole room lie from a matrix's lines. */
function errorOnFreshPairs(fundamental, pose) {
  const { rows } = plantPairs({ pose, seed: 5, noise: 0 });
  return mean(rows.map((row) => epipolarDistance(fundamental, row)));
}

test('a planted pose and its inliers are found among as many outliers', () =>
  forSeeds(async (seed) => {
    const pose = randomPose(seed);
    const { rows, isTrue } = plantPairs({ pose, seed, wrong: 200 });
    for (const options of [ESSENTIAL, FUNDAMENTAL]) {
      const found = await estimateGeometry(rows, options);
      assert.deepEqual([found.verified, found.scene, found.homography], [true, 'deep', null]);
      assert.ok(errorOnFreshPairs(found.fundamental, pose) < 0.2);
      near(Math.hypot(...found.fundamental), 1, 1e-9);
      const right = found.indices.filter((i) => isTrue[i]).length;
      assert.ok(right >= 192 && found.indices.length - right <= 5);
      if (options === FUNDAMENTAL) {
        assert.equal(found.pose, null);
      } else {
        assert.ok(poseError(found.pose, pose) < 0.6);
        near(Math.hypot(...found.pose.translation), 1, 1e-9);
      }
    }
  }));

test('exact pairs give the exact pose, also for motion along an axis', async () => {
  const straight = [
    [1, 0, 0],
    [0, -1, 0],
    [0, 0, 1],
    [0, 0, -1],
  ].map((centre) => poseAt(centre, [0, 0, 0]));
  for (const pose of [...straight, ...[1, 2, 3].map(randomPose)]) {
    const { rows } = plantPairs({ pose, count: 14, noise: 0 });
    assert.ok(poseError((await estimateGeometry(rows, ESSENTIAL)).pose, pose) < 0.01);
    const { fundamental } = await estimateGeometry(rows, FUNDAMENTAL);
    assert.ok(errorOnFreshPairs(fundamental, pose) < 0.01);
  }
});

test('the order of the pairs helps, and a misleading one does no harm', async () => {
  const pose = randomPose(4);
  const sorted = (wrong, sign) => {
    const { rows, isTrue } = plantPairs({ pose, count: 60, wrong });
    return [...rows.keys()].sort((i, j) => sign * (isTrue[j] - isTrue[i])).map((i) => rows[i]);
  };
  const few = { ...ESSENTIAL, maxSamples: 50 };
  assert.ok(poseError((await estimateGeometry(sorted(900, 1), few)).pose, pose) < 1);
  assert.equal((await estimateGeometry(sorted(900, -1), few)).pose, null);
  assert.ok(poseError((await estimateGeometry(sorted(90, -1), ESSENTIAL)).pose, pose) < 1);
});

test('a plane that holds 95% of the points does not hide the depth', () =>
  forSeeds(async (seed) => {
    const pose = randomPose(seed);
    const { rows } = plantPairs({ pose, seed, layout: 'wallAndPosts', count: 400, wrong: 150 });
    for (const options of [ESSENTIAL, FUNDAMENTAL]) {
      const { scene, fundamental } = await estimateGeometry(rows, options);
      assert.equal(scene, 'deep');
      assert.ok(errorOnFreshPairs(fundamental, pose) < 0.4);
    }
  }, 60));

test('a flat scene gives its homography, and a pose only if one is ruled out', async () => {
  const answers = { pose: 0, none: 0 };
  await forSeeds(async (seed) => {
    const pose = randomPose(seed);
    const noise = [0, 0.3, 0.7][seed % 3];
    const { rows } = plantPairs({ pose, seed, layout: 'wall', wrong: 100, noise });
    const { verified, scene, fundamental, homography } = await estimateGeometry(rows, FUNDAMENTAL);
    assert.deepEqual([verified, scene, fundamental], [true, 'flat', null]);
    const [[x, y, u, v]] = plantPairs({ pose, layout: 'wall', noise: 0 }).rows;
    assert.ok(Math.hypot(...project(homography, x, y).map((value, i) => value - [u, v][i])) < 1);

    const calibrated = await estimateGeometry(rows, ESSENTIAL);
    assert.equal(calibrated.scene, 'flat');
    answers[calibrated.pose ? 'pose' : 'none']++;
    if (calibrated.pose) assert.ok(poseError(calibrated.pose, pose) < 5);
  });
  assert.ok(answers.pose > 0 && answers.none > 0, JSON.stringify(answers));
});

test('a camera that only turned has a rotation and no pose', () =>
  forSeeds(async (seed) => {
    const turn = { ...randomPose(seed), translation: [0, 0, 0] };
    const { rows } = plantPairs({ pose: turn, seed, wrong: 100, noise: seed % 2 ? 0.3 : 0 });
    const { verified, scene, pose, fundamental, rotation } = await estimateGeometry(
      rows,
      ESSENTIAL,
    );
    assert.deepEqual([verified, scene, pose, fundamental], [true, 'rotation', null, null]);
    assert.ok(rotationError(rotation, turn.rotation) < 0.03);
    assert.equal((await estimateGeometry(rows, FUNDAMENTAL)).scene, 'flat');
    const offByTwoPercent = CAMERAS.map((k) =>
      k.map((value, i) => (i % 4 || i > 4 ? value : 1.02 * value)),
    );
    assert.equal(
      (await estimateGeometry(rows, { ...ESSENTIAL, cameras: offByTwoPercent })).pose,
      null,
    );
  }));

test('random pairs are not verified, however many there are', () =>
  forSeeds(async (seed) => {
    const { rows } = plantPairs({ seed, count: 0, wrong: [12, 40, 300, 3000][seed % 4] });
    for (const options of [ESSENTIAL, FUNDAMENTAL, {}]) {
      const found = await estimateGeometry(rows, { ...options, maxSamples: 2000 });
      assert.deepEqual(
        [found.verified, found.scene, found.fundamental, found.pose],
        [false, null, null, null],
      );
    }
  }));

test('too few pairs, one spot, one line and far-flung points fix no epipolar geometry', async () => {
  const next = random(1);
  const layouts = [
    [],
    plantPairs({ pose: randomPose(1), count: 5 }).rows,
    Array(50).fill([3, 4, 5, 6]),
    Array.from({ length: 50 }, () => [1000 * next(), 700 * next(), 5, 6]),
    Array.from({ length: 50 }, (_, i) => [10 * i, 5 * i, 7 + 9 * i, 400 - 2 * i]),
    Array.from({ length: 50 }, (_, i) => [
      10 * i + next() / 2,
      5 * i + next() / 2,
      7 + 9 * i,
      400 - 2 * i + next() / 2,
    ]),
    Array.from({ length: 50 }, () => [0, 0, 0, 0].map(() => 9e8 * (next() - 0.5))),
  ];
  for (const [i, rows] of layouts.entries()) {
    for (const options of [ESSENTIAL, FUNDAMENTAL, {}]) {
      const { verified, fundamental, pose } = await estimateGeometry(rows, options);
      assert.deepEqual([i, verified, fundamental, pose], [i, false, null, null]);
    }
  }
});

test('flat maps are found from positions alone', () =>
  forSeeds(async (seed) => {
    const next = random(seed);
    const [c, s] = [Math.cos(seed), Math.sin(seed)].map((value) => value * (0.6 + (seed % 7) / 6));
    for (const [model, truth] of Object.entries({
      similarity: [c, -s, 40, s, c, -70, 0, 0, 1],
      affine: [c, 0.3 * c - s, 40, s, 0.3 * s + c, -70, 0, 0, 1],
      homography: [c, -s, 40, s, c, -70, 4e-4, -2e-4, 1],
    })) {
      const points = Array.from({ length: 300 }, (_, i) => {
        const [x, y] = [800 * next(), 600 * next()];
        const [u, v] = i % 3 === 2 ? project(truth, x, y) : [800 * next(), 600 * next()];
        return [x, y, u + next() - 0.5, v + next() - 0.5];
      }).flat();
      const { verified, homography, indices } = await estimateGeometry(points, { model });
      assert.ok(verified && cornerError(homography, truth, 800, 600) < 0.5);
      assert.equal(indices.filter((i) => i % 3 === 2).length, 100);
    }
  }));

test('four corners give their homography, though they verify nothing', async () => {
  const corners = [
    [10, 20, 0, 0],
    [400, 50, 200, 0],
    [380, 300, 200, 300],
    [30, 330, 0, 300],
  ];
  const { verified, homography } = await estimateGeometry(corners);
  assert.equal(verified, false);
  for (const [x, y, ...wanted] of corners)
    project(homography, x, y).forEach((value, i) => near(value, wanted[i], 1e-2));
});

test('on every instruction set, the inliers are those within the tolerance', async () => {
  const pose = randomPose(9);
  const { rows, isTrue } = plantPairs({ pose, count: 203, wrong: 100, noise: 0.6 });
  await sameOnAnyThreads(() => estimateGeometry(rows, ESSENTIAL));
  for (const simd of runtimeInfo().simdTargets) {
    const results = await runScript(
      `const all = await Promise.all(input.models.map((each) => vw.estimateGeometry(input.rows, each)));
       console.log(JSON.stringify(all.map((found) => ({ ...found, indices: [...found.indices] }))));`,
      { rows, models: [ESSENTIAL, FUNDAMENTAL] },
      { env: { VISUAL_WORDS_SIMD: simd } },
    );
    for (const { fundamental, indices } of results) {
      assert.ok(errorOnFreshPairs(fundamental, pose) < 0.3);
      for (const [i, row] of rows.entries()) {
        const distance = epipolarDistance(fundamental, row);
        if (isTrue[i] && Math.abs(distance - 1) > 0.01)
          assert.equal(indices.includes(i), distance < 1);
      }
    }
  }
});

test('bad points, bad cameras and an abort are refused', async () => {
  const { rows } = plantPairs({ count: 0, wrong: 500 });
  for (const [points, options, message] of [
    ['text', {}, /points must be/],
    [[1, 2, 3], {}, /multiple of 4/],
    [[[1, 2, 3]], {}, /width of points/],
    [[1, 2, 3, NaN], {}, /finite/],
    [rows, { model: 'essential' }, /needs cameras/],
    [rows, { cameras: [CAMERAS[0]] }, /two calibration matrices/],
    [rows, { cameras: [CAMERAS[0], [1, 2]] }, /cameras\[1\] must be nine/],
    [rows, { cameras: [[800, 0, 0, 0, 800, 0, 500, 380, 1], CAMERAS[0]] }, /fx, skew/],
  ])
    await assert.rejects(estimateGeometry(points, options), { code: 'INVALID_ARGUMENT', message });
  const stop = new AbortController();
  const endless = {
    ...ESSENTIAL,
    maxSamples: 1e8,
    signal: stop.signal,
    onProgress: () => stop.abort(),
  };
  await assert.rejects(estimateGeometry(rows, endless), { name: 'AbortError' });
});
