// An embedder beside the words.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { ImageIndex } from 'visual-words';
import { buildAt, newLocation, openAt } from '../../support/backend.mjs';
import { embedded, gridEmbedder } from '../../support/embedders.mjs';
import { collect, cosine, near, photo, PHOTOS, scratch } from '../../support/helpers.mjs';
import { vocabulary } from '../../support/library.mjs';

const SOME = PHOTOS.slice(0, 6);

async function opened(t, location, options) {
  const index = await openAt(location, { vocabulary, minFeatures: 0, ...options });
  t.after(() => index.close());
  return index;
}

async function filled(t, embedder = gridEmbedder(), location = newLocation()) {
  const index = await opened(t, location, { embedder });
  await index.addAll(SOME.map((image, i) => ({ image, metadata: { i } })));
  return index;
}

/** So blurred that no keypoint is left. */
const blurred = (file) => sharp(file).resize(4, 4, { fit: 'fill' }).png().toBuffer();

async function pixelsOf(image) {
  const { data, info } = await sharp(image)
    .toColourspace('srgb')
    .raw()
    .toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

test('a picture that the words cannot find is found by its embedding', async (t) => {
  const [embedder, location] = [gridEmbedder(), newLocation()];
  const index = await filled(t, embedder, location);
  const plain = await opened(t, location);
  for (const file of SOME) {
    const query = await blurred(file);
    assert.deepEqual(await plain.search(query), []);
    const hits = await index.search(query);
    assert.equal(hits[0].id, file);
    assert.equal(hits.length, SOME.length);
    const vector = embedder.vectorOf(await pixelsOf(query));
    for (const { id, similarity, score } of hits) {
      near(similarity, cosine(vector, embedder.vectorOf(await pixelsOf(id))), 0.03, id);
      assert.ok(score > 0 && score <= 1);
    }
  }
  const others = await index.search(await blurred(SOME[0]), { where: { i: [2, 3] } });
  assert.deepEqual(others.map(({ id }) => id).sort(), SOME.slice(2, 4));
});

test('a verified match wins, however far its embedding is', async (t) => {
  // The original is opposite to every other picture, its own copy included.
  const query = await sharp(photo('coffee')).resize(333).toBuffer();
  const { width: own } = await sharp(photo('coffee')).metadata();
  const embed = (pictures) => pictures.map(({ width }) => (width === own ? [-1, 0] : [1, 0]));
  const index = await opened(t, newLocation(), { embedder: { name: 'contrary', dims: 2, embed } });
  await index.add(photo('coffee'));
  for (const file of SOME.filter((each) => each !== photo('coffee')))
    await index.add(await sharp(file).resize(200).toBuffer(), { id: file });
  const [best] = await index.search(query, { top: 1, shortlist: 2 });
  assert.deepEqual([best.id, best.verified, best.similarity], [photo('coffee'), true, -1]);
  assert.equal((await index.identify(query)).item, photo('coffee'));
});

test('without its embedder an index answers as one that never had any', async (t) => {
  const location = newLocation();
  await filled(t, gridEmbedder(), location);
  const [without, never] = [await opened(t, location), await opened(t, newLocation())];
  await never.addAll(SOME.map((image, i) => ({ image, metadata: { i } })));
  for (const query of [SOME[1], { id: SOME[2] }]) {
    assert.deepEqual(await without.search(query), await never.search(query));
    assert.deepEqual(await without.identify(query), await never.identify(query));
  }
});

test('an index keeps to its first embedder, also in a backup and against another writer', async (t) => {
  const location = newLocation();
  const late = await opened(t, location, { embedder: gridEmbedder({ name: 'late' }) });
  assert.equal((await late.info()).embedder, undefined);
  const index = await filled(t, gridEmbedder(), location);
  assert.deepEqual((await index.info()).embedder, { name: 'grid-4', dims: 48 });
  const refusal = { code: 'SETTINGS_MISMATCH', message: /made with the embedder "grid-4" of 48/ };
  await assert.rejects(late.add(SOME[0], { id: 'late' }), refusal);
  await assert.rejects(late.search(SOME[0]), refusal);
  assert.equal(await index.has('late'), false);
  await assert.rejects(
    openAt(location, { embedder: gridEmbedder({ side: 2, name: 'grid-4' }) }),
    refusal,
  );

  const copy = path.join(scratch(), 'copy.vwi');
  await index.backup(copy);
  await assert.rejects(ImageIndex.open(copy, { embedder: gridEmbedder({ side: 2 }) }), refusal);
  const restored = await ImageIndex.open(copy, { embedder: gridEmbedder() });
  t.after(() => restored.close());
  assert.equal((await restored.search(await blurred(SOME[3])))[0].id, SOME[3]);
});

test('sync gives an existing index its embeddings, once, and a sync without them keeps them', async (t) => {
  const [folder, location, embedder] = [scratch(), newLocation(), gridEmbedder()];
  const files = SOME.map((file) => path.join(folder, path.basename(file)));
  files.forEach((file, i) => cpSync(SOME[i], file));
  const plain = await opened(t, location);
  await plain.add(files[0], { metadata: { kept: true } });
  await plain.add(files[1], { region: { x: 0, y: 0, width: 120, height: 120 } });
  await plain.sync(folder);
  const [entries, before] = [await collect(plain.entries()), await plain.search(files[2])];

  const index = await opened(t, location, { embedder });
  assert.deepEqual(await index.search(files[2]), before);
  assert.equal(embedded(embedder), 0);
  assert.equal((await index.sync(folder)).unchanged, files.length);
  await plain.sync(folder);
  await index.sync(folder);
  assert.equal(embedded(embedder), files.length);
  assert.deepEqual(await collect(index.entries()), entries);
  assert.equal((await index.search(await blurred(files[4])))[0].id, files[4]);
  const region = { x: 0, y: 0, width: 120, height: 120 };
  const [part] = await index.search(files[1], { region });
  assert.ok(part.id === files[1] && part.similarity > 0.999);
});

test("searches follow another writer's adds, replacements and removals", async (t) => {
  const location = newLocation();
  const [writer, plain] = [await filled(t, gridEmbedder(), location), await opened(t, location)];
  const reader = await opened(t, location, { embedder: gridEmbedder(), readOnly: true });
  const query = await blurred(SOME[0]);
  const best = async () => (await reader.search(query))[0].id;
  assert.equal(await best(), SOME[0]);
  await writer.remove(SOME[0]);
  await writer.add(SOME[0], { id: 'again' });
  assert.equal(await best(), 'again');
  await writer.rename('again', 'renamed');
  assert.equal(await best(), 'renamed');
  await plain.add(SOME[0], { id: 'renamed' });
  const [hit] = await reader.search(SOME[0]);
  assert.deepEqual([hit.id, hit.verified, hit.similarity], ['renamed', true, undefined]);
});

test('features and ids carry their embeddings, but not into an index of another embedder', async (t) => {
  const embedder = gridEmbedder();
  const index = await filled(t, embedder);
  const features = await index.extract(SOME[2]);
  const [expected, calls] = [await index.search(SOME[2]), embedded(embedder)];
  assert.deepEqual(await index.search(features), expected);
  await index.add(features, { id: 'twin' });
  const twins = (await index.search({ id: 'twin' })).slice(0, 2);
  assert.ok(twins.every(({ similarity }) => similarity > 0.999));
  assert.equal(embedded(embedder), calls);
  const other = await filled(t, gridEmbedder({ name: 'other' }));
  await assert.rejects(other.add(features, { id: 'x' }), { code: 'SETTINGS_MISMATCH' });
});

test('a bad vector fails its image, and a failing embedder stops the work and loses nothing', async (t) => {
  const good = gridEmbedder();
  let answer = good.embed;
  const index = await filled(t, { ...good, embed: (pictures) => answer(pictures) });
  const before = await index.search({ id: SOME[0] });
  for (const vector of [[1, 2], Array(48).fill(NaN), Array(48).fill('1'), null]) {
    answer = (pictures) => pictures.map(() => vector);
    const [{ error }] = await collect(index.addAll([SOME[0]]));
    assert.match(error.message, /vector of the embedder "grid-4" must be 48 finite numbers/);
  }
  for (const failing of [() => [], () => undefined, () => Promise.reject(new Error('no GPU'))]) {
    answer = failing;
    await assert.rejects(index.addAll(SOME), {
      code: 'UNAVAILABLE',
      message: /"grid-4" .* failed/,
    });
  }
  assert.deepEqual(await index.search({ id: SOME[0] }), before);
  answer = (pictures) => pictures.map(() => new Float32Array(48));
  assert.equal((await index.search(SOME[0]))[0].similarity, 0);
});

test('an index that learns its vocabulary takes an embedder too', async (t) => {
  const options = { words: 20, iterations: 1, minFeatures: 0, embedder: gridEmbedder() };
  const { index } = await buildAt(newLocation(), SOME.slice(0, 3), options);
  t.after(() => index.close());
  assert.equal((await index.search(await blurred(SOME[1])))[0].id, SOME[1]);
});
