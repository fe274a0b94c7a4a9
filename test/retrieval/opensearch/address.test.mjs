// What needs no server.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { inspect } from 'node:util';
import * as fc from 'fast-check';
import { ImageIndex } from 'visual-words';
import { openIndex } from 'visual-words/opensearch';
import { parseAddress } from '../../../dist/retrieval/store/opensearch/address.js';
import { inSafeOrder } from '../../../dist/retrieval/store/opensearch/moves.js';
import { cli } from '../../support/helpers.mjs';

test('an address gives its nodes, its name and any password, escaped or not', () => {
  fc.assert(
    fc.property(fc.string(), fc.boolean(), (password, escape) => {
      const typed = escape || password.includes('%') ? encodeURIComponent(password) : password;
      assert.deepEqual(parseAddress(`https://ann:${typed}@a:1,[::1]:2/search/photos/`), {
        nodes: ['https://a:1/search', 'https://[::1]:2/search'],
        index: 'photos',
        auth: { username: 'ann', password },
        shown: 'https://a:1,[::1]:2/search/photos',
      });
    }),
  );
});

test('a bad address is refused without showing its password', async () => {
  const rests = ['', '/', '/Photos', '/a*', '/a,b', '/_all', '/a?b', ':x/a'];
  const calls = [
    ...rests.map((rest) => () => openIndex(`http://ann:s3cr3t@127.0.0.1:1${rest}`)),
    () => openIndex('ann:s3cr3t@127.0.0.1:1/a'),
    () => openIndex('http://ann:s3cr3t%@127.0.0.1:1/a'),
    () => openIndex('http://127.0.0.1:1/a', { auth: 'ann:s3cr3t' }),
    () => ImageIndex.open('http://ann:s3cr3t@127.0.0.1:1/a'),
  ];
  for (const call of calls)
    await assert.rejects(
      call,
      (error) => error instanceof TypeError && !inspect(error).includes('s3cr3t'),
    );
});

test('a server of another kind, or none, is named at once', async () => {
  const server = createServer((_, response) => response.end('<html>')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const file = `http://127.0.0.1:${server.address().port}/photos`;
  await assert.rejects(openIndex(file), { code: 'WRONG_KIND', file });
  await once(server.close(), 'close');
  await assert.rejects(openIndex(file), { code: 'UNAVAILABLE', message: /ECONNREFUSED/, file });
});

test('moves are ordered so that chains and cycles overwrite nothing', () => {
  const names = [...'abcdefgh'];
  const some = fc.shuffledSubarray(names, { minLength: 6, maxLength: 6 });
  fc.assert(
    fc.property(some, some, (sources, targets) => {
      const held = new Map(sources.map((name) => [name, name]));
      for (const group of inSafeOrder(sources.map((from, i) => ({ from, to: targets[i] })))) {
        assert.ok(group.every(({ from, to }) => held.has(from) && (from === to || !held.has(to))));
        for (const { from, to } of group) {
          held.set(to, held.get(from));
          if (from !== to) held.delete(from);
        }
      }
      assert.deepEqual(held, new Map(targets.map((to, i) => [to, sources[i]])));
    }),
    { numRuns: 300 },
  );
});

test('the command line shows no password of a mistyped URL', async () => {
  for (const args of [
    ['info', 'ann:s3cr3t@127.0.0.1:1/a'],
    ['duplicates', '--index', 'http:/ann:s3cr3t@127.0.0.1:1/a'],
    ['info', 'a', '--url=http://ann:s3cr3t@127.0.0.1:1/a'],
  ]) {
    const { code, stderr } = await cli(args);
    assert.deepEqual(
      [code, stderr.includes('http://'), stderr.includes('s3cr3t')],
      [2, true, false],
    );
  }
});

/** A server that gives these replies in turn, and then the last one for ever. */
async function replying(t, ...replies) {
  const server = createServer((_, response) => {
    const [status, body] = replies.length > 1 ? replies.shift() : replies[0];
    const isText = typeof body === 'string';
    response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json' });
    response.end(isText ? body : JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}/photos`;
}

test("Amazon's throttling is waited out, though it has the status of a refusal", async (t) => {
  const words = '403 Request throttled due to too many requests /photos/_mapping';
  const missing = [404, { error: { type: 'index_not_found_exception' } }];
  for (const body of [words, { message: words }]) {
    await assert.rejects(openIndex(await replying(t, [403, body], missing), { create: false }), {
      code: 'NOT_FOUND',
    });
    await assert.rejects(openIndex(await replying(t, [403, body])), {
      code: 'UNAVAILABLE',
      message: /throttled/,
    });
  }
});

test("a refusal gives the server's reason, but not the request that it quotes", async (t) => {
  const reason = 'no permissions for [indices:admin/mappings/get]';
  for (const [body, expected] of [
    [{ error: { type: 'security_exception', reason } }, reason],
    [{ Message: 'User: ann is not authorized to perform: es:ESHttpGet' }, 'es:ESHttpGet'],
    [{ message: 'The signature does not match.\n\nx-amz-security-token:s3cr3t' }, 'does not match'],
  ])
    await assert.rejects(
      openIndex(await replying(t, [403, body])),
      (error) =>
        error.code === 'DENIED' &&
        error.message.includes(expected) &&
        !inspect(error).includes('s3cr3t'),
    );
});

test('Serverless is refused by name', async (t) => {
  const expected = { code: 'WRONG_KIND', message: /Serverless/ };
  const client = {
    connectionPool: {
      size: 1,
      connections: [{ url: new URL('https://a.eu-west-1.aoss.amazonaws.com') }],
    },
    transport: { request: () => assert.fail('nothing is to be sent') },
  };
  await assert.rejects(openIndex('photos', { client }), expected);
  const error = { type: 'status_exception', reason: 'true refresh policy is not supported.' };
  await assert.rejects(openIndex(await replying(t, [400, { error }])), expected);
});
