// The entry point of an index's thread.
import { parentPort } from 'node:worker_threads';
import { EmbeddedStore } from './embedded-store.js';
import type { Reply, Request } from './protocol.js';

const store = new EmbeddedStore();

async function serve({ id, method, args }: Request): Promise<void> {
  let reply: Reply;
  try {
    reply = {
      id,
      value: await (store[method] as (...args: unknown[]) => Promise<unknown>)(...args),
    };
  } catch (error) {
    const { code, reason, file } = store.explain(error);
    reply = { id, fault: { code, reason, file } };
  }
  // Closing is answered by the thread's end, so that the caller stays alive until then.
  if (method === 'close') parentPort?.close();
  else parentPort?.postMessage(reply);
}

parentPort?.on('message', (request: Request) => void serve(request));
