// The entry point of an index's thread.
import { soleBuffers } from '../../runtime/addon.js';
import { serve } from '../../runtime/remote.js';
import type { Candidate } from '../store.js';
import { EmbeddedStore } from './embedded-store.js';

function sketchesOf(result: unknown): ArrayBuffer[] {
  const items = (Array.isArray(result) ? result : []) as (Partial<Candidate> | undefined)[];
  return soleBuffers(items.map((item) => item?.sketch));
}

const store = new EmbeddedStore();
serve(store, (error) => store.explain(error), sketchesOf);
