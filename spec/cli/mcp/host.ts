/** The official SDK's client, as a host of `brood mcp`: its first major for 2025-11-25, or with `modern` its second. */
import { Client as ModernClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as ModernStdio } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { CLI, inWorkspace, isAlive, until, type Workspace } from '../../support/workspace.ts';

/** A subclass makes the SDK find out the revision on the same process, and not on a second one. */
class OneProcess extends ModernStdio {}

function clientOf(modern, onForm) {
  const info = { name: 'spec', version: '1' };
  const capabilities = onForm ? { elicitation: {} } : {};
  if (!modern) {
    const client = new Client(info, { capabilities });
    if (onForm) client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => onForm(params, signal));
    return client;
  }
  const client = new ModernClient(info, { capabilities, versionNegotiation: { mode: { pin: '2026-07-28' } } });
  if (onForm) client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => onForm(params, mcpReq.signal));
  return client;
}

async function launch(
  w: Workspace,
  args: string[],
  { env = {}, onForm = undefined, cwd = w.root, modern = false },
  started,
) {
  const client = clientOf(modern, onForm);
  const program = { command: process.execPath, args: [...CLI, 'mcp', ...args], cwd, env: { ...w.env, ...env } };
  const transport = new (modern ? OneProcess : StdioClientTransport)({ ...program, stderr: 'ignore' });
  started.push(client);
  await client.connect(transport);
  const { pid } = transport;
  return {
    client,
    pid,
    async call(command, options = {}, beside = {}) {
      const request = { name: 'subagent', arguments: { command, ...beside } };
      const { content, isError } = await client.callTool(request, ...(modern ? [] : [undefined]), options);
      const answer = JSON.parse(content[0].text);
      if (isError === answer.ok) throw new Error(`isError is ${isError} for ${content[0].text}`);
      return answer;
    },
    async kill() {
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid));
    },
  };
}

/** Like `inWorkspace`, with a function that launches hosts. */
export function withHosts(options, body) {
  return inWorkspace(options, async (w) => {
    const started = [];
    try {
      await body(w, (args = [], how = {}) => launch(w, args, how, started));
    } finally {
      await Promise.all(started.map((client) => client.close()));
    }
  });
}
