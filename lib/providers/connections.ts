/** The connections to model servers. Each carries one request at a time, and is kept for the next. */
import type { Socket } from 'node:net';
import type { Dispatcher } from 'undici';
import Client from 'undici/lib/dispatcher/client.js';
import { basicCredentials, connectorFor, forwarderFor, proxyHeaders, UNTIMED } from './connectors.ts';
import { proxyAddress } from './proxy.ts';

/** An idle connection closes after this, or sooner if the server asks. */
const IDLE_MS = 60_000;
const TIMES = { ...UNTIMED, keepAliveTimeout: IDLE_MS, keepAliveMaxTimeout: IDLE_MS };

/** By origin and proxy, with the latest last. */
const idle = new Map<string, Connection[]>();

export interface Outgoing {
  url: URL;
  headers: Record<string, string>;
  body: readonly Buffer[];
}

export class Connection {
  /** It has carried a request, and the server may have closed it since. */
  reused = false;
  private readonly client: Client;
  private readonly others: Connection[];
  private readonly forwarder?: URL;
  /** undici's client would not close one that is still connecting. */
  private socket?: Socket;

  constructor(server: URL, proxy: URL | undefined, others: Connection[]) {
    const connect = connectorFor(server, proxy, (socket) => {
      this.socket = socket;
    });
    this.others = others;
    this.forwarder = forwarderFor(server, proxy);
    this.client = new Client((this.forwarder ?? server).origin, { ...TIMES, connect }).on('disconnect', () => {
      const at = others.indexOf(this);
      if (at >= 0) others.splice(at, 1);
    });
  }

  post({ url, headers, body }: Outgoing, handler: Dispatcher.DispatchHandler): void {
    const { forwarder } = this;
    const authorization = basicCredentials(url);
    const own = authorization ? { authorization, ...headers } : headers;
    const options: Dispatcher.DispatchOptions = {
      method: 'POST',
      path: (forwarder ? url.origin : '') + url.pathname + url.search,
      headers: forwarder ? { ...proxyHeaders(forwarder, url.host), ...own } : own,
      // undici's types leave out the list of pieces that its documentation allows.
      body: (body.length === 1 ? body[0] : body) as Buffer,
    };
    this.client.dispatch(options, handler);
  }

  /** Its response has ended. */
  release(): void {
    this.reused = true;
    this.others.push(this);
  }

  destroy(): void {
    void this.client.destroy();
    this.socket?.destroy();
  }
}

/** An idle connection, unless it must be `fresh`. A new one connects with its first request. Throws for a bad proxy. */
export function takeConnection(server: URL, proxy: string | undefined, fresh: boolean): Connection {
  const key = proxy ? `${server.origin} ${proxy}` : server.origin;
  const others = idle.get(key) ?? [];
  idle.set(key, others);
  return (!fresh && others.pop()) || new Connection(server, proxy ? proxyAddress(proxy) : undefined, others);
}

/** Those in use may belong to another supervisor in this process, and are left alone. */
export function closeIdleConnections(): void {
  for (const others of idle.values()) for (const connection of others.splice(0)) connection.destroy();
}
