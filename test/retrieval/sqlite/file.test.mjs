import assert from 'node:assert/strict';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ImageIndex, sift, Vocabulary } from 'visual-words';
import { RankingTally } from '../../../dist/retrieval/ranking-scores.js';
import {
  finish,
  near,
  paint,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  runScript,
  scratch,
  script,
  start,
} from '../../support/helpers.mjs';
import { runSql } from '../../support/sql.mjs';

const vocabulary = await Vocabulary.train(PHOTO_FOLDER, { words: 500, iterations: 3 });
const cat = await sift(photo('cat'));
const newFile = () => path.join(scratch(), 'index.vwi');

test('what is not an index is refused and left as it is', async () => {
  const missing = newFile();
  for (const options of [{ readOnly: true }, { create: false }])
    await assert.rejects(ImageIndex.open(missing, options), { code: 'NOT_FOUND' });
  assert.equal(existsSync(missing), false);

  const [picture, foreign, bare, letter] = Array.from({ length: 4 }, newFile);
  runSql(bare, 'PRAGMA user_version = 7');
  writeFileSync(letter, 'x');
  copyFileSync(photo('cat'), picture);
  runSql(foreign, 'CREATE TABLE notes (text)');
  for (const file of [picture, foreign, bare, letter]) {
    const before = readFileSync(file);
    await assert.rejects(ImageIndex.open(file), { code: 'WRONG_KIND', file });
    assert.deepEqual(
      [readFileSync(file), readdirSync(path.dirname(file))],
      [before, ['index.vwi']],
    );
  }
  await assert.rejects(ImageIndex.open(scratch()), { code: 'WRONG_KIND' });
  await assert.rejects(ImageIndex.open('a\0b'), TypeError);
  const deep = 'deep/'.repeat(process.platform === 'win32' ? 3200 : 100);
  await assert.rejects(ImageIndex.open(path.join(scratch(), deep, 'index.vwi')), { code: 'LIMIT' });
});

test('a damaged or later index says so', async () => {
  const file = newFile();
  const index = await ImageIndex.open(file, { vocabulary });
  await index.addAll(PHOTOS.slice(0, 3));
  await index.close();
  const good = readFileSync(file);
  const faults = [
    [() => runSql(file, 'PRAGMA user_version = 99'), 'NEWER_VERSION'],
    [() => truncateSync(file, good.length / 2), 'DAMAGED'],
    [
      () => runSql(file, 'UPDATE sketches SET data = zeroblob(length(data)) WHERE key = 2'),
      'DAMAGED',
    ],
    [
      () => runSql(file, 'UPDATE sketches SET data = (SELECT data FROM sketches WHERE key = 2)'),
      'DAMAGED',
    ],
    [() => runSql(file, 'UPDATE images SET width = 1'), 'DAMAGED'],
    [() => runSql(file, "UPDATE header SET settings = '{}'"), 'DAMAGED'],
    [() => runSql(file, 'ALTER TABLE header RENAME COLUMN model TO eodel'), 'DAMAGED'],
    [() => runSql(file, 'ALTER TABLE images DROP COLUMN file'), 'DAMAGED'],
    [() => runSql(file, 'DROP TABLE entries'), 'DAMAGED'],
  ];
  for (const [damage, code] of faults) {
    writeFileSync(file, good);
    damage();
    await assert.rejects(
      ImageIndex.open(file).then((opened) => opened.search(QUERY).finally(() => opened.close())),
      { code, file },
    );
  }
});

const posixOnly = { skip: process.platform === 'win32' && 'Windows does not allow it' };

test(
  'an index that is renamed while open keeps its images, and takes no more',
  posixOnly,
  async () => {
    for (const addsAgain of [false, true]) {
      const [file, renamed] = [newFile(), newFile()];
      const index = await ImageIndex.open(file, { vocabulary });
      await index.add(cat, { id: 'before' });
      renameSync(file, renamed);
      if (addsAgain)
        await assert.rejects(index.add(cat, { id: 'after' }), { code: 'IO', message: /moved/ });
      await index.close();
      const moved = await ImageIndex.open(renamed);
      assert.deepEqual(
        (await moved.search(cat)).map(({ id }) => id),
        ['before'],
      );
      await moved.close();
    }
  },
);

test('a path through a link means what it means to the system', posixOnly, async () => {
  const folder = scratch();
  mkdirSync(path.join(folder, 'real', 'inner'), { recursive: true });
  symlinkSync(path.join('real', 'inner'), path.join(folder, 'link'));
  await (await ImageIndex.open(`${folder}/link/../index.vwi`, { vocabulary })).close();
  assert.deepEqual(readdirSync(path.join(folder, 'real')), ['index.vwi', 'inner']);
});

test('removing gives the space back, on disk and in memory', async () => {
  const file = newFile();
  let index = await ImageIndex.open(file, { vocabulary });
  await index.addAll(
    Array.from({ length: 300 }, (_, i) => ({
      id: `${i}`,
      image: cat,
      metadata: { keep: i % 10 === 0 },
    })),
  );
  await index.close();
  index = await ImageIndex.open(file);
  const [size, { memoryBytes }] = [statSync(file).size, await index.info()];
  await index.remove({ where: { keep: false } });
  assert.equal((await index.search(cat, { top: 99 })).length, 30);
  assert.ok((await index.info()).memoryBytes < 0.15 * memoryBytes);
  await index.close();
  assert.ok(statSync(file).size < 0.2 * size);
});

test('known rankings get their known scores', () => {
  const rankings = {
    a1: ['a1', 'b1', 'a2', 'b2', 'a3'],
    a2: ['a2', 'a1', 'a3'],
    a3: ['b1'],
    b1: ['b1', 'b2'],
    b2: ['b2', 'b1'],
    stranger: ['a1'],
  };
  const tally = new RankingTally();
  for (const [query, ids] of Object.entries(rankings)) {
    const id = query === 'stranger' ? undefined : query;
    const answers = new Set(Object.keys(rankings).filter((other) => id && other[0] === id[0]));
    tally.add({ id, answers, hits: ids.map((hit) => ({ id: hit, verified: true })) });
  }
  const { meanAveragePrecision, ...rest } = tally.scores;
  near(meanAveragePrecision, ((1 / 2 + 2 / 4) / 2 + 1 + 0 + 1 + 1) / 5, 1e-12);
  assert.deepEqual(rest, {
    ns: (2 + 3 + 0 + 2 + 2) / 5,
    top1: 3 / 5,
    queries: 6,
    unanswerable: 1,
    falseAccepts: 1,
  });
});

test(
  'when the disk is full, adds are refused and the acknowledged ones are kept',
  { skip: process.platform === 'win32' && 'it needs ulimit' },
  async () => {
    const input = {
      file: newFile(),
      vocabulary: path.join(scratch(), 'words'),
      photo: photo('cat'),
    };
    await vocabulary.save(input.vocabulary);
    const body = `process.on('SIGXFSZ', () => {}); 
    const index = await vw.ImageIndex.open(input.file, { vocabulary: input.vocabulary });
    const image = await vw.sift(input.photo);
    const acknowledged = [];
    try {
      for (;;) acknowledged.push((await index.add(image, { id: 'image ' + acknowledged.length })).id);
    } catch ({ code, message }) {
      console.log(JSON.stringify({ acknowledged, code, message, hits: (await index.search(image)).length }));
    }
    await index.close();`;
    const { stdout, stderr } = await finish(
      start(['-c', 'ulimit -f 4000; exec "$@"', 'sh', process.execPath, ...script(body, input)], {
        command: 'sh',
      }),
    );
    assert.equal(stderr, '');
    const { acknowledged, code, message, hits } = JSON.parse(stdout);
    assert.ok(acknowledged.length > 3 && hits > 3 && ['DISK_FULL', 'IO'].includes(code));
    assert.match(message, /index\.vwi: .*full/);
    const index = await ImageIndex.open(input.file);
    const found = await index.search(cat, { top: Infinity });
    assert.deepEqual(
      found.map(({ id }) => id),
      acknowledged,
    );
    await index.add(cat, { id: 'afterwards' });
    await index.close();
    assert.deepEqual(readdirSync(path.dirname(input.file)), ['index.vwi']);
  },
);

test('a reader that has missed more removals than the log keeps still catches up', async () => {
  const file = newFile();
  const [writer, reader] = [
    await ImageIndex.open(file, { vocabulary }),
    await ImageIndex.open(file),
  ];
  await writer.addAll(['gone', 'kept'].map((id) => ({ id, image: cat })));
  assert.equal((await reader.search(cat)).length, 2);
  await writer.remove('gone');
  await writer.addAll(Array(10_100).fill({ id: 'blank', image: await sift(paint(1, 1, () => 0)) }));
  assert.deepEqual(
    (await reader.search(cat)).map(({ id }) => id),
    ['kept'],
  );
  const fresh = await ImageIndex.open(file);
  assert.equal((await reader.info()).loadedEntries, (await fresh.info()).loadedEntries);
  await Promise.all([writer.close(), reader.close(), fresh.close()]);
});

test(
  "a process that reads its open index's files keeps its locks, and so its later changes",
  { skip: process.platform !== 'linux' && 'only Linux has such locks' },
  async () => {
    const file = newFile();
    const [first, second] = [
      await ImageIndex.open(file, { vocabulary }),
      await ImageIndex.open(file),
    ];
    const countElsewhere = () =>
      runScript(
        `const index = await vw.ImageIndex.open(input.file);
        console.log((await index.info()).images);
        await index.close();`,
        { file },
      );
    await first.add(cat, { id: 'a' });
    await first.close();
    for (const suffix of ['', '-wal', '-shm']) readFileSync(file + suffix);
    runSql(file, 'SELECT count(*) FROM images');
    assert.equal(await countElsewhere(), 1);
    await second.add(cat, { id: 'b' });
    assert.equal(await countElsewhere(), 2);
    await second.close();
    assert.equal(existsSync(`${file}-wal`), false);
  },
);
