// Plays random days of a photo folder against a plain model. SYNC_RUNS sets how many.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { CLUSTER, newLocation, openAt } from '../../support/backend.mjs';
import { collect, scratch } from '../../support/helpers.mjs';
import { vocabulary } from '../../support/library.mjs';

const NAMES = [
  '1/a.pgm',
  '1/b.pgm',
  '1/usb/a.pgm',
  '1/usb/c.pgm',
  '2/a.pgm',
  '2/d.pgm',
  'bin/x.pgm',
];
const TAGGED = NAMES.slice(0, 4);

/** All of one size, so that only their bytes tell them apart. */
const content = (n) => `P2 2 1 999 ${String(n).padStart(3)} 0\n`;

const name = fc.constantFrom(...NAMES);
const step = fc.oneof(
  fc.tuple(fc.constantFrom('move', 'move', 'copy', 'hardLink', 'softLink'), name, name),
  fc.tuple(fc.constantFrom('edit', 'save', 'create', 'delete'), name),
  fc.tuple(fc.constantFrom('swapDrive', 'reopen')),
  fc.tuple(fc.constant('sync'), fc.constantFrom(['1'], ['2'], ['1', '2'], ['1/usb'])),
  fc.tuple(fc.constant('sync'), fc.constant(['1', '2'])),
);

async function play(steps) {
  const [base, location] = [scratch(), newLocation()];
  const at = (file) => path.join(base, file);
  const isFile = (file) => fs.lstatSync(at(file), { throwIfNoEntry: false })?.isFile() === true;
  const clear = (file) => fs.rmSync(at(file), { force: true });
  for (const folder of ['1/usb', '2', 'bin', 'other drive'])
    fs.mkdirSync(at(folder), { recursive: true });
  let index = await openAt(location, { vocabulary });
  let contents = 0;
  for (const file of TAGGED) {
    fs.writeFileSync(at(file), content(contents));
    await index.add(at(file), { metadata: { tag: contents++ } });
  }

  // The model: the tag that each content was last seen with, and the paths that had one at the last sync.
  const tagOf = new Map(TAGGED.map((_, tag) => [content(tag), tag]));
  async function sync(roots) {
    const before = new Map(
      (await collect(index.entries())).map((each) => [each.id, each.metadata.tag]),
    );
    await index.sync(roots.map(at));
    const entries = new Map(
      (await collect(index.entries())).map((each) => [each.id, each.metadata.tag]),
    );
    const files = NAMES.filter(
      (file) => isFile(file) && roots.some((root) => file.startsWith(`${root}/`)),
    );
    const indexed = [...entries.keys()].filter((id) => isFile(path.relative(base, id)));
    for (const file of files) {
      const { ino } = fs.statSync(at(file));
      const paths = indexed.filter((id) => fs.statSync(id).ino === ino);
      const tags = paths.map((id) => entries.get(id));
      assert.ok(paths.length > 0, `${file} is not indexed`);
      if (roots.length === 2 && paths.every((id) => !id.includes('bin')))
        assert.ok(
          paths.length === 1 || (new Set(tags).size === tags.length && !tags.includes(undefined)),
          `${file} is there twice`,
        );
      if (before.get(at(file)) !== undefined)
        assert.ok(
          tags.some((tag) => tag !== undefined),
          `${file} has lost its tag`,
        );
      const text = fs.readFileSync(at(file), 'utf8');
      if (!tagOf.has(text) || roots.length < 2) continue;
      // A mere copy has none while its original is indexed.
      const twins = indexed.filter((id) => fs.readFileSync(id, 'utf8') === text);
      assert.ok(
        twins.some((id) => entries.get(id) !== undefined),
        `the content of ${file} has lost its tag`,
      );
    }
    for (const file of files)
      if (entries.get(at(file)) !== undefined)
        tagOf.set(fs.readFileSync(at(file), 'utf8'), entries.get(at(file)));
    return entries;
  }

  const between = (act) => (from, to) => {
    if (from === to || !isFile(from)) return;
    clear(to);
    act(at(from), at(to));
  };
  const ACTIONS = {
    move: between(fs.renameSync),
    copy: between(fs.copyFileSync),
    hardLink: between(fs.linkSync),
    softLink: between(fs.symlinkSync),
    delete: clear,
    edit(file) {
      if (!isFile(file)) return;
      const { atime, mtime } = fs.statSync(at(file));
      fs.writeFileSync(at(file), content(contents++));
      fs.utimesSync(at(file), atime, mtime);
    },
    save: (file) => isFile(file) && ACTIONS.create(file),
    create(file) {
      clear(file);
      fs.writeFileSync(at(file), content(contents++));
    },
    swapDrive() {
      for (const [from, to] of [
        ['1/usb', 'x'],
        ['other drive', '1/usb'],
        ['x', 'other drive'],
      ])
        fs.renameSync(at(from), at(to));
    },
    async reopen() {
      await index.close();
      index = await openAt(location);
    },
    sync,
  };
  try {
    for (const [action, ...args] of steps) await ACTIONS[action](...args);
    await sync(['1', '2']);
    // Whatever has happened, a backup of all contents brings every tag back. Several may share one.
    for (const file of NAMES) clear(file);
    for (let n = 0; n < contents; n++)
      for (const copy of NAMES.keys()) fs.writeFileSync(at(`2/${n} ${copy}.pgm`), content(n));
    await index.sync([at('1'), at('2')]);
    const tags = (await collect(index.entries())).map(({ metadata }) => metadata.tag);
    for (const tag of TAGGED.keys()) assert.ok(tags.includes(tag), `tag ${tag} is lost`);
  } finally {
    await index.close();
  }
}

test(
  'no moves, copies, edits, links, unplugs and syncs lose any metadata',
  { skip: process.platform === 'win32' && 'it needs links' },
  () =>
    fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 30, size: 'max' }), play),
      {
        numRuns: Number(process.env.SYNC_RUNS ?? (CLUSTER ? 4 : 40)),
      },
    ),
);
