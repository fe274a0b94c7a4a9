import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { denseSift, ImageIndex, Vocabulary, matchImages, sift } from 'visual-words';
import { describe } from '../../dist/features/describe.js';
import { LOCAL_KINDS, VECTOR_KINDS } from '../../dist/features/kinds.js';
import { mean, photo, scratch } from '../support/helpers.mjs';
import { vocabulary } from '../support/library.mjs';

const [sparse, dense] = [await sift(photo('cat')), await denseSift(photo('cat'))];
const MISMATCH = { code: 'SETTINGS_MISMATCH' };

test('features say what they are, and consumers refuse any other kind or revision', async (t) => {
  assert.deepEqual([sparse.kind, sparse.revision, dense.kind], ['sift', 1, 'dense']);
  const index = await ImageIndex.open({ vocabulary });
  t.after(() => index.close());
  const unmarked = (features) => ({ ...features, kind: undefined, revision: undefined });
  for (const use of [
    (features) => index.add(features, { id: 'a' }),
    (features) => index.search(features),
    (features) => matchImages(sparse, features),
  ]) {
    for (const wrong of [dense, unmarked(dense), { ...sparse, revision: 2 }])
      await assert.rejects(use(wrong), MISMATCH);
    await assert.rejects(use({ ...sparse, kind: 'orb' }), /features\.kind/);
    await use(unmarked(sparse));
  }
  await assert.rejects(vocabulary.quantize({ ...dense, revision: 2 }), MISMATCH);
});

test('an index does not open with another revision of SIFT', async (t) => {
  const [older, newer] = [path.join(scratch(), 'a.vwi'), path.join(scratch(), 'b.vwi')];
  // A header is made once for each vocabulary, so the later release loads its own.
  const words = path.join(scratch(), 'words.vwv');
  await vocabulary.save(words);
  const copy = await Vocabulary.load(words);
  await (await ImageIndex.open(older, { vocabulary })).close();
  t.after(() => (LOCAL_KINDS.sift.revision = 1));
  LOCAL_KINDS.sift.revision = 2;
  await assert.rejects(ImageIndex.open(older), /revision 1 of sift/);
  await (await ImageIndex.open(newer, { vocabulary: copy })).close();
  LOCAL_KINDS.sift.revision = 1;
  await assert.rejects(ImageIndex.open(newer), { code: 'NEWER_VERSION' });
});

test("a thumbnail is sharp's own, from pixels of any layout", async () => {
  const source = sharp(photo('coffee'));
  const vectorsOf = async (image) => (await describe(image, sparse.settings, {})).vectors;
  for (const pipeline of [
    source.clone(),
    source.clone().greyscale(),
    source.clone().ensureAlpha(1),
    source.clone().ensureAlpha(0.5),
    source.clone().toColourspace('rgb16'),
  ]) {
    const file = await pipeline.png().toBuffer();
    const flat = await sharp(file)
      .flatten({ background: 'white' })
      .toColourspace('srgb')
      .png()
      .toBuffer();
    const oracle = await sharp(flat)
      .resize(16, 16, { fit: 'fill', kernel: 'linear' })
      .raw()
      .toBuffer();
    const vectors = await vectorsOf(file);
    assert.ok(mean([...oracle].map((value, i) => Math.abs(value - vectors.thumbnail[i]))) < 1.5);
    for (const [name, { dims }] of Object.entries(VECTOR_KINDS))
      assert.equal(vectors[name].length, dims);
  }
});
