// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables in this way.
import { inspect } from 'node:util';
import { test } from 'uvu';
import { equal, is, match, not, throws } from 'uvu/assert';
import {
  defaultModel,
  describeModel,
  findKey,
  findProvider,
  isLocal,
  keyAdvice,
  loadCost,
  secretsOf,
  setUpProblem,
} from '../../../lib/providers/catalog.ts';
import { checkSettings } from '../../../lib/settings/files.ts';
import { settingsFile } from '../../../lib/settings/schema.ts';

const base_url = 'https://gateway.example/team/v1';
const logins = { mine: { key: 'stored-key-123', base_url } };

test('an address keeps its query, and loses only the slashes that end its path', () => {
  for (const [given, kept] of [
    [`${base_url}/?api-version=1&to=/a/`, `${base_url}?api-version=1&to=/a/`],
    [`${base_url}//`, base_url],
  ])
    is(findProvider('mine', { mine: { base_url: given } }).baseUrl, kept);
});

test('a stored key goes only to its own provider, host, port and path, and is never printed', () => {
  const at = (url, name = 'mine') => findProvider(name, { [name]: { base_url: url } }, {}, logins);
  for (const same of [base_url, `${base_url}/?v=2`, 'https://GATEWAY.example:443/team/v1'])
    is(findKey(at(same), {}), 'stored-key-123', same);
  for (const other of [
    'http://gateway.example/team/v1',
    'https://gateway.example:8443/team/v1',
    'https://gateway.example/other/v1',
    'https://gateway.example.org/team/v1',
    `${base_url}/../../other/v1`,
  ]) {
    is(findKey(at(other), {}), undefined, other);
    match(keyAdvice(at(other), {}), `stored key is for ${base_url}`);
  }
  is(findKey(at(base_url, 'theirs'), {}), undefined);
  not.match(inspect(at(base_url)) + JSON.stringify(at(base_url)), 'stored-key');
});

test("any provider's key in the environment picks the default model before a stored one does", () => {
  const stored = { anthropic: { key: 'k', base_url: 'https://api.anthropic.com/v1' } };
  match(defaultModel({}, {}, stored), /^anthropic\//);
  match(defaultModel({}, { MISTRAL_API_KEY: 'k' }, stored), /^mistral\//);
  is(defaultModel({}, { LLAMA_API_KEY: 'k', LM_API_TOKEN: 'k' }), undefined);
});

test('Azure is found from its variables, its settings or its login, and otherwise says what it needs', () => {
  const api = 'https://acme.openai.azure.com/openai/v1';
  const address = (env, providers = {}, stored = {}) => findProvider('azure', providers, env, stored).baseUrl;
  for (const path of ['', '/', '/openai', '/openai/v1/', '/openai/deployments/x/chat/completions?api-version=1'])
    is(address({ AZURE_OPENAI_ENDPOINT: `https://acme.openai.azure.com${path}` }), api, path);
  is(address({ AZURE_OPENAI_ENDPOINT: 'https://openai/' }), 'https://openai/openai/v1');
  is(address({ AZURE_RESOURCE_NAME: 'acme' }), api);
  is(address({ AZURE_RESOURCE_NAME: 'other' }, { azure: { base_url: 'https://acme.openai.azure.com/' } }), api);
  is(address({}, {}, { azure: { key: 'k', base_url: api } }), api);
  match(setUpProblem(findProvider('azure', {}), { AZURE_API_KEY: 'k' }, 'go on'), 'AZURE_OPENAI_ENDPOINT');

  const dated = 'https://acme.openai.azure.com/openai/deployments/x?api-version=2024-10-21';
  const { baseUrl, protocol } = findProvider('azure', { azure: { base_url: dated } });
  equal([baseUrl, protocol], [dated, 'openai-chat']);
  is(defaultModel({}, { AZURE_OPENAI_API_KEY: 'k', AZURE_OPENAI_DEPLOYMENT: 'prod' }), 'azure/prod');
});

test('a deployment has the window and price of its base_model, and with none has no price', async () => {
  const providers = { azure: { models: { prod: { base_model: 'gpt-5' } } } };
  const [named, bare, real] = await Promise.all(
    ['azure/prod', 'azure/other', 'openai/gpt-5'].map((ref) => describeModel(ref, providers)),
  );
  const tokens = { input: 1000, output: 1000, cache_read: 0, cache_write: 0 };
  const [namedCost, bareCost, realCost] = await Promise.all([named, bare, real].map(loadCost));
  equal([named.id, named.window, namedCost(tokens), bareCost], ['prod', real.window, realCost(tokens), undefined]);
});

test('headers are filled from variables, and those that hold secrets are known', () => {
  const headers = {
    'X-Title': 'My own project',
    'X-Team': '${TEAM}',
    'X-User': '${USER}',
    'X-Optional': '${UNSET:-}',
    'Helicone-Auth': 'Bearer literal-secret',
  };
  const providers = { mine: { base_url: `${base_url}?code=a%2Fb&v=1`, headers } };
  const env = { TEAM: 'team-secret\n', USER: 'someone' };
  const provider = findProvider('mine', providers, env);
  equal(provider.headers, {
    'x-title': 'My own project',
    'x-team': 'team-secret',
    'x-user': 'someone',
    'helicone-auth': 'Bearer literal-secret',
  });
  equal(secretsOf(provider, env), ['team-secret', 'literal-secret', 'a/b', 'a%2Fb']);
  const problem = (given) => setUpProblem(findProvider('mine', providers, given), given, 'go on');
  match(problem({ USER: 'x' }), /TEAM to be set.*providers\.mine\.headers/);
  match(problem({ ...env, TEAM: 'a\r\nX-Other: b' }), 'x-team a line break');
});

test('ANTHROPIC_WORKSPACE_ID gives its header, unless settings give one', () => {
  const sent = (env, headers?) => findProvider('anthropic', { anthropic: { headers } }, env).headers;
  is(sent({}), undefined);
  equal(sent({ ANTHROPIC_WORKSPACE_ID: 'w1' }), { 'anthropic-workspace-id': 'w1' });
  equal(sent({ ANTHROPIC_WORKSPACE_ID: 'w1' }, { 'Anthropic-Workspace-Id': 'w2' }), { 'anthropic-workspace-id': 'w2' });
});

test('a header that cannot be sent is refused in settings, and its value is not shown', () => {
  for (const headers of [
    { 'X-A:': 'secret' },
    { 'Content-Length': '1' },
    { a: 'secret\nb' },
    { a: 'sécret' },
    { a: [] },
  ])
    throws(
      () => checkSettings('file', { providers: { mine: { headers } } }, settingsFile),
      ({ message }) => message.includes('providers.mine.headers') && !message.includes('cret'),
    );
});

test('a server is local by its address, and a public name that only looks private is not', () => {
  const local = (host) => isLocal({ name: 'mine', baseUrl: `http://${host}:1/v1` });
  for (const host of ['localhost', '127.0.0.1', '[::1]', '192.168.1.2', '172.20.0.1', 'gpu', 'box.local'])
    is(local(host), true, host);
  for (const host of ['api.example.com', '172.32.0.1', '10.0.0.1.example.com', '100.1.1.1', 'local.example'])
    is(local(host), false, host);
});

test("a key that is exported beside a gateway's address goes there, and no other key does", () => {
  const env = { ANTHROPIC_API_KEY: 'k', ANTHROPIC_BASE_URL: 'https://gw.example/' };
  const addressOf = (...args) => findProvider('anthropic', ...args).baseUrl;
  for (const ANTHROPIC_BASE_URL of ['https://gw.example/', 'https://gw.example/v1'])
    is(addressOf({}, { ...env, ANTHROPIC_BASE_URL }), 'https://gw.example/v1');
  is(addressOf({ anthropic: { base_url: 'https://mine.example' } }, env), 'https://mine.example');
  is(addressOf({ anthropic: { api_key_env: 'OTHER' } }, env), addressOf({}));
  is(addressOf({}, { ...env, ANTHROPIC_API_KEY: undefined }), addressOf({}));
  match(findProvider('openai', {}, { OPENAI_API_KEY: 'k', OPENAI_BASE_URL: 'gw' }).lacks, 'OPENAI_BASE_URL');
});

test.run();
