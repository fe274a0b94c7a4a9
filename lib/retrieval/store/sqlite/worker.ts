// The entry point of a thread that serves indexes.
import { serve } from '../../../runtime/remote.js';
import type { Header } from '../store.js';
import { SqliteStore } from './sqlite-store.js';

// A header has megabytes, which an idle thread would keep as garbage.
serve(
  () => new SqliteStore(),
  (error, store) => store.explain(error),
  (result) => {
    const { model } = Object(result) as Partial<Header>;
    return model ? [model.buffer as ArrayBuffer] : [];
  },
);
