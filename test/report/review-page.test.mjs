import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { chromium } from 'playwright-core';
import sharp from 'sharp';
import { checkPageTarget } from '../../dist/report/html.js';
import { reviewPage } from '../../dist/report/review/page.js';
import { makePreviews } from '../../dist/report/review/previews.js';
import { cli, near, needs, photo, ROOT, scratch } from '../support/helpers.mjs';

const imageOf = (id, more) => ({
  id,
  metadata: {},
  width: 400,
  height: 300,
  bytes: 1000,
  format: 'JPEG',
  digest: 'same',
  ...more,
});

function copies(images) {
  const ids = images.map(({ id }) => id);
  const [keep, ...remove] = ids;
  const spareBytes = images.slice(1).reduce((sum, { bytes }) => sum + bytes, 0);
  const pairs = remove.map((b) => ({ a: keep, b, relation: 'resaved' }));
  return {
    kind: 'copies',
    ids,
    keep,
    why: 'It has the most detail.',
    remove,
    spareBytes,
    images,
    pairs,
  };
}

const trio = (name) =>
  copies([
    imageOf(`${name}0`, {
      bytes: 4000,
      digest: `${name}-large`,
      taken: '2019-07-04T12:30:00',
      modified: '2024-06-15T12:00:00Z',
    }),
    imageOf(`${name}1`, { bytes: 2000, digest: name, modified: '2024-06-15T12:00:00Z' }),
    imageOf(`${name}2`, { bytes: 2000, digest: name }),
  ]);

function apart(kind, pair) {
  const group = copies([imageOf(`${kind}0`), imageOf(`${kind}1`, { width: 200, height: 150 })]);
  const pairs = [{ ...group.pairs[0], ...pair }];
  return {
    ...group,
    kind,
    keep: kind === 'related' ? group.keep : null,
    remove: [],
    spareBytes: 0,
    pairs,
  };
}

const decode = (uri) => sharp(Buffer.from(uri.split(',')[1], 'base64'));

describe('the thumbnails', () => {
  const distinct = (ids) => [copies(ids.map((id) => imageOf(id, { digest: id })))];

  test('are shared by identical files, and their progress is told', async () => {
    const progress = [];
    const group = copies([
      imageOf('gone', { unread: 'gone' }),
      imageOf(photo('cat')),
      imageOf('twin'),
    ]);
    const { uris, places } = await makePreviews([group], {
      onProgress: (each) => progress.push(each),
    });
    assert.deepEqual([places, uris.map(Boolean)], [[[0, 1, 1]], [false, true]]);
    assert.deepEqual(progress.at(-1), { stage: 'thumbnails', done: 2, total: 2 });
  });

  test('stop on an abort', async () => {
    const controller = new AbortController();
    const job = { signal: controller.signal, onProgress: () => controller.abort() };
    await assert.rejects(reviewPage(distinct([photo('cat'), photo('rocket')]), {}, job), {
      name: 'AbortError',
    });
  });

  test('get smaller as their number grows', async () => {
    const widthAmong = async (others) => {
      const { uris } = await makePreviews(
        distinct([photo('astronaut'), ...Array.from({ length: others }, (_, i) => `gone${i}`)]),
        {},
      );
      return (await decode(uris[0]).metadata()).width;
    };
    assert.ok((await widthAmong(3000)) < (await widthAmong(1)) / 2);
  });

  test('have the right colours, under a profile and in sixteen bits', async () => {
    const background = { r: 220, g: 40, b: 30 };
    const flat = () => sharp({ create: { width: 64, height: 48, channels: 3, background } });
    const files = ['wide.jpg', 'deep.png'].map((name) => path.join(scratch(), name));
    await flat().withIccProfile('p3').toFile(files[0]);
    await flat().toColourspace('rgb16').toFile(files[1]);
    for (const uri of (await makePreviews(distinct(files), {})).uris) {
      const pixels = await decode(uri).raw().toBuffer();
      Object.values(background).forEach((value, i) => near(pixels[i], value, 5));
    }
  });
});

describe('the review page', needs('chromium', '--version'), () => {
  let browser;
  before(async () => {
    browser = await chromium.launch({
      executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    });
  });
  after(() => browser.close());

  async function visit(t, file, prepare) {
    const page = await browser.newPage({ locale: 'en-US' });
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    t.after(async () => {
      await page.close();
      assert.deepEqual(errors, []);
    });
    if (prepare) await page.addInitScript(prepare);
    await page.goto(pathToFileURL(file).href);
    const press = async (keys) => {
      for (const key of keys.split(' ')) await page.keyboard.press(key);
    };
    const save = async (act = () => press('d')) => {
      const [download] = await Promise.all([page.waitForEvent('download'), act()]);
      assert.equal(download.suggestedFilename(), 'decisions.json');
      return JSON.parse(readFileSync(await download.path(), 'utf8'));
    };
    return { page, press, save, texts: (selector) => page.locator(selector).allTextContents() };
  }

  async function open(t, groups, { make = reviewPage, prepare } = {}) {
    const file = path.join(scratch(), 'page.html');
    writeFileSync(file, await make(groups, {}));
    return visit(t, file, prepare);
  }

  test('of the command saves what the search has proposed', async (t) => {
    const [folder, file] = [scratch(), path.join(scratch(), 'page.html')];
    for (const name of ['cat.jpg', 'cat copy.jpg'])
      copyFileSync(photo('cat'), path.join(folder, name));
    const { json } = await cli(['duplicates', folder, '--json', '--html', file]);
    await checkPageTarget(file);
    const { page, save, texts } = await visit(t, file);
    assert.equal(await page.locator('figure image').count(), 2);
    assert.deepEqual(await texts('figure.keep :is(.name, .why)'), ['cat.jpg', json[0].why]);
    assert.deepEqual(await save(), json);
    assert.match(
      await page.locator('#saved:visible').innerText(),
      /trash decisions.json --to FOLDER/,
    );
  });

  test('gives the facts of each file', async (t) => {
    const { texts } = await open(t, [trio('a')]);
    assert.equal((await texts('.facts'))[0], '400 × 300 · 4 kB · JPEG');
    assert.match(
      (await texts('.date')).join('|'),
      /^Taken Jul 4, 2019, 12:30.PM\|Modified Jun 1\d, 2024.*\|$/,
    );
  });

  test('takes another keeper, a skip and a spared file from the keyboard, and keeps them over a reload', async (t) => {
    const groups = ['a', 'b', 'c', 'd'].map(trio);
    const { page, press, save, texts } = await open(t, groups);
    assert.deepEqual(await texts('#total'), ['8 files to move away, freeing 16 kB']);
    await press('ArrowRight k ArrowDown s ArrowDown x ArrowRight x ArrowDown ArrowRight k s r');
    assert.deepEqual(await texts('#total'), ['5 files to move away, freeing 12 kB']);
    await page.reload();
    assert.deepEqual(await texts('figure.current .name'), ['d1']);
    const [a, c, d, ...rest] = await save();
    assert.deepEqual(a, {
      kind: 'copies',
      ids: ['a1', 'a0', 'a2'],
      keep: 'a1',
      why: 'It was chosen in the review.',
      remove: ['a0', 'a2'],
      spareBytes: 6000,
      images: [1, 0, 2].map((at) => groups[0].images[at]),
      pairs: [
        { a: 'a1', b: 'a0', relation: 'resaved' },
        { a: 'a1', b: 'a2', relation: 'identical' },
      ],
    });
    assert.deepEqual(c, { ...groups[2], remove: ['c2'], spareBytes: 2000 });
    assert.deepEqual([d, rest], [groups[3], []]);
  });

  test('takes the same from the mouse', async (t) => {
    const { page, save } = await open(t, [trio('a'), trio('b')]);
    const click = (name, at = 0) => page.getByRole('button', { name }).nth(at).click();
    await click('Keep this instead', 1);
    await click('Spare');
    await click('Skip', 1);
    const saved = await save(() => click('Save decisions'));
    assert.deepEqual(
      saved.map(({ keep, remove }) => [keep, remove]),
      [['a2', ['a1']]],
    );
  });

  test('never removes a copy that the search has held back', async (t) => {
    const { press, save } = await open(t, [{ ...trio('a'), remove: ['a1'] }]);
    await press('ArrowRight k ArrowRight x');
    assert.deepEqual((await save())[0].remove, ['a0']);
  });

  test('warns before leaving where the browser keeps nothing', async (t) => {
    const prepare = () => {
      globalThis.Storage.prototype.setItem = () => {
        throw new Error('full');
      };
    };
    const { page, press } = await open(t, [trio('a')], { prepare });
    await press('s');
    const asked = [];
    page.on('dialog', (dialog) => {
      asked.push(dialog.type());
      return dialog.accept();
    });
    await page.reload();
    assert.deepEqual(asked, ['beforeunload']);
  });

  test('flicks between two files, and keeps the one that is shown', async (t) => {
    const { page, press, save } = await open(t, [trio('a')]);
    const shown = [];
    for (const key of ['Space', 'Space', 'ArrowRight', 'Space', 'Space', 'k', 'Space', 'Space']) {
      await press(key);
      shown.push(await page.locator('dialog[open] svg').getAttribute('aria-label'));
    }
    assert.deepEqual(shown, ['a0', 'a1', 'a2', 'a0', 'a2', 'a2', 'a0', 'a2']);
    await press('Escape');
    assert.equal((await save())[0].keep, 'a2');
  });

  test('outlines the change in related files, and takes no decision on them or on unchecked ones', async (t) => {
    const changed = { x: 100.5, y: 50.5, width: 40, height: 20 };
    const { page, press, save, texts } = await open(t, [
      apart('related', {
        relation: 'edited',
        changed,
        transform: [0.5, 0.1, 3, 0, 0.5, 7, 0, 0, 1],
      }),
      apart('unchecked', { relation: 'unchecked' }),
    ]);
    assert.deepEqual(
      await page
        .locator('polygon')
        .evaluateAll((all) => all.map((each) => each.getAttribute('points'))),
      ['100,50 140,50 140,70 100,70', '58,32 78,32 80,42 60,42'],
    );
    assert.deepEqual(await texts('.relation'), ['Edited from related0', 'Looks like unchecked0']);
    await press('ArrowRight k x s s n ArrowRight k x r');
    assert.deepEqual(await texts('figure.current .name'), ['unchecked1']);
    assert.deepEqual(await texts('main :is(.fate, button)'), [
      'Compare',
      'Stays',
      'Stays',
      'Compare',
      'Stays',
      'Stays',
    ]);
    assert.deepEqual(await save(), []);
  });

  test('leaves odd names as text, and runs no script but its own', async (t) => {
    const ids = [
      '__proto__',
      '</script><img src=x>',
      '<!--<script>',
      `"'&amp;$&`,
      'a\u2028b\u2029\ud800',
    ];
    const metadata = JSON.parse('{"__proto__": "</script>"}');
    const groups = [copies(ids.map((id) => imageOf(id, { metadata, camera: '<b>x</b>' })))];
    const { page, save, texts } = await open(t, groups);
    assert.deepEqual((await texts('.name')).slice(0, 4), [
      ids[0],
      'script><img src=x>',
      ids[2],
      ids[3],
    ]);
    assert.equal(await page.locator('img, b').count(), 0);
    assert.deepEqual(await save(), groups);
    await assert.rejects(
      page.addScriptTag({ content: 'document.title = "ran"' }),
      /Content Security Policy/,
    );
  });

  test('stays small with 5,000 groups, one of them of 3,000 files', async (t) => {
    const groups = Array.from({ length: 4999 }, (_, i) =>
      copies([imageOf(`${i}a`), imageOf(`${i}b`)]),
    );
    groups.push(copies(Array.from({ length: 3000 }, (_, i) => imageOf(`many${i}`))));
    const { page, press, save, texts } = await open(t, groups);
    await press('PageDown s End');
    await page.locator('section.current').getByRole('button', { name: 'Next' }).click();
    await press('k');
    assert.deepEqual(await texts('section.current .keep .name'), ['many12']);
    assert.ok((await page.locator('*').count()) < 2000);
    const saved = await save();
    assert.deepEqual(
      [saved.length, saved[20].keep, saved.at(-1).remove.length],
      [4999, '21a', 2999],
    );
  });

  test('works from a minified bundle', async (t) => {
    const outfile = path.join(scratch(), 'bundle.cjs');
    const entry = path.join(ROOT, 'dist', 'report', 'review', 'script.js');
    buildSync({ entryPoints: [entry], outfile, bundle: true, minify: true, platform: 'node' });
    const script = createRequire(import.meta.url)(outfile).reviewScript();
    const make = async (groups) =>
      (await reviewPage(groups, {}))
        .replace(/; script-src '.*?'/, "; script-src 'unsafe-inline'")
        .replace(/<script>.*<\/script>/s, () => `<script>${script}</script>`);
    const { press, save } = await open(t, [trio('a')], { make });
    await press('Space Space k Escape');
    assert.equal((await save())[0].keep, 'a1');
  });
});
