import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, describe, mock, test } from 'node:test';
import sharp from 'sharp';
import { findDuplicates, ImageIndex, restoreTrash, trashDuplicates } from 'visual-words';
import { CLI, cli, finish, photo, random, scratch, script, start } from '../support/helpers.mjs';
import { needsLinks } from '../support/links.mjs';

const MANIFEST = 'visual-words-trash.jsonl';
const OTHER_DRIVE =
  fs.existsSync('/dev/shm') &&
  fs.statSync('/dev/shm').dev !== fs.statSync(tmpdir()).dev &&
  fs.mkdtempSync('/dev/shm/visual-words-test-');
after(() => OTHER_DRIVE && fs.rmSync(OTHER_DRIVE, { recursive: true }));

const digest = (file) => createHash('sha256').update(fs.readFileSync(file)).digest('base64');
const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.lstatSync(path.join(folder, name)).isFile())
    .sort();
const treeOf = (folder) =>
  filesIn(folder).map((name) => {
    const { mode, mtimeMs } = fs.statSync(path.join(folder, name));
    return [name, digest(path.join(folder, name)), mode, Math.round(mtimeMs)];
  });

/** A folder with these files, and a place for its trash. */
function library(files, trashParent = scratch()) {
  const root = scratch();
  const at = (name) => path.join(root, name);
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content, { mode: 0o640 });
    fs.utimesSync(at(name), 1e9, 1e9 + 0.25);
  }
  const group = (keep, ...remove) => ({
    kind: 'copies',
    keep: at(keep),
    remove: remove.map(at),
    images: [keep, ...remove].map((name) => ({ id: at(name), digest: digest(at(name)) })),
  });
  return { root, at, group, to: path.join(fs.mkdtempSync(`${trashParent}/t-`), 'trash') };
}

const PAIR = { 'a/keep.jpg': 'picture', 'b/img.jpg': 'picture' };
const pair = (more, trashParent) => {
  const made = library({ ...PAIR, ...more }, trashParent);
  return { ...made, groups: [made.group('a/keep.jpg', 'b/img.jpg')] };
};

async function assertSkips({ root, to }, groups, ...reasons) {
  const before = treeOf(root);
  const { moved, skipped } = await trashDuplicates(groups, { to });
  assert.deepEqual(moved, []);
  assert.equal(skipped.length, reasons.length);
  reasons.forEach((reason, i) => assert.match(skipped[i].reason, reason));
  assert.deepEqual(treeOf(root), before);
}

/** Runs `work` with a function of the file system replaced by `fake(real, ...args)`. */
async function withFake(name, fake, work) {
  const real = fs.promises[name];
  const faked = mock.method(fs.promises, name, (...args) => fake(real, ...args));
  try {
    return await work();
  } finally {
    faked.mock.restore();
  }
}
const refuse = (code) => Promise.reject(Object.assign(new Error(code), { code }));

test('found copies leave, are not found again among the photos, and come back', async () => {
  const cat = fs.readFileSync(photo('cat'));
  const small = await sharp(cat).resize({ width: 200 }).jpeg({ quality: 90 }).toBuffer();
  const { root, at } = library({ 'cat.jpg': cat, 'old/deep/cat.jpg': small });
  const before = treeOf(root);
  const found = await cli(['duplicates', root, '--json']);
  const child = start([CLI, 'trash', '-', '--to', at('my trash')]);
  child.stdin.end(found.stdout);
  assert.match((await finish(child)).stdout, /moved 1 file,.*\n.*restore ['"].*my trash['"]/);
  assert.deepEqual(await findDuplicates(root), []);
  assert.equal((await findDuplicates([root, at('my trash')])).length, 1);
  const index = await ImageIndex.open(path.join(scratch(), 'index.vwi'));
  assert.equal((await index.sync(root)).added, 1);
  await index.close();

  const elsewhere = path.join(scratch(), 'renamed');
  fs.renameSync(at('my trash'), elsewhere);
  fs.rmSync(at('old'), { recursive: true });
  const [{ moved, ...rest }] = (await cli(['restore', elsewhere, '--json'])).json;
  assert.deepEqual(rest, { skipped: [] });
  assert.match(moved[0].from, /renamed.*old.deep.cat\.jpg$/);
  assert.deepEqual(treeOf(root), before);
  assert.deepEqual(fs.readdirSync(elsewhere).sort(), ['.lock', MANIFEST]);
});

describe('input', () => {
  const pretty = (value) => JSON.stringify(value, null, 2).replaceAll('\n', '\r\n');
  const FORMS = {
    'an array with a BOM and CRLF': (groups) => `\ufeff${pretty(groups)}`,
    'pretty groups in a row': (groups) => groups.map(pretty).join('\n\n'),
    'UTF-16': (groups) =>
      Buffer.from(`\ufeff${groups.map((each) => JSON.stringify(each)).join('\r\n')}`, 'utf16le'),
  };
  for (const [name, write] of Object.entries(FORMS)) {
    test(`${name} is read, and only copies with a keeper are acted on`, async () => {
      const { at, group, to } = library({ k: '1', 'é}[.jpg': '1', other: '1' });
      const ignored = [{ kind: 'related' }, { kind: 'unchecked' }, { keep: null }].map(
        (change) => ({
          ...group('k', 'other'),
          ...change,
        }),
      );
      fs.writeFileSync(at('in.json'), write([...ignored, group('k', 'é}[.jpg')]));
      const { moved } = await trashDuplicates(at('in.json'), { to });
      assert.deepEqual(
        moved.map(({ from }) => from),
        [at('é}[.jpg')],
      );
    });
  }

  test('a fault anywhere in it moves nothing', async () => {
    const { at, groups, to } = pair();
    for (const [bad, message] of [
      ['{"kind": "copies",', /line 2 is not JSON/],
      ['{"kind": "Copies"}', /group 2 has the "kind" "Copies"/],
      ['{"added": 3}', /group 2 has no "kind"/],
      [JSON.stringify({ ...groups[0], remove: 'x' }), /group 2 .*"remove"/],
      [JSON.stringify({ ...groups[0], keep: ['x'] }), /group 2 .*"keep"/],
      [JSON.stringify({ ...groups[0], images: null }), /group 2 .*"images"/],
      ['"é"', /save it as UTF-8/],
    ]) {
      const bytes = [Buffer.from(`${JSON.stringify(groups[0])}\n`), Buffer.from(bad, 'latin1')];
      fs.writeFileSync(at('in.json'), Buffer.concat(bytes));
      await assert.rejects(trashDuplicates(at('in.json'), { to }), { message });
    }
    await assert.rejects(trashDuplicates(groups, {}), /to must be a path/);
    await assert.rejects(trashDuplicates(groups, { to: at('a') }), /holds other files/);
    await assert.rejects(restoreTrash(at('a')), /not a trash folder/);
    assert.ok(fs.existsSync(at('b/img.jpg')) && !fs.existsSync(to));
  });
});

describe('a file stays', () => {
  const relink = (link, target, name) => (at) => {
    fs.rmSync(at(name), { recursive: true });
    link(at(target), at(name));
  };
  for (const [name, change, reason] of [
    ['its keeper is gone', (at) => fs.rmSync(at('a/keep.jpg')), /keeper .* is missing/],
    ['its keeper changed', (at) => fs.writeFileSync(at('a/keep.jpg'), 'x'), /keeper .* changed/],
    ['it changed', (at) => fs.writeFileSync(at('b/img.jpg'), 'x'), /^it has changed/],
    ['it is no file', (at) => fs.rmSync(at('b/img.jpg')), /^it is missing/],
    ['its keeper links to it', relink(fs.symlinkSync, 'b/img.jpg', 'a/keep.jpg'), /same file/],
    ['it links to its keeper', relink(fs.symlinkSync, 'a/keep.jpg', 'b/img.jpg'), /same file/],
    ['it is a hard link to it', relink(fs.linkSync, 'a/keep.jpg', 'b/img.jpg'), /same file/],
    ['it links elsewhere', relink(fs.symlinkSync, 'c/img.jpg', 'b/img.jpg'), /is a link/],
  ]) {
    test(`if ${name}`, name.includes('links') ? needsLinks : {}, async () => {
      const made = pair({ 'c/img.jpg': 'picture' });
      change(made.at);
      await assertSkips(made, made.groups, reason);
    });
  }

  test(
    'if a linked folder makes it its own keeper, or it was chosen by hand',
    needsLinks,
    async () => {
      const made = pair();
      await assertSkips(
        made,
        [{ ...made.groups[0], keep: made.at('b/img.jpg') }],
        /is the keeper$/,
      );
      await assertSkips(made, [{ ...made.groups[0], images: [] }], /no digest/);
      fs.symlinkSync(made.at('b'), made.at('linked'));
      await assertSkips(made, [made.group('linked/img.jpg', 'b/img.jpg')], /same file/);
    },
  );

  test('if groups disagree, or its keeper is in the trash', async () => {
    const made = library({ a: '1', b: '1', c: '1' });
    const { group, root, to } = made;
    await assertSkips(made, [group('b', 'c'), group('a', 'b')], /would remove/, /of another group/);
    const { moved } = await trashDuplicates([group('a', 'b')], { to });
    await assertSkips(made, [group(path.relative(root, moved[0].to), 'a')], /in a trash folder/);
  });

  test('if it has more pages, unless the keeper is identical', async () => {
    const raw = { width: 8, height: 16, channels: 1, pageHeight: 8 };
    const pixels = Buffer.from(Array.from({ length: 128 }, (_, i) => i * 2));
    const frames = await sharp(pixels, { raw }).gif().toBuffer();
    const first = await sharp(frames).png().toBuffer();
    const made = library({
      'a.png': first,
      'b.gif': frames,
      'c.gif': frames,
      'd.NEF': first + 'x',
    });
    await assertSkips(made, [made.group('a.png', 'b.gif', 'd.NEF')], /frames/, /raw data/);
    const { moved } = await trashDuplicates([made.group('c.gif', 'b.gif', 'a.png')], {
      to: made.to,
    });
    assert.equal(moved.length, 2);
  });
});

describe('companions', () => {
  const SUFFIXES = '.CR3 .dng .xmp .JPG.xmp .AAE .jpg.json .jpg.supplemental-metadata.json .jpg.suppl.json .jpg.pp3 .jpg.dop .MOV .mp4'; // prettier-ignore
  for (const suffix of SUFFIXES.split(' ')) {
    test(`${suffix} goes along only if the keeper has the same`, async () => {
      const made = pair({ [`b/IMG${suffix}`]: 'mine', [`a/keep${suffix}`]: 'else' });
      await assertSkips(made, made.groups, /no copy of its companion IMG/);
      fs.writeFileSync(made.at(`a/keep${suffix}`), 'mine');
      await trashDuplicates(made.groups, { to: made.to });
      assert.deepEqual([filesIn(made.at('a')).length, filesIn(made.at('b'))], [2, []]);
    });
  }

  test('a shared one stays with the last picture, and AppleDouble files go along', async () => {
    const { at, group, to } = pair({
      'b/img.heic': 'picture',
      'b/img.mov': 'v',
      'b/._img.jpg': '',
    });
    const { skipped } = await trashDuplicates([group('a/keep.jpg', 'b/img.jpg', 'b/img.heic')], {
      to,
    });
    assert.match(skipped[0].reason, /img\.mov/);
    assert.deepEqual(filesIn(at('b')), ['img.heic', 'img.mov']);
  });

  test("a RAW twin's sidecar counts, and so does Takeout's numbering", async () => {
    const made = pair({ 'a/keep.nef': 'r', 'b/img.nef': 'r', 'b/img.nef.xmp': 'edits' });
    await assertSkips(made, made.groups, /img\.nef\.xmp/);
    await assertSkips(made, [made.group('a/keep.nef', 'b/img.nef')], /companion of/);
    const takeout = library({ 'a.jpg': '1', 'a(1).jpg': '1', 'a.jpg(1).json': '{}' });
    await assertSkips(takeout, [takeout.group('a.jpg', 'a(1).jpg')], /a\.jpg\(1\)\.json/);
  });

  test('they come back if their picture cannot be moved', async () => {
    const made = pair({ 'a/keep.xmp': 'x', 'b/img.xmp': 'x' });
    const fake = (unlink, file) =>
      file === made.at('b/img.jpg') ? refuse('EACCES') : unlink(file);
    await withFake('unlink', fake, () => assertSkips(made, made.groups, /permission denied/));
    assert.deepEqual(filesIn(made.to), ['.lock', MANIFEST]);
  });
});

describe('restore', () => {
  test('runs add up, and nothing is overwritten', async () => {
    // Windows has no name that the trash would change.
    const odd = process.platform === 'win32' ? 'y' : 'y?';
    const { at, group, to } = library({ k1: 'old', k2: 'new', x: 'old', [odd]: 'old', y_: 'old' });
    assert.equal((await trashDuplicates([group('k1', 'x', odd, 'y_')], { to })).moved.length, 3);
    fs.writeFileSync(at('x'), 'new');
    fs.appendFileSync(path.join(to, MANIFEST), '{"original":"/tor');
    await trashDuplicates([group('k2', 'x')], { to });
    const { moved, skipped } = await restoreTrash(to);
    assert.deepEqual([moved.length, fs.readFileSync(at('x'), 'utf8')], [3, 'new']);
    assert.match(skipped[0].reason, /something else is in its place/);
    fs.rmSync(at('x'));
    await restoreTrash(to);
    assert.equal(fs.readFileSync(at('x'), 'utf8'), 'old');
  });

  test('a manifest cannot reach outside, and a damaged or newer one is refused', async () => {
    const { at, root, to } = pair();
    await trashDuplicates([], { to });
    fs.symlinkSync(at('a'), path.join(to, 'link'));
    const manifest = path.join(to, MANIFEST);
    for (const stored of [
      at('a/keep.jpg'),
      path.relative(to, at('a/keep.jpg')),
      'link/keep.jpg',
      MANIFEST,
    ])
      fs.appendFileSync(
        manifest,
        `${JSON.stringify({ original: at('out'), stored, digest: '' })}\n`,
      );
    assert.equal((await restoreTrash(to)).skipped.length, 4);
    assert.deepEqual(filesIn(root), Object.keys(PAIR).map(path.normalize));
    fs.appendFileSync(manifest, 'nonsense\n');
    await assert.rejects(restoreTrash(to), { code: 'DAMAGED', message: /line 6/ });
    fs.writeFileSync(manifest, '{"format":"trash manifest","version":2}\n');
    await assert.rejects(restoreTrash(to), { code: 'NEWER_VERSION' });
  });
});

describe('mishaps', () => {
  test('a bad copy, or a file that changes or appears during the move, costs nothing', async () => {
    const made = pair();
    const file = made.at('b/img.jpg');
    const withoutLinks = (work) => withFake('link', () => refuse('EPERM'), work);
    const garble = (_, from, to) => fs.promises.writeFile(to, 'garbled');
    await withoutLinks(() =>
      withFake('copyFile', garble, () => assertSkips(made, made.groups, /changed/)),
    );
    const intrude = (copy, ...args) => copy(...args).then(() => fs.writeFileSync(file, 'newer'));
    const run = () => trashDuplicates(made.groups, { to: made.to });
    await withoutLinks(() => withFake('copyFile', intrude, run));
    assert.equal(fs.readFileSync(file, 'utf8'), 'newer');
    fs.writeFileSync(file, 'picture');
    assert.equal((await run()).moved.length, 1);
    await withoutLinks(() => withFake('copyFile', intrude, () => restoreTrash(made.to)));
    assert.equal(fs.readFileSync(file, 'utf8'), 'newer');
  });

  test('a copy comes back if its keeper vanishes during the move', async () => {
    const { at, groups, to } = pair();
    const fake = (link, ...args) =>
      link(...args).then(() => fs.rmSync(at('a/keep.jpg'), { force: true }));
    const { skipped } = await withFake('link', fake, () => trashDuplicates(groups, { to }));
    assert.match(skipped[0].reason, /has just gone/);
    assert.ok(fs.existsSync(at('b/img.jpg')));
  });

  test('the command fails if an error kept everything from moving', async () => {
    const { at, groups, to } = pair();
    fs.writeFileSync(at('in.json'), JSON.stringify(groups));
    const run = (...preload) =>
      finish(start([...preload, CLI, 'trash', at('in.json'), '--to', to]));
    fs.writeFileSync(
      at('full.cjs'),
      `const fs = require('fs').promises; fs.link = fs.copyFile = () => Promise.reject({ code: 'ENOSPC' });`,
    );
    const { code, stdout } = await run('-r', at('full.cjs'));
    assert.deepEqual([code, /disk is full/.test(stdout)], [1, true]);
    fs.rmSync(at('a/keep.jpg'));
    assert.equal((await run()).code, 0);
    fs.rmSync(at('b/img.jpg'));
    assert.deepEqual(await restoreTrash(to), { moved: [], skipped: [] });
  });

  test('a second run waits for the first, and an abort keeps finished work', async () => {
    const { at, group, to } = library({ k: '1', a: '1', b: '1' });
    const stages = new Set();
    const stop = new AbortController();
    let restoring;
    const onProgress = () => {
      restoring = restoreTrash(to, { onProgress: ({ stage }) => stages.add(stage) });
      stop.abort();
    };
    const groups = [group('k', 'a', 'b')];
    await assert.rejects(trashDuplicates(groups, { to, onProgress, signal: stop.signal }), {
      name: 'AbortError',
    });
    assert.deepEqual(
      (await restoring).moved.map((move) => move.to),
      [at('a')],
    );

    const slow = async (link, ...args) => {
      restoring ??= restoreTrash(to, { onProgress: ({ stage }) => stages.add(stage) });
      await new Promise((resolve) => setTimeout(resolve, 50));
      return link(...args);
    };
    restoring = undefined;
    await withFake('link', slow, () => trashDuplicates(groups, { to }));
    assert.equal((await restoring).moved.length, 2);
    assert.deepEqual([...stages].sort(), ['restoring', 'waiting for another run']);
  });
});

/** Counts the calls that change the disk, and dies after the chosen one, so that a seed replays. */
const KILLED_RUN = `
  const { promises } = (await import('node:fs')).default;
  if (!input.links) promises.link = () => Promise.reject({ code: 'EPERM' });
  for (const name of ['link', 'unlink', 'copyFile', 'rename', 'open', 'mkdir', 'rmdir', 'utimes']) {
    const real = promises[name];
    promises[name] = (...args) =>
      real(...args).finally(() => --input.calls || process.kill(process.pid, 'SIGKILL'));
  }
  await (input.groups ? vw.trashDuplicates(input.groups, { to: input.to }) : vw.restoreTrash(input.to));`;

for (const [name, seed, links, drive] of [
  ['on one drive', 1, true, undefined],
  ['without hard links', 2, false, undefined],
  ['across drives', 3, true, OTHER_DRIVE],
]) {
  test(`kills lose nothing ${name}`, { skip: drive === false && 'no other drive' }, async () => {
    const files = {};
    const numbers = [...Array(12).keys()];
    for (const i of numbers) {
      files[`a/${i}.jpg`] = files[`b/${i}.jpg`] = `picture ${i}`;
      files[`a/${i}.xmp`] = files[`b/${i}.xmp`] = `sidecar ${i}`;
    }
    const { root, at, group, to } = library(files, drive);
    const groups = numbers.map((i) => group(`a/${i}.jpg`, `b/${i}.jpg`));
    const [before, copies, next] = [treeOf(root), treeOf(at('b')), random(seed)];
    const kill = async (input) => {
      const calls = 1 + Math.floor(next() * 30);
      const { code, signal, stderr } = await finish(
        start(script(KILLED_RUN, { ...input, to, links, calls })),
      );
      // A process that kills itself on Windows only ends with 1.
      assert.deepEqual(
        [signal ?? code, stderr],
        [process.platform === 'win32' ? 1 : 'SIGKILL', ''],
      );
      const present = [at('b'), path.dirname(to)].flatMap(treeOf).map(([, content]) => content);
      for (const [file, content] of copies) assert.ok(present.includes(content), `${file} is lost`);
    };
    for (let round = 0; round < 4; round++) {
      await kill({ groups });
      await kill({ groups });
      if (round % 2 === 0) {
        await trashDuplicates(groups, { to });
        assert.deepEqual([filesIn(at('b')), filesIn(to).length], [[], copies.length + 2]);
        await kill({});
        await kill({});
        if (round === 2) await trashDuplicates(groups, { to });
      }
      assert.deepEqual((await restoreTrash(to)).skipped, []);
      assert.deepEqual(treeOf(root), before);
      assert.deepEqual(filesIn(to), ['.lock', MANIFEST]);
    }
  });
}
