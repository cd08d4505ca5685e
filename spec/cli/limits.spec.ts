import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { spent } from '../../lib/records/usage.ts';
import { never, subagent, until } from '../support/workspace.ts';
import { calls, sharedWorkspace } from './scenes.ts';

const spec = sharedWorkspace(test, { provider: { price: { input: 2, output: 10 } } });
const create = (prompt) => subagent({ create: { name: prompt, prompt } });
const look = subagent({ inspect: {} });

spec(
  "a model that spawns five children in every session stops at the tree's limits, with typed refusals",
  async (w) => {
    w.play({ breed: [calls(...Array(5).fill(create('breed')))], dig: [calls(create('dig'))] });
    for (const [task, size, limit] of [
      ['breed', 65, 'max_children'],
      ['dig', 4, 'max_depth'],
    ]) {
      const { ok, session_id: id } = await w.json('ask', task);
      const tree = await w.client.request('tree', { id });
      assert.equal([ok, tree.length], [true, size]);
      const { error_code, message } = JSON.parse((await w.outputs(tree.at(-1).id))[0]);
      assert.equal([error_code, message.includes(`limits.${limit}`)], ['limit_exceeded', true]);
    }
  },
);

spec("max_requests interrupts a tree, and only a person's resume starts the count again", async (w) => {
  w.configure({ limits: { max_requests: 3 } });
  w.play({ loop: Array(5).fill(calls(look)) });
  await w.create('lead');
  assert.is(await w.outcome('create', 'looper', 'loop', '--parent', 'lead', '--wait'), '3 interrupted');
  await w.call({ lifecycle: { id: 'looper', action: 'resume' } }, 'lead');
  assert.equal([(await w.settled('looper')).session.reason, w.requestsOf('loop').length], ['limit', 3]);
  await w.brood('resume', 'lead');
  assert.is((await w.settled('looper')).result.text, 'loop: done');
  w.configure();
});

spec('ten parallel children stay within one budget across a crash, and go on once it is raised', async (w) => {
  const budget = 250_000;
  let billed = 0;
  let crashed = false;
  let raised = false;
  // Every request is billed for all that it may use, even if its reply is lost.
  const greedy = (request) => {
    const usage = { input: Math.ceil(request.raw.length / 4), output: request.maxOutput };
    billed += usage.input + usage.output;
    if (!crashed && w.requestsOf('spend').length > 5) return never();
    return raised ? { text: 'spent' } : { calls: [look], usage };
  };
  w.play({ spend: Array(200).fill(greedy) });
  const id = await w.create('capped', { budget: { tokens: budget } });
  for (let n = 0; n < 10; n++) await w.create(`spender${n}`, { parent_id: id, prompt: 'spend' });
  await until(() => w.requestsOf('spend').length > 5);
  await w.kill();
  crashed = true;
  const { session, interrupted } = await w.settled(id);
  assert.equal(
    interrupted.map(({ reason }) => reason),
    Array(10).fill('budget'),
  );
  assert.ok(billed <= budget, `billed ${billed}`);
  assert.ok(spent(session.subtree_usage).tokens > 0.9 * budget, 'it stopped early');
  assert.ok(session.subtree_usage.unconfirmed_tokens > 0);

  raised = true;
  await w.brood('configure', id, '--budget-usd', '100');
  await w.brood('resume', id);
  assert.equal((await w.settled(id)).interrupted, []);
});

spec(
  "a hosted model is charged its published price, also as a supervisor's first request under a budget",
  async (w) => {
    w.configure({ providers: { anthropic: w.server.provider('anthropic', { context_window: undefined }) } });
    w.script = () => ({ text: 'done', usage: { input: 1000, output: 100 } });
    for (const id of ['claude-haiku-4-5', 'claude-haiku-4-5-20251001']) {
      const ask = async (...flags) => {
        await w.brood('stop');
        return w.json('ask', 'hello', '--model', `anthropic/${id}`, ...flags);
      };
      assert.is((await ask()).usage.usd.toFixed(6), '0.001500', id);
      assert.is((await ask('--budget-usd', '1')).usage.usd.toFixed(6), '0.001500', id);
      const { status, usage } = await ask('--budget-usd', '0.001');
      assert.equal([status, usage.requests], ['interrupted', 0], id);
    }
  },
);

test.run();
