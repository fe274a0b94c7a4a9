import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { matchImages, readImage, sift, warpImage } from 'visual-words';
import {
  cornerError,
  keypointsOf,
  loadEdits,
  near,
  paint,
  photo,
  project,
  random,
  rowsOf,
  sameOnAnyThreads,
} from '../support/helpers.mjs';
import {
  epipolarDistance,
  PHOTO_CAMERA,
  PHOTO_SIZE,
  photograph,
  poseAt,
  poseError,
  rotationError,
} from '../support/views.mjs';

const { applyEdit, OVERLAYS, textPage } = await loadEdits();
const truth = poseAt([0.9, 0.1, 0.3], [0.02, 0.15, 0.05]);
const [left, right] = [poseAt([0, 0, 0], [0, 0, 0]), truth].map(photograph);
const ESSENTIAL = { model: 'essential', cameras: [PHOTO_CAMERA, PHOTO_CAMERA] };
const MISUSE = (message) => ({ code: 'INVALID_ARGUMENT', message });

test('two photos of a room give the pose, and more matches than a flat map keeps', async () => {
  const [a, b] = await Promise.all([sift(left), sift(right)]);
  const found = await matchImages(a, b, ESSENTIAL);
  assert.deepEqual(
    [found.verified, found.scene, found.transform, found.region],
    [true, 'deep', null, null],
  );
  assert.ok(poseError(found.pose, truth) < 0.5);
  const [inA, inB] = [a, b].map(keypointsOf);
  const { fundamental, points, indices } = await matchImages(a, b, { model: 'fundamental' });
  assert.ok(points.length > 1.3 * (await matchImages(a, b)).points.length);
  for (const [i, row] of rowsOf({ data: points, dims: 4 }).entries()) {
    const [from, to] = [inA[indices[2 * i]], inB[indices[2 * i + 1]]];
    assert.deepEqual([...row], [from.x, from.y, to.x, to.y]);
    assert.ok(epipolarDistance(fundamental, row) < 1.01);
  }
  await sameOnAnyThreads(() => matchImages(left, right, ESSENTIAL));
});

test('the focal length comes from an option or from EXIF, or the error says what to pass', async () => {
  const saved = (image, IFD2, width) =>
    sharp(image.data, { raw: image })
      .resize(width)
      .withExif({ IFD2 })
      .jpeg({ quality: 95 })
      .toBuffer();
  // In a width of 480, 29 mm on film is 402 pixels, which is nearly the true 400. That is 4 mm at 1,000 pixels a centimetre.
  const onFilm = { FocalLengthIn35mmFilm: '29' };
  const onSensor = {
    FocalLength: '4/1',
    FocalPlaneXResolution: '1000/1',
    FocalPlaneResolutionUnit: '3',
  };
  const files = [await saved(left, onFilm, 960), await saved(right, onSensor, 480)];
  const model = 'essential';
  const focalLength = [(29 * 1200) / Math.hypot(36, 24), 400];
  for (const options of [{ model }, { model, maxPixels: 200_000 }]) {
    const { pose } = await matchImages(...files, options);
    assert.ok(
      poseError(pose, (await matchImages(...files, { ...options, focalLength })).pose) < 0.01,
    );
    assert.ok(poseError(pose, truth) < 2.5);
  }
  assert.ok(
    poseError((await matchImages(left, right, { model, focalLength: 400 })).pose, truth) < 0.5,
  );
  assert.ok(
    poseError((await matchImages(...files, { model, focalLength: [1600, 800] })).pose, truth) > 2.5,
  );
  await assert.rejects(
    matchImages(files[0], right, { model }),
    MISUSE(/second image.*focalLength.*cameras/),
  );
  const unset = await saved(left, { FocalLengthIn35mmFilm: '0', FocalLength: '0/0' }, 480);
  await assert.rejects(matchImages(unset, files[1], { model }), MISUSE(/first image/));
});

test('a turn, a copy and a flat picture are verified, without a made-up geometry', async () => {
  const turn = poseAt([0, 0, 0], [0.05, 0.2, 0.1]);
  const turned = await matchImages(left, photograph(turn), ESSENTIAL);
  assert.deepEqual([turned.verified, turned.scene, turned.pose], [true, 'rotation', null]);
  assert.ok(rotationError(turned.rotation, turn.rotation) < 0.05);
  assert.equal((await matchImages(left, left, ESSENTIAL)).scene, 'rotation');
  const map = [0.9, 0.1, 20, -0.05, 0.8, 40, 2e-4, 1e-4, 1];
  const flat = await matchImages(left, await warpImage(left, map), { model: 'fundamental' });
  assert.deepEqual([flat.verified, flat.scene, flat.fundamental], [true, 'flat', null]);
  assert.ok(cornerError(flat.homography, map, 480, 360) < 0.3);
});

test('strangers, a shared overlay, other text and a blank are not verified', async () => {
  const marked = Object.values(OVERLAYS).map((edit) =>
    Promise.all(['cat', 'coffee'].map((name) => applyEdit(photo(name), edit))),
  );
  const pairs = [
    [photo('astronaut'), photo('rocket')],
    [photo('gravel'), photo('grass')],
    [left, paint(40, 40, () => 9)],
    [paint(1, 1, () => 9), paint(300, 1, (x) => x)],
    [await textPage(1), await textPage(2)],
    ...(await Promise.all(marked)),
  ];
  for (const [i, pair] of pairs.entries()) {
    for (const options of [
      ESSENTIAL,
      { model: 'fundamental' },
      { wideBaseline: true, maxPixels: 150_000 },
    ]) {
      const { verified, scene, fundamental, pose } = await matchImages(...pair, options);
      assert.deepEqual([i, verified, scene, fundamental, pose], [i, false, null, null, null]);
    }
  }
});

/** Squeezes a square of 512 about its middle, along a direction. */
function squeeze(tilt, angle) {
  const [c, s, k] = [Math.cos(angle), Math.sin(angle), 1 / tilt - 1];
  const [xx, xy, yy] = [1 + k * c * c, k * c * s, 1 + k * s * s];
  return [xx, xy, 256 * (1 - xx - xy), xy, yy, 256 * (1 - xy - yy), 0, 0, 1];
}

test('wideBaseline matches steep views in any direction, and simulates none if it need not', async () => {
  const source = await readImage(photo('astronaut'));
  for (const [first, second] of [
    [squeeze(1, 0), squeeze(5, 0.3)],
    [squeeze(7, 2.2), squeeze(1, 0)],
    [squeeze(3, 1.2), squeeze(3, 2.8)],
  ]) {
    const [a, b] = await Promise.all([first, second].map((map) => warpImage(source, map)));
    assert.equal((await matchImages(a, b)).verified, false);
    const { verified, homography, indices } = await matchImages(a, b, { wideBaseline: true });
    assert.ok(verified && indices.length === 0);
    for (const spot of [
      [150, 150],
      [350, 200],
      [250, 400],
    ]) {
      const found = project(homography, ...project(first, ...spot));
      project(second, ...spot).forEach((value, axis) => near(found[axis], value, 2));
    }
  }
  const steep = await warpImage(source, squeeze(4, 1));
  const shrunk = await matchImages(source, steep, {
    wideBaseline: true,
    maxPixels: 150_000,
    model: 'affine',
  });
  assert.ok(cornerError(shrunk.homography, squeeze(4, 1), 512, 512) < 2);
  await sameOnAnyThreads(() =>
    matchImages(source, steep, { wideBaseline: true, model: 'fundamental' }),
  );
  const stages = new Set();
  const onProgress = ({ stage }) => stages.add(stage);
  assert.deepEqual(
    await matchImages(left, right, { ...ESSENTIAL, wideBaseline: true, onProgress }),
    await matchImages(left, right, ESSENTIAL),
  );
  assert.deepEqual([...stages], ['matching']);
});

/** What another detector might give: bare positions, and descriptors projected to `dims` numbers. */
function asOwn(features, Type, dims) {
  const next = random(3);
  const axes = Array.from({ length: dims }, () => Array.from({ length: 128 }, () => next() - 0.5));
  const descriptors = rowsOf({ data: features.descriptors, dims: 128 }).flatMap((row) =>
    axes.map((axis) => 128 + axis.reduce((sum, value, i) => sum + value * row[i], 0) / 6),
  );
  const keypoints = Float32Array.from(keypointsOf(features).flatMap(({ x, y }) => [x, y]));
  return { keypoints, descriptors: Type.from(descriptors), ...PHOTO_SIZE };
}

test('features of any width and type are matched by their positions alone', async () => {
  const map = [0.35, 0.1, 60, -0.1, 0.35, 90, 0, 0, 1];
  const [a, b, c] = await Promise.all(
    [left, right, await warpImage(left, map)].map((image) => sift(image)),
  );
  for (const [Type, dims] of [
    [Float32Array, 67],
    [Uint8Array, 61],
    [Float32Array, 256],
  ]) {
    const [first, second, third] = [a, b, c].map((features) => asOwn(features, Type, dims));
    assert.ok(poseError((await matchImages(first, second, ESSENTIAL)).pose, truth) < 0.7);
    const { verified, homography } = await matchImages(first, third);
    assert.ok(verified && cornerError(homography, map, 480, 360) < 1);
  }
  const asFloats = (features) => ({
    ...features,
    descriptors: Float32Array.from(features.descriptors),
  });
  assert.ok(poseError((await matchImages(asFloats(a), asFloats(b), ESSENTIAL)).pose, truth) < 0.7);

  const own = asOwn(a, Float32Array, 32);
  const none = { ...own, keypoints: new Float32Array(), descriptors: new Uint8Array() };
  for (const pair of [
    [own, none],
    [none, own],
    [none, none],
  ])
    assert.equal((await matchImages(...pair)).verified, false);
  for (const [other, options, message] of [
    [right, {}, /only features/],
    [b, {}, /32 floats each/],
    [own, { mirror: true }, /mirrored/],
    [own, { wideBaseline: true }, /needs the images/],
    [{ ...own, width: undefined }, {}, /features\.width/],
    [{ ...own, descriptors: own.descriptors.subarray(1) }, {}, /descriptors\.length/],
    [{ ...own, descriptors: own.descriptors.with(5, NaN) }, {}, /NaN/],
    [{ ...own, keypoints: own.keypoints.with(5, Infinity) }, {}, /finite/],
  ])
    await assert.rejects(matchImages(own, other, options), MISUSE(message));
});

test('options that contradict each other are refused', async () => {
  for (const [options, message] of [
    [{ ...ESSENTIAL, focalLength: 400 }, /not both/],
    [{ model: 'fundamental', mirror: true }, /mirror/],
    [{ focalLength: [1, 2, 3] }, /one number or two/],
  ])
    await assert.rejects(matchImages(left, right, options), MISUSE(message));
});
