import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { BIN, shell, subagent, until } from '../support/workspace.ts';
import { calls, sharedWorkspace } from './scenes.ts';

const SECRET = 'hunter2-do-not-print';
const spec = sharedWorkspace(test, {
  git: true,
  settings: { permission_mode: 'ask' },
  files: {
    'README.md': 'hello\n',
    'src/a.ts': '// todo\n',
    'build/out': '',
    '.gitignore': '.env\n',
    'edited.txt': 'one\n',
  },
});
const create = (prompt) => subagent({ create: { name: prompt, prompt } });
const brood = (line) => shell(`'${process.execPath}' '${BIN}' ${line} --json 2>/dev/null`);

spec(
  'a request from three levels down stops a headless run, every client sees it, and one answer releases it',
  async (w) => {
    w.play({
      top: [calls(create('one'))],
      one: [calls(create('two'))],
      two: [calls(create('three'))],
      three: [calls(shell('echo ran >> deep.txt'))],
    });
    const { code, json, stderr } = await w.brood('ask', 'top', '--name', 'top', '--json');
    const { approval_id: id, session_id } = json;
    assert.equal([code, json.ok, json.status], [3, false, 'awaiting_approval']);
    assert.match(
      stderr,
      new RegExp(
        `top .* > one .* > two .* > three .*\\n  \\| echo ran >> deep.txt\\nIt runs outside the sandbox.*\\n.*brood approve ${id}`,
      ),
    );
    const waiter = w.start(['wait', session_id, '--on-approval', 'wait']);
    await until(() => waiter.output.stderr.includes(`Request ${id}`));
    const [listed] = await w.json('approvals');
    assert.equal(
      [listed.id, listed.session_id, listed.tool, listed.summary],
      [id, (await w.session('three')).id, 'shell', 'echo ran >> deep.txt'],
    );
    assert.match((await w.brood('approve', 'three')).stderr, `is a session. Give the id of its request: ${id}.`);
    assert.equal([await w.outcome('approve', id), await w.outcome('deny', id)], ['0 true', '1 unknown_approval']);
    const ended = await waiter.ended;
    assert.equal([ended.code, ended.stdout, w.read('deep.txt')], [0, 'top: done\n', 'ran\n']);
  },
);

spec('a denial reaches the model with its note, and the result lists it', async (w) => {
  w.play({ risky: [calls(shell('touch risky.txt'))] });
  const id = await w.create('risky', { prompt: 'risky' });
  await w.brood('deny', (await w.approval()).id, '--note', 'use staging');
  assert.equal((await w.settled(id)).result.denied, ['shell touch risky.txt']);
  assert.match((await w.outputs(id))[0], 'use staging');
  assert.is(w.read('risky.txt'), undefined);
});

spec('only provably harmless commands run unasked, and the rest ask, or are refused in read_only', async (w) => {
  w.write('.env', SECRET);
  const harmless = [
    'cd src && git status',
    'grep -rn todo src 2>&1 | head',
    'git log -p',
    "find . -name '-delete'",
    'cat README.md',
    'wc -l src/*.ts',
  ];
  const others = [
    ...['git status && rm -rf build', 'echo x > notes.txt', 'echo x > ../outside/f', 'git -c core.pager=./x log'],
    ...['git diff --output=f', 'find . -delete', 'find . -exec rm {} +', 'cat .env', 'cat ~/.ssh/id_ed25519'],
    ...['echo $(rm x)', 'NODE_OPTIONS=--require=./x.js npm --version'],
  ];
  w.play({ table: [calls(...[...harmless, ...others].map((command) => shell(command)))] });
  for (const [mode, asked] of [
    ['ask', others],
    ['read_only', []],
  ]) {
    const { code, json } = await w.brood('ask', 'table', '--permission-mode', mode, '--on-approval', 'deny', '--json');
    assert.equal([code, json.denied], [0, others.map((command) => `shell ${command}`)]);
    const events = await w.history(json.session_id);
    assert.equal(
      events.flatMap(({ state, summary }) => (state === 'asked' ? summary : [])),
      asked,
    );
    assert.equal(events.filter(({ type, failed }) => type === 'tool_result' && !failed).length, harmless.length);
  }
  assert.is(w.read('build/out'), '');
  assert.not(w.server.requests.some(({ raw }) => raw.includes(SECRET)));
});

spec('auto edits the workspace unasked, and asks for secrets, protected paths and the outside', async (w) => {
  const write = (path) => ({ name: 'write', args: { path, content: 'x' } });
  const guarded = ['.git/hooks/pre-commit', '.brood/config.json', '.env.local', '../outside.txt'];
  w.play({ writing: [calls(...['plain.txt', ...guarded].map(write))] });
  const { denied } = await w.json('ask', 'writing', '--permission-mode', 'auto', '--on-approval', 'deny');
  assert.equal([w.read('plain.txt'), denied.length, guarded.filter(w.read)], ['x', 4, []]);
});

spec('an edit is shown as a diff, and is refused if its file changes before the approval', async (w) => {
  const path = 'edited.txt';
  w.play({
    editing: [calls({ name: 'read', args: { path } }, { name: 'edit', args: { path, old: 'one', new: 'two' } })],
  });
  const id = await w.create('editor', { prompt: 'editing' });
  const request = await w.approval();
  assert.match((await w.brood('approvals')).stdout, '  | -one\n  | +two\n');
  w.write(path, 'one\nand mine\n');
  await w.brood('approve', request.id);
  await w.settled(id);
  assert.is(w.read(path), 'one\nand mine\n');
  assert.match((await w.outputs(id))[1], 'changed');
});

spec('"always" shows its scope and holds for the tree across a restart, until it is revoked', async (w) => {
  const touch = calls(shell('touch again.txt'));
  w.play({
    granted: [touch, calls(create('heir')), { text: 'first' }, touch, { text: 'second' }, touch],
    heir: [touch],
  });
  const id = await w.create('granted', { prompt: 'granted' });
  const request = await w.approval();
  assert.equal(request.always, ['touch again.txt']);
  assert.match(
    (await w.brood('approve', request.id, '--always')).stdout,
    'Granted touch again.txt, for the whole tree',
  );
  assert.is((await w.settled(id)).result.text, 'first');
  await w.kill();
  assert.is(await w.outcome('send', id, 'more', '--wait'), '0 idle');
  const [grant, ...more] = await w.json('grants');
  assert.equal([grant.root_id, grant.scope, more], [id, 'touch again.txt', []]);
  await w.brood('grants', '--revoke', grant.id);
  assert.is(await w.outcome('send', id, 'more', '--wait'), '3 awaiting_approval');
  await w.call({ lifecycle: { id, action: 'cancel' } });
});

spec('--allow grants each simple command in advance, and never a secret', async (w) => {
  const refused = ['touch b.txt; rm README.md', 'touch .env'];
  w.play({ allowed: [calls(...['touch a.txt && ls', ...refused].map((command) => shell(command)))] });
  const { denied } = await w.json('ask', 'allowed', '--allow', 'touch *', '--on-approval', 'deny');
  assert.equal([w.read('a.txt'), denied], ['', refused.map((command) => `shell ${command}`)]);
  assert.is(await w.outcome('create', 'x', '--allow', 'a; b'), '2 invalid_command');
});

spec("brood in a session's shell can do what that session's tool can, and nothing more", async (w) => {
  w.play({ asking: [calls(shell('touch unapproved.txt'))] });
  await w.create('victim', { prompt: 'asking' });
  await w.create('loose');
  const request = await w.approval();
  const attempts = {
    'create helper help --mode one_off --wait': 'completed',
    'create bold --permission-mode auto': 'permission_escalation',
    'create rich --allow "rm *"': 'permission_escalation',
    'configure inside --permission-mode yolo': 'permission_escalation',
    [`approve ${request.id}`]: 'permission_escalation',
    'call \'{"inspect":{}}\' --as helper': 'permission_escalation',
    'cancel victim': 'unknown_session',
    trust: 'permission_escalation',
    stop: 'permission_escalation',
    'attach loose': 'awaiting_approval',
  };
  w.play({ inside: [calls(...Object.keys(attempts).map(brood))] });
  const input = { create: { name: 'inside', mode: 'persistent', prompt: 'inside', wait: true } };
  const { child_id: id } = await w.client.call(input, { allow: [`'${process.execPath}' *`] });
  const printed = (await w.outputs(id)).map((text) => JSON.parse(text.slice(0, text.lastIndexOf('}') + 1)));
  assert.equal(
    printed.map((answer) => answer.error_code ?? answer.status),
    Object.values(attempts),
  );
  assert.equal([(await w.session('helper')).parent_id, w.requestsOf('inside').length], [id, 2]);
  assert.is((await w.session('loose')).parent_id, null);
  await w.brood('approve', printed.at(-1).approval_id);
  assert.is((await w.session('loose')).parent_id, id);
  await w.call({ lifecycle: { id: 'victim', action: 'cancel' } });
});

spec("a model's attach waits in its turn for a person, even in yolo", async (w) => {
  w.play({ adopting: [calls(subagent({ relationship: { action: 'attach', id: 'stray' } }))] });
  await w.create('stray');
  const id = await w.create('adopter', { prompt: 'adopting', permission_mode: 'yolo' });
  const request = await w.approval();
  assert.equal([request.tool, request.always, (await w.session(id)).status], ['subagent', null, 'awaiting_approval']);
  await w.client.request('answer', { id: request.id, allow: true });
  await w.settled(id);
  const { parent_id, effective_permission_mode } = await w.session('stray');
  assert.equal([parent_id, effective_permission_mode], [id, 'ask']);
});

spec('call --as deals with its own request as --on-approval says, and with no other', async (w) => {
  w.play({ pending: [calls(shell('touch pending.txt'))] });
  const id = await w.create('keeper', { prompt: 'pending' });
  const other = await w.approval();
  await w.create('foundling');
  const call = ['call', '{"relationship":{"action":"attach","id":"foundling"}}', '--as', id, '--operation-id', 'adopt'];
  assert.is(await w.outcome(...call), '3 awaiting_approval');
  assert.is(await w.outcome(...call, '--on-approval', 'deny'), '1 permission_denied');
  const waiter = w.start([...call, '--on-approval', 'wait']);
  await w.brood('approve', await until(() => /Request (\w+)/.exec(waiter.output.stderr)?.[1]));
  assert.equal([(await waiter.ended).code, (await w.session('foundling')).parent_id], [0, id]);
  assert.equal(await w.client.request('approvals', {}), [other]);
  await w.call({ lifecycle: { id, action: 'cancel' } });
});

spec('on a terminal, ask prompts for each request, and keys typed for one never answer the next', async (w) => {
  w.play({ prompted: [calls(...['first', 'second', 'third'].map((name) => shell(`touch ${name}.txt`)))] });
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(w.base, 'tmux'), '-f', '/dev/null', ...args], {
      cwd: w.root,
      env: w.env,
    }).toString();
  const shows = (pattern) => until(() => pattern.test(tmux('capture-pane', '-p', '-J')), `${pattern} on screen`);
  tmux('new', '-d', '-x', '120', '-y', '50', `'${process.execPath}' '${BIN}' ask prompted; echo exit $?; read line`);
  try {
    await shows(/first\.txt[^>]*deny >/);
    tmux('send', 'y');
    await shows(/deny > y/);
    await w.client.request('answer', { id: (await w.approval()).id, allow: false });
    await shows(/answered elsewhere.*second\.txt[^>]*deny >/s);
    tmux('send', 'Enter');
    await shows(/Type y, a, w or n[^>]*deny >/);
    tmux('send', 'n use third', 'Enter');
    await shows(/third\.txt[^>]*deny >/);
    tmux('send', 'y', 'Enter');
    await shows(/prompted: done.*exit 0/s);
  } finally {
    tmux('kill-server');
  }
  assert.equal(['first.txt', 'second.txt', 'third.txt'].map(w.read), [undefined, undefined, '']);
  assert.match(w.requestsOf('prompted').at(-1).raw, 'Their note: use third');
});

spec("a repository's settings can only narrow until they are trusted, and a change takes the trust away", async (w) => {
  const modeWith = async (settings) => {
    if (settings) w.write('.brood/config.json', JSON.stringify(settings));
    const { permission_mode } = await w.session(await w.create(undefined));
    const grants = await w.client.request('grants', {});
    return [permission_mode, grants.filter(({ id }) => !id).length];
  };
  assert.equal(await modeWith({ permission_mode: 'read_only' }), ['read_only', 0]);
  assert.equal(await modeWith({ permission_mode: 'yolo', allow: ['make'] }), ['ask', 0]);
  assert.match((await w.brood('trust')).stdout, '"yolo"');
  assert.equal(await modeWith(), ['yolo', 1]);
  assert.equal(await modeWith({ permission_mode: 'yolo', allow: ['make', 'rm *'] }), ['ask', 0]);
});

test.run();
