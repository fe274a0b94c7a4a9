import { misuse } from '../../../runtime/errors.js';

export interface Credentials {
  username: string;
  password: string;
}

/** An index on a cluster. */
export interface Address {
  nodes: string[];
  index: string;
  auth?: Credentials;
  /** The URL without its credentials. */
  shown: string;
}

// All up to the last @ is credentials, since people paste passwords without escaping them.
const PARTS = /^(https?:\/\/)(?:([^:]*):?(.*)@)?([^/?#@]+)((?:\/[^/?#@]+)*)\/([^/?#@]+)\/?$/is;

/** No message repeats the URL: a mistyped one may have its password anywhere. */
const malformed = (reason: string): Error => misuse(TypeError, `the index's URL ${reason}`);

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw malformed('has a % that begins no escape; write it as %25');
  }
}

/** Stricter than the server, so that a name is never a pattern or a list of indexes. */
export function checkIndexName(name: unknown): string {
  if (typeof name === 'string' && /^[a-z0-9][a-z0-9._-]{0,254}$/.test(name)) return name;
  throw misuse(
    TypeError,
    'the name of an index must be small letters, digits, dots, dashes and underscores, and begin with a letter or digit',
  );
}

/** Reads `http[s]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...][/PREFIX]/NAME`. */
export function parseAddress(url: string): Address {
  const [, scheme, username, password = '', hosts, prefix, name] = PARTS.exec(url) ?? [];
  const nodes = [...new Set(hosts?.split(','))].map((host) => `${scheme ?? ''}${host}`);
  if (nodes.length === 0 || !nodes.every((node) => URL.canParse(node)))
    throw malformed('must be like http://HOST:PORT/NAME');
  const index = checkIndexName(name);
  return {
    nodes: nodes.map((node) => node + (prefix ?? '')),
    index,
    auth:
      username === undefined
        ? undefined
        : { username: unescaped(username), password: unescaped(password) },
    shown: [scheme, hosts, prefix, '/', index].join(''),
  };
}
