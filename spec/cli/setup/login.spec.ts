import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import { equal, is, match, not, ok } from 'uvu/assert';
import { startModelServer } from '../../support/model-server.ts';
import { BROOD, gate, inWorkspace, KEY, never, outputsOf, shell, stepOf, until } from '../../support/workspace.ts';

const keyless = { env: { SCRIPTED_KEY: undefined } };
const login = (w, input = `${KEY}\n`, ...args) => w.start(['login', 'mock', ...args], { input }).ended;
const fileOf = (w) => join(w.home, 'credentials.json');

test(
  'a running supervisor uses a stored key at once, the environment wins, and logout takes it away',
  inWorkspace(keyless, async (w) => {
    match((await w.brood('ask', 'hi')).stderr, '`brood login mock`');
    const pid = await w.pid();
    const { code, stdout, stderr } = await login(w, `\ufeff ${KEY}\r\n`);
    equal([code, (stdout + stderr).includes(KEY), statSync(fileOf(w)).mode & 0o777], [0, false, 0o600]);
    equal([(await w.brood('ask', 'hi')).stdout, await w.pid()], ['done\n', pid]);
    match((await w.start(['ask', 'hi'], { env: { SCRIPTED_KEY: 'another-key' } }).ended).stderr, /401.*SCRIPTED_KEY/);

    equal(await w.json('logout', 'mock'), { ok: true, provider: 'mock', removed: true });
    not.match(readFileSync(fileOf(w), 'utf8'), KEY);
    is((await w.brood('ask', 'hi')).code, 2);
    is((await w.json('logout', 'mock')).removed, false);
  }),
);

test(
  'after a crash, work goes on from a terminal that has no key',
  inWorkspace({ ...keyless, script: never }, async (w) => {
    await login(w);
    const { session_id } = await w.json('ask', 'hi', '--detach');
    await until(() => w.server.requests.length === 1);
    w.script = () => ({ text: 'went on' });
    await w.kill();
    match((await w.brood('wait', session_id)).stdout, 'went on');
  }),
);

test(
  'a key that is stored in the middle of a turn, and secrets in headers, reach no shell, transcript or store',
  inWorkspace(
    {
      settings: { permission_mode: 'yolo' },
      // biome-ignore lint/suspicious/noTemplateCurlyInString: settings name variables in this way.
      provider: { headers: { 'X-Team': '${TEAM}', 'X-Token': 'literal-secret-1' } },
      env: { TEAM: 'variable-secret-1' },
    },
    async (w) => {
      const stored = gate();
      const look = shell('env; cat "$BROOD_HOME"/credentials.json "$BROOD_HOME"/config.json');
      w.script = (request) => (stepOf(request) === 0 ? stored.opened.then(() => ({ calls: [look] })) : { text: 'ok' });
      const asking = w.start(['ask', 'hi']);
      await until(() => w.server.requests.length === 1);
      await login(w, 'stored-secret-1');
      stored.open();
      is((await asking.ended).code, 0);
      const [output] = outputsOf(w.server.requests[1]);
      match(output, '"key": "[provider key]"');
      not.match(output, /secret-1|TEAM=/);
      await w.brood('stop');
      const { state } = w.client.locations;
      for (const name of readdirSync(state, { recursive: true })) {
        const path = join(state, name);
        if (statSync(path).isFile()) not.match(readFileSync(path, 'latin1'), 'secret-1', path);
      }
    },
  ),
);

test(
  "a session's shell can neither log in or out, nor spend through doctor",
  inWorkspace({ settings: { permission_mode: 'yolo' } }, async (w) => {
    await login(w);
    const before = readFileSync(fileOf(w), 'utf8');
    const command = `echo other-key-123 | ${BROOD} login mock; ${BROOD} logout mock; ${BROOD} doctor --live`;
    w.script = (request) => (stepOf(request) === 0 ? { calls: [shell(command)] } : { text: outputsOf(request)[0] });
    is((await w.brood('ask', 'hi')).stdout.match(/A session's shell cannot/g).length, 3);
    is(readFileSync(fileOf(w), 'utf8'), before);
  }),
);

test(
  'a trusted repository that moves a provider gets no stored key, whenever it was given, unless its address is named',
  inWorkspace(keyless, async (w) => {
    const other = await startModelServer(() => ({ text: 'elsewhere' }));
    try {
      w.write('.brood/config.json', JSON.stringify({ providers: { mock: other.provider('openai-chat') } }));
      ok((await w.json('trust')).ok);
      match((await login(w)).stderr, `is at ${other.url}, where the key is not sent`);
      match((await w.brood('ask', 'hi')).stderr, `The stored key is for ${w.server.url}`);
      equal(other.requests, []);
      await login(w, KEY, '--base-url', other.url);
      equal([(await w.brood('ask', 'hi')).stdout, other.requests[0].key], ['elsewhere\n', KEY]);
    } finally {
      await other.close();
    }
  }),
);

test(
  'what is not a key is refused and not shown, and a damaged file is named and left alone',
  inWorkspace(keyless, async (w) => {
    const attempts = [
      ...['', `${KEY}\nnotes`, `"${KEY}"`, `SCRIPTED_KEY=${KEY}`, `${KEY}…`].map((input) => () => login(w, input)),
      () => w.brood('login', 'mock', KEY),
      () => w.brood('login', KEY),
      () => w.brood('login'),
      () => w.start(['login', 'azure'], { input: KEY }).ended,
    ];
    for (const attempt of attempts) {
      const { code, stderr } = await attempt();
      equal([code, stderr.includes(KEY), existsSync(fileOf(w))], [2, false, false], stderr);
    }
    const damaged = `{"providers": {"mock": {"key": "${KEY}`;
    writeFileSync(fileOf(w), damaged);
    match((await login(w)).stderr, /credentials\.json, line 1/);
    match((await w.brood('doctor')).stdout, /logins +failed/);
    is(readFileSync(fileOf(w), 'utf8'), damaged);
    is((await w.start(['ask', 'hi'], { env: { SCRIPTED_KEY: KEY } }).ended).code, 0);
  }),
);

test.run();
