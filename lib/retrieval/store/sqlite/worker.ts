// The entry point of a thread that serves indexes.
import { serve } from '../../../runtime/remote.js';
import { SqliteStore } from './sqlite-store.js';

serve(() => new SqliteStore(), (error, store) => store.explain(error));
