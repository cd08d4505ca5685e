import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { Client } from '../../actors/client/client.ts';
import { fail } from '../../actors/client/failure.ts';
import { builtFile } from '../../actors/installation.ts';
import { ends } from '../../lib/base/clip.ts';
import { fromJson } from '../../lib/base/forgiving.ts';
import { chartStyle, DARK, LIGHT, type Palette } from '../../lib/charts/style.ts';
import { CHART_NAMES } from '../chart-names.ts';
import { DRAWINGS } from '../drawings.ts';
import { READ_METHODS } from './archive.ts';
import { historyReader } from './history-reader.ts';
import { serveStream } from './stream.ts';
import { SupervisorWatch } from './supervisor-watch.ts';

const LOOPBACK = '127.0.0.1';
const MAX_CONNECTIONS = 64;
const TEXT_CHARS = 20_000;
const TICKET_MS = 120_000;
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

export interface DebugServer {
  url: string;
  /** An address that leads to `url` once. Other users can read a browser's command line, so it gets only this. */
  ticket(): string;
  close(): Promise<void>;
}

const newSecret = (): string => randomBytes(24).toString('base64url');

function matches(given: string | null, secret: string | undefined): boolean {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(secret ?? '')];
  return b.length > 0 && a.length === b.length && timingSafeEqual(a, b);
}

/** Another site's name for this address, or a request that another site's page made. */
function isForeign({ headers: { host, origin } }: IncomingMessage, port: number): boolean {
  const ours = [LOOPBACK, 'localhost'].some((name) => host === new URL(`http://${name}:${port}`).host);
  return !ours || (origin !== undefined && origin !== `http://${host}`);
}

function pageOf(token: string, workspace: string): string {
  return `<!doctype html>
<html lang="en" data-workspace="${encodeURIComponent(workspace)}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>brood debug</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="page.css?token=${token}">
<script type="module" src="page.js?token=${token}"></script>
`;
}

export async function styleSheet(): Promise<string> {
  const both = Object.entries(LIGHT).map(([key, light]) => [
    key,
    `light-dark(${light}, ${DARK[key as keyof Palette]})`,
  ]);
  const variables = both.map(([key, colour]) => `--${key}: ${colour};`).join(' ');
  const own = await readFile(builtFile('page.css'), 'utf8');
  return `:root { ${variables} }${chartStyle(Object.fromEntries(both))}${own}`;
}

/** Serves the page, and passes on to it what `client` can read. No route changes anything. */
export async function serveDebugger(client: Client, wantedPort: number): Promise<DebugServer> {
  const token = newSecret();
  // A page fetches what `brood stop` has just recorded, and that must not start another supervisor.
  const reader = new Client({ start: false });
  const histories = historyReader(reader);
  let ticket: { secret: string; until: number } | undefined;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const answer = (status: number, type: string, body: string | Buffer): unknown =>
      response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
    const refuse = (status: number, why: string): unknown => answer(status, 'text/plain', `${why}\n`);
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    if (isForeign(request, port)) return refuse(403, `The debugger answers only its own page, at ${origin}.`);
    if (request.method !== 'GET') return refuse(405, 'The debugger is read-only.');
    if (!URL.canParse(request.url ?? '', origin)) return refuse(400, 'That is not an address.');
    const { pathname, searchParams: query } = new URL(request.url ?? '', origin);
    if (ticket && Date.now() < ticket.until && matches(query.get('ticket'), ticket.secret)) {
      ticket = undefined;
      return response.writeHead(303, { location: `/?token=${token}` }).end();
    }
    if (!matches(query.get('token'), token))
      return refuse(
        403,
        'This address is incomplete, or is that of an earlier run. Open the one that `brood debug` printed last.',
      );
    const whole = (text: unknown): number | undefined => (/^\d{1,15}$/.test(`${text}`) ? Number(text) : undefined);

    const chart = CHART_NAMES.find((name) => pathname === `/charts/${name}`);
    if (chart) return answer(200, 'application/json', JSON.stringify(DRAWINGS[chart]));
    const method = READ_METHODS.find((name) => pathname === `/read/${name}`);
    // The supervisor checks the parameters, as it does any client's.
    const params = fromJson(query.get('params') ?? '') as never;
    if (method) return answer(200, 'application/json', JSON.stringify(await histories.request(method, params)));
    switch (pathname) {
      case '/':
        return answer(200, 'text/html', pageOf(token, basename(client.locations.workspace)));
      case '/page.js':
        return answer(200, 'text/javascript', await readFile(builtFile('page.js')));
      case '/page.css':
        return answer(200, 'text/css', await styleSheet());
      case '/alive':
        return answer(200, 'application/json', '{}');
      case '/stream':
        return serveStream(client, watch, response, whole(query.get('after')) ?? 0);
      case '/history': {
        const range = { id: query.get('id') ?? '', from: whole(query.get('from')), to: whole(query.get('to')) };
        const short = (_: string, value: unknown): unknown =>
          typeof value === 'string' ? ends(value, TEXT_CHARS) : value;
        return answer(200, 'application/json', JSON.stringify(await histories.request('history', range), short));
      }
      default:
        return refuse(404, 'There is no such page.');
    }
  }

  const server = createServer((request, response) =>
    serve(request, response).catch((error: Error) =>
      response.writeHead(500, { 'content-type': 'text/plain' }).end(error.message),
    ),
  );
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(wantedPort, LOOPBACK), 'listening').catch((error: NodeJS.ErrnoException) =>
    fail('invalid_command', `Port ${wantedPort} cannot be used (${error.code}). Choose another, or leave out --port.`),
  );
  const { port } = server.address() as AddressInfo;
  const origin = `http://${LOOPBACK}:${port}`;
  const watch = new SupervisorWatch(client);
  return {
    url: `${origin}/?token=${token}`,
    ticket() {
      ticket = { secret: newSecret(), until: Date.now() + TICKET_MS };
      return `${origin}/?ticket=${ticket.secret}`;
    },
    close() {
      watch.stop();
      server.close().closeAllConnections();
      return reader.close();
    },
  };
}
