// A search service for this machine only. Usage: node examples/service/server.mjs <folder> [port]
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { ImageIndex, VisualWordsError } from 'visual-words';

const MOST_UPLOAD_BYTES = 30e6;
const [folder, port = 8080] = process.argv.slice(2);
const page = await readFile(new URL('index.html', import.meta.url));
const index = await ImageIndex.open();
await index.sync(folder);

async function answer(request, signal) {
  // Another site's page may reach this port, but not under this name.
  if (!/^(localhost|127\.0\.0\.1):\d+$/.test(request.headers.host))
    return [403, 'text/plain', 'wrong host'];
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  if (pathname === '/') return [200, 'text/html; charset=utf-8', page];
  // Only indexed files are served, whatever path is asked for.
  const entry =
    pathname === '/image' && searchParams.get('id') && (await index.get(searchParams.get('id')));
  if (entry) return [200, 'application/octet-stream', await readFile(entry.id)];
  if (pathname !== '/search' || request.method !== 'POST') return [404, 'text/plain', 'not found'];
  if (!(Number(request.headers['content-length']) <= MOST_UPLOAD_BYTES))
    return [413, 'text/plain', 'the image is too large'];
  return [200, 'application/json', JSON.stringify(await index.search(request, { top: 8, signal }))];
}

const server = createServer(async (request, response) => {
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  const [status, type, body] = await answer(request, gone.signal).catch((error) =>
    error instanceof VisualWordsError
      ? [400, 'text/plain', error.reason]
      : [500, 'text/plain', 'the search failed'],
  );
  response.writeHead(status, { 'content-type': type }).end(body);
});
server.listen(Number(port), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/`),
);
