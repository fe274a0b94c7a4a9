/**
 * Embedders from Transformers.js. It needs the package `@huggingface/transformers`.
 *
 * @module visual-words/transformers
 */
export {
  loadEmbedder,
  type LoadEmbedderOptions,
  type TransformersEmbedder,
} from './features/transformers/embedder.js';
