import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import sharp from 'sharp';
import { readImage, sift, toOpenCv } from 'visual-words';
import { photo } from '../support/helpers.mjs';

const { data: rgb, info } = await sharp(photo('coffee'))
  .raw()
  .toBuffer({ resolveWithObject: true });
const bgr = Buffer.from(rgb.map((_, i) => rgb[i + 2 - 2 * (i % 3)]));
const expected = await readImage(photo('coffee'));

test("anything with a Mat's shape is read as BGR", async () => {
  const mat = {
    rows: info.height,
    cols: info.width,
    channels: 3,
    depth: 0,
    step: 3 * info.width,
    getData: () => bgr,
  };
  assert.deepEqual(await readImage(mat), expected);
  await assert.rejects(readImage({ ...mat, depth: 5 }), /CV_8U or CV_16U/);
});

test(
  'real Mats go in, and real keypoints come out',
  { skip: !process.env.OPENCV_MODULE && 'see scripts/check-opencv.sh' },
  async () => {
    const cv = createRequire(import.meta.url)(process.env.OPENCV_MODULE);
    const mat = new cv.Mat(bgr, info.height, info.width, cv.CV_8UC3);
    for (const each of [
      mat,
      mat.cvtColor(cv.COLOR_BGR2BGRA),
      new cv.Mat(Buffer.from(expected.data), info.height, info.width, cv.CV_8UC1),
    ]) {
      assert.deepEqual(await readImage(each), expected);
    }
    const part = await sharp(photo('coffee'))
      .extract({ left: 30, top: 20, width: 301, height: 200 })
      .png()
      .toBuffer();
    const region = mat.getRegion(new cv.Rect(30, 20, 301, 200));
    assert.deepEqual(await readImage(region), await readImage(part));

    const features = await sift(region);
    const [a, b] = [toOpenCv(features, cv), toOpenCv(await sift(mat), cv)];
    assert.deepEqual(
      [a.keypoints[1].pt.x, a.keypoints[1].angle, a.descriptors.at(1, 7)],
      [features.keypoints[5], features.keypoints[8], features.descriptors[135]],
    );
    const shifts = cv
      .matchBruteForce(a.descriptors, b.descriptors)
      .map(({ queryIdx, trainIdx }) => b.keypoints[trainIdx].pt.x - a.keypoints[queryIdx].pt.x);
    assert.ok(shifts.filter((shift) => Math.abs(shift - 30) < 1).length > 0.8 * features.count);
  },
);
