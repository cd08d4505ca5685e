import { test } from 'uvu';
import * as assert from 'uvu/assert';
import {
  BUILT_IN_PROVIDERS,
  defaultModel,
  describeModel,
  findKey,
  findProvider,
  keyVariables,
  listModels,
  loadCost,
} from '../../../lib/providers/catalog.ts';

const local = { base_url: 'http://127.0.0.1:1/v1/', api_key_env: 'LOCAL_KEY', models: { qwen: {} } };
const dollars = async (model, input, output, cache_read = 0, cache_write = 0) =>
  Number((await loadCost(model))({ input, output, cache_read, cache_write }).toFixed(6));

test('a malformed ref or an unknown provider describes nothing', async () => {
  for (const ref of ['', 'gpt-5', 'openai/', '/m', 'nobody/m', 'constructor/m', 'openai/a b']) {
    assert.is(await describeModel(ref, {}), undefined, ref);
  }
});

test('every default model is listed, with a price', async () => {
  for (const { name, keyVariable } of Object.values(BUILT_IN_PROVIDERS).filter((p) => p.defaultModel)) {
    const ref = defaultModel({}, { [keyVariable]: 'k' });
    const models = await listModels(name, {});
    assert.ok(
      (await dollars(
        models.find((model) => model.ref === ref),
        1000,
        10,
        100,
        100,
      )) > 0,
      ref,
    );
    assert.equal(
      models.filter((model) => model.unlisted || /embedding|tts/.test(model.id)).map(({ id }) => id),
      [],
    );
  }
  assert.is(defaultModel({ local }, { LOCAL_KEY: 'k', OPENAI_API_KEY: ' ' }), 'local/qwen');
  assert.is(defaultModel({ local }, {}), undefined);
});

test('an alternate key variable counts, unless settings name their own', () => {
  const env = { GOOGLE_GENERATIVE_AI_API_KEY: 'k' };
  const providers = { local, google: { api_key_env: 'MINE' } };
  assert.is(findKey(findProvider('google', {}), env), 'k');
  assert.is(findKey(findProvider('google', providers), env), undefined);
  for (const name of ['MINE', 'LOCAL_KEY', 'GEMINI_API_KEY', ...Object.keys(env)])
    assert.ok(keyVariables(providers).includes(name));
});

test('published prices include the cache and long prompts', async () => {
  const model = await describeModel('anthropic/claude-sonnet-4-5', {});
  assert.is(await dollars(model, 100_000, 1000, 50_000, 10_000), 0.1875);
  assert.is(await dollars(model, 300_000, 0), 1.8);
});

test('a current model has the same limits under its dated name, which only the price list knows', async () => {
  const limitsOf = async (id) => {
    const { window, maxOutput } = await describeModel(`anthropic/${id}`, {});
    return [window, maxOutput];
  };
  for (const id of ['claude-haiku-4-5', 'claude-haiku-4-5-20251001'])
    assert.equal(await limitsOf(id), [200_000, 50_000]);
});

test('a window leaves out what OpenAI reserves for output', async () => {
  assert.is((await describeModel('openai/gpt-5', {})).window, 272_000);
});

test("a model's settings beat its provider's, which beat the catalogue", async () => {
  const providers = {
    openai: { context_window: 9000, price: { input: 2, output: 4 }, models: { mine: { context_window: 8000 } } },
  };
  const [mine, known, typo] = await Promise.all(
    ['mine', 'gpt-5', 'nothing'].map((id) => describeModel(`openai/${id}`, providers)),
  );
  assert.equal([mine.window, mine.maxOutput, mine.unlisted], [8000, 2000, false]);
  assert.equal([known.window, await dollars(known, 1e6, 1e6, 5e5), typo.unlisted], [9000, 6, true]);
});

test('a custom provider has no price, and Ollama is free and small', async () => {
  const [custom] = await listModels('local', { local });
  assert.equal(
    [custom.ref, await loadCost(custom), custom.provider.baseUrl],
    ['local/qwen', undefined, 'http://127.0.0.1:1/v1'],
  );
  const ollama = await describeModel('ollama/qwen3:8b', {});
  assert.equal([ollama.window, await dollars(ollama, 1000, 1000), ollama.unlisted], [4096, 0, false]);
});

test.run();
