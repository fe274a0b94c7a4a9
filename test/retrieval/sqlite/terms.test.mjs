// The terms in a file are those of its images' metadata, and no others.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ImageIndex, sift } from 'visual-words';
import { unpackGolden } from '../../support/golden.mjs';
import { collect, paint, random } from '../../support/helpers.mjs';
import { querySql, runSql } from '../../support/sql.mjs';

const blank = await sift(paint(1, 1, () => 0));

async function using(file, work) {
  const index = await ImageIndex.open(file, { preload: false });
  await work(index).finally(() => index.close());
}

const termsOf = (file, id) =>
  querySql(file, `SELECT term FROM metadata_terms JOIN images USING (key) WHERE id = '${id}'`);
const strays = (file) =>
  querySql(file, 'SELECT key FROM metadata_terms WHERE key NOT IN (SELECT key FROM images)');

test('large metadata makes few and short terms', async () => {
  const file = unpackGolden('asmk.vwi');
  const metadata = { list: [...Array(5000).keys()], text: 'x'.repeat(30_000), n: 1 };
  await using(file, (index) => index.add(blank, { id: 'large', metadata }));
  const lengths = termsOf(file, 'large').map(({ term }) => term.length);
  assert.deepEqual(
    lengths.toSorted((a, b) => a - b),
    [9, 17, 89],
  );
});

test('a damaged image does not stop the migration, is named by a filter, and leaves no term', async () => {
  const file = unpackGolden('asmk.vwi');
  runSql(file, "UPDATE images SET metadata = '{' WHERE id = 'own id ✓'");
  await using(file, (index) => index.add(blank, { id: 'new', metadata: { n: 1 } }));
  runSql(file, `UPDATE images SET metadata = '{"n":2}' WHERE id = 'new'`);
  await using(file, async (index) => {
    await assert.rejects(collect(index.entries({ where: { absent: 1 } })), /damaged at.*own id/);
    for (const id of ['own id ✓', 'new']) await index.add(blank, { id });
  });
  assert.deepEqual(strays(file), []);
});

test('removed terms cannot be read from the closed file, however they have moved', async () => {
  const [file, next] = [unpackGolden('asmk.vwi'), random(1)];
  const word = (n) => `${Math.floor(1e6 * next())} <secret ${n}>`.padEnd(60 * next());
  const items = Array.from({ length: 600 }, (_, n) => ({
    id: `${n}`,
    image: blank,
    metadata: { n, words: Array.from({ length: 50 }, () => word(n)) },
  }));
  await using(file, async (index) => {
    await index.addAll(items);
    assert.equal(await index.remove({ where: { n: { gte: 300 }, words: { gt: '' } } }), 300);
  });
  const found = [...readFileSync(file, 'latin1').matchAll(/<secret (\d+)>/g)];
  assert.deepEqual(new Set(found.map(([, n]) => Number(n))), new Set(Array(300).keys()));
});
