/** An MCP server on the official SDK. Run as a program, it speaks stdio; with `--stubborn` it ignores EOF and SIGTERM. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { fileURLToPath } from 'node:url';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { bundled } from './bundled.ts';
import { NODE_FLAGS } from './node.ts';

const FILE = fileURLToPath(import.meta.url);
const PAGE = 3;
const say = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });

function specServer(die: () => void, more = {}): Server {
  const server = new Server({ name: 'spec', version: '1' }, { capabilities: { tools: { listChanged: true } } });
  const session = randomUUID();
  const hung: Promise<unknown>[] = [];
  let onHang = () => {};
  const handlers = {
    echo: (input) => say(input),
    /** Answers with `result` as it is given. */
    answer: ({ result }) => result,
    about: (_, { requestInfo }) =>
      say({ session, pid: process.pid, cwd: process.cwd(), env: process.env, headers: requestInfo?.headers }),
    /** Has an effect on `file`, if there is one, and does not answer until it is cancelled. */
    hang: ({ file }, { signal }) => {
      if (file) appendFileSync(file, 'effect\n');
      const cancelled = once(signal, 'abort').then(() => say('cancelled'));
      hung.push(cancelled);
      onHang();
      return cancelled;
    },
    /** Answers once a call hangs, or with `cancelled`, once it has been cancelled. */
    async watch({ cancelled }) {
      if (hung.length === 0)
        await new Promise<void>((resolve) => {
          onHang = resolve;
        });
      return cancelled ? hung[0] : say('hanging');
    },
    /** Has an effect on `file`, then dies without an answer. */
    crash({ file }) {
      appendFileSync(file, 'effect\n');
      die();
      return new Promise(() => {});
    },
    /** Lists more tools, which echo. */
    async add({ tools: more }, { sendNotification }) {
      tools.push(...more);
      await sendNotification({ method: 'notifications/tools/list_changed' });
      return say('added');
    },
    /** Holds a connection to `port` on loopback, whose end shows that this process is dead. */
    tether: ({ port }) => once(connect(port, '127.0.0.1'), 'connect').then(() => say('tethered')),
    ...more,
  };
  const tools = Object.keys(handlers).map((name) => ({ name, inputSchema: { type: 'object' as const } }));
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const end = Number(params?.cursor ?? 0) + PAGE;
    return { tools: tools.slice(end - PAGE, end), ...(end < tools.length && { nextCursor: `${end}` }) };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) =>
    (handlers[params.name] ?? ((input) => say({ tool: params.name, input })))(params.arguments, extra),
  );
  return server;
}

/** An entry for `mcpServers`. */
export function stdioEntry(...flags: string[]): { command: string; args: string[] } {
  return { command: process.execPath, args: [...NODE_FLAGS, bundled(FILE), ...flags] };
}

/** The same over streamable HTTP on loopback, with `more` tools. A crash cuts every connection and forgets every session. */
export async function startMcpServer(more = {}): Promise<{ url: string; close(): Promise<void> }> {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const crash = () => {
    sessions.clear();
    http.closeAllConnections();
  };
  const http = createServer(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => void sessions.set(session, transport),
    });
    await specServer(crash, more).connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`,
    async close() {
      const closed = once(http.close(), 'close');
      crash();
      await closed;
    },
  };
}

if (process.argv[1] === FILE) {
  console.log('A banner that is not JSON.');
  if (process.argv.includes('--stubborn')) {
    process.on('SIGTERM', () => {});
    setInterval(() => {}, 1000);
  }
  await specServer(() => process.exit(3)).connect(new StdioServerTransport());
}
