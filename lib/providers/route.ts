/** How pages, MCP servers and lists of models are reached, as Node streams. Replies of models come over `connections.ts`. */
import http from 'node:http';
import type { Environment } from '../base/environment.ts';
import { proxyAddress, proxyVariableFor } from './proxy.ts';

export interface Route {
  request: typeof http.request;
  agent: http.Agent;
  /** The variable that named a proxy, if one is used. */
  proxyVariable?: string;
}

/** Idle connections close after `timeout`, or sooner if the server asks. */
const POOL = { keepAlive: true, noDelay: true, timeout: 60_000 };

async function connect(secure: boolean, proxy: string | undefined): Promise<Route> {
  const { request, Agent } = secure ? await import('node:https') : http;
  if (!proxy) return { request, agent: new Agent(POOL) };
  const address = proxyAddress(proxy);
  const agent = secure
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(address, { keepAlive: true })
    : new (await import('http-proxy-agent')).HttpProxyAgent(address);
  return { request, agent };
}

const routes = new Map<string, Promise<Route>>();

export async function routeTo(url: URL, env: Environment): Promise<Route> {
  const proxyVariable = proxyVariableFor(url, env);
  const proxy = proxyVariable && env[proxyVariable];
  const key = `${url.protocol}${proxy ?? ''}`;
  const route = routes.get(key) ?? connect(url.protocol === 'https:', proxy);
  routes.set(key, route);
  return { ...(await route), proxyVariable };
}

/** Those in use may belong to another supervisor in this process, and are left alone. */
export async function closeIdleRoutes(): Promise<void> {
  for (const route of await Promise.allSettled(routes.values())) {
    if (route.status === 'rejected') continue;
    for (const socket of Object.values(route.value.agent.freeSockets).flat()) socket?.destroy();
  }
}
