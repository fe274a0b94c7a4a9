// Which files are one picture, and which of them is kept.
import assert from 'node:assert/strict';
import { createReadStream, linkSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { findDuplicates } from 'visual-words';
import { folderOf, namesOf, receipt, takenAt } from '../support/copies.mjs';
import {
  cli,
  loadEdits,
  near,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  sameOnAnyThreads,
} from '../support/helpers.mjs';
import { needsLinks } from '../support/links.mjs';

const { applyEdit, COPIES } = await loadEdits();
const bytesOf = (name) => readFileSync(photo(name));
const flat = (background, width = 300, height = 200) =>
  sharp({ create: { width, height, channels: 3, background } });
const groupsOf = async (files, options) =>
  namesOf(await findDuplicates(await folderOf(files), options));

test('copies in any size and format are one group, under their original', async () => {
  const source = () => sharp(photo('coffee'));
  const root = await folderOf({
    'z.jpg': bytesOf('coffee'),
    'backup/same.jpg': bytesOf('coffee'),
    'sent.jpg': source().resize(300).jpeg({ quality: 55 }),
    'tiny.png': source().resize(60),
    'enlarged.jpg': source().resize(1100).jpeg({ quality: 95 }),
    'converted.png': source(),
    'converted.tif': source().tiff({ compression: 'lzw' }),
    'web.webp': source(),
    'web.avif': source().avif({ effort: 0, quality: 65 }),
    'other.jpg': bytesOf('cat'),
  });
  const [group, ...rest] = await findDuplicates(root);
  assert.deepEqual([rest, group.keep, group.ids.length], [[], path.join(root, 'z.jpg'), 9]);
  assert.deepEqual([group.keep, ...group.remove], group.ids);
  assert.deepEqual(
    group.pairs,
    group.remove.map((b) => ({
      a: group.keep,
      b,
      relation: b.endsWith('same.jpg') ? 'identical' : 'resaved',
    })),
  );
  assert.equal(
    group.spareBytes,
    group.remove.reduce((sum, id) => sum + statSync(id).size, 0),
  );
  assert.match(group.why, /most detail.*|enlarged/);
  for (const { id, format, width } of group.images) {
    const header = await sharp(id).metadata();
    assert.deepEqual(
      [format.toLowerCase(), width],
      [header.format.replace('heif', 'avif'), header.width],
    );
  }
  await sameOnAnyThreads(() => findDuplicates(root));
});

test('any resaved photo joins its original, and with a small patch changed it does not', () =>
  fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...PHOTOS),
      fc.integer({ min: 45, max: 100 }),
      fc.integer({ min: 50, max: 85 }),
      fc.tuple(fc.nat(100), fc.nat(100)),
      async (file, percent, quality, [left, top]) => {
        const { width } = await sharp(file).metadata();
        const resave = (input) =>
          sharp(input)
            .resize(Math.round((width * percent) / 100))
            .jpeg({ quality })
            .toBuffer();
        const input = await flat('#f0f', 12, 12).png().toBuffer();
        const patched = await sharp(file).composite([{ input, left, top }]).png().toBuffer();
        const groups = await findDuplicates([
          { id: 'patched', image: await resave(patched) },
          { id: 'copy', image: await resave(file) },
          { id: 'original', image: createReadStream(file) },
        ]);
        assert.deepEqual(
          groups.map(({ ids }) => ids.toSorted()),
          [['copy', 'original']],
        );
      },
    ),
    { numRuns: 25 },
  ));

test('receipts that differ in one letter stay apart, and a tiny copy of both joins neither', async () => {
  const files = { 'tiny.png': receipt(0).resize(24) };
  for (const total of [0, 1, 2, 3]) {
    files[`${total}.png`] = receipt(total);
    files[`${total}.jpg`] = receipt(total).resize(384).jpeg({ quality: 60 });
  }
  assert.deepEqual(
    await groupsOf(files),
    [0, 1, 2, 3].map((total) => [`${total}.png`, `${total}.jpg`]),
  );
});

test('flat and blurry pictures count, and their colour and shape too', async () => {
  const fog = await sharp(photo('rocket')).blur(25).jpeg({ quality: 92 }).toBuffer();
  const groups = await groupsOf({
    'fog.jpg': fog,
    'fog small.jpg': sharp(fog).resize(200),
    'red.png': flat('#c03030'),
    'red.jpg': flat('#c03030', 150, 100),
    'nearly red.png': flat('#c83030'),
    'upright red.png': flat('#c03030', 200, 300),
  });
  assert.deepEqual(groups, [
    ['fog.jpg', 'fog small.jpg'],
    ['red.png', 'red.jpg'],
  ]);
});

test('nothing chains, and between lossless files nothing is forgiven', async () => {
  const steps = Array.from({ length: 8 }, (_, i) => [
    `${i}.jpg`,
    flat({ r: 100 + i, g: 100 + i, b: 100 + i }).jpeg({ quality: 95 }),
  ]);
  const groups = await groupsOf(Object.fromEntries(steps));
  assert.ok(groups.length > 0);
  for (const [keeper, ...others] of groups)
    for (const other of others) near(parseInt(other), parseInt(keeper), 1);

  const speck = { input: await flat('#888', 1, 1).png().toBuffer(), left: 9, top: 9 };
  assert.deepEqual(
    await groupsOf({ 'a.png': flat('#777'), 'b.png': flat('#777').composite([speck]) }),
    [],
  );
});

test('a faint change in a dark photo is no noise of its compression', async () => {
  const dark = await sharp(photo('camera')).linear(0.15, 0).png().toBuffer();
  const lamp = {
    input: await flat('#0e0e0e', 6, 6).png().toBuffer(),
    left: 200,
    top: 60,
    blend: 'add',
  };
  const jpeg = { quality: 92 };
  assert.deepEqual(
    await groupsOf({
      'a.jpg': sharp(dark).jpeg(jpeg),
      'b.jpg': sharp(dark).composite([lamp]).jpeg(jpeg),
    }),
    [],
  );
});

test('two capture times are never joined, not even through a copy that has none', async () => {
  const shot = (...time) =>
    sharp(photo('cat'))
      .resize(300)
      .withExif(takenAt(...time))
      .jpeg({ quality: 90 });
  const groups = await groupsOf({
    'bare.jpg': bytesOf('cat'),
    'first.jpg': shot('10:00:00', '25'),
    'first, shared.jpg': shot('10:00:00'),
    'second.jpg': shot('10:00:00', '75'),
    'third.jpg': shot('10:00:01'),
  });
  assert.ok(groups.length > 0);
  for (const names of groups)
    assert.ok(names.filter((name) => /^(first|second|third)\./.test(name)).length < 2, `${names}`);
});

test('the keeper is the finer copy, the one with camera data, or the transparent one', async () => {
  const master = await sharp(photo('astronaut')).resize(400).png().toBuffer();
  const jpeg = (quality) => sharp(master).jpeg({ quality });
  const cutOut = await sharp(master).extend({ left: 40, background: '#0000' }).png().toBuffer();
  for (const [why, kept, other] of [
    [/least compressed/, master, jpeg(90)],
    [/least compressed/, jpeg(92), jpeg(60)],
    [/made from/, jpeg(70), sharp(await jpeg(70).toBuffer()).jpeg({ quality: 98 })],
    [/camera data/, jpeg(88).withExif(takenAt('10:00:00')), jpeg(92)],
    [/transparency/, cutOut, sharp(cutOut).flatten({ background: 'white' }).png()],
  ]) {
    const [{ ids, why: said }] = await findDuplicates([
      { id: 'a', image: await (other.toBuffer?.() ?? other) },
      { id: 'kept', image: await (kept.toBuffer?.() ?? kept) },
    ]);
    assert.deepEqual(ids, ['kept', 'a'], `${why}`);
    assert.match(said, why);
  }
});

test('one photo under any colour profile is one picture', async () => {
  const source = () => sharp(photo('astronaut'));
  const [group] = await groupsOf({
    'srgb.png': source(),
    'p3.jpg': source().withIccProfile('p3').jpeg({ quality: 90 }),
    'p3.png': source().withIccProfile('p3'),
  });
  assert.equal(group.length, 3);
});

test('a file of several pictures, or with a video, is no mere copy of its first', async () => {
  const frames = await Promise.all(
    ['cat', 'coffee'].map((name) => sharp(photo(name)).resize(200, 150).png().toBuffer()),
  );
  const animated = () => sharp(frames, { join: { animated: true } });
  const pages = await animated().tiff({ compression: 'lzw' }).toBuffer();
  const still = await sharp(photo('rocket')).resize(300).jpeg().toBuffer();
  const groups = await groupsOf({
    'first.png': frames[0],
    'frames.webp': animated().webp({ lossless: true }),
    'pages.tif': pages,
    'pages copy.tif': pages,
    'large.jpg': bytesOf('rocket'),
    'motion.jpg': Buffer.concat([still, Buffer.from('MotionPhoto_Data\0\0\0\x18ftypmp42')]),
  });
  assert.deepEqual(groups, [['pages.tif', 'pages copy.tif']]);
});

test('two paths to one file are never a pair', needsLinks, async () => {
  const root = await folderOf({ 'in/a.jpg': bytesOf('cat') });
  const at = (name) => path.join(root, name);
  linkSync(at('in/a.jpg'), at('hard.jpg'));
  symlinkSync(at('in/a.jpg'), at('soft.jpg'));
  symlinkSync(at('in'), at('again'), 'junction');
  assert.deepEqual(
    await findDuplicates([root, at('in'), at('again/a.jpg'), { id: 'own', image: at('soft.jpg') }]),
    [],
  );
});

test('a group has no cap, and a bad file stops nothing', async () => {
  const small = await sharp(photo('cat')).resize(64).toBuffer();
  const [skipped, stages] = [[], new Set()];
  const items = [...Array.from({ length: 2000 }, () => small), Buffer.from('not an image')];
  const groups = await findDuplicates(items, {
    onSkipped: ({ id, error }) => skipped.push([id, error.code]),
    onProgress: ({ stage }) => stages.add(stage),
  });
  assert.deepEqual(
    groups.map(({ ids }) => ids.length),
    [2000],
  );
  assert.deepEqual(
    [skipped, [...stages]],
    [[['2000', 'UNSUPPORTED_FORMAT']], ['reading', 'comparing']],
  );
  await assert.rejects(findDuplicates(PHOTO_FOLDER, { signal: AbortSignal.abort() }), {
    name: 'AbortError',
  });
  await assert.rejects(findDuplicates(PHOTO_FOLDER, { read: () => null }), /unknown option read/);
  await assert.rejects(
    findDuplicates([
      { id: 'a', image: small },
      { id: 'a', image: small },
    ]),
    { code: 'ID_EXISTS' },
  );
});

test('related pictures are named and placed, and never proposed for deletion', async () => {
  const edited = (name) => applyEdit(photo('astronaut'), COPIES[name]);
  const dot = { input: await flat('#fff', 20, 20).png().toBuffer(), left: 100, top: 50 };
  const root = await folderOf({
    'astronaut.jpg': bytesOf('astronaut'),
    'sent.jpg': sharp(photo('astronaut')).resize(300),
    'turned.jpg': edited('turned 90°'),
    'mirrored.jpg': edited('mirrored'),
    'a crop.jpg': edited('cropped to a quarter'),
    'captioned.jpg': edited('captioned'),
    'flat.png': flat('#ccc'),
    'flat with a dot.png': flat('#ccc').composite([dot]),
  });
  assert.deepEqual(namesOf(await findDuplicates(root)), [['astronaut.jpg', 'sent.jpg']]);
  const [copies, ...related] = await findDuplicates(root, { related: true });
  assert.deepEqual(
    [copies.remove.length, related.length, related.flatMap(({ remove }) => remove)],
    [1, 2, []],
  );
  const { width, height } = copies.images[0];
  for (const [first, second, relation, place] of [
    ['astronaut.jpg', 'turned.jpg', 'turned'],
    ['astronaut.jpg', 'mirrored.jpg', 'turned'],
    [
      'astronaut.jpg',
      'a crop.jpg',
      'cropped',
      { x: 0.2 * width, y: 0.3 * height, width: width / 2, height: height / 2 },
    ],
    [
      'astronaut.jpg',
      'captioned.jpg',
      'edited',
      { x: 0, y: 0.82 * height, width, height: 0.18 * height },
    ],
    ['flat.png', 'flat with a dot.png', 'edited', { x: 100, y: 50, width: 20, height: 20 }],
  ]) {
    const ends = [first, second].map((name) => path.join(root, name));
    const pair = related
      .flatMap(({ pairs }) => pairs)
      .find(({ a, b }) => ends.includes(a) && ends.includes(b));
    assert.equal(pair.relation, relation, second);
    for (const [side, value] of Object.entries(place ?? {}))
      near(pair.changed[side], value, 9, `${second} ${side}`);
  }
});

test('the command takes folders, and refuses one that is not there', async () => {
  const root = await folderOf({
    'a.jpg': bytesOf('cat'),
    'b.jpg': bytesOf('cat'),
    'bad.jpg': Buffer.from('?'),
  });
  const { json, stderr } = await cli(['duplicates', root, '--json']);
  assert.deepEqual(json, await findDuplicates(root));
  assert.match(stderr, /skipped .*bad\.jpg/);
  assert.match(
    (await cli(['duplicates', root])).stdout,
    /^keep .*a\.jpg\nidentical .*b\.jpg\n[^]*1 spare file/,
  );
  assert.equal((await cli(['duplicates', path.join(root, 'typo')])).code, 1);
  assert.equal((await cli(['duplicates'])).code, 2);
});
