import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { proxyVariableFor } from '../../../lib/providers/proxy.ts';
import { askAt, KEY, withServer } from './rig.ts';

/** A server in front of the scripted one. `handle` is given a function that passes the request on. */
function withFront(handle, use) {
  return withServer('openai-chat', [{ text: 'ok' }], async (_ask, server) => {
    const front = createServer((incoming, response) =>
      handle(incoming, () => {
        const options = { method: 'POST', headers: incoming.headers };
        incoming.pipe(forward(`${server.url}/chat/completions`, options, (reply) => reply.pipe(response)));
      }),
    );
    await once(front.listen(0, '127.0.0.1'), 'listening');
    const ask = (base_url, env) =>
      askAt(server.provider('openai-chat', { base_url }), { env: { SCRIPTED_KEY: KEY, ...env } });
    try {
      await use(ask, `http://127.0.0.1:${front.address().port}`, front);
    } finally {
      front.close();
      front.closeAllConnections();
    }
  });
}

test('a connection is reused, and one that went stale is replaced', () => {
  const sockets = [];
  return withFront(
    ({ socket }, pass) => (sockets.push(socket) === 2 ? socket.destroy() : pass()),
    async (ask, url) => {
      assert.equal([(await ask(url)).ok, (await ask(url)).ok], [true, true]);
      assert.equal(
        sockets.map((socket) => socket === sockets[0]),
        [true, true, false],
      );
    },
  );
});

test('a server that hangs up is transient, and one that has gone is unreachable', () =>
  withFront(
    ({ socket }) => socket.destroy(),
    async (ask, url, front) => {
      assert.is((await ask(url)).kind, 'transient');
      await once(front.close(), 'close');
      const { kind, message, partial } = await ask(url);
      assert.equal([kind, partial], ['unreachable', undefined]);
      assert.match(message, url);
      assert.match((await ask(url.replace('http://', ''))).message, 'base_url must be');
    },
  ));

test('text that arrives in one read with an error is still passed on', async () => {
  const text = 'data: {"choices":[{"delta":{"content":"So far"}}]}\n\n';
  const server = createServer((_, response) => response.end(`${text}event: error\ndata: overloaded\n\n`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const deltas = [];
  const base_url = `http://127.0.0.1:${server.address().port}`;
  const { ok, partial } = await askAt({ base_url }, { onText: (delta) => deltas.push(delta) });
  server.close();
  assert.equal([ok, partial, deltas], [false, 'So far', ['So far']]);
});

test('a key never follows a redirect', () =>
  withServer('openai-chat', [{}], async (_ask, target) => {
    const moved = { status: 307, headers: { location: `${target.url}/chat/completions` } };
    const { kind, message } = await withServer('openai-chat', [moved], (ask) => ask());
    assert.equal([kind, target.requests], ['rejected', []]);
    assert.match(message, target.url);
  }));

test("requests go through the proxy in the request's environment", () => {
  const seen = [];
  return withFront(
    ({ url }, pass) => seen.push(url) && pass(),
    async (ask, url, front) => {
      front.on('connect', (incoming, socket) => {
        seen.push(incoming.url, incoming.headers.authorization);
        socket.end('HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n');
      });
      assert.ok((await ask('http://model.invalid/v1', { http_proxy: url })).ok);
      assert.match((await ask('https://model.invalid/v1', { HTTPS_PROXY: url })).message, 'proxy wants credentials');
      assert.equal(seen, ['http://model.invalid/v1/chat/completions', 'model.invalid:443', undefined]);
      assert.match(
        (await ask('https://model.invalid/v1', { HTTPS_PROXY: url.replace('http', 'socks5') })).message,
        'HTTPS_PROXY',
      );
    },
  );
});

test('a proxy that gives no tunnel is named as the cause', () =>
  withFront(
    () => {},
    async (ask, url, front) => {
      for (const [status, expected] of [
        [403, 'rejected'],
        [502, 'unreachable'],
        [103, 'unreachable'],
        [undefined, 'unreachable'],
      ]) {
        front.once('connect', (_, socket) => socket.end(status && `HTTP/1.1 ${status} No\r\n\r\n`));
        const { kind, message } = await ask('https://model.invalid/v1', { HTTPS_PROXY: url });
        assert.is(kind, expected);
        assert.match(message, new RegExp(`(?=.*${status ?? 'closed'}).*proxy in HTTPS_PROXY`));
      }
    },
  ));

test('of a header that a refusal repeats, the first value counts', () =>
  withServer('openai-chat', [{ status: 429, headers: { 'retry-after': ['7', '9'] } }], async (ask) =>
    assert.is((await ask()).retryAfterMs, 7000),
  ));

test('a name and a password in an address are sent as such, and those of a proxy only to it', () => {
  const basic = (text) => `Basic ${Buffer.from(text).toString('base64')}`;
  const seen = [];
  return withFront(
    ({ headers, socket }) => {
      seen.push([headers.authorization, headers['proxy-authorization']]);
      socket.end('HTTP/1.1 400 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n');
    },
    async (_ask, url) => {
      const as = (who) => url.replace('//', `//${who}@`);
      await askAt({ base_url: as('me:p%40ss') });
      await askAt({ base_url: as('me:100%') });
      await askAt({ base_url: 'http://model.invalid/v1' }, { env: { http_proxy: as('gate:p%40ss') } });
      assert.equal(seen, [
        [basic('me:p@ss'), undefined],
        [basic('me:100%'), undefined],
        [undefined, basic('gate:p@ss')],
      ]);
    },
  );
});

test('a header that cannot be sent is refused, and not tried again', () =>
  withFront(
    () => assert.unreachable(),
    async (_ask, base_url) => {
      const { kind, message } = await askAt({ base_url, headers: { 'x-team': 'a\r\nb: c' } });
      assert.is(kind, 'rejected');
      assert.match(message, 'x-team');
      const badHost = await askAt({ base_url, headers: { host: '[unclosed' } });
      assert.is(badHost.kind, 'rejected');
      assert.match(badHost.message, 'header host is not a valid');
    },
  ));

test('an abort while a proxy has not answered is prompt, and hangs up', () =>
  withFront(
    () => {},
    async (_ask, url, front) => {
      const controller = new AbortController();
      const asked = askAt(
        { base_url: 'https://model.invalid/v1' },
        { env: { HTTPS_PROXY: url }, signal: controller.signal },
      );
      const [, socket] = await once(front, 'connect');
      controller.abort();
      assert.is(await asked.catch((error) => error), controller.signal.reason);
      await once(socket.resume(), 'end');
      socket.destroy();
    },
  ));

test('loopback and the hosts in NO_PROXY are reached directly', () => {
  const env = { HTTPS_PROXY: 'proxy.invalid', NO_PROXY: '.a.invalid, B.invalid:8443' };
  const hosts = ['localhost', 'x.a.invalid', 'b.invalid:8443', 'b.invalid', 'xa.invalid'];
  assert.equal(
    hosts.filter((host) => proxyVariableFor(new URL(`https://${host}`), env)),
    ['b.invalid', 'xa.invalid'],
  );
});

test.run();
