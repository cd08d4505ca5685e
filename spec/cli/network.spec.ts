// The build changes the HTTP client, so these use the built CLI.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { inWorkspace } from '../support/workspace.ts';

const REPLY = 'data: {"choices":[{"delta":{"content":"done"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n';

/** Makes a certificate that is its own authority, and adds it to those that the workspace trusts. */
function certify(w, name) {
  const key = join(w.base, 'key.pem');
  const kind = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' ');
  const named = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  const cert = execFileSync('openssl', [...kind, ...named, '-keyout', key], { encoding: 'utf8', stdio: 'pipe' });
  w.write('trusted.pem', (w.read('trusted.pem') ?? '') + cert);
  return { cert, key: readFileSync(key) };
}

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

function ask(w, provider, env = {}) {
  w.configure({ providers: { mock: { context_window: 128_000, ...provider } } });
  return w.start(['ask', '--timeout', '20s', 'hello'], { env }).ended;
}

for (const scheme of ['http', 'https'])
  for (const proxyScheme of ['http', 'https'])
    test(
      `an ${scheme} server is reached through an ${proxyScheme} proxy`,
      inWorkspace({}, async (w) => {
        const seen = [];
        const note = ({ method, url, headers }) => seen.push([method, url, headers['proxy-authorization']]);
        const answer = (request, response) => note(request) && response.end(REPLY);
        const server = await portOf(https.createServer(certify(w, 'model.invalid'), answer));
        const proxy = { http, https }[proxyScheme].createServer(certify(w, 'localhost'), answer);
        proxy.on('connect', (request, socket) => {
          note(request);
          socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
          socket.pipe(connect(server, '127.0.0.1').on('error', () => {})).pipe(socket);
        });
        const { stdout, stderr } = await ask(
          w,
          { base_url: `${scheme}://model.invalid/v1`, headers: { 'Proxy-Authorization': 'Bearer own' } },
          {
            [`${scheme.toUpperCase()}_PROXY`]: `${proxyScheme}://a:b@localhost:${await portOf(proxy)}`,
            NODE_EXTRA_CA_CERTS: join(w.root, 'trusted.pem'),
          },
        );
        assert.is(stdout, 'done\n', stderr);
        const expected = {
          http: [['POST', 'http://model.invalid/v1/chat/completions', 'Bearer own']],
          https: [
            ['CONNECT', 'model.invalid:443', `Basic ${btoa('a:b')}`],
            ['POST', '/v1/chat/completions', 'Bearer own'],
          ],
        };
        assert.equal(seen, expected[scheme]);
      }),
    );

test(
  'a proxy whose certificate is not trusted is named',
  inWorkspace({}, async (w) => {
    const HTTPS_PROXY = `https://localhost:${await portOf(https.createServer(certify(w, 'localhost')))}`;
    const { stderr } = await ask(w, { base_url: 'https://model.invalid/v1' }, { HTTPS_PROXY });
    assert.match(stderr, 'the proxy in HTTPS_PROXY, is not trusted');
  }),
);

test(
  'a `100 Continue` that was not asked for is passed over',
  inWorkspace({}, async (w) => {
    const server = http.createServer((_, response) => response.writeContinue(() => response.end(REPLY)));
    assert.is((await ask(w, { base_url: `http://127.0.0.1:${await portOf(server)}` })).stdout, 'done\n');
  }),
);

test.run();
