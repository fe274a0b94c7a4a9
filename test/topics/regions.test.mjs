import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { RegionClassifier } from 'visual-words';
import { readMasked } from '../../dist/classification/masks.js';
import { cli, paint, scratch } from '../support/helpers.mjs';
import { savePng, texel, TEXTURES } from '../support/textures.mjs';

/** Two textures side by side, above an unlabelled strip. */
function scenes(count, half) {
  return Array.from({ length: count }, (_, i) => {
    const classAt = (x) => (i + Number(x >= 90)) % 3;
    return {
      image: paint(180, 120, (x, y) => texel(TEXTURES[classAt(x)], half, 20 * i, 7 * i, x, y)),
      mask: paint(180, 120, (x, y) => (y < 100 ? 1 + classAt(x) : 0)),
    };
  });
}

const SMALL = { topics: 8, words: 40, sample: 4000, sweeps: 40 };

test('windows are labelled from masks, by grey value or by colour', async () => {
  const coloured = ({ image, mask }) => ({
    image,
    mask: {
      ...mask,
      channels: 3,
      data: Uint8Array.from({ length: 3 * mask.data.length }, (_, i) =>
        i % 3 === mask.data[Math.floor(i / 3)] - 1 ? 128 : 0,
      ),
    },
  });
  const bad = { image: scenes(1, 0)[0].image, mask: paint(9, 9, () => 1) };
  const model = await RegionClassifier.train([...scenes(12, 0).map(coloured), bad], {
    ...SMALL,
    classNames: { '#800000': 'brick' },
  });
  assert.deepEqual(model.classes, ['#000080', '#008000', 'brick']);
  assert.match(model.training.skipped[0].error.message, /mask is 9×9, but its image is 180×120/);
  const windows = await model.predict(scenes(1, 1)[0].image);
  const labelsOf = (wanted) => [...new Set(windows.filter(wanted).map(({ label }) => label))];
  assert.deepEqual(
    labelsOf(({ x, width }) => x + width < 80),
    ['brick'],
  );
  assert.deepEqual(
    labelsOf(({ x }) => x >= 100),
    ['#008000'],
  );
  assert.ok((await model.evaluate(scenes(6, 1).map(coloured))).meanAuc > 0.95);
});

test('the command line trains, labels, evaluates and draws', async () => {
  const cwd = scratch();
  const run = (line) => cli(line.split(' '), { cwd });
  const read = (name) => readFileSync(path.join(cwd, name), 'utf8');
  for (const [i, { image, mask }] of scenes(9, 0).entries())
    await Promise.all([
      savePng(image, path.join(cwd, `images/${i}.png`)),
      savePng(mask, path.join(cwd, `masks/${i}.png`)),
    ]);
  writeFileSync(path.join(cwd, 'names.txt'), '\ufeff1 <brick>\r\n2,sky\r\n\r\n3\tgravel\r\n');
  const small = '--topics 8 --words 40 --sample 4000 --sweeps 40';
  const [trained] = (
    await run(
      `train images --masks masks --classes names.txt --model r.vwm --method mrf --window 32 ${small} --json`,
    )
  ).json;
  assert.deepEqual(
    [trained.classes, trained.settings.model],
    [['<brick>', 'gravel', 'sky'], 'mrf'],
  );
  assert.equal(
    (await run('classify images/0.png --model r.vwm --json --html r.html')).json[0].windows[0]
      .label,
    '<brick>',
  );
  assert.ok(read('r.html').includes('&lt;brick&gt;') && !read('r.html').includes('<brick>'));
  assert.ok(
    (await run('evaluate images --masks masks --model r.vwm --json')).json[0].meanAuc > 0.95,
  );

  assert.equal(
    (await run(`topics images --method lda,mtrf ${small} --show 3 --json --html t.html`)).json
      .length,
    18,
  );
  assert.deepEqual(
    [
      read('t.html').match(/data:image\/png/g).length,
      read('t.html').match(/Typical patches/g).length,
    ],
    [6, 2],
  );
  await run(`topics images --out t.vwm ${small}`);
  const { json } = await run('topics images/0.png --model t.vwm --model r.vwm --json');
  assert.deepEqual(
    json.map(({ model, theta, topics }) => [model, theta.length, topics.length]),
    [
      ['t.vwm', 8, 43 * 28],
      ['r.vwm', 8, 43 * 28],
    ],
  );
});

test("an editor's file beside a mask is not a second mask", async () => {
  const [images, masks] = [scratch(), scratch()];
  const [image, mask] = [path.join(images, 'a.jpg'), path.join(masks, 'a.png')];
  for (const file of [image, mask, path.join(masks, 'a.xcf')]) writeFileSync(file, '');
  assert.deepEqual(await readMasked({ images, masks }), [
    { id: image, image, given: { mask }, error: undefined },
  ]);
});
