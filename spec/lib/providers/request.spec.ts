import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { PROTOCOLS } from '../../../lib/providers/exchange.ts';
import { preload } from '../../../lib/providers/request.ts';
import { answered, askAt, callsOf, KEY, TWO_CALLS, user, withServer } from './rig.ts';

const inputsOf = (reply) => callsOf(reply).map(({ tool, input }) => ({ name: tool, args: JSON.parse(input) }));

for (const protocol of PROTOCOLS) {
  const spec = (title, script, use, options?) =>
    test(`${protocol}: ${title}`, () => withServer(protocol, script, use, options));

  spec(
    'text streams, and usage is counted',
    [{ text: 'Grüß 🐣 dich', usage: { input: 100, output: 7, cached: 60 } }],
    async (ask, server) => {
      await preload(protocol);
      const deltas = [];
      const reply = await ask({ onText: (delta) => deltas.push(delta) });
      assert.equal([reply.finish, reply.parts.map(({ text }) => text)], ['stop', ['Grüß 🐣 dich']]);
      assert.is(deltas.join(''), 'Grüß 🐣 dich');
      assert.equal(reply.tokens, { input: 100, output: 7, cache_read: 60, cache_write: 0 });
      assert.equal(
        server.requests.map((r) => [r.system, r.tools, r.maxOutput]),
        [['Be brief.', ['read'], 8000]],
      );
    },
  );

  spec('thinking streams apart from the text', [{ reasoning: 'Let me see.', text: 'Yes.' }], async (ask) => {
    const [text, thinking] = [[], []];
    await ask({ onText: (delta) => text.push(delta), onThinking: (delta) => thinking.push(delta) });
    assert.equal([thinking.join(''), text.join('')], ['Let me see.', 'Yes.']);
  });

  spec('calls, results and notes arrive in order', [{ text: 'Looking', calls: TWO_CALLS }], async (ask, server) => {
    const reply = await ask();
    assert.equal(inputsOf(reply), TWO_CALLS);
    await ask({ messages: [user('Hello'), ...answered(reply), user('one'), user('two'), user('three')] });
    assert.equal(server.rejected, []);
    assert.equal(
      server.requests[1].messages.map(({ text }) => text),
      ['Hello', 'Looking', 'result of call_1_0', 'result of call_1_1', 'one', 'two', 'three'],
    );
  });

  spec(
    'signed reasoning returns only to the model that wrote it',
    [{ reasoning: 'Hmm, so', calls: TWO_CALLS }],
    async (ask, server) => {
      const messages = [user('Hello'), ...answered(await ask())];
      for (const ref of ['test/m', 'test/gemini-3-flash', 'test/m']) await ask({ ref, messages });
      assert.equal(server.rejected, []);
      assert.equal(
        server.requests.slice(1).map((r) => r.messages[1].reasoning),
        ['Hmm, so', undefined, 'Hmm, so'],
      );
    },
  );

  spec(
    'reasoning that the server no longer honours is left out from then on',
    [{ reasoning: 'Hmm', calls: TWO_CALLS }],
    async (ask, server) => {
      const messages = [user('Hello'), ...answered(await ask({ ref: 'test/old' }))];
      assert.ok((await ask({ messages })).ok);
      assert.ok((await ask({ messages })).ok);
      assert.is(server.rejected.length, 1);
    },
  );

  spec('an untidy transcript is accepted', [{ text: 'ok' }], async (ask, server) => {
    const inputs = ['{"path": "a', '', '[1]', '{"\\ud83d":"\\\\ud83d \\udc00"}'];
    const calls = inputs.map((input, n) => ({
      type: 'call',
      id: `fn.read:${'x'.repeat(70)}${n}`,
      tool: 'no such.tool',
      input,
    }));
    const assistant = (...parts) => ({ role: 'assistant', model: 'test/m', parts });
    const messages = [
      assistant({ type: 'text', text: 'first' }),
      user(''),
      assistant(),
      user('half \ud83d'),
      assistant({ type: 'reasoning', text: 'only thought' }),
      user(' '),
      assistant({ type: 'text', text: '\n' }, ...calls),
      ...calls.map(({ id, tool }) => ({ role: 'tool', id, tool, text: '', failed: true })),
      assistant({ type: 'text', text: 'last \udc00' }),
    ];
    for (const system of ['', '\ud83d']) await ask({ messages, tools: [], system });
    assert.equal(server.rejected, []);
    assert.equal(
      server.requests[0].messages.flatMap(({ calls = [] }) => calls.map(({ args }) => args)),
      [{}, {}, {}, { '\ufffd': '\\ud83d \ufffd' }],
    );
  });

  for (const oddity of [
    { quirk: 'no-index' },
    { quirk: 'zero-index' },
    { quirk: 'no-id' },
    { quirk: 'same-id' },
    { finish: 'stop' },
  ]) {
    spec(
      `calls stay whole and separate with ${Object.values(oddity)}`,
      [{ calls: TWO_CALLS, ...oddity }],
      async (ask) => {
        assert.equal(inputsOf(await ask()), TWO_CALLS);
      },
    );
  }

  spec('a call cut by the output cap is never made whole', [{ calls: TWO_CALLS, finish: 'length' }], async (ask) => {
    const reply = await ask();
    assert.is(reply.finish, 'length');
    assert.equal(
      callsOf(reply).map(({ input }) => input),
      protocol === 'google' ? ['{"path":"a"}'] : ['{"path":"a"}', '{"path'],
    );
  });

  spec(
    'a refusal is told apart, with its reason on one line',
    [{ finish: 'refusal' }, { finish: 'refusal', reason: 'It could\ndo harm.' }],
    async (ask) => {
      assert.is((await ask()).finish, 'refusal');
      const { finish, reason } = await ask();
      assert.is(finish, 'refusal');
      assert.match(reason, 'It could do harm.');
    },
  );

  spec('an empty reply is a reply with no parts', [{}], async (ask) => {
    const { ok, finish, parts } = await ask();
    assert.equal([ok, finish, parts], [true, 'stop', []]);
  });

  spec(
    "a base URL's query stays after the path, and a provider's headers are sent and never shown",
    [{ text: 'ok' }, { status: 400, message: 'No such token as secret-of-the-header' }],
    async (_ask, server) => {
      const headers = { 'X-Token': 'secret-of-the-header', 'anthropic-beta': 'mine' };
      const settings = server.provider(protocol, { base_url: `${server.url}/?api-version=1`, headers });
      assert.ok((await askAt(settings, { ref: 'test/claude-sonnet-5-5' })).ok);
      const [sent] = server.requests;
      assert.match(sent.url, /^\/v1\/\w[^?]+\?api-version=1(&alt=sse)?$/);
      assert.is(sent.headers['x-token'], 'secret-of-the-header');
      assert.match(sent.headers['anthropic-beta'], protocol === 'anthropic' ? /^thinking.*,mine$/ : /^mine$/);
      assert.not.match((await askAt(settings)).message, 'secret-of');
    },
  );

  for (const [fault, words] of [
    ['drop', /broke off/],
    ['cut', /broke off|without a finish/],
    ['error', /overloaded/],
  ]) {
    spec(
      `a stream that ends with "${fault}" fails and keeps its text`,
      [{ text: 'So far', calls: TWO_CALLS, fault }],
      async (ask) => {
        const { kind, partial, message } = await ask();
        assert.equal([kind, partial], ['transient', 'So far']);
        assert.match(message, words);
      },
    );
  }

  spec('a silent stream fails', [{ fault: 'silence' }], async (ask) => {
    const { kind, message } = await ask({ silenceMs: 100 });
    assert.is(kind, 'transient');
    assert.match(message, 'sent nothing');
  });

  spec(
    'an error that opens a stream is read for its meaning',
    [{ fault: 'error', message: 'prompt is too long' }],
    async (ask) => {
      assert.is((await ask()).kind, 'too_long');
    },
  );

  spec('an abort throws and hangs up', [{ text: 'So far', fault: 'silence' }], async (ask, server) => {
    const controller = new AbortController();
    const thrown = await ask({ signal: controller.signal, onText: () => controller.abort() }).catch((error) => error);
    assert.is(thrown, controller.signal.reason);
    await server.requests[0].closed;
  });

  spec('a prompt over the window is too long', [{}], async (ask) => assert.is((await ask()).kind, 'too_long'), {
    contextWindow: 10,
  });

  spec('a bad key is named by its variable and never shown', [{}], async (ask, server) => {
    for (const SCRIPTED_KEY of ['wrong-key-5678', undefined, 'two\nlines']) {
      const { kind, message, partial } = await ask({ env: { SCRIPTED_KEY } });
      assert.equal([kind, partial], ['rejected', undefined]);
      assert.match(message, 'SCRIPTED_KEY');
      assert.not.match(message, /wrong-key|lines/);
    }
    assert.is(server.requests.length, 0);
    assert.ok((await ask({ env: { SCRIPTED_KEY: `${KEY}\r\n` } })).ok);
  });

  spec('an unknown model is named', [{ status: 404 }], async (ask) => {
    const { kind, message } = await ask({ ref: 'test/typo-9' });
    assert.is(kind, 'rejected');
    assert.match(message, 'no model typo-9');
  });

  spec('a page in place of a stream points to the settings', [{ status: 200, body: '<html>' }], async (ask) => {
    const { kind, message } = await ask();
    assert.is(kind, 'rejected');
    assert.match(message, 'base_url');
  });

  spec(
    'a keyless provider gets no key from the process',
    [{ text: 'ok' }],
    async (_ask, server) => {
      const before = process.env;
      const stray = 'from-the-process';
      process.env = { ...before, OPENAI_API_KEY: stray, ANTHROPIC_API_KEY: stray, GOOGLE_GENERATIVE_AI_API_KEY: stray };
      const reply = await askAt({ protocol, base_url: server.url }).finally(() => {
        process.env = before;
      });
      assert.ok(reply.ok);
      assert.is(server.requests[0].key, undefined);
    },
    { key: undefined },
  );
}

for (const [protocol, reply] of [
  ['google', { finish: 'malformed_call', reason: 'print(read(' }],
  ['anthropic', { finish: 'malformed_call' }],
  ['openai-chat', { finish: 'malformed_call' }],
  ['openai-chat', { status: 400, body: '{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}' }],
  ['openai-responses', { text: 'Looking', fault: 'error', message: 'Failed to parse input at pos 7' }],
]) {
  test(`${protocol}: a call that the server could not read is a reply that says so (${Object.keys(reply)})`, () =>
    withServer(protocol, [reply], async (ask, server) => {
      const { ok, finish, reason } = await ask();
      assert.equal([ok, finish, server.requests.length], [true, 'malformed_call', 1]);
      assert.match(reason, /MALFORMED_FUNCTION_CALL|failed/i);
    }));
}

const CHUNK = `data: ${JSON.stringify({ choices: [{ delta: { content: 'ok' } }] })}\n\n`;
const askStream = (protocol, body) => withServer(protocol, [{ status: 200, body }], (ask) => ask());

test('keep-alive events and a padded end mark do not fail a reply, but a damaged event does', async () => {
  const asides = 'event: ping\ndata: ping\n\ndata: null\n\n';
  const { finish, parts } = await askStream('openai-chat', `${asides}${CHUNK}${asides}data: [DONE] \n\n`);
  assert.equal([finish, parts], ['stop', [{ type: 'text', text: 'ok' }]]);
  assert.is((await askStream('openai-chat', `${CHUNK}data: {"choi\n\n${CHUNK}data: [DONE]\n\n`)).kind, 'transient');
});

test("an event named error fails the reply in the server's words, whatever its form", async () => {
  for (const protocol of PROTOCOLS)
    for (const data of ['{"message":"no upstream"}', 'no upstream']) {
      const { message } = await askStream(protocol, `${CHUNK}event: error\ndata: ${data}\n\ndata: [DONE]\n\n`);
      assert.match(message, '(no upstream)');
    }
});

test.run();
