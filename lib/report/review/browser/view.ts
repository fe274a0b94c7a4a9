// What the list and the comparison draw with.
import type { Captions, Decide } from './captions.js';
import type { Decisions, Place } from './decisions.js';
import type { Dom } from './dom.js';
import type { Frames } from './frames.js';

export interface View extends Dom, Captions {
  decisions: Decisions;
  frames: Frames;
  decide: Decide;
  /** Puts the cursor on a file, or on the nearest one that there is. */
  go: (place: Place) => void;
  compare: (place: Place) => void;
  counted: (count: number, noun: string) => string;
  inBytes: (bytes: number) => string;
}
