/** The extra headers that settings give a provider. */
import type { Environment } from '../base/environment.ts';
import { Expander } from './variables.ts';

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t -~]*$/;
/** These describe the request's body or its connection, so only brood can set them. */
export const RESERVED_HEADER = /^(content-(length|type|encoding)|(transfer|accept)-encoding|connection|upgrade)$/i;
export const SECRET_NAME = /auth|key|token|secret|password|credential|cookie|signature|^(sig|code)$/i;
/** Hiding these would hide the person's own paths. */
const ORDINARY_VARIABLE = /^(USER|USERNAME|LOGNAME|HOME|PWD|HOSTNAME|LANG)$/;

export interface FilledHeaders {
  /** Names are in lower case, and a header that comes out empty is left out. */
  headers: Record<string, string>;
  /** What came from a variable, and the value of any header that is named like a secret. */
  secrets: string[];
  /** Why they cannot be sent from this environment. */
  problem?: string;
}

/** The values of those that are named like a secret, without a scheme such as `Bearer`. */
export function secretsInHeaders(headers: readonly (readonly [string, string])[]): string[] {
  return headers.flatMap(([name, value]) => (SECRET_NAME.test(name) ? value.replace(/^[A-Za-z]+ +/, '') : []));
}

function problemIn(headers: readonly (readonly [string, string])[]): string | undefined {
  for (const [name, value] of headers) {
    if (!HEADER_VALUE.test(value))
      return `a variable gives its header ${name} a line break or a character that is not ASCII`;
    if (name === 'host' && !URL.canParse(`http://${value}`))
      return 'its header host is not a valid host name or address';
  }
  return undefined;
}

export function fillHeaders(given: Readonly<Record<string, string>> | undefined, env: Environment): FilledHeaders {
  const { expand, used, missing } = new Expander(env);
  const filled = Object.entries(given ?? {}).map(
    ([name, value]) => [name.toLowerCase(), expand(value).trim()] as const,
  );
  const sent = [...new Map(filled)].filter(([, value]) => value);
  const problem = missing.size > 0 ? `its headers need ${[...missing].join(' and ')} to be set` : problemIn(sent);
  return {
    headers: Object.fromEntries(sent),
    secrets: [
      ...[...used].flatMap(([name, value]) => (ORDINARY_VARIABLE.test(name) ? [] : value.trim())),
      ...secretsInHeaders(sent),
    ],
    ...(problem && { problem }),
  };
}
