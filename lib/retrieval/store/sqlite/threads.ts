import { workerScript } from '../../../runtime/package-root.js';
import { Thread } from '../../../runtime/remote.js';

/** A thread costs about 15 MB, so any further indexes share these. */
const MOST_THREADS = 4;
let threads: Thread[] = [];

/** The thread for the next index. It is started if none is free and there is room. */
export function leastBusyThread(): Thread {
  threads = threads.filter(({ isUsable }) => isUsable);
  if (threads.length < MOST_THREADS && threads.every(({ objects }) => objects > 0))
    threads.push(new Thread(workerScript('retrieval', 'store', 'sqlite', 'worker.js')));
  return threads.reduce((best, each) => (each.objects < best.objects ? each : best));
}
