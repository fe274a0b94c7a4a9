import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, scratch } from '../support/helpers.mjs';
import { crops, saveAsFolders } from '../support/textures.mjs';

const cwd = scratch();
const run = (line) => cli(line.split(' '), { cwd });
const read = (name) => readFileSync(path.join(cwd, name), 'latin1');
// Windows allows fewer characters in a name.
const [NASTY, IN_PAGE] =
  process.platform === 'win32'
    ? ['&lt;=1+1', '&amp;lt;=1+1']
    : ['<script>=1+1', '&lt;script&gt;=1+1'];
const named = (items) =>
  items.map(({ image, label }) => ({ image, label: label === 'brick' ? NASTY : label }));

await saveAsFolders(named(crops(6)), path.join(cwd, 'train'));
await saveAsFolders(
  named([...crops(2, 1), { ...crops(1, 1)[0], label: 'gravel' }]),
  path.join(cwd, 'test'),
);
const trained = await run(
  'train train --model m.vwm --method pyramid --words 10 --kernel chi2 --scales 1,2 --C 10,100 --json',
);

test('train reports its settings, and classify gives a line for each image', async () => {
  const [{ images, classes, settings }] = trained.json;
  assert.deepEqual(
    [images, classes, settings.kernel, settings.scales],
    [18, [NASTY, 'galaxies', 'gravel'], 'chi2', [1, 2]],
  );
  const { json } = await run('classify test/gravel/004.png test/galaxies --model m.vwm --json');
  assert.deepEqual(
    json.map(({ label, scores }) => [label, Object.keys(scores).length]),
    [
      ['gravel', 3],
      ['galaxies', 3],
      ['galaxies', 3],
    ],
  );
  assert.equal((await run('info m.vwm --json')).json[0].dims, 210);
});

test('evaluate scores a model or a method, and its page shows the mistakes', async () => {
  const [{ accuracy, meanClassAccuracy, confusion }] = (
    await run('evaluate test --model m.vwm --json --html report.html')
  ).json;
  assert.deepEqual(
    [accuracy, meanClassAccuracy.toFixed(3), confusion],
    [
      6 / 7,
      '0.889',
      [
        [2, 0, 0],
        [0, 2, 0],
        [1, 0, 2],
      ],
    ],
  );
  const page = read('report.html');
  assert.ok(
    page.includes(`gravel, taken for ${IN_PAGE}`) &&
      page.includes('data:image/jpeg') &&
      !page.includes('<script'),
  );
  assert.equal(
    (await run('evaluate train --method bow --words 8 --train-per-class 4 --splits 2 --json'))
      .json[0].count,
    12,
  );
  for (const line of [
    'evaluate test',
    'evaluate test --model m.vwm --words 5',
    'train train --model x.vwm --method fisher --levels 2',
  ])
    assert.equal((await run(line)).code, 2, line);
});

test('export writes descriptors and vectors, and says whose rows are which', async () => {
  const { json } = await run(
    'export descriptors test/galaxies --dense --step 32 --out d.npy --json',
  );
  assert.deepEqual(
    json.map(({ row, count }) => [row, count]),
    [
      [0, 9],
      [9, 9],
    ],
  );
  assert.match(read('d.npy'), /'\|u1'.*\(18, 128\)/);
  await run('export vectors test --model m.vwm --out v.npy');
  assert.match(read('v.npy'), /'<f4'.*\(7, 210\)/);
  await run('export vectors test --model m.vwm --out v.libsvm');
  assert.deepEqual(
    read('v.libsvm')
      .trim()
      .split('\n')
      .map((line) => line[0]),
    [...'1122333'],
  );
  await run('vocabulary train --words 5 --out w.vwv');
  assert.deepEqual((await run('export centres w.vwv --out c.npy --json')).json, [
    { count: 5, dims: 128 },
  ]);
});
