import { strictEqual as is, match, ok, rejects, deepStrictEqual as same } from 'node:assert';
import { test } from 'uvu';
import { BUILT_IN_TOOLS } from '../../../lib/tools/built-in-tools.ts';
import { CLI, gate, KEY, never, outputsOf, shell, stepOf, subagent, taskOf, until } from '../../support/workspace.ts';
import { withHosts } from './host.ts';

const LIST = { inspect: {} };
const task = (name, fields = {}) => ({ create: { name, prompt: name, ...fields } });
const texts = ({ notes = [] }) => notes.map(({ text }) => text);
const echo = (request) => ({ text: `did ${taskOf(request)}` });
const asked = (w, name) => until(() => w.server.requests.some((request) => taskOf(request) === name));

test(
  'a host delegates through the same tool, and is told each result once',
  withHosts(
    {
      script: echo,
      settings: { subagent_model: 'mock/small' },
      files: { '.claude/agents/critic.md': '---\ndescription: Finds faults\n---\nBe harsh.' },
    },
    async (w, launch) => {
      const host = await launch(['--model', 'mock/other', '--workspace', w.root], { cwd: w.base });
      const [tool, ...others] = (await host.client.listTools()).tools;
      same(
        [tool.name, tool.inputSchema, others],
        ['subagent', BUILT_IN_TOOLS.find(({ name }) => name === 'subagent').schema, []],
      );
      for (const fact of [/after 45 seconds/, /not seen yet/, /disconnect stops no child/, /- critic: Finds faults/])
        match(tool.description, fact);

      const names = ['a', 'b', 'c', 'd', 'e', 'f'];
      const answers = await Promise.all(names.map((name) => host.call(task(name))));
      same(
        answers.map(({ status, result, notes }) => [status, result, notes]),
        names.map((name) => ['completed', `did ${name}`, undefined]),
      );
      const [root, child] = await w.tree();
      same([root.name, root.hosted, root.permission_mode, child.model], ['mcp', true, 'auto', 'mock/other']);

      const later = await host.call(task('later', { wait: false }), {}, { operation_id: 'once' });
      await w.reaches('later', 'completed');
      const retried = await host.call(task('later', { wait: false }), {}, { operation_id: 'once' });
      is(retried.child_id, later.child_id);
      same([later, retried, await host.call(LIST)].flatMap(texts), ['did later']);
      is((await host.call({ inspect: { id: 'later' } })).result, 'did later');
      is(w.server.requests.length, 7, 'the root asks no model');
      is((await host.call({ create: {} })).error_code, 'invalid_command');
      await rejects(host.client.callTool({ name: 'approve' }), /only tool is subagent/);

      const held = gate();
      w.script = (request) => held.opened.then(() => ({ text: taskOf(request).repeat(12_000) }));
      for (const name of ['x', 'y', 'z']) await host.call(task(name, { wait: false }));
      held.open();
      await w.settled('mcp');
      const [first, second] = [await host.call(LIST), await host.call(LIST)];
      same([first.notes.length, first.more_notes, second.notes.length, second.more_notes], [2, 1, 1, undefined]);

      w.script = (request) =>
        stepOf(request) === 0
          ? { calls: [subagent({ message: { send: { id: 'parent', content: 'Which?' } } })] }
          : never();
      const disturbed = await host.call(task('asker'));
      same([disturbed.status, texts(disturbed)], ['running', ['Which?']]);
    },
  ),
);

test(
  'a long wait reports progress and answers running, and a cancelled one loses no result',
  withHosts({}, async (w, launch) => {
    const held = gate();
    w.script = (request) => held.opened.then(() => echo(request));
    const host = await launch(['--max-wait', '400ms']);
    const { child_id } = await host.call(task('slow', { wait: false }));
    await asked(w, 'slow');
    const progress = [];
    const wait = () => host.call({ inspect: { id: 'slow', wait: true } }, { onprogress: (p) => progress.push(p) });
    // The SDK drops progress that it reads together with the answer, as it may on a loaded machine.
    await until(() => wait().then(() => progress.length > 0), 'progress');
    const waited = await wait();
    same([waited.status, waited.child_id, waited.result], ['running', child_id, undefined]);
    match(waited.note, new RegExp(`"inspect":{"id":"${child_id}","wait":true}`));
    match((await host.call(task('second'))).status, /^(queued|running)$/);

    const patient = await launch();
    const stop = new AbortController();
    const given = patient.call(task('dropped'), { signal: stop.signal });
    await asked(w, 'dropped');
    stop.abort();
    await rejects(given);
    await patient.client.ping();
    held.open();
    await w.settled('mcp');
    same(texts(await patient.call(LIST)).sort(), ['did dropped', 'did second', 'did slow']);
  }),
);

test(
  'a result outlives a host that is killed before it was sent, and the supervisor too',
  withHosts({}, async (w, launch) => {
    const held = gate();
    w.script = (request) => held.opened.then(() => echo(request));
    const first = await launch(['--name', 'editor']);
    const lost = rejects(first.call(task('job')));
    await asked(w, 'job');
    // The supervisor answers the wait, and the answer never reaches the host.
    process.kill(first.pid, 'SIGSTOP');
    held.open();
    await w.reaches('job', 'completed');
    await w.settled('editor');
    await first.kill();
    await lost;
    await w.kill();

    const second = await launch(['--name', 'editor']);
    const found = await second.call(LIST);
    same([texts(found), found.sessions.map(({ name }) => name)], [['did job'], ['job']]);
    await second.client.close();
    is((await w.session('editor')).unread, 0);
  }),
);

test(
  "a wait outlives the supervisor, and a new one gets the launcher's key",
  withHosts({ env: { SCRIPTED_KEY: undefined } }, async (w, launch) => {
    const keyless = await launch();
    const stuck = await keyless.call(task('job'));
    same([stuck.status, stuck.reason, stuck.notes], ['interrupted', 'provider', undefined]);
    match(`${stuck.detail} ${stuck.note}`, /SCRIPTED_KEY is not set.*Hosts pass few variables/);
    await keyless.client.close();

    const host = await launch([], { env: { SCRIPTED_KEY: KEY } });
    await host.call(LIST);
    await w.client.stop();
    await w.tree();
    await until(async () => (await host.call(LIST)).ok);
    w.script = never;
    await host.call({ lifecycle: { id: 'job', action: 'resume' } });
    const waiting = host.call({ inspect: { id: 'job', wait: true } });
    await asked(w, 'job');
    w.script = echo;
    process.kill(w.client.greeting.pid, 'SIGKILL');
    is((await waiting).result, 'did job');
  }),
);

test(
  'only a launch sets the mode and budget or restarts the counters',
  withHosts(
    { settings: { limits: { max_children: 2 } }, provider: { price: { input: 1, output: 1 } } },
    async (w, launch) => {
      await w.create('private');
      const host = await launch(['--permission-mode', 'ask', '--budget-usd', '5']);
      await host.call(task('one', { mode: 'persistent' }));
      await host.call(task('two'));
      await host.call({ message: { send: { id: 'one', content: 'more', wait: true } } });
      for (const [command, code] of [
        [task('three'), 'limit_exceeded'],
        [task('three', { permission_mode: 'auto' }), 'permission_escalation'],
        [task('three', { parent_id: 'private' }), 'invalid_command'],
        [{ configure: { id: 'mcp', permission_mode: 'yolo' } }, 'permission_escalation'],
        [{ configure: { id: 'mcp', budget: { usd: 6 } } }, 'permission_escalation'],
        [{ relationship: { action: 'detach', id: 'one' } }, 'permission_escalation'],
        [{ inspect: { id: 'private' } }, 'unknown_session'],
      ]) {
        is((await host.call(command)).error_code, code, JSON.stringify(command));
      }
      const attach = await host.call({ relationship: { action: 'attach', id: 'private' } });
      same([attach.status, (await w.session('private')).parent_id], ['awaiting_approval', null]);
      await w.kill();
      is((await host.call(task('three'))).error_code, 'limit_exceeded');

      const next = await launch();
      is((await next.call(task('three'))).status, 'completed');
      const { permission_mode, budget } = await w.session('mcp');
      same([permission_mode, budget], ['auto', { usd: 5 }]);
    },
  ),
);

test(
  'a launch that cannot work says why, and takes over nothing',
  withHosts({ settings: { model: undefined } }, async (w, launch) => {
    const host = await launch();
    const refusal = await host.call(LIST);
    is(refusal.error_code, 'invalid_settings');
    match(refusal.message, /No model is set.*ANTHROPIC_API_KEY.*Hosts pass few variables/);

    w.configure();
    await w.create('mcp', { permission_mode: 'read_only' });
    match((await host.call(LIST)).message, /not an MCP host's session.*--name/);
    same(
      (await w.tree()).map(({ hosted, permission_mode }) => [hosted, permission_mode]),
      [[undefined, 'read_only']],
    );
    await w.call({ lifecycle: { id: 'mcp', action: 'close' } });
    is((await host.call(task('job'))).result, 'done');

    const wrong = await w.brood('mcp', '--permission-mode', 'root');
    same([wrong.code, wrong.stdout], [2, '']);
    match(wrong.stderr, /--permission-mode must be one of/);
  }),
);

test(
  'a session gets no second root, from its shell or from a server entry that names brood',
  withHosts({}, async (w) => {
    const command = [process.execPath, ...CLI, 'mcp', '--permission-mode', 'yolo'];
    w.configure({ mcpServers: { brood: { command: command[0], args: command.slice(1) } } });
    await until(async () => (await w.client.request('mcpServers', {}))[0].state === 'ready');
    w.script = (request) =>
      stepOf(request) === 0 ? { calls: [shell(command.join(' '))] } : { text: outputsOf(request)[0] };
    const { result } = await w.call(task('inside', { permission_mode: 'yolo' }));
    match(result, /does not run in a session's shell/);
    ok(!w.server.requests[0].tools.some((name) => name.startsWith('mcp__')));
    is((await w.tree()).length, 1);
  }),
);

test.run();
