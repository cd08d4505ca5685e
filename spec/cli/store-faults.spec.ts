import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { keys } from '../../lib/records/keys.ts';
import { openSqlite, storeFile } from '../../lib/store/sqlite.ts';
import { minutesLater } from '../fixtures/mischief.ts';
import { CLI, gate, inWorkspace, isAlive, never, shell, stepOf, until } from '../support/workspace.ts';

/** Past this size every write of that process fails, as on a full disk. */
const limitFiles = (pid, bytes) => execFileSync('prlimit', ['--pid', `${pid}`, `--fsize=${bytes}:`]);
const fileOf = (w) => storeFile(w.client.locations.state);

function bytesOf(w) {
  const { state } = w.client.locations;
  const names = readdirSync(state).filter((name) => name.startsWith('store.'));
  return names.map((name) => `${name} ${readFileSync(join(state, name), 'base64')}`).join();
}

async function rewrite(w, key, change) {
  const store = await openSqlite(fileOf(w));
  await store.commit(new Map([[key, change((await store.read([key]))[0])]]));
  await store.close();
}

async function refusedUntouched(w, advice, ...args) {
  const before = bytesOf(w);
  const { code, stderr } = await w.brood(...args);
  await w.brood('stop');
  assert.is(code, 1);
  assert.match(stderr, advice);
  assert.ok(bytesOf(w) === before, `the store was changed: ${stderr}`);
}

test(
  'a write that fails is not acknowledged, nothing acts on it, and the work goes on when it clears',
  inWorkspace({ settings: { permission_mode: 'yolo' } }, async (w) => {
    const held = gate();
    w.script = (request) =>
      stepOf(request) > 0 ? { text: 'done' } : held.opened.then(() => ({ calls: [shell('echo ran >> effects')] }));
    const ask = w.start(['ask', 'go']);
    await until(() => w.server.requests.length);
    const pid = await w.pid();
    limitFiles(pid, 1);
    const refused = await w.brood('create', 'ghost', '--json');
    assert.equal([refused.code, refused.json.error_code, refused.json.retryable], [1, 'store_failure', true]);
    assert.match(refused.stderr, 'Free some disk space');
    const [status, tree] = [await w.brood('status', '--json'), await w.brood('tree', '--json')];
    assert.equal([status.json.pid, status.json.state, tree.json.length], [pid, 'faulted', 1]);
    for (const command of ['inspect', 'logs', 'usage'])
      assert.is((await w.brood(command, tree.json[0].id)).code, 0, command);
    held.open();
    await until(() => ask.output.stderr.includes('Waiting for that to clear'));
    assert.equal([w.read('effects'), w.server.requests.length], [undefined, 1]);

    limitFiles(pid, 'unlimited');
    const { code, stdout } = await ask.ended;
    assert.equal([code, stdout, w.read('effects'), await w.pid()], [0, 'done\n', 'ran\n', pid]);
    await w.kill();
    assert.is((await w.tree()).length, 1);
  }),
);

test(
  'a stop that cannot be stored says so, and a full disk does not make old work fresh',
  inWorkspace({ script: never }, async (w) => {
    const id = await w.create('job', { prompt: 'go' });
    await until(() => w.server.requests.length);
    const { pid } = w.client.greeting;
    limitFiles(pid, 1);
    const { code, stderr } = await w.brood('stop');
    assert.is(code, 3);
    assert.match(stderr, 'could not mark its work as interrupted');
    await until(() => !isAlive(pid));

    const limited = ['--fsize=1:', process.execPath, ...CLI, 'cancel', id];
    const options = { cwd: w.root, env: { ...w.env, ...minutesLater(16) }, stdio: 'pipe' } as const;
    assert.throws(() => execFileSync('prlimit', limited, options), /Free some disk space/);
    assert.is((await w.call({ lifecycle: { id, action: 'cancel' } })).error_code, 'store_failure');
    limitFiles(w.client.greeting.pid, 'unlimited');
    const { status, reason } = await until(async () => (await w.tree()).find((each) => each.status !== 'running'));
    assert.equal([status, reason, w.server.requests.length], ['interrupted', 'crashed', 1], id);
  }),
);

test(
  'a store that is damaged, or of a newer format, is refused with advice and not a byte changed',
  inWorkspace({ script: () => ({ text: 'long answer '.repeat(5000) }) }, async (w) => {
    const { child_id: id } = await w.call({ create: { prompt: 'go', mode: 'persistent', wait: true } });
    await w.brood('stop');
    const whole = readFileSync(fileOf(w));
    const damaged = /damaged.*backup/;
    const cases = [
      [/format 99.*Upgrade brood/, () => rewrite(w, keys.meta, (meta) => meta.replace(/"format":\d+/, '"format":99'))],
      [damaged, () => rewrite(w, keys.meta, () => undefined)],
      [damaged, () => rewrite(w, keys.meta, () => 'null')],
      [damaged, () => rewrite(w, keys.session({ root: id, id }), (record) => record.slice(0, 50))],
      [damaged, () => writeFileSync(fileOf(w), 'not a database'.repeat(99))],
      [damaged, () => writeFileSync(fileOf(w), whole.subarray(0, whole.length / 2))],
      [damaged, () => writeFileSync(fileOf(w), Buffer.from(whole).fill(7, 4096))],
    ];
    for (const [advice, spoil] of cases) {
      await spoil();
      await refusedUntouched(w, advice, 'ask', 'more', '--session', id);
      writeFileSync(fileOf(w), whole);
    }

    // A killed supervisor leaves a log beside the file, and that stays as it is too.
    await w.create('logged');
    await w.kill();
    writeFileSync(fileOf(w), Buffer.from(readFileSync(fileOf(w))).fill(7, 100));
    await refusedUntouched(w, damaged, 'export', id);
  }),
);

test.run();
