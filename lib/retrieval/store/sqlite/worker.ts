// The entry point of an index's thread.
import { serve } from '../../../runtime/remote.js';
import { SqliteStore } from './sqlite-store.js';

const store = new SqliteStore();
serve(store, (error) => store.explain(error));
