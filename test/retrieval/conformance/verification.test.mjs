import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import sharp from 'sharp';
import { matchImages, readImage } from 'visual-words';
import { openNew } from '../../support/backend.mjs';
import {
  area,
  loadEdits,
  near,
  paint,
  photo,
  PHOTO_FOLDER,
  project,
  QUERY,
} from '../../support/helpers.mjs';

const { applyEdit, COPIES, OVERLAYS, textPage } = await loadEdits();
const SCENES = ['astronaut', 'camera', 'cat', 'coffee', 'seeding'];

const index = await openNew();
await index.addAll(PHOTO_FOLDER);
after(() => index.close());

/** Where the centre of a copy lies in its w × h original. */
const centreOf = (name, w, h) =>
  (name === 'cropped to a quarter' ? [0.45 * w, 0.55 * h] : [w / 2, h / 2]).map(
    (value) => value - 0.5,
  );

async function overlaid(name, overlay) {
  return applyEdit(await sharp(photo(name)).resize(560, 420).toBuffer(), overlay);
}

for (const [name, edit] of Object.entries(COPIES)) {
  test(`a copy that is ${name} is found and verified, with its region`, async () => {
    for (const scene of SCENES) {
      const copy = await applyEdit(photo(scene), edit);
      const [hit, next] = await index.search(copy, { mirror: true });
      assert.deepEqual(
        [hit.id, hit.verified, hit.mirrored, next.verified],
        [photo(scene), true, name === 'mirrored', false],
      );
      const { width, height } = await readImage(copy);
      project(hit.transform, (width - 1) / 2, (height - 1) / 2).forEach((value, axis) =>
        near(value, centreOf(name, hit.width, hit.height)[axis], 1.5),
      );
      near(
        area(hit.region) / (hit.width * hit.height),
        name === 'cropped to a quarter' ? 0.25 : 1,
        0.03,
      );
    }
  });
}

for (const [name, overlay] of Object.entries(OVERLAYS)) {
  test(`a shared ${name} does not verify, but a true match beneath it does`, async () => {
    const marked = await openNew();
    await marked.addAll(
      await Promise.all(SCENES.map(async (id) => ({ id, image: await overlaid(id, overlay) }))),
    );
    for (const stranger of ['rocket', 'gravel', 'galaxies'])
      assert.equal(
        (await marked.identify(await overlaid(stranger, overlay))).status,
        'unknown',
        stranger,
      );
    assert.deepEqual(await marked.duplicates({ related: true }), []);
    const cropped = await sharp(await sharp(photo('astronaut')).resize(560, 420).toBuffer())
      .extract({ left: 60, top: 30, width: 440, height: 330 })
      .resize(560)
      .toBuffer();
    assert.equal((await marked.identify(await applyEdit(cropped, overlay))).hit?.id, 'astronaut');
    if (name === 'side strip') {
      const hits = await marked.search(await overlaid('rocket', overlay), { minCoverage: 0 });
      assert.equal(hits.filter(({ verified }) => verified).length, (await marked.info()).images);
    }
    await marked.close();
  });
}

test('pages of different text do not verify', async () => {
  const pages = await openNew();
  await pages.addAll(
    await Promise.all(
      [1, 2, 3, 4].map(async (seed) => ({ id: `page ${seed}`, image: await textPage(seed) })),
    ),
  );
  assert.equal((await pages.identify(await textPage(5))).status, 'unknown');
  const { status, hit } = await pages.identify(
    await applyEdit(await textPage(3), COPIES.recompressed),
  );
  assert.deepEqual([status, hit.id], ['match', 'page 3']);
  await pages.close();
});

test('identify tells a match from a tie, a stranger and a blank', async () => {
  const few = await openNew();
  await few.addAll([photo('astronaut'), photo('coffee')]);
  assert.deepEqual((({ status, hit }) => [status, hit.id])(await few.identify(QUERY)), [
    'match',
    photo('astronaut'),
  ]);
  const { confidence, ...stranger } = await few.identify(photo('cat'));
  assert.deepEqual(stranger, {
    status: 'unknown',
    item: undefined,
    hit: undefined,
    candidates: [],
  });
  assert.ok(confidence < 0.05);
  assert.equal((await few.identify(paint(300, 300, () => 90))).status, 'too-few-features');
  assert.deepEqual(await few.search(paint(300, 300, () => 90)), []);
  await few.add(photo('astronaut'), { id: 'twin' });
  assert.equal((await few.identify(QUERY)).status, 'ambiguous');
  await few.close();
});

test('half-flat images do not match by their flat halves', async () => {
  const halfOf = async (name) => {
    const { data, width } = await readImage(photo(name));
    return paint(400, 300, (x, y) => (x < 200 ? data[y * width + x] : 255));
  };
  assert.equal((await matchImages(await halfOf('cat'), await halfOf('coffee'))).verified, false);
});

test('dark, smooth and small images are found', async () => {
  const variants = {
    astronaut: (image) => image.linear(0.07, 0),
    retina: (image) => image.blur(1).rotate(10),
    coffee: (image) => image.resize(96),
  };
  for (const [name, change] of Object.entries(variants)) {
    assert.equal(
      (
        await index.identify(
          await change(sharp(photo(name)))
            .png()
            .toBuffer(),
        )
      ).hit?.id,
      photo(name),
      name,
    );
  }
});

test('a region picks one of two things, and the transform keeps to the whole query', async () => {
  const both = await sharp({
    create: { width: 1200, height: 600, channels: 3, background: '#777' },
  })
    .composite([
      { input: photo('cat'), left: 0, top: 0 },
      { input: photo('camera'), left: 650, top: 40 },
    ])
    .png()
    .toBuffer();
  for (const query of [both, await index.extract(both), await readImage(both)]) {
    const hits = await index.search(query, { region: { x: 640, y: 20, width: 900, height: 550 } });
    assert.deepEqual(
      hits.filter(({ verified }) => verified).map(({ id }) => id),
      [photo('camera')],
    );
    project(hits[0].transform, 850, 240).forEach((value) => near(value, 200, 1));
  }
  await assert.rejects(
    index.search(both, { region: { x: 2000, y: 0, width: 5, height: 5 } }),
    RangeError,
  );
});

test('an indexed image is searched for by its id, and features serve as the image does', async () => {
  const [hit] = await index.search({ id: photo('cat') });
  assert.deepEqual([hit.id, hit.verified], [photo('cat'), true]);
  near(hit.score, 1, 1e-4);
  await assert.rejects(index.search({ id: 'nobody' }), { code: 'NOT_FOUND' });
  assert.deepEqual(await index.search(await index.extract(QUERY)), await index.search(QUERY));
});
