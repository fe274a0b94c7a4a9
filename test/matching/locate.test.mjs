import assert from 'node:assert/strict';
import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { locate, runtimeInfo } from 'visual-words';
import {
  cli,
  loadEdits,
  near,
  paint,
  photo,
  project,
  random,
  runScript,
  sameOnAnyThreads,
  scratch,
} from '../support/helpers.mjs';

const { lettering } = await loadEdits();

function draw(width, height, scale, body) {
  const size = `width="${Math.round(width * scale)}" height="${Math.round(height * scale)}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><g transform="scale(${scale})">${body}</g></svg>`;
  return sharp(Buffer.from(svg)).png().toBuffer();
}

/** `last` is the label's last letter, as a path. */
function button({ scale = 1, fill = '#1a73e8', word = 3, last = 'M84 10v12h8' } = {}) {
  const label = `${lettering(word, 20, 10, 60, 12, '#fff')}<path d="${last}" fill="none" stroke="#fff" stroke-width="1.7"/>`;
  return draw(112, 32, scale, `<rect width="112" height="32" rx="6" fill="${fill}"/>${label}`);
}
const OTHER_LETTER = 'M92 10h-8v12h8';

/** Each thing is an image, and its left and top. */
function sceneOf(width, height, things, background = '#f4f4f4') {
  return sharp({ create: { width, height, channels: 3, background } })
    .composite(things.map(([input, left, top]) => ({ input, left, top })))
    .removeAlpha()
    .png({ compressionLevel: 1 });
}

/** Asserts that the places are the planted things, and no others. */
async function assertPlaces(places, things, tolerance = 1.5) {
  assert.equal(places.length, things.length);
  for (const [image, left, top] of things) {
    const { width, height } = await sharp(image).metadata();
    const truth = [left, top, left + width, top, left + width, top + height, left, top + height];
    const errors = places.map(({ region }) =>
      Math.max(...region.flat().map((value, i) => Math.abs(value + 0.5 - truth[i]))),
    );
    near(Math.min(...errors), 0, tolerance, `the outline at ${left}, ${top}`);
  }
}

const picture = (name, width) => sharp(photo(name)).resize(width).png().toBuffer();

/** The template seen through a homography from the scene's pixels to its own, in dimmer light. */
async function photograph(template, toTemplate) {
  const { data, info } = await sharp(template)
    .removeAlpha()
    .raw()
    .toBuffer({ resolveWithObject: true });
  const [width, height] = [1000, 800];
  const pixels = Buffer.alloc(3 * width * height, 90);
  for (let i = 0; i < width * height; i++) {
    const at = project(toTemplate, ((i % width) - 0.5) / 2, (Math.floor(i / width) - 0.5) / 2);
    const [x, y] = at.map(Math.round);
    if (x < 0 || y < 0 || x >= info.width || y >= info.height) continue;
    for (let c = 0; c < 3; c++)
      pixels[3 * i + c] = data[3 * (y * info.width + x) + c] * (0.8 - 0.04 * c - x / 2000);
  }
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .resize(500)
    .jpeg()
    .toBuffer();
}

test('every instance of a picture is found, best first, and no altered one', async () => {
  const cat = await picture('cat', 160);
  const planted = [
    [cat, 20, 30],
    [await picture('cat', 100), 230, 40],
    [await picture('cat', 420), 380, 10],
  ];
  const patched = sharp(cat).composite([{ input: await picture('coffee', 40) }]);
  const scene = await sceneOf(820, 600, [
    ...planted,
    [await patched.toBuffer(), 20, 440],
    [await sharp(cat).greyscale().toBuffer(), 200, 440],
    [await sharp(cat).flop().toBuffer(), 380, 440],
  ]).toBuffer();
  const places = await locate(cat, scene);
  await assertPlaces(places, planted);
  near(places[0].score, 1, 0.03);
  assert.deepEqual(places[0].transform, [1, 0, 20, 0, 1, 30, 0, 0, 1]);
  assert.ok(places[0].score > places[1].score && places[1].score >= places[2].score);
  assert.deepEqual(await locate(cat, scene, { maxPlaces: 1 }), places.slice(0, 1));
  await assertPlaces(await locate(cat, scene, { upright: true }), planted.slice(0, 2));
  await assertPlaces(await locate(cat, scene, { maxPixels: 250_000 }), planted);
  assert.deepEqual(await locate(await picture('rocket', 160), scene), []);
  await sameOnAnyThreads(() => locate(cat, scene));
});

test('a button is found at any display scale, and not with another letter, word or colour', async () => {
  const scales = fc.constantFrom(1, 1.25, 1.5, 2);
  const property = async (own, scale, word, count, shift, compressed) => {
    const things = await Promise.all(
      [
        { last: OTHER_LETTER },
        { word: word + 1 },
        { fill: '#188038' },
        { fill: '#6a6a6a' },
        ...Array(count).fill({}),
      ].map(async (change, i) => [
        await button({ scale, word, ...change }),
        shift + 250 * (i % 3),
        shift + 90 * Math.floor(i / 3),
      ]),
    );
    const scene = sceneOf(780, 280, things);
    const bytes = await (compressed ? scene.jpeg({ quality: 75 }) : scene).toBuffer();
    await assertPlaces(
      await locate(await button({ scale: own, word }), bytes),
      things.slice(4),
      2.5,
    );
  };
  await fc.assert(
    fc.asyncProperty(scales, scales, fc.nat(999), fc.nat(3), fc.nat(15), fc.boolean(), property),
    { seed: 1, numRuns: 25 },
  );
});

test('a small icon is found in a 4K screenshot, up to its corners', async () => {
  const icon = (mark) =>
    draw(
      16,
      16,
      1,
      `<path d="M0 0h16v16H0z" fill="#fc3"/><path d="${mark}" stroke="#000" stroke-width="2"/>`,
    );
  const plus = await icon('M3 8h10M8 3v10');
  const planted = [
    [plus, 0, 0],
    [plus, 2001, 1003],
    [plus, 3824, 2144],
  ];
  const scene = sceneOf(3840, 2160, [...planted, [await icon('M3 8h10'), 900, 700]]);
  await assertPlaces(await locate(plus, await scene.toBuffer(), { upright: true }), planted);
});

test('hundreds of instances are all found', async () => {
  const template = await button();
  const things = Array.from({ length: 240 }, (_, i) => [
    template,
    113 * (i % 12),
    33 * Math.floor(i / 12),
  ]);
  await assertPlaces(await locate(template, await sceneOf(1360, 660, things).toBuffer()), things);
});

test('a flat thing is found in perspective and other light, but not with another label', async () => {
  const toTemplate = [0.9, 0.45, -150, -0.4, 0.95, 10, 0.0005, 0.0003, 1];
  const sign = (last) => button({ scale: 2.5, last });
  for (const template of [await picture('astronaut', 220), await sign()]) {
    const places = await locate(template, await photograph(template, toTemplate));
    assert.equal(places.length, 1);
    const back = project(toTemplate, ...project(places[0].transform, 180, 60));
    near(Math.hypot(back[0] - 180, back[1] - 60), 0, 1);
  }
  assert.deepEqual(
    await locate(await sign(), await photograph(await sign(OTHER_LETTER), toTemplate)),
    [],
  );
});

test('what shows through a template does not count', async () => {
  const ring = await sharp(await picture('astronaut', 120))
    .composite([
      {
        input: await draw(
          120,
          120,
          1,
          '<circle cx="60" cy="60" r="40" fill="none" stroke="#000" stroke-width="36"/>',
        ),
        blend: 'dest-in',
      },
    ])
    .toBuffer();
  const planted = [[ring, 101, 57]];
  const scene = await sceneOf(400, 400, [
    [await picture('gravel', 400), 0, 0],
    ...planted,
  ]).toBuffer();
  await assertPlaces(await locate(ring, scene), planted);
  assert.deepEqual(await locate(await sharp(ring).flatten().toBuffer(), scene), []);
});

test('an icon of one colour on nothing is found by its shape, on light and on dark', async () => {
  const icon = (scale, colour, mark = 'M4 11l8-7l8 7v9H4z') =>
    draw(24, 24, scale, `<path d="${mark}" fill="none" stroke="${colour}" stroke-width="2"/>`);
  const planted = [[await icon(1.5, '#e33'), 31, 20]];
  const others = [
    [await icon(1.5, '#29f'), 90, 20],
    [await icon(1.5, '#e33', 'M4 20v-9l8-7l8 7v9'), 150, 20],
  ];
  for (const background of ['#fff', '#111']) {
    const scene = await sceneOf(220, 80, [...planted, ...others], background).toBuffer();
    await assertPlaces(await locate(await icon(1, '#e33'), scene), planted);
  }
});

test('a pattern may be only in colour', async () => {
  const equallyBright =
    '<path d="M0 0h40v40H0z" fill="#c85050"/><circle cx="20" cy="20" r="11" fill="#28a050"/>';
  const template = await draw(40, 40, 1, equallyBright);
  const planted = [[template, 50, 30]];
  await assertPlaces(await locate(template, await sceneOf(200, 100, planted).toBuffer()), planted);
});

test('every instruction set finds the same places', async () => {
  const [template, scene] = ['template.png', 'scene.png'].map((name) => path.join(scratch(), name));
  const planted = [[await button({ scale: 1.25 }), 163, 9]];
  writeFileSync(template, await button());
  await sceneOf(303, 61, planted).toFile(scene);
  for (const simd of runtimeInfo().simdTargets) {
    const places = await runScript(
      'console.log(JSON.stringify(await vw.locate(input.template, input.scene)));',
      { template, scene },
      { env: { VISUAL_WORDS_SIMD: simd } },
    );
    await assertPlaces(places, planted);
  }
});

test('a template without a pattern, a bad option and an abort are refused', async () => {
  const scene = photo('cat');
  const clear = { data: new Uint8Array(4 * 400), width: 20, height: 20 };
  const box = paint(20, 20, (x, y) => (x % 19 === 0 || y % 19 === 0 ? 0 : 255));
  for (const flat of [paint(40, 30, () => 200), clear, box])
    await assert.rejects(locate(flat, scene), { code: 'INVALID_IMAGE', message: /one colour/ });
  await assert.rejects(
    locate(
      paint(3, 30, (_, y) => 8 * y),
      scene,
    ),
    /under 6 pixels/,
  );
  await assert.rejects(locate(scene, scene, { minScale: 3 }), RangeError);
  await assert.rejects(locate(scene, createReadStream(path.join(scratch(), 'none'))), {
    code: 'ENOENT',
  });
  await assert.rejects(locate(scene, scene, { signal: AbortSignal.abort() }), {
    name: 'AbortError',
  });
});

test('images of any shape give sound places or a refusal', async () => {
  const side = fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 150 }));
  const image = fc
    .tuple(side, side, fc.integer({ min: 1, max: 4 }), fc.nat(2))
    .map(([width, height, channels, kind]) => {
      const shade = [random(width), (_, i) => (i % width) / width, (_, i) => (i >> 3) % 2][kind];
      const data = Uint8Array.from(
        { length: width * height * channels },
        (_, i) => 255 * shade(_, i),
      );
      return { data, width, height, channels };
    });
  let found = 0;
  const property = async (template, other, same) => {
    const places = await locate(template, same ? template : other).catch((error) => {
      assert.equal(error.code, 'INVALID_IMAGE');
      return [];
    });
    for (const { region, transform, score } of places)
      assert.ok(
        [...region.flat(), ...transform].every(Number.isFinite) && score >= 0.5 && score <= 1,
      );
    found += places.length;
  };
  await fc.assert(fc.asyncProperty(image, image, fc.boolean(), property), {
    seed: 2,
    numRuns: 200,
  });
  assert.ok(found > 0);
});

test('a burst of calls ends, and each keeps the pixels that it was given', async () => {
  const template = await button();
  const planted = [[template, 10, 10]];
  const file = await sceneOf(150, 60, planted).toBuffer();
  const raw = { data: await sharp(file).raw().toBuffer(), width: 150, height: 60 };
  const calls = [raw, ...Array(40).fill(file)].map((scene) => locate(template, scene));
  raw.data.fill(0);
  for (const places of await Promise.all(calls)) await assertPlaces(places, planted);
});

test('the command prints the places of each scene, and draws them', async () => {
  const folder = scratch();
  const [template, scene, html] = ['button.png', 'screen.png', 'page.html'].map((name) =>
    path.join(folder, name),
  );
  writeFileSync(template, await button());
  const planted = [[await button(), 40, 20]];
  await sceneOf(300, 100, planted).toFile(scene);
  const { json } = await cli([
    'locate',
    scene,
    photo('cat'),
    '--template',
    template,
    '--json',
    '--html',
    html,
  ]);
  assert.deepEqual(json[1], { scene: photo('cat'), places: [] });
  await assertPlaces(json[0].places, planted);
  assert.equal(readFileSync(html, 'utf8').match(/<polygon/g).length, 1);
  assert.match(
    (await cli(['locate', scene, '--template', template])).stdout,
    /1 place\n.* 40,20,112,32\n/,
  );
  assert.equal((await cli(['locate', scene])).code, 2);
});
