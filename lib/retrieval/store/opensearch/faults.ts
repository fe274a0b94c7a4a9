// What the server's and the client's failures mean. Their own errors are never passed on, since
// those hold the request and its credentials.
import { type ErrorCode, toError } from '../../../runtime/errors.js';
import { NO_SUCH_INDEX } from '../store.js';

/** How the server describes a failure. */
export interface ServerError {
  type?: string;
  reason?: string | null;
  caused_by?: ServerError;
  root_cause?: ServerError[];
}

const RETRYABLE_STATUSES = [408, 429, 502, 503, 504];
/** A node that has just gone is reported with the status of a bug. */
const LOST_NODE = /node_(not_connected|disconnected|closed)|connect_transport|no_shard_available/;
const THROTTLED = /throttled due to too many requests/i;
const NO_REFRESH = /refresh policy is not supported/i;
const UNTRUSTED = /certificate|\bSSL\b|\bTLS\b.*(alert|version)|altnames/i;

export const SERVERLESS =
  'OpenSearch Serverless is not supported, since it cannot show a write to the next search; use a managed domain';

export class Fault extends Error {
  constructor(
    readonly code: ErrorCode,
    reason: string,
    readonly retryable = false,
    readonly status?: number,
  ) {
    super(reason);
  }
}

function describe(error: ServerError | undefined): string[] {
  if (error?.type === undefined) return [];
  return [
    `${error.type}: ${error.reason?.slice(0, 300) ?? ''}`,
    ...describe(error.caused_by ?? error.root_cause?.[0]),
  ];
}

export function serverFault(status: number, error?: ServerError): Fault {
  const said = [...new Set(describe(error))].join(', ') || `status ${status}`;
  const fault = (code: ErrorCode, reason: string, retryable = false): Fault =>
    new Fault(code, reason, retryable, status);
  // This reply may quote the credentials.
  if (status === 401) return fault('DENIED', 'the cluster refused the user name and password');
  if (error?.type === 'cluster_block_exception' && status !== 503)
    return fault(status === 429 ? 'DISK_FULL' : 'READ_ONLY', `the index is blocked (${said})`);
  if (NO_REFRESH.test(said)) return fault('WRONG_KIND', SERVERLESS);
  if (status === 403) return fault('DENIED', `this user may not do that to the index (${said})`);
  if (error?.type === 'index_not_found_exception') return fault('NOT_FOUND', NO_SUCH_INDEX);
  if (status === 413)
    return fault('LIMIT', "the request is over the server's http.max_content_length");
  return RETRYABLE_STATUSES.includes(status) || LOST_NODE.test(said)
    ? fault('UNAVAILABLE', `the cluster cannot serve this now (${said})`, true)
    : fault('IO', `the server refused the request (${said})`);
}

/** Of a document that could not be read, which has no status of its own. */
export function itemFault(error: ServerError): Fault {
  const status = { security_exception: 403, index_closed_exception: 400 }[error.type ?? ''];
  return serverFault(status ?? 503, error);
}

/** Amazon's gateway answers in a form of its own. Below the first line, it quotes the request's secrets. */
function replyFault(status: number, body: unknown): Fault {
  const { error, message, Message } = Object(body) as Record<string, unknown>;
  const said = message ?? Message;
  // It also throttles with the status of a refusal.
  if (THROTTLED.test(JSON.stringify([said ?? (error ? '' : body)])))
    return serverFault(429, { type: 'throttled', reason: 'too many requests' });
  const fromGateway =
    typeof said === 'string' ? { type: 'gateway', reason: said.split('\n')[0] } : undefined;
  return serverFault(status, (error as ServerError | undefined) ?? fromGateway);
}

export function toFault(thrown: unknown): Fault {
  if (thrown instanceof Fault) return thrown;
  const { name, message, statusCode, body } = toError(thrown) as Error & {
    statusCode?: number;
    body?: unknown;
  };
  if (name === 'ResponseError') return replyFault(statusCode ?? 500, body);
  if (name === 'TimeoutError')
    return new Fault('UNAVAILABLE', 'the cluster did not answer in time', true);
  return UNTRUSTED.test(message)
    ? new Fault('UNAVAILABLE', `no secure connection could be made: ${message.trim()}`)
    : new Fault('UNAVAILABLE', `the cluster cannot be reached: ${message || name}`, true);
}
