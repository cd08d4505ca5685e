/** The connections to model servers. Each carries one request at a time, and is kept for the next. */
import { unescape as percentDecoded } from 'node:querystring';
import type { Dispatcher } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Client from 'undici/lib/dispatcher/client.js';
import { proxyAddress } from './proxy.ts';

/** An idle connection closes after this, or sooner if the server asks. */
const IDLE_MS = 60_000;
/** A `Transfer` keeps the time itself. */
const TIMES = { keepAliveTimeout: IDLE_MS, keepAliveMaxTimeout: IDLE_MS, headersTimeout: 0, bodyTimeout: 0 };
/** Shared, so that TLS sessions are too. It ends an attempt to connect that a `Transfer` has long given up. */
const connect = buildConnector({ timeout: IDLE_MS });

/** By origin and proxy, with the latest last. */
const idle = new Map<string, Connection[]>();

export class Connection {
  /** It has carried a request, and the server may have closed it since. */
  reused = false;
  readonly dispatcher: Dispatcher;
  private readonly others: Connection[];

  constructor(dispatcher: Dispatcher, others: Connection[]) {
    this.dispatcher = dispatcher;
    this.others = others;
    dispatcher.on('disconnect', () => {
      const at = others.indexOf(this);
      if (at >= 0) others.splice(at, 1);
    });
  }

  /** Its response has ended. */
  release(): void {
    this.reused = true;
    this.others.push(this);
  }

  destroy(): void {
    void this.dispatcher.destroy();
  }
}

async function through(proxy: URL): Promise<Dispatcher> {
  const { ProxyAgent } = await import('undici');
  const token = basicCredentials(proxy);
  return new ProxyAgent({ ...TIMES, uri: proxy.origin, token, proxyTunnel: false, connections: 1 });
}

/** The name and password in an address, as a header's value. */
export function basicCredentials({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64')}`;
}

/** An idle connection, unless it must be `fresh`. A new one connects with its first request. Rejects for a bad proxy. */
export async function takeConnection(origin: string, proxy: string | undefined, fresh: boolean): Promise<Connection> {
  const key = proxy ? `${origin} ${proxy}` : origin;
  const others = idle.get(key) ?? [];
  idle.set(key, others);
  return (
    (!fresh && others.pop()) ||
    new Connection(proxy ? await through(proxyAddress(proxy)) : new Client(origin, { ...TIMES, connect }), others)
  );
}

/** Those in use may belong to another supervisor in this process, and are left alone. */
export function closeIdleConnections(): void {
  for (const others of idle.values()) for (const connection of others.splice(0)) connection.destroy();
}
