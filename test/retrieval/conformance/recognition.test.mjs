// Colour, confidence, items, regions, and finding known items in a large photo.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { evaluateRetrieval, readImage } from 'visual-words';
import { openNew } from '../../support/backend.mjs';
import {
  loadEdits,
  near,
  paint,
  photo,
  PHOTOS,
  project,
  QUERY,
  scratch,
} from '../../support/helpers.mjs';

const { lettering } = await loadEdits();
const sized = (name, width, height) =>
  sharp(photo(name)).resize(width, height, { fit: 'fill' }).toColourspace('srgb').png().toBuffer();
const laid = (ground, ...parts) =>
  sharp(ground)
    .composite(parts.map(([input, left, top]) => ({ input, left, top })))
    .png()
    .toBuffer();

async function indexOf(t, items) {
  const index = await openNew();
  t.after(() => index.close());
  assert.equal((await index.addAll(items)).failed, 0);
  return index;
}

/** The print of one brand, with a flavour's colour and picture. */
async function carton(colour, picture) {
  const words = [0, 1, 2]
    .map((line) => lettering(line + 1, 15, 190 + 36 * line, 270, 26, '#223'))
    .join('');
  const print = `<rect width="300" height="520" fill="#eee"/><rect y="300" width="300" height="220" fill="${colour}"/>${words}`;
  const svg = Buffer.from(
    `<svg xmlns="http://www.w3.org/2000/svg" width="300" height="520">${print}</svg>`,
  );
  return laid(
    svg,
    [await sized('astronaut', 280, 170), 10, 10],
    [await sized(picture, 180, 150), 60, 340],
  );
}

async function inShop(image) {
  const turned = await sharp(image)
    .resize(250)
    .rotate(12, { background: '#0000' })
    .png()
    .toBuffer();
  return sharp(await laid(await sized('gravel', 560, 560), [turned, 110, 40]))
    .linear([0.9, 0.82, 0.7, 1], [12, 12, 12, 0])
    .jpeg()
    .toBuffer();
}

test('colour decides between images that grey values cannot tell apart', async (t) => {
  const tinted = (hue) => sharp(photo('coffee')).modulate({ hue }).png().toBuffer();
  const index = await indexOf(
    t,
    await Promise.all(
      [0, 120, 240].map(async (hue) => ({ id: `${hue}`, image: await tinted(hue) })),
    ),
  );
  for (const hue of [0, 120, 240]) {
    const query = await sharp(await tinted(hue))
      .rotate(90)
      .resize(300)
      .jpeg()
      .toBuffer();
    for (const verify of [false, true])
      assert.equal((await index.search(query, { verify }))[0].id, `${hue}`);
    assert.deepEqual((await index.identify(query)).item, `${hue}`);
  }
  const scores = async (query, options) =>
    (await index.search(query, { verify: false, ...options })).map(({ score }) => score);
  const grey = await readImage(photo('coffee'));
  assert.deepEqual(await scores(grey), await scores(grey, { colour: false }));
  assert.ok(
    (await scores(photo('coffee')))[0] > (await scores(photo('coffee'), { colour: false }))[0],
  );
});

test('extracted features keep their colours, and do without them after JSON', async (t) => {
  const index = await indexOf(t, PHOTOS);
  const features = await index.extract(QUERY);
  assert.deepEqual(await index.identify(features), await index.identify(QUERY));
  const revived = { ...features, vectors: JSON.parse(JSON.stringify(features.vectors)) };
  assert.deepEqual(await index.search(revived), await index.search(QUERY, { colour: false }));
  const layout = new Uint8Array(features.vectors.layout.length);
  await assert.rejects(
    index.add({ ...features, vectors: { layout } }, { id: 'a' }),
    /features\.vectors/,
  );
});

test('a sibling that shares most of its print is not named, and the item itself is', async (t) => {
  const [known, ...siblings] = await Promise.all([
    carton('#c22', 'cat'),
    carton('#27c', 'cat'),
    carton('#2a3', 'rocket'),
    carton('#c22', 'rocket'),
  ]);
  const index = await indexOf(t, [{ id: 'known', image: known }, photo('text'), photo('brick')]);
  const { status, item, confidence } = await index.identify(await inShop(known));
  assert.deepEqual([status, item, confidence > 0.9], ['match', 'known', true]);
  for (const sibling of siblings) {
    const answer = await index.identify(await inShop(sibling));
    assert.deepEqual(
      [answer.status, answer.hit, answer.candidates[0].verified],
      ['unknown', undefined, true],
    );
  }
  await index.add(siblings[0], { id: 'blue' });
  assert.equal((await index.identify(await inShop(siblings[0]))).item, 'blue');
});

test('a solid thing is named though no flat map holds, unless verification is demanded', async (t) => {
  const index = await indexOf(t, PHOTOS);
  const { data, info } = await sharp(photo('coffee')).raw().toBuffer({ resolveWithObject: true });
  // Four bands at different depths slide against each other.
  const rowBytes = 3 * info.width;
  const slid = data.map((_, i) => {
    const row = Math.floor(i / rowBytes);
    return data[
      row * rowBytes + ((i + 3 * [0, 90, 30, 140][Math.floor((4 * row) / info.height)]) % rowBytes)
    ];
  });
  const query = { data: slid, width: info.width, height: info.height };
  assert.equal((await index.identify(query)).item, photo('coffee'));
  assert.equal((await index.identify(query, { minCoverage: 0.9 })).status, 'unknown');
  assert.notEqual((await index.identify(query, { minConfidence: 1 })).status, 'match');
});

test('several photos of one item strengthen the answer, and are one hit', async (t) => {
  const copies = await Promise.all([480, 470, 460].map((side) => sized('astronaut', side, side)));
  const index = await indexOf(t, [
    ...copies.map((image, i) => ({ id: `a${i}`, image, metadata: { sku: 42 } })),
    ...['cat', 'coffee'].map((id) => ({ id, image: photo(id), metadata: { sku: '' } })),
  ]);
  assert.equal((await index.identify(QUERY)).status, 'ambiguous');
  const grouped = await index.identify(QUERY, { groupBy: 'sku' });
  assert.deepEqual(
    [grouped.status, grouped.item, grouped.hit.item, grouped.candidates.length],
    ['match', 42, 42, 1],
  );
  const hits = await index.search(QUERY, { groupBy: 'sku', top: 3, shortlist: 1 });
  assert.deepEqual(hits.map(({ item }) => item).toSorted(), [42, 'cat', 'coffee']);
  await index.remove(['a1', 'a2']);
  assert.ok((await index.identify(QUERY, { groupBy: 'sku' })).confidence < grouped.confidence);
  await assert.rejects(index.search(QUERY, { groupBy: 1 }), TypeError);
});

const PART = { x: 320, y: 100, width: 300, height: 300 };
const [ground, subject] = [await sized('coffee', 640, 480), await sized('astronaut', 300, 300)];
const reference = await laid(ground, [subject, PART.x, PART.y]);
const isInPart = (x, y) =>
  x >= PART.x && x < PART.x + PART.width && y >= PART.y && y < PART.y + PART.height;
const alpha = paint(640, 480, (x, y) => 255 * isInPart(x, y));
const cutOut = await sharp(await sharp(reference).removeAlpha().toBuffer())
  .joinChannel(alpha.data, { raw: alpha })
  .png()
  .toBuffer();

for (const [name, item] of Object.entries({
  'a region': { image: reference, region: PART },
  'a small mask of zeros and ones': {
    image: reference,
    mask: paint(64, 48, (x, y) => Number(isInPart(10 * x, 10 * y))),
  },
  'a transparent mask': { image: reference, mask: cutOut },
  transparency: { image: cutOut },
})) {
  test(`with ${name}, the background is not learned`, async (t) => {
    const index = await indexOf(t, [{ id: 'a', ...item }]);
    assert.equal((await index.identify(ground)).status, 'unknown');
    const { status, hit } = await index.identify(subject);
    assert.deepEqual([status, hit.width, hit.height], ['match', 640, 480]);
    const [x, y] = project(hit.transform, 150, 150);
    near(Math.hypot(x - PART.x - 150, y - PART.y - 150), 0, 2);
  });
}

test('a region is checked, and stays with its file through edits and absences', async (t) => {
  const [index, folder] = [await indexOf(t, []), scratch()];
  for (const [options, message] of [
    [{ region: { ...PART, x: 900 } }, /within the image/],
    [{ mask: paint(4, 4, () => 0) }, /leaves nothing/],
    [{ region: PART, mask: alpha }, /not both/],
  ])
    await assert.rejects(index.add(reference, { id: 'a', ...options }), message);

  mkdirSync(path.join(folder, 'in'));
  const [file, away] = [path.join(folder, 'in', 'a.png'), path.join(folder, 'a.png')];
  copyFileSync(photo('cat'), path.join(folder, 'in', 'cat.jpg'));
  await sharp(reference).toFile(file);
  await index.add(file, { region: PART, metadata: { sku: 1 } });
  const check = async () => {
    await index.sync(path.dirname(file));
    assert.deepEqual(
      [(await index.identify(subject)).item, (await index.identify(ground)).item],
      [file, undefined],
    );
  };
  await sharp(reference).resize(800).toFile(file);
  await check();
  renameSync(file, away);
  assert.equal((await index.sync(path.dirname(file))).removed, 1);
  renameSync(away, file);
  await check();
});

test('locate outlines every known item of a large photo, and no other', async (t) => {
  const index = await indexOf(t, [
    { id: 'astronaut', image: reference, region: PART, metadata: { sku: 7 } },
    ...['coffee', 'text', 'retina'].map((id) => ({ id, image: photo(id) })),
  ]);
  const shown = [
    [7, 'astronaut', 100, 80, 300, 300],
    [7, 'astronaut', 1500, 800, 360, 360],
    ['coffee', 'coffee', 700, 150, 450, 300],
    [undefined, 'camera', 200, 750, 380, 380],
  ];
  const parts = await Promise.all(
    shown.map(async ([, name, x, y, ...size]) => [await sized(name, ...size), x, y]),
  );
  const shelf = await laid(await sized('brick', 2000, 1300), ...parts);
  const found = await index.locate(shelf, { groupBy: 'sku' });
  assert.equal(found.length, 3);
  for (const [item, , x, y, width, height] of shown.slice(0, 3)) {
    const { region, confidence } = found.find(
      (each) => each.item === item && Math.abs(each.region[0][0] - x) < 50,
    );
    near(
      Math.hypot(
        region[0][0] - x,
        region[0][1] - y,
        region[2][0] - x - width,
        region[2][1] - y - height,
      ),
      0,
      10,
    );
    assert.ok(confidence > 0.9);
  }
  const left = await index.locate(shelf, { region: { x: 0, y: 0, width: 600, height: 1300 } });
  assert.deepEqual(
    left.map(({ id }) => id),
    ['astronaut'],
  );
  assert.deepEqual(await index.locate(paint(3, 2, () => 0)), []);
});

test('evaluate reports what identify answers at each threshold', async (t) => {
  const index = await indexOf(t, ['astronaut', 'cat'].map(photo));
  const truth = [
    { image: photo('astronaut'), group: 'a' },
    { image: QUERY, group: 'a' },
    { image: await sized('cat', 300, 200), group: 'mislabelled' },
    { image: photo('rocket'), group: '' },
  ];
  const { openSet } = await evaluateRetrieval(index, truth);
  assert.deepEqual(
    openSet.find(({ minConfidence }) => minConfidence === 0.9),
    { minConfidence: 0.9, named: 1, wrong: 0.25, wrongIfUnknown: 0.25 },
  );
});
