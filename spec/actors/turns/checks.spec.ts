import * as assert from 'uvu/assert';
import { write } from '../../support/obedient.ts';
import { playbook } from '../../support/playbook.ts';
import { gate, outputsOf, subagent, until } from '../../support/workspace.ts';

const schema = {
  type: 'object',
  properties: { count: { type: 'integer' }, kind: { enum: ['a', 'b'] } },
  required: ['count'],
  additionalProperties: false,
};
const spec = playbook({
  settings: { permission_mode: 'auto' },
  files: {
    'schema.json': `\uFEFF${JSON.stringify(schema, null, 2).replaceAll('\n', '\r\n')}`,
    'test/a.test.js': 'old',
  },
});
const verdicts = async (run) =>
  (await run.events('check')).map(({ kind, attempt, state }) => `${kind} ${attempt} ${state}`);

spec(
  'an answer that misses its schema goes back with the errors, and the one that fits is the output',
  async ({ play }) => {
    const run = await play(
      [
        { text: 'Three.' },
        { text: '{"count":"3","kind":"c","x":1}' },
        { text: 'Here:\n```json\n{ "count": 3 }\n```\nDone.' },
      ],
      { schema },
    );
    const { result } = await run.ended();
    assert.equal(result, { status: 'completed', text: '{"count":3}', output: { count: 3 } });
    assert.match(run.requests[0].last.text, JSON.stringify(schema));
    assert.match(run.requests[1].last.text, 'not JSON');
    for (const error of ['/count must be integer', '["a","b"]', 'additional properties: "x"'])
      assert.match(run.requests[2].last.text, error);
  },
);

spec(
  'after max_attempts the result is failed and has no output, and a resume gets new attempts',
  async ({ w, play }) => {
    const replies = [{ text: '{}' }, { text: '{}' }, { text: '[]' }, { text: '{"count":1}' }];
    const run = await play(replies, { schema, max_attempts: 2, mode: 'one_off', wait: false });
    const { result } = await run.ended();
    assert.equal([result.status, result.text, 'output' in result, run.requests.length], ['failed', '{}', false, 2]);
    assert.match(result.reason, /2 attempts.*required property 'count'/s);
    await w.call({ lifecycle: { id: run.id, action: 'resume' } });
    assert.equal((await run.ended()).result.output, { count: 1 });
  },
);

spec('a schema that cannot be used is refused before anything is spent', async ({ w }) => {
  const before = w.server.requests.length;
  for (const bad of [{ type: 'text' }, { $ref: '#/$defs/gone' }, { pattern: '(' }]) {
    const answer = await w.call({ create: { prompt: 'x', schema: bad } });
    assert.is(answer.error_code, 'invalid_command', answer.message);
  }
  assert.is(w.server.requests.length, before);
});

spec("a parent's call is answered with the output, though it sent the schema as a string", async ({ play, script }) => {
  const child = script([{ text: '{"count":7}' }]);
  const create = { name: 'counter', prompt: child.cue, schema: JSON.stringify(schema) };
  const run = await play([{ calls: [subagent({ create })] }, { text: 'done' }]);
  await run.ended();
  const { output, result } = JSON.parse(outputsOf(run.requests[1])[0]);
  assert.equal([output, result], [{ count: 7 }, undefined]);
});

spec('until runs when the model says that it is done, and its failure goes back', async ({ play }) => {
  const run = await play([{ text: 'done' }, { calls: [write('made.txt', 'x')] }, { text: 'now done' }], {
    until: 'cat made.txt && touch checked.txt',
  });
  assert.equal((await run.ended()).result, { status: 'completed', text: 'now done', changed_tests: [] });
  assert.match(run.requests[1].last.text, /You are not done.*No such file/s);
  assert.equal(await verdicts(run), ['until 1 started', 'until 1 failed', 'until 2 started', 'until 2 passed']);
});

spec(
  'a command that keeps failing fails the result with its last output, and changed tests are named',
  async ({ play }) => {
    const calls = [
      write('test/b.test.js', 'new'),
      write('src/latest.js', 'code'),
      write('run.sh', 'echo "$RANDOM wrong"; exit 3'),
    ];
    const run = await play([{ calls }, { text: 'done' }], { until: 'bash run.sh', max_attempts: 3 });
    const { result } = await run.ended();
    assert.equal(
      [result.status, result.changed_tests, run.requests.length],
      ['failed', ['run.sh', 'test/b.test.js'], 4],
    );
    assert.ok(result.reason.endsWith((await run.events('check')).at(-1).text), result.reason);
  },
);

spec('a file that the command only requires is no test', async ({ play }) => {
  const calls = [write('cart.js', 'exports.total = 0;'), write('check.sh', 'exit 0')];
  const run = await play([{ calls }, { text: 'done' }], { until: `node -e 'require("./cart.js")' && (sh check.sh)` });
  assert.equal((await run.ended()).result.changed_tests, ['check.sh']);
});

spec("until has only the session's authority: it asks, and a denial ends the turn unchecked", async ({ w, play }) => {
  const run = await play([{ text: 'done' }], { until: 'touch asked.txt', permission_mode: 'ask' });
  const { id, summary } = await until(async () => (await w.client.request('approvals', {}))[0]);
  assert.is(summary, 'touch asked.txt');
  await w.brood('deny', id);
  const { result } = await run.ended();
  assert.equal([result.status, run.requests.length, w.read('asked.txt')], ['failed', 1, undefined]);
  assert.match(result.reason, 'unchecked');
});

spec('an answer given while children work is not judged until they have reported', async ({ play, script }) => {
  const held = gate();
  const child = script(() => held.opened.then(() => ({ text: 'four' })));
  const create = { name: 'slow', prompt: child.cue, wait: false };
  const run = await play([{ calls: [subagent({ create })] }, { text: 'Waiting.' }, { text: '{"count":4}' }], {
    schema,
    max_attempts: 1,
  });
  await until(async () => (await run.orders()).includes('awaitingSubtree'));
  held.open();
  assert.equal((await run.ended()).result.output, { count: 4 });
  assert.match(run.requests[2].last.text, 'four');
});

spec("a person's message reaches a turn that waits for its children, whose output it gets once", async (rig) => {
  const { w, play, script } = rig;
  const held = gate();
  const child = script(() => held.opened.then(() => ({ text: '{"count":9}' })));
  const create = { name: 'late', prompt: child.cue, wait: false, schema };
  const replies = [
    { calls: [subagent({ create })] },
    { text: 'Waiting.' },
    { text: 'Noted.' },
    { text: '{"count":9}' },
  ];
  const run = await play(replies, { schema, max_attempts: 1 });
  await until(async () => (await run.orders()).includes('awaitingSubtree'));
  await w.call({ message: { send: { id: run.id, content: 'Count the cats too.' } } });
  await until(() => run.requests[2]?.last.text.includes('cats'));
  held.open();
  assert.equal((await run.ended()).result.output, { count: 9 });
  assert.is(run.requests[3].last.text.match(/count/g).length, 1);
});

spec('until is refused before anything is spent where there would be no shell', async ({ w }) => {
  w.write('.claude/agents/reader.md', '---\nname: reader\ndescription: Reads\ntools: Read\n---\nRead.');
  for (const fields of [{ agent: 'reader' }, { without_tools: ['Bash'] }])
    assert.match((await w.call({ create: { prompt: 'x', until: 'true', ...fields } })).message, 'needs the shell');
});

spec('it is judged as it stands if they end without a word', async ({ w, play, script }) => {
  const child = script(() => gate().opened);
  const create = { name: 'mute', prompt: child.cue, wait: false };
  const run = await play([{ calls: [subagent({ create })] }, { text: '{"count":0}' }], { schema });
  await until(async () => (await run.orders()).includes('awaitingSubtree'));
  await w.call({ lifecycle: { id: 'mute', action: 'cancel' } });
  assert.equal([(await run.ended()).result.output, run.requests.length], [{ count: 0 }, 2]);
});

spec('the checks of ask hold for its prompt, and not for the talk that follows', async ({ w, script }) => {
  const { cue } = script([{ text: '{"count":2}' }, { text: 'plain words' }, { text: 'no' }, { text: '{"count":5}' }]);
  const first = await w.brood('ask', cue, '--schema', 'schema.json', '--json');
  const { session_id: id, output } = JSON.parse(first.stdout);
  assert.equal(output, { count: 2 });
  assert.is((await w.brood('ask', 'more', '--session', id)).stdout, 'plain words\n');
  assert.is((await w.brood('ask', 'again', '--session', id, '--schema', 'schema.json')).stdout, '{"count":5}\n');
  assert.match((await w.brood('ask', 'x', '--schema', 'missing.json')).stderr, 'missing.json is not a file');
});

spec('a command that a kill cuts off uses no attempt, and never passes for having passed', async ({ w, play }) => {
  const command = 'test -f began.txt || { touch began.txt; sleep 60; }';
  const run = await play([{ text: 'done' }], { until: command, max_attempts: 1 });
  await until(() => w.read('began.txt') !== undefined);
  await w.kill();
  assert.is((await run.ended()).result.status, 'completed');
  assert.match(run.requests[1].last.text, 'was cut off');
  assert.equal(await verdicts(run), ['until 1 started', 'until 1 failed', 'until 1 started', 'until 1 passed']);
});

spec.run();
