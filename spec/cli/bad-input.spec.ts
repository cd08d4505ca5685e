import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { loadEveryCommand } from '../../cli/registry.ts';
import { startModelServer } from '../support/model-server.ts';
import { inWorkspace } from '../support/workspace.ts';

function oneLine({ code, stdout, stderr }, expectedCode, cause) {
  assert.equal([code, stdout], [expectedCode, ''], stderr);
  assert.match(stderr, /^brood: .*\n$/);
  assert.match(stderr, cause);
}

test(
  'a missing key, an unknown model and a wrong flag each give one line with the cause and the fix',
  inWorkspace({}, async (w) => {
    oneLine(
      await w.start(['ask', 'hi'], { env: { SCRIPTED_KEY: undefined } }).ended,
      2,
      /SCRIPTED_KEY is not set\. Export it/,
    );
    oneLine(await w.brood('ask', 'hi', '--model', 'gpt'), 1, /Unknown model "gpt"\. Write provider\/model-id/);
    oneLine(await w.brood('ask', 'hi', '--effort', 'huge'), 2, /effort.*"high"/);
    oneLine(await w.brood('ask', 'hi', '--modle', 'x'), 2, /--modle.*brood ask --help/);
    oneLine(await w.brood('ask', 'hi', '--timeout', 'soon'), 2, /--timeout must be a time/);
    oneLine(await w.brood('ask'), 2, /Give a prompt/);
    oneLine(await w.brood('send', 'nobody'), 2, /missing: `brood send <id> <text>`/);
    oneLine(await w.brood('send', 'nobody', 'two', 'words'), 2, /too many arguments.*quotes/);
    oneLine(await w.brood('wait', 'nobody', '--operation-id', 'x'), 2, /no flag "--operation-id"/);
    oneLine(await w.brood('agents', 'one'), 2, /`brood agents` takes no argument/);
    oneLine(await w.brood('-p', 'hi'), 2, /no flag "-p"\. `brood ask/);
    oneLine(await w.brood('ask', 'hi', '--permission-mode', 'plan'), 2, /Give --plan/);
    oneLine(await w.brood('frobnicate'), 2, /no command "frobnicate"/);
    oneLine(await w.brood('send', 'nobody', 'hi'), 1, /No session has the id or name "nobody"/);
    oneLine(await w.start(['ask', '-'], { input: 'x'.repeat(2 ** 20 + 1) }).ended, 1, /max_message_bytes/);
    assert.is((await w.json('send', 'nobody', 'hi')).error_code, 'unknown_session');
    assert.equal([await w.json('tree'), w.server.requests], [[], []]);
    oneLine(await w.start(['ask', 'hi'], { env: { SCRIPTED_KEY: 'a-wrong-key-123' } }).ended, 1, /SCRIPTED_KEY/);
  }),
);

test(
  'with no settings, brood asks for a key, or says which model it picked for the one that it finds',
  inWorkspace({ protocol: 'anthropic' }, async (w) => {
    writeFileSync(
      join(w.home, 'config.json'),
      JSON.stringify({ providers: { anthropic: { base_url: w.server.url } } }),
    );
    oneLine(
      await w.brood('ask', 'hi'),
      2,
      /no key was found\. Run `brood login`.*export one of ANTHROPIC_API_KEY.*brood demo/,
    );
    assert.is((await w.brood('doctor')).code, 1);
    assert.match((await w.brood('models')).stdout, /^No model is set.*\n`brood models --all` lists.*\n$/);
    const env = { ANTHROPIC_API_KEY: w.env.SCRIPTED_KEY };
    const { stdout, stderr } = await w.start(['ask', 'hi'], { env }).ended;
    assert.is(stdout, 'done\n');
    assert.match(stderr, `Using anthropic/${w.server.requests[0].model}`);
    const models = (await w.start(['models', '--json'], { env }).ended).json;
    assert.ok(models.find((each) => each.default).price.input > 0);
    assert.is((await w.start(['doctor'], { env }).ended).code, 0);
  }),
);

test(
  'a server that cannot be reached is named, and the work can be resumed',
  inWorkspace({}, async (w) => {
    const gone = await startModelServer(() => ({}));
    await gone.close();
    w.configure({ limits: { max_retries: 0 }, providers: { mock: gone.provider('openai-chat') } });
    oneLine(
      await w.brood('ask', 'hi', '--name', 'x'),
      3,
      /Cannot reach mock at .*providers\.mock\.base_url.*brood resume/,
    );
    w.configure();
    await w.brood('resume', 'x');
    assert.is((await w.brood('wait', 'x')).stdout, 'done\n');
  }),
);

test(
  'a typo in settings is named, whether or not the supervisor runs, and settings as people save them load',
  inWorkspace({}, async (w) => {
    const path = join(w.home, 'config.json');
    const clean = JSON.stringify(JSON.parse(readFileSync(path, 'utf8')), null, 2);
    writeFileSync(path, clean.replace('"model"', '"modle"'));
    oneLine(await w.brood('ask', 'hi'), 2, /config\.json.*no field "modle" \(it takes .*model/);
    writeFileSync(path, `\ufeff// mine\n${clean.replace(/\n}$/, ', /* end */\n}')}`.replaceAll('\n', '\r\n'));
    assert.is((await w.brood('ask', 'hi')).stdout, 'done\n');
    writeFileSync(path, clean.replace(',', ''));
    oneLine(await w.brood('ask', 'hi'), 2, /config\.json, line 3: comma expected/);
  }),
);

test('every command has --json, and help with an example', async () => {
  for (const [name, command] of await loadEveryCommand()) {
    assert.ok(command.usage.description && command.usage.examples.length > 0, name);
    assert.ok('json' in new command(), name);
  }
});

test(
  'the demo needs no key, reads the real folder, survives its own kill -9 and leaves nothing behind',
  inWorkspace(
    { git: true, files: { 'src/a.js': '// TODO one\n// TODO two\n', 'src/b.js': '', 'docs/guide.md': 'text\n' } },
    async (w) => {
      const temporary = w.env.HOME;
      const { code, json } = await w.start(['demo', '--json'], { env: { SCRIPTED_KEY: undefined, TMPDIR: temporary } })
        .ended;
      assert.equal([code, json.ok, json.children.map(({ delivered }) => delivered)], [0, true, [1, 1]]);
      assert.match(
        json.result,
        /^src\/: 2 files \(2 \.js\); 2 lines marked .* read 2 lines of src\/a\.js\.\ndocs\/: 1 file/,
      );
      assert.ok(json.killed_pid > 0 && json.pid !== json.killed_pid);
      assert.equal([json.workflow.output, json.workflow.agents], [{ files: 3, lines_read: 3 }, 4]);
      assert.equal(
        [w.git('status', '--porcelain'), readdirSync(temporary), readdirSync(w.home)],
        ['', [], ['config.json']],
      );
    },
  ),
);

test.run();
