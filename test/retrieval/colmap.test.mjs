import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { exportColmap, ImageIndex, sift } from 'visual-words';
import { Database } from '../../dist/retrieval/store/sqlite/database.js';
import { cli, keypointsOf, near, paint, photo, rowsOf, scratch } from '../support/helpers.mjs';
import { savePng } from '../support/textures.mjs';
import { epipolarDistance, photograph, poseAt } from '../support/views.mjs';

const views = [0, 1, 2].map((i) =>
  photograph(poseAt([0.6 * i - 0.6, 0, 0.2 * i], [0, 0.1 * i - 0.1, 0])),
);
const FAST = { minFeatures: 0 };

function tablesOf(file) {
  const database = new Database(file, true);
  const names = database.run("SELECT name FROM sqlite_master WHERE type = 'table'");
  const tables = names.map(({ name }) => [name, database.run(`SELECT * FROM ${name}`)]);
  assert.deepEqual(database.run('PRAGMA foreign_key_check'), []);
  database.close();
  return Object.fromEntries(tables);
}

const numbersOf = (Type, blob) => new Type(new Uint8Array(blob ?? []).buffer);
const matrixOf = (Type, { data, cols }) => rowsOf({ data: numbersOf(Type, data), dims: cols });
const idsOf = ({ pair_id: id }) => [Math.floor(id / 2147483647), id % 2147483647];

async function roomFolder() {
  const folder = scratch();
  const names = ['a.png', "b's; --.png", 'sub/c.png'];
  await Promise.all(views.map((view, i) => savePng(view, path.join(folder, names[i]))));
  return { folder, names, out: path.join(scratch(), 'database.db') };
}

test("the database has COLMAP's names, pixels, pair ids and geometry", async () => {
  const { folder, names, out } = await roomFolder();
  copyFileSync(photo('retina'), path.join(folder, 'x.jpg'));
  await savePng(
    paint(30, 30, () => 7),
    path.join(folder, 'y.png'),
  );
  writeFileSync(path.join(folder, 'broken.jpg'), 'no picture');
  const { skipped, ...counts } = await exportColmap(folder, out, FAST);
  assert.deepEqual(counts, { images: 5, pairs: 3, tried: 10 });
  assert.deepEqual(
    skipped.map(({ id }) => path.basename(id)),
    ['broken.jpg'],
  );

  const tables = tablesOf(out);
  assert.deepEqual(
    tables.images.map(({ name }) => name),
    [...names, 'x.jpg', 'y.png'],
  );
  assert.deepEqual(
    [tables.cameras.length, tables.rigs.length, tables.frame_data.length],
    [5, 5, 5],
  );
  assert.deepEqual([...numbersOf(Float64Array, tables.cameras[0].params)], [576, 240, 180, 0]);
  assert.equal(tables.cameras[0].prior_focal_length, 0);

  const keypoints = tables.keypoints.map((row) => matrixOf(Float32Array, row));
  const features = await sift(views[0]);
  assert.deepEqual(numbersOf(Uint8Array, tables.descriptors[0].data), features.descriptors);
  for (const [i, { x, y, size, angle }] of keypointsOf(features).entries())
    [x + 0.5, y + 0.5, size / 2, (angle * Math.PI) / 180].forEach((value, k) =>
      near(keypoints[0][i][k], value, 1e-3),
    );

  const verified = tables.two_view_geometries.filter(({ rows }) => rows > 0);
  assert.deepEqual(verified.map(idsOf), [
    [1, 2],
    [1, 3],
    [2, 3],
  ]);
  for (const pair of verified) {
    const [a, b] = idsOf(pair).map((id) => keypoints[id - 1]);
    const tentative = tables.matches.find((row) => row.pair_id === pair.pair_id);
    const known = new Set(matrixOf(Uint32Array, tentative).map(String));
    assert.ok(pair.config === 3 && pair.rows > 100);
    for (const [i, j] of matrixOf(Uint32Array, pair)) {
      assert.ok(known.has(`${i},${j}`));
      assert.ok(
        epipolarDistance(
          [...numbersOf(Float64Array, pair.F)],
          [a[i][0], a[i][1], b[j][0], b[j][1]],
        ) < 2.01,
      );
    }
  }
});

test('a known focal length shares a camera, and gives an essential matrix if it is right', async () => {
  const { folder, out } = await roomFolder();
  await exportColmap(folder, out, { ...FAST, focalLength: 400 });
  const { cameras, keypoints, two_view_geometries: pairs } = tablesOf(out);
  assert.deepEqual(
    cameras.map((camera) => camera.prior_focal_length),
    [1],
  );
  assert.deepEqual(
    pairs.map(({ config }) => config),
    [2, 2, 2],
  );
  const [a, b] = keypoints.map((row) => matrixOf(Float32Array, row));
  const ray = ([x, y]) => [(x - 240) / 400, (y - 180) / 400];
  const essential = [...numbersOf(Float64Array, pairs[0].E)];
  const errors = matrixOf(Uint32Array, pairs[0]).map(
    ([i, j]) => 400 * epipolarDistance(essential, [...ray(a[i]), ...ray(b[j])]),
  );
  assert.ok(errors.filter((error) => error < 1).length > 0.9 * errors.length);

  await exportColmap(folder, out, { ...FAST, singleCamera: true });
  assert.deepEqual(
    tablesOf(out).cameras.map((camera) => camera.prior_focal_length),
    [0],
  );
});

test('keypoints lie in the stored pixels, whatever the EXIF orientation', async () => {
  const [folder, out] = [scratch(), path.join(scratch(), 'database.db')];
  const stored = sharp(photo('cat')).resize(256, 128, { fit: 'fill' });
  for (let orientation = 1; orientation <= 8; orientation++) {
    const tagged = stored
      .clone()
      .withMetadata({ orientation })
      .withExifMerge({ IFD2: { FocalLengthIn35mmFilm: '50' } });
    await tagged.jpeg().toFile(path.join(folder, `${orientation}.jpg`));
  }
  await exportColmap(folder, out, FAST);
  const { cameras, keypoints } = tablesOf(out);
  assert.deepEqual(
    cameras.map(({ width, height }) => [width, height]),
    [[256, 128]],
  );
  near(numbersOf(Float64Array, cameras[0].params)[0], 330.7, 0.1);
  const [plain, ...others] = keypoints.map((row) => matrixOf(Float32Array, row));
  for (const other of others) {
    const isThere = ([x, y, , angle]) =>
      other.some(
        (row) => Math.hypot(row[0] - x, row[1] - y) < 0.3 && Math.cos(row[3] - angle) > 0.99,
      );
    assert.ok(plain.length > 30 && plain.filter(isThere).length > 0.7 * plain.length);
  }
});

test('retrieval tries few pairs, and those are the right ones', async () => {
  const { folder, out } = await roomFolder();
  for (const name of ['brick', 'cat', 'galaxies', 'retina', 'rocket', 'text'])
    copyFileSync(photo(name), path.join(folder, `other ${name}.jpg`));
  await savePng(
    paint(30, 30, () => 7),
    path.join(folder, 'blank.png'),
  );
  const { json, code } = await cli([
    'export',
    'colmap',
    folder,
    '--out',
    out,
    '--neighbours',
    '2',
    '--max-features',
    '800',
    '--json',
  ]);
  assert.deepEqual([code, json[0].images, json[0].pairs], [0, 10, 3]);
  assert.ok(json[0].tried <= 17);
  assert.equal(tablesOf(out).matches.length, json[0].tried);
});

test('no other file is overwritten, and a failure leaves the old database', async () => {
  const { folder, out } = await roomFolder();
  const [index, notes] = ['photos.vwi', 'notes.txt'].map((name) => path.join(scratch(), name));
  await (await ImageIndex.open(index)).close();
  writeFileSync(notes, 'two_view_geometries');
  for (const file of [index, notes, path.join(folder, 'a.png')])
    await assert.rejects(exportColmap(folder, file), { code: 'WRONG_KIND' });

  await exportColmap(folder, out, FAST);
  // COLMAP adds so many tables that their list leaves the start of the file.
  const database = new Database(out, false);
  for (let i = 0; i < 40; i++) database.exec(`CREATE TABLE table${i} (${'c'.repeat(100)})`);
  database.close();
  await exportColmap(folder, out, FAST);
  const before = readFileSync(out);
  const stop = new AbortController();
  const onProgress = ({ stage }) => stage === 'matching' && stop.abort();
  await assert.rejects(exportColmap(folder, out, { ...FAST, signal: stop.signal, onProgress }), {
    name: 'AbortError',
  });
  mkdirSync(path.join(folder, 'empty'));
  await assert.rejects(exportColmap(path.join(folder, 'empty'), out), { code: 'TOO_LITTLE_DATA' });
  await assert.rejects(exportColmap(path.join(folder, 'missing'), out), { code: 'NOT_FOUND' });
  await assert.rejects(exportColmap(notes, out), /a folder of photos/);
  assert.deepEqual(readdirSync(path.dirname(out)), ['database.db']);
  writeFileSync(`${out}-wal`, 'a log');
  await assert.rejects(exportColmap(folder, out), { code: 'BUSY' });
  assert.ok(before.equals(readFileSync(out)));
});
