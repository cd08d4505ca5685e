/** Turns with no rules: each commits its session, its messages and its receipts, asks the model, and runs its calls. */
import { readFileSync } from 'node:fs';
import { createParser } from 'eventsource-parser';
import { ChatReply } from '../../../lib/providers/chat-reply.ts';
import { takeConnection } from '../../../lib/providers/connections.ts';
import { openSqlite, storeFile } from '../../../lib/store/sqlite.ts';

/** About as long as brood's system prompt and tools, which the server must read too. */
const SYSTEM = { role: 'system', content: 'lorem ipsum '.repeat(700) };
const OPENING = Buffer.from(`{"model":"floor","stream":true,"messages":[${JSON.stringify(SYSTEM)}`);
const CLOSING = Buffer.from(']}');

/** Records that arrive together share a commit. */
function grouping(store) {
  let writes = new Map();
  let synced;
  return (key, value) => {
    writes.set(key, JSON.stringify(value));
    synced ??= new Promise(setImmediate).then(() => {
      const batch = writes;
      [writes, synced] = [new Map(), undefined];
      return store.commit(batch);
    });
    return synced;
  };
}

function modelAt({ base_url, api_key_env }) {
  const url = new URL(`${base_url}/chat/completions`);
  const key = { authorization: `Bearer ${process.env[api_key_env]}` };
  return (pieces) =>
    new Promise((resolve, reject) => {
      const body = Buffer.concat([OPENING, ...pieces, CLOSING]);
      const connection = takeConnection(url, undefined, false);
      const chunks = [];
      const onResponseEnd = () => {
        connection.release();
        const reply = new ChatReply();
        const text = Buffer.concat(chunks).toString();
        const parser = createParser({ onEvent: ({ data }) => data[0] === '{' && reply.add(JSON.parse(data)) });
        parser.feed(text.length > 4096 ? reply.joinDeltas(text) : text);
        resolve(reply.streamed.parts);
      };
      const onResponseData = (_, chunk) => chunks.push(chunk);
      const onResponseError = (_, error) => reject(error);
      const handler = { onRequestStart() {}, onResponseData, onResponseEnd, onResponseError };
      connection.post({ url, headers: key, body: [body] }, handler);
    });
}

/** Resolves to a function that takes a root through one turn. */
export async function openTurns({ home, state }, thread) {
  const put = grouping(await openSqlite(storeFile(state)));
  const ask = modelAt(Object.values(JSON.parse(readFileSync(`${home}/config.json`)).providers)[0]);
  const children = new Map();
  const newSession = (name) => ({ id: `${Date.now()}/${name}`, pieces: [] });

  function append({ id, pieces }, message) {
    pieces.push(Buffer.from(`,${JSON.stringify(message)}`));
    put(`entry/${id}/${pieces.length}`, message);
    return put(`session/${id}`, { id, entries: pieces.length });
  }

  async function delegate({ id: call, input }, parent) {
    const { create, message } = JSON.parse(input).command;
    const { name, prompt, id = name, content = prompt } = create ?? message.send;
    if (name) children.set(id, newSession(id));
    put(`receipt/${parent.id}/${call}`, { child_id: id });
    return JSON.stringify({ child_id: id, result: await turn(children.get(id), content) });
  }

  async function runCalls(session, calls) {
    if (calls[0].tool === 'read') return [await thread.start(session.id, 'asking', JSON.parse(calls[0].input).path)];
    await thread.send(session.id, 'asking', 'calls');
    const running = [];
    // As in brood, the first children of a wide fan-out are at the model while the rest are created.
    for (const call of calls) if (running.push(delegate(call, session)) % 12 === 0) await new Promise(setImmediate);
    const results = await Promise.all(running);
    await thread.send(session.id, 'usingTools', 'results');
    return results;
  }

  async function turn(session, content) {
    await thread.send(session.id, 'idle', 'mail');
    let synced = append(session, { role: 'user', content });
    for (;;) {
      await synced;
      const parts = await ask(session.pieces);
      const calls = parts.filter(({ type }) => type === 'call');
      // A server may use an id again.
      for (const call of calls) call.id += `_${session.pieces.length}`;
      if (calls.length === 0) {
        await thread.send(session.id, 'asking', 'answer');
        void append(session, { role: 'assistant', content: parts[0].text });
        return parts[0].text;
      }
      const tool_calls = calls.map(({ id, tool, input }) => ({
        id,
        type: 'function',
        function: { name: tool, arguments: input },
      }));
      void append(session, { role: 'assistant', tool_calls });
      for (const [at, content] of (await runCalls(session, calls)).entries())
        synced = append(session, { role: 'tool', tool_call_id: calls[at].id, content });
    }
  }

  return (prompt) => turn(newSession('root'), prompt);
}
