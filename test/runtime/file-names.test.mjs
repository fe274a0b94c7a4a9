import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { pathFromBytes, systemPath } from '../../dist/runtime/file-names.js';

const PIECES = ['a', '%', 'E9', '%E9', '%BD', 'é', '😀', '\ufffd', [0xe9], [0xef, 0xbf], [0xbd]];
const names = fc
  .array(fc.constantFrom(...PIECES))
  .map((pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece))));

test('any bytes come back from their path, which is text and is spelled part by part', () => {
  fc.assert(
    fc.property(names, names, (folder, name) => {
      const bytes = Buffer.concat([folder, Buffer.from('/'), name]);
      const file = pathFromBytes(bytes);
      assert.deepEqual(Buffer.from(systemPath(file)), bytes);
      assert.ok(file.isWellFormed());
      assert.equal(file, `${pathFromBytes(folder)}/${pathFromBytes(name)}`);
    }),
    { numRuns: 3000 },
  );
});

test('a name in UTF-8 is its own path, even if it was garbled earlier', () => {
  for (const name of ['café.jpg', '100%E9.jpg', 'M\ufffdDCHEN.jpg', '\ufffd%20.jpg'])
    assert.deepEqual([pathFromBytes(Buffer.from(name)), systemPath(name).toString()], [name, name]);
});
