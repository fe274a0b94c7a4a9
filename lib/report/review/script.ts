// The page's script is put together from the text of compiled functions, which survives bundling.
// So a function in browser/ may import only types: whatever else it needs, it is handed.
import { counted, inBytes } from '../amounts.js';
import { createCaptions } from './browser/captions.js';
import { createComparison } from './browser/comparison.js';
import { createDecisions } from './browser/decisions.js';
import { createDom } from './browser/dom.js';
import { createFrames } from './browser/frames.js';
import { listenToKeys } from './browser/keys.js';
import { createList } from './browser/list.js';
import { start } from './browser/start.js';
import { createStorage } from './browser/storage.js';

const PARTS = {
  counted,
  inBytes,
  createCaptions,
  createComparison,
  createDecisions,
  createDom,
  createFrames,
  createList,
  createStorage,
  listenToKeys,
};

export function reviewScript(): string {
  const parts = Object.entries(PARTS).map(([name, part]) => `${name}: ${part.toString()}`);
  return `'use strict';\n(${(start satisfies (parts: typeof PARTS) => void).toString()})({\n${parts.join(',\n')}\n});`;
}
