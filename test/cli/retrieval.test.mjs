import assert from 'node:assert/strict';
import {
  copyFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ImageIndex } from 'visual-words';
import {
  CLI,
  cli,
  finish,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  scratch,
  start,
} from '../support/helpers.mjs';

const cwd = scratch();
const at = (name) => path.join(cwd, name);
const run = (line, ...more) => cli([...line.split(' '), ...more], { cwd });
// Windows allows fewer characters in a name.
const [NASTY, IN_PAGE, ON_TERMINAL] =
  process.platform === 'win32'
    ? ['&lt;=1+1\u009b2J.jpg', '&amp;lt;=1+1', '=1+1\\x9b2J.jpg']
    : ['<script>alert("x")&=1+1\u001b[2J.jpg', '&lt;script&gt;', '=1+1\\x1b[2J.jpg'];

cpSync(PHOTO_FOLDER, at('photos'), { recursive: true });
copyFileSync(QUERY, at('query.jpg'));
copyFileSync(photo('astronaut'), at(`photos/${NASTY}`));
writeFileSync(at('photos/broken.jpg'), '');
const first = await run('index photos --index main.vwi --json');

test('index counts and names what it skips, and a second run has nothing to do', async () => {
  assert.deepEqual(first.json, [
    {
      added: PHOTOS.length + 1,
      unchanged: 0,
      moved: 0,
      removed: 0,
      absent: 0,
      failed: 1,
      unsupported: 0,
      passedOver: {},
    },
  ]);
  assert.equal(first.code, 0);
  assert.match(first.stderr, /^skipped .*broken\.jpg: [^\n]*\n$/);
  assert.equal(
    (await run('index photos --index main.vwi')).stdout,
    `0 added, ${PHOTOS.length + 1} unchanged, 0 removed, 1 failed, 0 passed over\n`,
  );
});

test('search prints a line for each query, and names stay text', async () => {
  const { json, code } = await run(
    'search query.jpg missing.jpg photos/cat.jpg --index main.vwi --top 3 --json --html hits.html',
  );
  assert.deepEqual(
    [
      code,
      json.map(({ query, hits }) => [
        query,
        hits.length,
        hits.filter(({ verified }) => verified).length,
      ]),
    ],
    [
      0,
      [
        ['query.jpg', 3, 2],
        ['photos/cat.jpg', 3, 1],
      ],
    ],
  );
  const page = readFileSync(at('hits.html'), 'utf8');
  assert.equal(page.match(/href="data:image\/jpeg;base64,/g).length, 8);
  assert.equal(page.match(/<polygon /g).length, 3);
  assert.ok(page.includes(IN_PAGE) && !page.includes('<script'));
  const { stdout } = await run('search query.jpg --index main.vwi');
  assert.ok(stdout.includes(ON_TERMINAL) && !stdout.includes(NASTY));
});

test('search takes an id, a region and --no-verify', async () => {
  const best = async (line) =>
    (await run(`search ${line} --index main.vwi --json`)).json[0].hits[0];
  assert.equal((await best('--id photos/cat.jpg')).id, at('photos/cat.jpg'));
  assert.equal((await best('photos/cat.jpg --no-verify')).verified, false);
  const { region } = await best('photos/cat.jpg --region 100,50,200,200');
  assert.ok(region.length >= 4 && region.every(([x]) => x > 95 && x < 305));
});

test('match and duplicates print their results and draw their pages', async () => {
  const [match] = (await run('match query.jpg photos/astronaut.jpg --json --html match.html')).json;
  assert.deepEqual([match.verified, match.homography.length], [true, 9]);
  assert.ok(readFileSync(at('match.html'), 'utf8').match(/<line /g).length > 100);
  const { json } = await run('duplicates --index main.vwi --json --html copies.html');
  assert.deepEqual(
    json.map(({ ids }) => ids),
    [[at('photos/astronaut.jpg'), at(`photos/${NASTY}`)]],
  );
  assert.ok(!readFileSync(at('copies.html'), 'utf8').includes('<script>alert'));
});

test('a vocabulary is learned, described and used', async () => {
  assert.equal(
    (await run('vocabulary photos --words 64 --sample 2000 --no-root-sift --out words.vwv --json'))
      .json[0].descriptors,
    2000,
  );
  assert.equal((await run('info words.vwv --json')).json[0].words, 64);
  await run('index photos/cat.jpg --index small.vwi --vocabulary words.vwv --scoring tfidf');
  const [{ kind, images, words, rootSift, scoring }] = (await run('info small.vwi --json')).json;
  assert.deepEqual([kind, images, words, rootSift, scoring], ['index', 1, 64, false, 'tfidf']);
});

test('--words learns once; remove and rebase then edit the index', async () => {
  cpSync(PHOTO_FOLDER, at('old'), { recursive: true });
  const line = 'index old --index learned.vwi --scoring tfidf --quantizer kd-forest --json --words';
  assert.equal((await run(line, '100')).json[0].added, PHOTOS.length);
  assert.equal((await run(line, '100')).json[0].unchanged, PHOTOS.length);
  assert.match((await run(line, '200')).stderr, /created with 100 words, not 200/);
  renameSync(at('old'), at('new'));
  assert.deepEqual((await run('remove old/cat.jpg nothing --index learned.vwi --json')).json, [
    { removed: 1, missing: 1 },
  ]);
  assert.deepEqual((await run('rebase old new --index learned.vwi --json')).json, [
    { moved: PHOTOS.length - 1 },
  ]);
  assert.equal(
    (await run('search query.jpg --index learned.vwi --json')).json[0].hits[0].id,
    at('new/astronaut.jpg'),
  );
});

test('evaluate reads the truth however a spreadsheet saved it', async () => {
  await run('index photos/astronaut.jpg photos/cat.jpg photos/coffee.jpg --index three.vwi');
  const evaluate = async (content) => {
    writeFileSync(at('truth.csv'), content);
    return run('evaluate --index three.vwi --truth truth.csv --json');
  };
  const clean = 'image,group\nphotos/astronaut.jpg,a\nquery.jpg,a\nphotos/rocket.jpg,b\n';
  const expected = (await evaluate(clean)).json;
  assert.deepEqual(
    { ...expected[0], settings: 0, openSet: expected[0].openSet[0] },
    {
      meanAveragePrecision: 1,
      ns: 1,
      top1: 1,
      queries: 3,
      unanswerable: 2,
      falseAccepts: 0,
      openSet: { minConfidence: 0.5, named: 1, wrong: 0, wrongIfUnknown: 0 },
      settings: 0,
    },
  );
  cpSync(at('query.jpg'), at('caf\u00e9.jpg'));
  const variants = [
    clean.slice(12),
    clean.replace('query.jpg', 'cafe\u0301.jpg'),
    `\ufeff${clean.replaceAll(',', ';').replaceAll('\n', '\r\n')};\r\n`,
    'My queries\n\nNote\tGroup\t Image \nx\ta\t"photos\\astronaut.jpg"\n\ta \tquery.jpg\n\tb\tphotos/rocket.jpg',
  ];
  for (const variant of variants) assert.deepEqual((await evaluate(variant)).json, expected);
  assert.match((await evaluate(`${clean}typo.jpg,c\n`)).stderr, /line 5: "typo.jpg"/);
  assert.match(
    (await evaluate(`${clean}query.jpg,c\n`)).stderr,
    /line 5: .* already in the group "a"/,
  );
  assert.match((await evaluate(Buffer.from(`${clean}café.jpg,c\n`, 'latin1'))).stderr, /not UTF-8/);
});

test('wrong usage exits with 2, a failure with 1, and neither creates or overwrites a file', async () => {
  const before = readdirSync(cwd);
  const cases = {
    frobnicate: 2,
    'index photos': 2,
    'index photos --index x.vwi --words ten': 2,
    'index photos --index x.vwi --sample 100': 2,
    'index photos --index x.vwi --threads 0': 2,
    'search query.jpg --index main.vwi --top 0': 2,
    'search query.jpg --index main.vwi --region 1,2': 2,
    'remove --index main.vwi': 2,
    'index nowhere --index x.vwi': 1,
    'index photos --index query.jpg': 1,
    'search query.jpg --index x.vwi': 1,
    'search missing.jpg --index main.vwi': 1,
    'search query.jpg --index main.vwi --html query.jpg': 1,
    'vocabulary photos --out main.vwi': 1,
    'remove a --index x.vwi': 1,
    'info x.vwi': 1,
  };
  for (const [line, expected] of Object.entries(cases)) {
    const { code, stderr } = await run(line);
    assert.equal(code, expected, line);
    assert.match(stderr, /error: /);
    assert.doesNotMatch(stderr, /\n +at /);
  }
  assert.deepEqual(
    [readdirSync(cwd), readFileSync(at('query.jpg'))],
    [before, readFileSync(QUERY)],
  );
});

test(
  'Ctrl-C keeps finished work',
  { skip: process.platform === 'win32' && 'it needs signals' },
  async () => {
    const [folder, file] = [scratch(), at('stopped.vwi')];
    for (let i = 0; i < 3000; i++) copyFileSync(at('query.jpg'), path.join(folder, `${i}.jpg`));
    const count = async () => {
      const index = await ImageIndex.open(file, { readOnly: true, preload: false });
      return (await index.info().finally(() => index.close())).images;
    };
    const child = start([CLI, 'index', folder, '--index', file]);
    const finished = finish(child);
    let seen = 0;
    while (seen === 0) seen = existsSync(`${file}-wal`) ? await count() : await sleep(20, 0);
    child.kill('SIGINT');
    const { code, stderr } = await finished;
    assert.deepEqual([code, stderr], [130, 'stopped; finished work is kept\n']);
    const kept = await count();
    assert.ok(kept >= seen && kept < 3000);
  },
);

test('identify and locate name what they find, and draw its outline', async () => {
  await run('index photos/astronaut.jpg photos/cat.jpg --index named.vwi');
  const { json } = await run(
    'identify query.jpg photos/coffee.jpg --index named.vwi --json --html named.html',
  );
  assert.deepEqual(
    json.map(({ query, status, item, hit }) => [query, status, item, hit?.id]),
    [
      ['query.jpg', 'match', at('photos/astronaut.jpg'), at('photos/astronaut.jpg')],
      ['photos/coffee.jpg', 'unknown', null, undefined],
    ],
  );
  const [{ scene, places }] = (
    await run('locate query.jpg --index named.vwi --json --html places.html')
  ).json;
  assert.deepEqual(
    [scene, places.map(({ id }) => id)],
    ['query.jpg', [at('photos/astronaut.jpg')]],
  );
  for (const page of ['named.html', 'places.html'])
    assert.match(readFileSync(at(page), 'utf8'), /<polygon/);
  for (const wrong of [
    '',
    ' --index named.vwi --template query.jpg',
    ' --index named.vwi --upright',
  ])
    assert.equal((await run(`locate query.jpg${wrong}`)).code, 2);
});
