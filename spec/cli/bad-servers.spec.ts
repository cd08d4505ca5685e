import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { inWorkspace, KEY, never, outputsOf, shell, stepOf, subagent, taskOf, until } from '../support/workspace.ts';

const settings = { permission_mode: 'yolo' };
const run = (w, prompt, fields = {}) => w.call({ create: { prompt, wait: true, ...fields } });
const append = (text) => shell(`echo ${text} >> effects`);

test(
  'calls with no index, one index, no id or one id, or before a `stop`, each run once under an id of their own',
  inWorkspace({ settings }, async (w) => {
    w.script = (request) => {
      const [task, step] = [taskOf(request), stepOf(request)];
      const calls = [append(`${task}-${step}a`), append(`${task}-${step}b`)];
      return step === 2 ? { text: 'done' } : task === 'stop' ? { calls, finish: 'stop' } : { calls, quirk: task };
    };
    for (const quirk of ['no-index', 'zero-index', 'no-id', 'same-id', 'stop']) {
      w.write('effects', '');
      assert.is((await run(w, quirk)).result, 'done');
      assert.is(w.read('effects'), ['0a', '0b', '1a', '1b'].map((call) => `${quirk}-${call}\n`).join(''));
    }
  }),
);

test(
  'a call cut off at the output limit does not run, and the model is told',
  inWorkspace({ settings }, async (w) => {
    w.script = (request) =>
      stepOf(request) === 0 ? { calls: [append('cut')], finish: 'length' } : { text: outputsOf(request)[0] };
    assert.match((await run(w, 'go')).result, 'output limit');
    assert.is(w.read('effects'), undefined);
  }),
);

test(
  'nothing runs from a stream that fails, drops or goes silent; when retries run out the session can be resumed',
  inWorkspace({ settings: { ...settings, limits: { max_retries: 2, max_silence_ms: 1000 } } }, async (w) => {
    let mended = false;
    w.script = (request) => {
      const fault = taskOf(request);
      if (mended) return stepOf(request) === 0 ? { calls: [append(fault)] } : { text: 'done' };
      return fault === '500' ? { status: 500 } : { text: 'half a thought', calls: [append('never')], fault };
    };
    const faults = ['500', 'cut', 'drop', 'error', 'silence'];
    const answers = await Promise.all(faults.map((fault) => run(w, fault)));
    for (const [at, { status, reason }] of answers.entries()) {
      const [first, second, third, ...more] = w.server.requests.filter((request) => taskOf(request) === faults[at]);
      assert.equal([status, reason, more], ['interrupted', 'provider', []], faults[at]);
      assert.ok(second.at - first.at >= 490 && third.at - second.at >= 990, 'the retries back off');
    }
    assert.is(w.read('effects'), undefined);

    mended = true;
    w.configure(settings);
    for (const { child_id: id } of answers) {
      await w.call({ lifecycle: { id, action: 'resume' } });
      assert.is((await w.settled(id)).result.text, 'done');
    }
    assert.is(w.read('effects'), `${faults.join('\n')}\n`);
  }),
);

test(
  'signed reasoning goes back to its own model alone, also after a kill',
  inWorkspace({ settings }, async (w) => {
    const protocols = ['anthropic', 'google', 'openai-responses', 'openai-chat'];
    w.configure({
      ...settings,
      providers: Object.fromEntries(protocols.map((name) => [`p-${name}`, w.server.provider(name)])),
    });
    const script = ({ last, model }) =>
      last.role === 'tool'
        ? { text: 'done' }
        : { reasoning: `thought of ${model}`, calls: [{ name: 'glob', args: { pattern: '*' } }] };
    w.script = (request) => (request.last.role === 'tool' ? never() : script(request));
    const models = [
      'p-anthropic/claude-sonnet-4-5',
      'p-google/gemini-3-pro',
      'p-openai-responses/gpt-5',
      'p-openai-chat/thinker',
    ];
    const ids = await Promise.all(
      models.map((model, at) => w.create(`s${at}`, { model, effort: 'high', prompt: 'go' })),
    );
    await until(() => w.server.requests.length === 2 * models.length);
    await w.kill();
    w.script = script;
    for (const id of ids) assert.is((await w.settled(id)).result.text, 'done');
    const returned = ({ messages }) => messages.flatMap(({ reasoning }) => reasoning || []);
    for (const request of w.server.requests.slice(-models.length))
      assert.equal(returned(request), [`thought of ${request.model}`], request.protocol);

    const [id] = ids;
    for (const model of ['p-anthropic/claude-opus-4-5', ...models.slice(1), models[0]]) {
      await w.call({ configure: { id, model } });
      assert.is((await w.call({ message: { send: { id, content: 'again', wait: true } } })).result, 'done');
      const request = w.server.requests.at(-1);
      assert.equal([...new Set(returned(request))], [`thought of ${request.model}`], model);
    }
  }),
);

test(
  'a context that the server calls too long is compacted once, and the turn goes on',
  inWorkspace({}, async (w) => {
    const tooLong = { status: 400, message: "This model's maximum context length is 4096 tokens." };
    w.script = (request) => {
      if (request.tools.length === 0) return { text: 'the summary' };
      if (
        request.last.role === 'tool' ||
        (request.raw.includes('hopeless task') && request.raw.includes('the summary'))
      )
        return tooLong;
      return request.raw.includes('the summary')
        ? { text: 'done' }
        : { calls: [{ name: 'glob', args: { pattern: '*' } }] };
    };
    assert.is((await run(w, 'the task')).result, 'done');
    assert.match(w.server.requests.at(-1).last.text, 'the task');
    assert.is(w.server.requests.splice(0).length, 4);

    const { status, reason } = await run(w, 'hopeless task');
    assert.equal([status, w.server.requests.length], ['failed', 4]);
    assert.match(reason, 'context_window');
  }),
);

test(
  'a wrong key or model is not retried, and the message names it',
  inWorkspace({}, async (w) => {
    for (const [status, named] of [
      [401, 'SCRIPTED_KEY'],
      [404, 'no model typo'],
    ]) {
      w.script = () => ({ status, message: `No, ${KEY}` });
      const { code, stderr } = await w.brood('ask', 'go', '--model', 'mock/typo');
      assert.equal([code, w.server.requests.splice(0).length], [1, 1]);
      assert.match(stderr, named);
      assert.not.match(stderr, KEY);
    }
  }),
);

test(
  'twenty children finish on a provider that takes two requests at once, sharing one pause',
  inWorkspace({}, async (w) => {
    let inFlight = 0;
    const turnedAway = [];
    w.script = async (request) => {
      if (taskOf(request) === 'lead') {
        const create = (_, n) => subagent({ create: { name: `c${n}`, prompt: `child ${n}` } });
        if (stepOf(request) === 0) return { calls: Array.from({ length: 20 }, create) };
        return { text: `${outputsOf(request).filter((text) => JSON.parse(text).status === 'completed').length}` };
      }
      if (inFlight === 2) {
        turnedAway.push(request);
        return { status: 429, headers: { 'retry-after': '1' } };
      }
      inFlight++;
      await until(() => turnedAway.length > 0);
      await new Promise((resolve) => setTimeout(resolve, 20));
      inFlight--;
      return { text: 'done' };
    };
    assert.is((await run(w, 'lead')).result, '20');
    // At most the 16 slots that were open at first, and a few tries at a third request later.
    assert.ok(turnedAway.length <= 20, `${turnedAway.length} requests were turned away`);
    for (const refused of turnedAway) {
      const retry = w.server.requests.find((next) => next.at > refused.at && taskOf(next) === taskOf(refused));
      assert.ok(retry.at - refused.at >= 990, 'a retry came before Retry-After');
    }
  }),
);

test(
  'an address without its /v1, or with https for a plain server, is named as the cause',
  inWorkspace({}, async (w) => {
    w.script = () => ({ status: 404, message: 'Not found' });
    for (const [base_url, advice] of [
      [w.server.url.replace('/v1', ''), 'usually ends in /v1'],
      [w.server.url.replace('http:', 'https:'), 'may need http://'],
    ]) {
      w.configure({ providers: { mock: w.server.provider('openai-chat', { base_url }) } });
      const { stderr } = await w.brood('ask', 'go');
      assert.match(stderr, advice);
    }
  }),
);

test(
  'the tree says that a turn has failed, until another has not',
  inWorkspace({}, async (w) => {
    w.script = () => ({ status: 404, message: 'No such model' });
    await w.brood('ask', 'go', '--name', 'lead');
    await w.brood('stop');
    assert.match((await w.brood('tree')).stdout, /lead +idle .*last turn failed: mock has no model/);
    w.script = () => ({ text: 'done' });
    await w.brood('ask', 'go', '--session', 'lead');
    assert.not.match((await w.brood('tree')).stdout, 'failed');
  }),
);

test(
  '`wait` tells of an interruption in one line',
  inWorkspace({ settings: { limits: { max_retries: 0 } } }, async (w) => {
    w.script = () => ({ status: 503 });
    await w.brood('ask', 'go', '--name', 'lead');
    assert.match((await w.brood('wait', 'lead')).stderr, /^\w+ is interrupted \(provider\).* goes on\.\n$/);
  }),
);

test.run();
