/**
 * How a connection to a model server gets its socket. undici's `ProxyAgent` would refuse a provider's own
 * `Proxy-Authorization`, and ask an `https` proxy for a tunnel to port 80, which proxies commonly deny.
 */
import type { Socket } from 'node:net';
import { unescape as percentDecoded } from 'node:querystring';
import type { buildConnector as Undici } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Client from 'undici/lib/dispatcher/client.js';

/** A `Transfer` keeps the time itself. */
export const UNTIMED = { headersTimeout: 0, bodyTimeout: 0 };

/** The proxy gave no tunnel. `status` is its answer, if there was one. */
export interface TunnelError extends NodeJS.ErrnoException {
  status?: number;
}

/** undici's types leave out that it returns the socket. */
type Connect = (...args: Parameters<Undici.connector>) => Socket;

const plain = buildConnector({ timeout: 0 }) as Connect;
/** Shared, so that its TLS sessions and its context are too. */
let secure: Connect | undefined;

const connect: Connect = (options, done) => {
  if (options.protocol !== 'https:') return plain(options, done);
  secure ??= buildConnector({ timeout: 0, secureContext: loadTls().createSecureContext() }) as Connect;
  return secure(options, done);
};

/** Worth calling early: once the module is loaded, recent versions of Node read the root certificates in the background. */
export const loadTls = (): typeof import('node:tls') => process.getBuiltinModule('node:tls');

/** The name and password in an address, as a header's value. */
export function basicCredentials({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64')}`;
}

export function proxyHeaders(proxy: URL, host: string): Record<string, string | undefined> {
  return { host, 'proxy-authorization': basicCredentials(proxy) };
}

/** The proxy, if it is sent the requests themselves. Those for an `https` server go through a tunnel. */
export function forwarderFor(server: URL, proxy: URL | undefined): URL | undefined {
  return server.protocol === 'http:' ? proxy : undefined;
}

/** `hold` is given each socket as it starts to connect. */
export function connectorFor(server: URL, proxy: URL | undefined, hold: (socket: Socket) => void): Undici.connector {
  const direct: Undici.connector = (options, done) => hold(connect(options, done));
  if (!proxy) return direct;
  // undici would look in the proxy's certificate for the name in the `host` header, which is the server's.
  const toProxy: Undici.connector = (options, done) => direct({ ...options, servername: undefined }, done);
  if (forwarderFor(server, proxy)) return toProxy;

  const path = `${server.hostname}:${server.port || 443}`;
  return (options, done) =>
    void new Client(proxy.origin, { ...UNTIMED, connect: toProxy }).dispatch(
      { method: 'CONNECT', path, headers: proxyHeaders(proxy, path) },
      {
        onRequestStart() {},
        onRequestUpgrade(_controller, status, _headers, socket) {
          if (status >= 200 && status < 300) return direct({ ...options, httpSocket: socket as Socket }, done);
          socket.destroy();
          done(Object.assign(new Error(`the proxy answered ${status}`), { status }), null);
        },
        onResponseError(_controller, error: NodeJS.ErrnoException) {
          // After an error with one of its own codes, undici's client would connect again without end.
          done(error.code?.startsWith('UND_') ? new Error(error.message) : error, null);
        },
      },
    );
}
