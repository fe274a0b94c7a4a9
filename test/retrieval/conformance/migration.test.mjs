// An index of format 1 becomes one of the present format when it is written to, and loses nothing on the way.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLUSTER, newLocation, OPEN, openAt, openNew } from '../../support/backend.mjs';
import {
  askIndex,
  assertAnswers,
  GOLDEN_ROOT,
  goldenJson,
  restoreDump,
  unpackGolden,
} from '../../support/golden.mjs';
import { collect, photo, random, scratch, script, start } from '../../support/helpers.mjs';
import { querySql } from '../../support/sql.mjs';

const expected = goldenJson('answers.json')[CLUSTER ? 'opensearch' : 'asmk.vwi'];
const released = async () => (CLUSTER ? restoreDump(newLocation()) : unpackGolden('asmk.vwi'));
const files = expected.entries.filter(({ id }) => id.startsWith(GOLDEN_ROOT));

async function vectorsIn(index) {
  const copy = path.join(scratch(), 'copy.vwi');
  await index.backup(copy);
  const sql = `SELECT id, name, hex(data) AS data FROM vectors JOIN images USING (key) UNION ALL
    SELECT id, 'layout', hex(layout) FROM sketches JOIN images USING (key) WHERE layout IS NOT NULL
    ORDER BY 1, 2`;
  return querySql(copy, sql);
}

test(
  'the next sync gives old images the vectors that new ones have',
  { skip: process.platform === 'win32' && 'the stored paths are POSIX' },
  async (t) => {
    const [folder, index] = [scratch(), await openAt(await released())];
    const fresh = await openNew({ vocabulary: index.vocabulary });
    t.after(() => Promise.all([index.close(), fresh.close()]));
    assert.equal(index.settings.signatureBits, 128);
    const moved = files.map((entry) => ({
      ...entry,
      id: path.join(folder, path.basename(entry.id)),
    }));
    for (const { id } of moved) copyFileSync(photo(path.parse(id).name), id);
    await index.rebase(GOLDEN_ROOT, folder);
    assert.deepEqual(await vectorsIn(index), []);

    const { unchanged, added } = await index.sync(folder);
    assert.deepEqual({ unchanged, added }, { unchanged: files.length, added: 0 });
    const entries = await collect(index.entries());
    assert.deepEqual(
      entries.filter(({ id }) => id.startsWith(folder)),
      moved,
    );
    await fresh.sync(folder);
    const vectors = await vectorsIn(index);
    assert.ok(vectors.length >= files.length);
    assert.deepEqual(vectors, await vectorsIn(fresh));

    await index.rename(moved[0].id, 'renamed');
    assert.equal((await vectorsIn(index)).length, vectors.length);
  },
);

test('a migration that is killed at any moment leaves the index whole', async (t) => {
  const next = random(3);
  const work = `${OPEN}
    console.log('open');
    await index.add(image, { id: 'new' });
    console.log('written');
    setInterval(() => {}, 1000);`;
  const outcomes = { without: 0, with: 0 };
  let duration = 0;
  for (let round = 0; round <= Number(process.env.KILLS ?? 8); round++) {
    const location = await released();
    const child = start(script(work, { location, photo: photo('text') }));
    const exited = once(child, 'exit');
    await once(child.stdout, 'data');
    const began = performance.now();
    // The first round measures how long the write takes, so that the later kills fall within it.
    if (round > 0) await sleep(duration * next());
    else duration = await once(child.stdout, 'data').then(() => performance.now() - began);
    child.kill('SIGKILL');
    await exited;
    // A request that has left the process still takes effect.
    if (CLUSTER) await sleep(500);

    await (await openAt(location, { readOnly: true })).close();
    const index = await openAt(location);
    const removed = await index.remove('new');
    outcomes[removed ? 'with' : 'without']++;
    assert.ok(round > 0 || removed === 1);
    assertAnswers(await askIndex(index).finally(() => index.close()), expected);
  }
  t.diagnostic(JSON.stringify(outcomes));
});
