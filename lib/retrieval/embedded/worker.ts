// The entry point of an index's thread.
import { serve } from '../../runtime/remote.js';
import { EmbeddedStore } from './embedded-store.js';

const store = new EmbeddedStore();
serve(store, (error) => store.explain(error));
