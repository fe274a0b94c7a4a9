import type { ErrorCode } from '../../runtime/errors.js';
import type { Header, Store } from '../store.js';

/** What the index's thread does. */
export interface Service extends Store {
  /** Resolves with nothing if there is no index there yet. */
  open(file: string | undefined, readOnly: boolean): Promise<Header | undefined>;
  /** Resolves with the header that won, if another process was creating the index too. */
  create(header: Header): Promise<Header>;
}

export interface Request {
  id: number;
  method: keyof Service;
  args: unknown[];
}

export type Reply = { id: number } & (
  { value: unknown } | { fault: { code: ErrorCode; reason: string; file?: string } }
);
