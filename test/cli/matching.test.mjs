import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { readImage, warpImage } from 'visual-words';
import { cli, mean, photo, scratch } from '../support/helpers.mjs';
import { savePng } from '../support/textures.mjs';
import { PHOTO_CAMERA, photograph, poseAt, poseError } from '../support/views.mjs';

test('match prints the pose, and its page draws each epipolar line through its point', async () => {
  const [folder, truth] = [scratch(), poseAt([0.9, 0.1, 0.3], [0.02, 0.15, 0.05])];
  const a = await savePng(photograph(poseAt([0, 0, 0], [0, 0, 0])), path.join(folder, 'a&b.png'));
  const b = await savePng(photograph(truth), path.join(folder, 'b.png'));
  const [essential, html] = [
    ['match', a, b, '--model', 'essential'],
    path.join(folder, 'page.html'),
  ];
  const cameras = JSON.stringify([PHOTO_CAMERA, PHOTO_CAMERA]);
  const { json } = await cli([...essential, '--cameras', cameras, '--json', '--html', html]);
  assert.ok(poseError(json[0].pose, truth) < 0.5 && json[0].fundamental.length === 9);

  const page = readFileSync(html, 'utf8');
  assert.ok(page.includes('a&amp;b.png') && !page.includes('a&b.png'));
  const drawn = [
    ...page.matchAll(
      /<line x1="([^"]+)" y1="([^"]+)" x2="([^"]+)" y2="([^"]+)"\/><circle cx="([^"]+)" cy="([^"]+)"/g,
    ),
  ];
  assert.equal(drawn.length, 32);
  for (const [x1, y1, x2, y2, x, y] of drawn.map((found) => found.slice(1).map(Number)))
    assert.ok(
      Math.abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / Math.hypot(x2 - x1, y2 - y1) < 2,
    );

  assert.match(
    (await cli([...essential, '--focal-length', '400'])).stdout,
    /with depth\nfundamental\n.*rotation\n.*translation\n/s,
  );
  const refused = await cli(essential);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /--focal-length/);
});

test('match --warp lays a steep photo onto its template, and replaces only its own pictures', async () => {
  const [folder, template] = [scratch(), photo('astronaut')];
  const original = await readImage(template);
  const steep = await warpImage(original, [0.45, 0.05, 30, 0.1, 1.8, 20, 2e-4, 0, 1], {
    width: 320,
    height: 1000,
  });
  const shot = await savePng(steep, path.join(folder, 'shot.png'));
  const warp = (a, out, ...flags) => cli(['match', a, template, '--warp', out, ...flags]);
  for (const name of ['flat.png', 'flat.jpg']) {
    const out = path.join(folder, name);
    assert.equal((await warp(template, out)).code, 0);
    assert.equal((await warp(shot, out, '--wide-baseline')).code, 0);
    const { data } = await readImage(out);
    const difference = mean(Array.from(original.data, (value, i) => Math.abs(value - data[i])));
    assert.ok(difference > 1 && difference < 7, String(difference));
  }

  const [own, unwritten] = [path.join(folder, 'holiday.jpg'), path.join(folder, 'none.png')];
  copyFileSync(photo('cat'), own);
  for (const [args, message] of [
    [[shot, own], /not overwritten/],
    [[shot, shot], /another file/],
    [[shot, path.join(folder, 'flat.txt')], /ends in/],
    [[shot, unwritten, '--model', 'fundamental'], /flat model/],
    [[own, unwritten], /is not written/],
  ])
    assert.match((await warp(...args)).stderr, message);
  assert.ok(readFileSync(own).equals(readFileSync(photo('cat'))) && !existsSync(unwritten));
});
