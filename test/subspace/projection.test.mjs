import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { evaluateClassifier, ImageClassifier, RandomProjection2D, readImage } from 'visual-words';
import {
  cli,
  collect,
  near,
  paint,
  photo,
  random,
  rowsOf,
  scratch,
  squaredDistance,
  dot,
} from '../support/helpers.mjs';

const rms = (a, b) => Math.sqrt(squaredDistance(a, b) / a.length);

test('a projection is Φ₁ X Φ₂ with orthonormal rows, or in the 1-D form one product', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 3, max: 40 }),
      fc.integer({ min: 3, max: 40 }),
      fc.nat(),
      async (width, height, seed) => {
        const [next, columns, rows] = [random(seed), width - 2, Math.ceil(height / 2)];
        const image = paint(width, height, () => 255 * next());
        const projection = await RandomProjection2D.create({ width, height, columns, rows, seed });
        const [left, right] = [rowsOf(projection.matrices.left), rowsOf(projection.matrices.right)];
        left.forEach((a, i) => left.forEach((b, j) => near(dot(a, b), Number(i === j), 1e-5)));
        const pixels = rowsOf({ data: image.data, dims: width });
        (await projection.project(image)).forEach((value, i) =>
          near(
            value,
            dot(
              left[Math.floor(i / columns)],
              pixels.map((row) => dot(right[i % columns], row)),
            ),
            0.01,
          ),
        );
        const flat = await RandomProjection2D.create({
          width,
          height,
          columns: 2,
          rows: 2,
          form: '1d',
          seed,
        });
        (await flat.project(image)).forEach((value, i) =>
          near(value, dot(rowsOf(flat.matrices.right)[i], image.data), 0.01),
        );
      },
    ),
    { numRuns: 12 },
  );
});

test('a stream is projected in order, and images are brought to size', async () => {
  const projection = await RandomProjection2D.create({
    width: 20,
    height: 30,
    columns: 5,
    rows: 6,
  });
  const [first, bad] = await collect(projection.project([photo('cat'), Buffer.from('junk')]));
  assert.deepEqual(
    [first.measurements, bad.error.code],
    [await projection.project(photo('cat')), 'UNSUPPORTED_FORMAT'],
  );
  await assert.rejects(
    RandomProjection2D.create({ width: 4, height: 4, columns: 5, rows: 2 }),
    /columns/,
  );
});

test('a piecewise constant image, and a sparse signal, are recovered almost exactly', async () => {
  const blocks = paint(
    64,
    48,
    (x, y) => 30 + (x > 10 && x < 40 && y > 8 && y < 30 ? 150 : 0) + (x > 25 && y > 20 ? 60 : 0),
  );
  const spikes = {
    data: Float32Array.from({ length: 64 * 48 }, (_, i) => (i % 613 === 7 ? i / 10 - 100 : 0)),
    dims: 64,
  };
  for (const orthonormal of [true, false]) {
    const projection = await RandomProjection2D.create({
      width: 64,
      height: 48,
      columns: 36,
      rows: 28,
      orthonormal,
    });
    const error = async (signal, method) =>
      rms(
        (await projection.reconstruct(await projection.project(signal), { method })).data,
        signal.data,
      );
    for (const method of ['joint-tv', 'two-step-tv'])
      assert.ok((await error(blocks, method)) < 0.1, method);
    assert.ok((await error(spikes, 'two-step-l1')) < 0.01);
    assert.ok((await error(blocks, 'least-squares')) > 50);
  }
});

test('compress and reconstruct give a photo back, far better than least squares', async () => {
  const cwd = scratch();
  const run = (line, ...more) => cli([...line.split(' '), ...more], { cwd });
  assert.deepEqual(
    (await run('compress --rate 0.49 --max-pixels 10000 --out c.vwm --json', photo('camera'))).json,
    [{ width: 100, height: 100, columns: 70, rows: 70, rate: 0.49 }],
  );
  const psnr = async (more) =>
    (await run(`reconstruct c.vwm --json ${more} --original`, photo('camera'))).json[0].psnr;
  const [joint, twoStep, plain] = [
    await psnr('--out back.png --html back.html'),
    await psnr('--method two-step-tv'),
    await psnr('--method least-squares'),
  ];
  assert.ok(joint > twoStep + 2 && twoStep > plain + 12, `${joint}, ${twoStep}, ${plain}`);
  const [back, original] = [
    await readImage(path.join(cwd, 'back.png')),
    await readImage(photo('camera'), { maxPixels: 10_000 }),
  ];
  near(20 * Math.log10(255 / rms(back.data, original.data)), joint, 0.01);
  assert.ok(
    readFileSync(path.join(cwd, 'back.html'), 'utf8').includes(`PSNR ${joint.toFixed(2)} dB`),
  );
  assert.equal((await run('reconstruct c.vwm --out back.png')).code, 1);
});

for (const method of ['ncsc', 'nn', 'nfl', 'ns', 'src']) {
  test(`${method} knows aligned pictures under other light and at other sizes, and a stranger is far`, async () => {
    const next = random(1);
    const views = (count, size) =>
      Promise.all(
        ['astronaut', 'camera', 'cat'].flatMap((label) =>
          Array.from({ length: count }, async () => ({
            label,
            image: await sharp(photo(label))
              .extract({
                left: Math.floor(12 * next()),
                top: Math.floor(12 * next()),
                width: 280,
                height: 280,
              })
              .resize(size)
              .linear(0.4 + 0.6 * next(), 20 * next())
              .png()
              .toBuffer(),
          })),
        ),
      );
    const [model, testing] = [
      await ImageClassifier.train(await views(5, 60), { method }),
      await views(2, 111),
    ];
    assert.equal((await evaluateClassifier(model, testing)).accuracy, 1);
    const nearest = async (image) =>
      Math.min(...Object.values((await model.predict(image)).distances));
    assert.ok((await nearest(photo('rocket'))) > 2 * (await nearest(testing[0].image)));
  });
}
