/** An editor: the SDK's own client on the stdio of the built `brood acp`. Every frame that brood writes is checked against the SDK's schema. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { client } from '@agentclientprotocol/sdk';
import * as assert from 'uvu/assert';
import { faultOf } from './acp-schema.ts';
import { CLI, never, until } from './workspace.ts';

export const EVERYTHING = {
  subagents: {},
  plan: {},
  elicitation: { form: {} },
  session: { notices: {}, compaction: {} },
  auth: { terminal: true },
};

export const choose = (optionId) => ({ outcome: { outcome: 'selected', optionId } });

export async function startEditor(w, { capabilities = {}, args = [], env = {} } = {}) {
  const child = spawn(process.execPath, [...CLI, 'acp', ...args], { cwd: w.root, env: { ...w.env, ...env } });
  const exited = once(child, 'close');
  const methods = new Map();
  const frames = [];
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  child.stdin.on('error', () => {});
  const lines = createInterface({ input: child.stdout });
  const readable = new ReadableStream({
    start(controller) {
      lines.on('line', (line) => {
        const frame = JSON.parse(line);
        editor.onFrame?.(frame);
        frames.push(frame);
        if (frame.id !== null) controller.enqueue(structuredClone(frame));
      });
      lines.on('close', () => controller.close());
    },
  });
  const writable = new WritableStream({
    write(frame) {
      if (frame.method) methods.set(frame.id, frame.method);
      child.stdin.write(`${JSON.stringify(frame)}\n`);
    },
  });
  const { agent } = client()
    .onRequest('session/request_permission', ({ params, signal }) => editor.onPermission(params, signal))
    .onRequest('elicitation/create', ({ params, signal }) => editor.onForm(params, signal))
    .onNotification('session/update', () => {})
    .connect({ readable, writable });

  const editor = {
    child,
    frames,
    onFrame: undefined,
    onPermission: never,
    onForm: never,
    request: (method, params, options?) => agent.request(method, params, options),
    /** The error that a request is answered with. */
    refusal: (method, params) =>
      agent.request(method, params).then(
        (result) => assert.unreachable(`${method} gave ${JSON.stringify(result)}`),
        (error) => error,
      ),
    cancel: (sessionId) => agent.notify('session/cancel', { sessionId }),
    open: async (fields = {}) =>
      (await agent.request('session/new', { cwd: w.root, mcpServers: [], ...fields })).sessionId,
    /** Resolves to the stop reason. */
    async prompt(sessionId, ...blocks) {
      const prompt = blocks.map((block) => (typeof block === 'string' ? { type: 'text', text: block } : block));
      return (await agent.request('session/prompt', { sessionId, prompt })).stopReason;
    },
    updates: (id, kind?) =>
      frames.flatMap(({ method, params }) =>
        method === 'session/update' && params.sessionId === id && (!kind || params.update.sessionUpdate === kind)
          ? params.update
          : [],
      ),
    text: (id, kind = 'agent_message_chunk') =>
      editor
        .updates(id, kind)
        .map(({ content }) => content.text ?? '')
        .join(''),
    says: (id, text) => until(() => editor.text(id).includes(text), `the editor to show ${text}`),
    /** The tool calls as an editor would show them now. Each must be announced once, before it is updated. */
    calls(id) {
      const calls = new Map();
      for (const { sessionUpdate, ...fields } of editor.updates(id)) {
        if (!sessionUpdate.startsWith('tool_call')) continue;
        assert.is(
          calls.has(fields.toolCallId),
          sessionUpdate === 'tool_call_update',
          `${sessionUpdate} ${fields.toolCallId}`,
        );
        calls.set(fields.toolCallId, { ...calls.get(fields.toolCallId), ...fields });
      }
      return [...calls.values()];
    },
    /** Closes stdin, or sends the signal, and checks every frame. Resolves to the exit code. */
    async close(signal?) {
      if (signal) child.kill(signal);
      else child.stdin.end();
      const [code] = await exited;
      assert.equal(
        frames.flatMap((frame) => faultOf(frame, (id) => methods.get(id)) ?? []),
        [],
      );
      assert.is(stderr.replace(/^brood: .*(supervisor|Waiting).*\n/gm, ''), '');
      return code;
    },
  };
  const greeting = await agent.request('initialize', { protocolVersion: 1, clientCapabilities: capabilities });
  return Object.assign(editor, { greeting });
}

/** Runs `body` with an editor, which is closed afterwards. */
export async function withEditor(w, options, body) {
  const editor = await startEditor(w, options);
  try {
    const result = await body(editor);
    await editor.close();
    return result;
  } finally {
    editor.child.kill('SIGKILL');
  }
}
