import type { Data } from '../support/data.mjs';

/** One measured figure, and the bound past which it counts as a bug. */
export interface Figure {
  name: string;
  value: number;
  floor?: number;
  ceiling?: number;
  goal?: number;
}

export interface Check {
  name: string;
  /** Part of the short run that CI makes. */
  quick?: boolean;
  run(data: Data): AsyncIterable<Figure>;
}
