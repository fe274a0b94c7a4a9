// An index takes the embedder of the first embedding that is stored in it, and refuses any other.
import {
  checkSameEmbedder,
  type Embedder,
  type EmbedderInfo,
  infoOf,
} from '../features/embedder.js';
import type { Store } from './store/store.js';

export class IndexEmbedder {
  /** Once it is the index's, it stays so. Until then, another process may enter another. */
  #isEntered = false;

  constructor(
    readonly embedder: Embedder,
    private readonly store: Store,
    private readonly file: string | undefined,
  ) {}

  #agree(stored: EmbedderInfo | undefined): boolean {
    if (stored) checkSameEmbedder(stored, this.embedder, this.file);
    return (this.#isEntered ||= stored !== undefined);
  }

  /** Nothing, while the index has no embeddings to compare a query's with. */
  async forQueries(): Promise<Embedder | undefined> {
    return this.#isEntered || this.#agree(await this.store.embedder()) ? this.embedder : undefined;
  }

  /** Comes before each write of an embedding. */
  async enter(): Promise<void> {
    if (!this.#isEntered) this.#agree(await this.store.enterEmbedder(infoOf(this.embedder)));
  }
}
