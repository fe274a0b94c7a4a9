import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, photo, scratch } from '../support/helpers.mjs';

/** A working folder with `photos`, whose files are fixtures by their names, or else words. */
function workspace(files) {
  const cwd = scratch();
  const at = (name) => path.join(cwd, 'photos', name);
  fs.mkdirSync(at(''));
  for (const [name, source] of Object.entries(files))
    fs.writeFileSync(at(name), source ? fs.readFileSync(photo(source)) : 'words');
  return { cwd, at, run: (line, ...more) => cli([...line.split(' '), ...more], { cwd }) };
}

test('index names the unsupported, counts the rest by extension, and takes --exclude', async () => {
  const { run } = workspace({
    ...{ 'a.jpg': 'cat', 'b.png': 'text', 'c.gif': 'text' },
    ...{ 'd.psd': '', 'e.txt': '', 'f.txt': '', README: '' },
  });
  for (const way of ['--index plain.vwi', '--index learned.vwi --words 10']) {
    const { code, stdout, stderr } = await run(`index photos ${way} --exclude *.png --exclude c.*`);
    assert.deepEqual(
      [code, stdout],
      [
        0,
        '1 added, 0 unchanged, 0 removed, 0 failed, 1 unsupported, 3 passed over (2 .txt, 1 with no extension)\n',
      ],
    );
    assert.match(stderr, /^skipped .*d\.psd: Photoshop files \(\.psd\) are not supported\n$/);
  }
  const [{ added, unsupported, passedOver }] = (await run('index photos --index plain.vwi --json'))
    .json;
  assert.deepEqual([added, unsupported, passedOver], [2, 1, { '.txt': 2, '': 1 }]);
});

test('index exits with 1 if every file failed, and only then', async () => {
  const { at, run } = workspace({ 'notes.txt': '' });
  const index = () => run('index photos --index main.vwi --json');
  assert.equal((await index()).code, 0);
  fs.writeFileSync(at('empty.jpg'), '');
  const { code, json } = await index();
  assert.deepEqual([code, json[0].failed], [1, 1]);
  assert.equal((await run('index photos --index learned.vwi --words 10')).code, 1);
  fs.copyFileSync(photo('cat'), at('cat.jpg'));
  assert.deepEqual([(await index()).code, (await index()).code], [0, 0]);
});

test('--exit-code tells a match from none, and none from a failure', async () => {
  const { run } = workspace({ 'cat.jpg': 'cat', 'coffee.jpg': 'coffee' });
  await run('index photos/cat.jpg --index main.vwi');
  for (const command of [
    'match photos/cat.jpg',
    'identify --index main.vwi',
    'locate --index main.vwi',
    'locate --template photos/cat.jpg',
  ]) {
    const codes = [];
    for (const rest of [
      'photos/cat.jpg --exit-code',
      'photos/coffee.jpg --exit-code',
      'gone.jpg --exit-code',
      'photos/coffee.jpg',
      'gone.jpg',
    ])
      codes.push((await run(`${command} ${rest}`)).code);
    assert.deepEqual(codes, [0, 1, 2, 0, 1], command);
  }
  for (const [rest, code] of [
    ['photos/coffee.jpg photos/cat.jpg --index main.vwi', 1],
    ['gone.jpg photos/coffee.jpg --index main.vwi', 2],
    ['photos/coffee.jpg --index gone.vwi', 2],
  ])
    assert.equal((await run(`identify ${rest} --exit-code`)).code, code, rest);
});

test(
  'names that are not UTF-8 pass through JSON, pages and the trash',
  { skip: process.platform !== 'linux' },
  async () => {
    const { cwd, at, run } = workspace({});
    const latin = (name) => Buffer.concat([Buffer.from(`${at('')}/`), Buffer.from(name, 'latin1')]);
    const left = () => fs.readdirSync(latin('\xfc'), 'latin1').sort();
    fs.mkdirSync(latin('\xfc'));
    for (const name of ['\xe8', '\xe9']) {
      fs.copyFileSync(photo('cat'), latin(`\xfc/${name}.jpg`));
      fs.writeFileSync(latin(`\xfc/${name}.xmp`), 'the same edits');
    }
    const before = left();
    const ids = ['E8', 'E9'].map((byte) => at(`\ufffd%FC/\ufffd%${byte}.jpg`));
    await run('index photos --index main.vwi');

    const [{ hits }] = (await run('search --index main.vwi --json --html hits.html', ids[0])).json;
    assert.deepEqual(hits.map(({ id }) => id).sort(), ids);
    const page = fs.readFileSync(path.join(cwd, 'hits.html'), 'utf8');
    assert.ok(page.includes(path.basename(ids[1])));
    assert.equal(page.match(/data:image/g).length, 3);

    for (const source of ['photos', '--index main.vwi']) {
      const { json, stdout, stderr } = await run(`duplicates ${source} --json --html review.html`);
      assert.deepEqual([json[0].kind, json[0].ids.toSorted(), stderr], ['copies', ids, '']);
      fs.writeFileSync(path.join(cwd, 'groups.json'), stdout);
    }
    await run('trash groups.json --to bin');
    assert.match(left().join(), /^([\xe8\xe9])\.jpg,\1\.xmp$/);
    await run('restore bin');
    assert.deepEqual(left(), before);
    assert.deepEqual((await run('remove --index main.vwi --json', ids[1])).json, [
      { removed: 1, missing: 0 },
    ]);
  },
);
