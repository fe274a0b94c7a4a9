import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { readTable } from '../../dist/formats/table.js';
import { scratch } from '../support/helpers.mjs';

const file = path.join(scratch(), 'table.csv');

async function read(content) {
  writeFileSync(file, content);
  return (await readTable(file, ['group'])).map(({ image, value }) => [image, value]);
}

const refused = (content, message) =>
  assert.rejects(read(content), { code: 'INVALID_TABLE', file, message });

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

test('accents that are composed or not make one group', async () => {
  assert.deepEqual(await read('a.jpg,caf\u00e9\nb.jpg,cafe\u0301\n'), [
    ['a.jpg', 'caf\u00e9'],
    ['b.jpg', 'caf\u00e9'],
  ]);
});

test('groups that differ only in case or in width are refused, with both lines', async () => {
  for (const [first, second] of [
    ['cat', 'Cat'],
    ['caf\u00e9', 'CAFE\u0301'],
    ['Straße', 'STRASSE'],
    ['A1', 'Ａ１'],
  ])
    await refused(`image,group\na,${first}\nb,other\nc,${second}\n`, /line 4: .* of line 2 differ/);
  assert.equal((await read('a,cafe\nb,caf\u00e9\n')).length, 2);
});

test('a quote that is left open merges no rows', async () => {
  for (const rows of [
    'a,"one,x\nb,two,x\nc,"three",x\n',
    'a,"one,x\nb,two",x\n',
    '"a,one,x\n"b",two,x\n',
    'a,one,"note\nb,two,"note"\n',
    'a,"one,x\nb,two,x\n',
  ]) {
    await refused(`image,group,note\n${rows}`, /quote/);
    await refused(utf16(`image,group,note\n${rows}`), /quote/);
  }
});

test('a note may have several lines, and a value may hold inches', async () => {
  assert.deepEqual(await read('image,group,note\na,5" nail,"one\ntwo"\nb,"5"" nail",\n'), [
    ['a', '5" nail'],
    ['b', '5" nail'],
  ]);
});

test("Excel's UTF-16 is read, whatever bytes its letters are made of", async () => {
  // Each of these has a byte that alone is a line end, a tab, a space, a quote or a separator.
  const word = fc.string({ unit: fc.constantFrom(...'aé上不三丠丢丬主•Ġ一😀'), minLength: 1 });
  const rows = fc.array(fc.tuple(word, word), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(
      rows,
      fc.constantFrom(...'\t,;'),
      fc.constantFrom('', '"'),
      async (cells, separator, quote) => {
        const lines = [['image', 'group'], ...cells].map((row) =>
          row.map((cell) => quote + cell + quote).join(separator),
        );
        assert.deepEqual(await read(utf16(`${lines.join('\r\n')}\r\n`)), cells);
      },
    ),
    { numRuns: 300 },
  );
});

test('other encodings are refused, but not the id of a file that is named in one', async () => {
  await refused(Buffer.from('café.jpg,a\n', 'latin1'), /not UTF-8/);
  await refused(utf16('image,group\na.jpg,a\n').swap16(), /not UTF-8/);
  for (const encode of [String, utf16])
    assert.deepEqual(await read(encode('caf\ufffd%E9.jpg,a\n')), [['caf\ufffd%E9.jpg', 'a']]);
});
