/** Which proxy, if any, the environment names for an address. */
import type { Environment } from '../base/environment.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

function isExempt({ hostname, port, protocol }: URL, env: Environment): boolean {
  const names = [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`];
  return (env.no_proxy || env.NO_PROXY || '')
    .toLowerCase()
    .split(/[\s,]+/)
    .map((rule) => rule.replace(/^\*?\./, ''))
    .some((rule) => rule === '*' || (rule && names.some((name) => name === rule || name.endsWith(`.${rule}`))));
}

export function proxyVariableFor(url: URL, env: Environment): string | undefined {
  const name = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const variable = [name, name.toUpperCase()].find((candidate) => env[candidate]);
  return variable && !LOOPBACK.test(url.hostname) && !isExempt(url, env) ? variable : undefined;
}

/** Throws if the variable's value is not the address of a proxy that brood can use. */
export function proxyAddress(value: string): URL {
  const address = new URL(value.includes('://') ? value : `http://${value}`);
  if (!/^https?:$/.test(address.protocol)) throw new Error('Only HTTP and HTTPS proxies are supported');
  return address;
}
