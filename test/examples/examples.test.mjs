import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import * as library from 'visual-words';
import app from '../../examples/electron/app.cjs';
import {
  finish,
  needs,
  photo,
  PHOTO_FOLDER,
  PHOTOS,
  QUERY,
  scratch,
  start,
} from '../support/helpers.mjs';

test('the pipeline script counts features', async () => {
  const child = start(['examples/pipeline.mjs']);
  child.stdin.end(`${photo('astronaut')}\nmissing.jpg\n`);
  const [first, second] = (await finish(child)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual([first, second.id], [{ id: photo('astronaut'), count: 500 }, 'missing.jpg']);
});

test(
  'the service finds an image that is dropped on its page',
  needs('chromium', '--version'),
  async (t) => {
    const server = start(['examples/service/server.mjs', PHOTO_FOLDER, '0']);
    t.after(() => server.kill());
    const [url] = await once(createInterface(server.stdout), 'line');
    assert.equal((await fetch(`${url}image?id=${encodeURIComponent(QUERY)}`)).status, 404);

    const browser = await chromium.launch({
      executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    });
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(url);
    const drop = async (bytes) => {
      const dataTransfer = await page.evaluateHandle(
        (values) => {
          const transfer = new globalThis.DataTransfer();
          transfer.items.add(new File([Uint8Array.from(values)], 'query.jpg'));
          return transfer;
        },
        [...bytes],
      );
      await page.dispatchEvent('#drop', 'drop', { dataTransfer });
    };
    await drop(readFileSync(QUERY));
    assert.equal(await page.locator('figcaption').first().textContent(), 'astronaut.jpg, verified');
    assert.equal(
      await page
        .locator('img')
        .first()
        .evaluate((image) => image.decode().then(() => image.naturalWidth)),
      512,
    );
    await drop(Buffer.from('no image'));
    await page.getByText('not an image in a known format').waitFor();
  },
);

test("the Electron app's main process indexes, searches and closes", async () => {
  const [handlers, picks, userData] = [{}, [PHOTO_FOLDER, QUERY, undefined], scratch()];
  const on = (name, handler) => (handlers[name] = handler);
  let [loaded, quit] = ['', false];
  await app.start(
    {
      app: { whenReady: async () => {}, getPath: () => userData, on, quit: () => (quit = true) },
      ipcMain: { handle: on },
      dialog: { showOpenDialog: async () => ({ filePaths: [picks.shift()].filter(Boolean) }) },
      BrowserWindow: class {
        loadFile = async (file) => (loaded = file);
      },
    },
    library,
  );
  assert.equal(structuredClone(await handlers['add-folder']()).added, PHOTOS.length);
  assert.equal(structuredClone(await handlers.search())[0].id, photo('astronaut'));
  assert.equal(await handlers.search(), undefined);
  await handlers['window-all-closed']();
  assert.ok(quit && existsSync(loaded));
});
