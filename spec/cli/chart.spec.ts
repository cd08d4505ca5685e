import { readFileSync } from 'node:fs';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { PAGE, statechartsPage } from '../support/statecharts-page.ts';
import { inWorkspace, never, until } from '../support/workspace.ts';

test('the diagrams in the docs are those of the machines', async () => {
  const page = await statechartsPage();
  assert.fixture(readFileSync(PAGE, 'utf8'), page, 'docs/statecharts.md is stale. Run `npm run charts`.');
  assert.not.match(page, '| undefined', 'every state has a description');
});

test(
  'brood chart prints the diagrams of the docs without a supervisor, and names what it does not know',
  inWorkspace({}, async (w) => {
    for (const name of ['session', 'supervisor', 'lifecycle']) {
      const { stdout } = await w.brood('chart', name);
      assert.match(stdout, `[*] --> ${name}_`);
      assert.match(readFileSync(PAGE, 'utf8'), `\`\`\`mermaid\n${stdout}\`\`\``);
    }
    for (const [args, complaint] of [
      [['sessions'], 'session, workflow, acp, supervisor, lifecycle'],
      [['--format', 'png'], 'mermaid, svg, json'],
    ]) {
      const { code, stderr } = await w.brood('chart', ...args);
      assert.is(code, 2);
      assert.match(stderr, complaint);
    }
    assert.not(await w.pid());
  }),
);

test(
  "each format marks a session's current state, and its events tell how it got there",
  inWorkspace({ script: never }, async (w) => {
    await w.create('stuck', { prompt: 'Think.' });
    await until(() => w.server.requests.length > 0);
    const marked = async (...args) => (await w.brood('chart', ...args, '--session', 'stuck')).stdout;
    assert.match(await marked('session'), /^ {2}class session_turn_requesting_asking active$/m);
    assert.equal((await marked('lifecycle', '--format', 'svg')).match(/(?<=active" data-state=")[^"]+/g), [
      'unfinished.active.running',
    ]);
    assert.is(JSON.parse(await marked('supervisor', '--json')).active, 'serving.working');
    assert.is((await w.json('chart', '--session', 'nobody')).error_code, 'unknown_session');

    const lines = async (...more) => (await w.brood('logs', 'stuck', '--events', ...more)).stdout.trim().split('\n');
    const history = await w.history('stuck');
    assert.equal(
      (await lines('--json')).map((line) => JSON.parse(line)),
      history,
    );
    const { n } = history.find(({ type }) => type === 'state');
    assert.match((await lines())[n], new RegExp(` ${n}  thread \\d+: choosing -> asking$`));
  }),
);

test.run();
