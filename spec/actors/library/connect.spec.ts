import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, utimesSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { Client } from '../../../actors/client/client.ts';
import { BroodError } from '../../../actors/index.ts';
import { eventsOf } from '../../../actors/library/streams.ts';
import { storeFile } from '../../../lib/store/sqlite.ts';
import { gate, isAlive, never, outputsOf, shell, stepOf, until } from '../../support/workspace.ts';
import { calling, failure, obedient, withLibrary } from './rig.ts';

const run = promisify(execFile);
const LIBRARY = new URL('../../../dist/index.mjs', import.meta.url).href;

async function upTo(events, last) {
  const taken = [];
  for await (const event of events) {
    taken.push(event);
    if (last(event)) break;
  }
  return taken;
}

test(
  'the six operations, waits and approvals work, and closing stops no work',
  withLibrary({ settings: { permission_mode: 'ask' } }, async (w, open) => {
    const brood = await open();
    const lead = await brood.create({ name: 'lead', mode: 'persistent' }, { operationId: 'once' });
    assert.equal(await brood.create({ name: 'lead', mode: 'persistent' }, { operationId: 'once' }), lead);
    await brood.create({ name: 'aide', mode: 'persistent' });
    await brood.relationship({ action: 'attach', id: 'aide', parent_id: 'lead' });
    await brood.configure({ id: 'aide', effort: 'high' });
    assert.is((await brood.message({ send: { id: 'aide', content: 'hi', wait: true } })).result, 'heard hi');
    assert.is((await brood.inspect({ id: 'aide', sections: ['configuration'] })).configuration.effort, 'high');
    assert.is((await brood.tree())[1].parent_id, lead.child_id);
    await brood.lifecycle({ id: 'aide', action: 'close' });
    assert.equal([(await brood.tree()).length, (await brood.tree({ all: true })).length], [1, 2]);

    const refused = await failure(brood.create({ name: 'lead', mode: 'persistent' }));
    assert.instance(refused, BroodError);
    assert.equal([refused.code, refused.refusal.child_id], ['name_taken', lead.child_id]);
    const above = brood.create({ name: 'x', prompt: 'x', permission_mode: 'yolo' }, { as: 'lead' });
    assert.is((await failure(above)).code, 'permission_escalation');
    assert.is((await failure(brood.ask(undefined))).code, 'invalid_command');

    const writes = ['yes', 'no'].map((path) => brood.ask(calling('write', { path, content: 'x' })));
    const requests = brood.approvalRequests();
    for (const _ of writes) {
      const { id, summary } = (await requests.next()).value;
      await (summary.includes('yes') ? brood.approve(id) : brood.deny(id, { note: 'Not that one.' }));
    }
    assert.match((await Promise.all(writes))[1].result.text, 'Not that one.');
    assert.equal([w.read('yes'), w.read('no'), await brood.approvals()], ['x', undefined, []]);

    const reply = gate();
    w.script = () => reply.opened;
    await brood.message({ send: { id: 'lead', content: 'slowly' } });
    assert.is((await failure(brood.wait('lead', { signal: AbortSignal.timeout(1) }))).name, 'TimeoutError');
    const [waiting, next] = [failure(brood.wait('lead')), requests.next()];
    await brood.close();
    assert.match((await waiting).message, 'closed');
    assert.is((await next).done, true);
    reply.open({ text: 'in the end' });
    assert.is((await w.settled('lead')).result.text, 'in the end');
  }),
);

test(
  'events come once and in order: from now, from a cursor, through kill -9, and to a slow consumer',
  withLibrary({}, async (w, open) => {
    const brood = await open();
    await brood.ask('before', { name: 'early' });
    const live = brood.events();
    await brood.ask('first', { name: 'lead' });
    const seen = upTo(live, (event) => event.result?.text === 'heard second');
    await w.kill();
    await brood.message({ send: { id: 'lead', content: 'second' } });
    const events = await seen;
    assert.equal(events, (await w.history('lead')).slice(0, events.length));
    const isLast = ({ seq }) => seq === events.at(-1).seq;
    assert.equal(await upTo(brood.events({ after: events[2].seq }), isLast), events.slice(3));
    assert.equal(await upTo(brood.events({ after: 0, tree: 'lead' }), isLast), events);
    assert.is((await failure(brood.events({ session: 'nobody' }).next())).code, 'unknown_session');
    assert.is((await failure(brood.events({ after: -1 }).next())).code, 'invalid_command');
    const stop = new AbortController();
    const aborted = failure(brood.events({ signal: stop.signal }).next());
    await brood.tree();
    stop.abort(new Error('enough'));
    assert.is((await aborted).message, 'enough');

    // The consumer takes one event and stalls, while about 6 MB more are stored.
    const client = new Client({ cwd: w.root, env: w.env });
    const subscribe = client.subscribe.bind(client);
    let received = 0;
    client.subscribe = (interest, onFrame, onTrouble) =>
      subscribe(interest, (frame) => onFrame(frame, (received += JSON.stringify(frame).length)), onTrouble);
    try {
      const slow = eventsOf({ client, closed: new AbortController().signal }, { events: 'all', after: 0 });
      const first = (await slow.next()).value;
      w.script = () => ({ text: 'x'.repeat(300_000) });
      for (let turn = 0; turn < 10; turn++) await brood.ask('a lot');
      const last = await client.request('cursor', {});
      assert.ok(received < 2_000_000, `${received} characters were taken in`);
      const numbers = [first, ...(await upTo(slow, ({ seq }) => seq === last))].map(({ seq }) => seq);
      assert.equal(
        numbers,
        Array.from({ length: last }, (_, at) => at + 1),
      );
      assert.ok(received > 6_000_000);
    } finally {
      await client.close();
    }
  }),
);

test(
  'a hosted supervisor has the given settings, keeps its lock against a second host and a read, and pauses work when closed',
  withLibrary({}, async (w, open) => {
    assert.match((await failure(open({ host: { modle: 'x' } }))).message, 'modle');
    const host = { permission_mode: 'read_only' };
    const racers = await Promise.allSettled([open({ host }), open({ host })]);
    assert.equal(racers.map(({ reason }) => reason?.code).sort(), ['invalid_state', undefined]);
    const brood = racers.find(({ value }) => value).value;
    assert.match((await failure(open({ host }))).message, `Process ${process.pid} already supervises`);
    const path = storeFile(w.client.locations.state);
    const reader = await brood.ask(calling('read', { path }), { permission_mode: 'yolo' });
    await brood.lifecycle({ id: reader.session.id, action: 'close' });
    const holder = [join(import.meta.dirname, '../../lib/store/holder.ts'), path];
    const rival = run(process.execPath, ['--import', 'tsx', ...holder]);
    rival.child.stdin.end();
    assert.is((await rival).stdout, 'locked\n');
    assert.match(reader.result.text, "is brood's store");
    assert.is((await w.json('status')).pid, process.pid);

    w.script = never;
    await brood.create({ name: 'lead', mode: 'persistent', prompt: 'hi' });
    await until(() => w.server.requests.at(-1).last.text === 'hi');
    await brood.close();
    assert.not(await w.pid());

    w.script = obedient;
    const again = await open({ host: {} });
    const [{ status, reason, permission_mode }] = await again.tree();
    assert.equal([status, reason, permission_mode], ['interrupted', 'stopped', 'read_only']);
    await again.lifecycle({ id: 'lead', action: 'resume' });
    assert.is((await again.wait('lead')).result.text, 'heard hi');

    const events = failure(again.events().next());
    await w.client.stop();
    assert.is((await events).code, 'supervisor_stopped');
    assert.ok(isAlive((await w.client.request('status', {})).pid));
    assert.is((await failure(again.tree())).code, 'supervisor_stopped', 'it does not fall back on other settings');
    assert.is((await failure(open({ host }))).code, 'invalid_state');
  }),
);

test(
  'hosting again and again leaves no thread, timer, socket or open file behind',
  withLibrary({ settings: { allow: ['touch made'] } }, async (w) => {
    // Enough folders for checkpoints to try watching them.
    for (let at = 0; at < 510; at++) w.write(`${at}/file`, '');
    const program = `
      import { readdirSync } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { connect } from '${LIBRARY}';
      process.report.excludeNetwork = true;
      const left = [];
      for (let round = 0; round < 3; round++) {
        const brood = await connect({ host: {} });
        const { result } = await brood.ask(${JSON.stringify(calling('shell', { command: 'touch made' }))});
        await brood.close();
        const holding = process.getActiveResourcesInfo().filter((kind) => /Timeout|MessagePort|Process|TCP/.test(kind));
        for (let turn = 0; turn < 3; turn++) await sleep(10).then(gc);
        const { workers, libuv } = process.report.getReport();
        holding.push(...libuv.map(({ type }) => type).filter((type) => /tcp|fs_event|process/.test(type)));
        left.push({ text: result.text, holding, threads: workers.length, files: readdirSync('/dev/fd').length });
      }
      console.log(JSON.stringify(left));`;
    const flags = ['--expose-gc', '--input-type=module', '-e', program];
    const { stdout, stderr } = await run(process.execPath, flags, { cwd: w.root, env: w.env, timeout: 60_000 });
    const rounds = JSON.parse(stdout);
    assert.is(stderr, '');
    for (const { files, ...round } of rounds) {
      assert.equal(round, { text: '[exit code 0]', holding: [], threads: 0 });
      assert.ok(files <= rounds[0].files, stdout);
    }
  }),
);

test(
  'a retried ask gives the answer to its own prompt, whoever it acts as',
  withLibrary({}, async (_, open) => {
    const brood = await open();
    await brood.create({ name: 'lead', mode: 'persistent' });
    for (const options of [{ operationId: 'mine' }, { operationId: 'theirs', as: 'lead', name: 'aide' }]) {
      const { session } = await brood.ask('one', options);
      await brood.message({ send: { id: session.id, content: 'two', wait: true } });
      assert.is((await brood.ask('one', options)).result.text, 'heard one');
    }
  }),
);

test(
  "a flood in a host's own watch hides no new secret from the sandbox",
  withLibrary({}, async (w, open) => {
    for (let at = 0; at < 200; at++) mkdirSync(join(w.root, `p${at}/src/deep`), { recursive: true });
    const busy = ['a', 'b'].map((name) => join(w.base, name));
    for (const file of busy) writeFileSync(file, '');
    const own = watch(w.base, { persistent: false });
    const queueSize = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
    w.script = (request) => {
      if (stepOf(request) === 2) return { text: outputsOf(request)[0] };
      if (stepOf(request) === 1) {
        for (let at = 0; at <= queueSize; at++) utimesSync(busy[at % 2], at, at);
        w.write('p199/src/deep/.env', 'TOKEN=12345678');
      }
      return { calls: [shell('touch made; find . -name .env -exec grep -c TOKEN {} +')] };
    };
    const { result } = await (await open({ host: {} })).ask('go');
    own.close();
    assert.match(result.text, /^0\n/);
  }),
);

test.run();
