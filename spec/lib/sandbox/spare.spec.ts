import * as fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { confine } from '../../../lib/sandbox/sandbox.ts';
import { runShell } from '../../../lib/workspace/shell.ts';
import { dismissSpares } from '../../../lib/workspace/spare-sandboxes.ts';
import { until } from '../../support/workspace.ts';
import { folder, put } from '../changes/checkout.ts';
import { run, setUp, succeeds } from './confined.ts';

const proc = (pid, file) => {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
};
const childrenOf = (pid) => proc(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
const below = (pid) => childrenOf(pid).flatMap((child) => [child, ...below(child)]);
const waiting = () => below(process.pid).find((pid) => /^bash\0.*\$REPLY/s.test(proc(pid, 'cmdline')));

/** Other specs open sockets inside this project, and each new one on the host calls for another sandbox. */
const quietJob = () => ({ ...setUp(folder()), hidden: [process.cwd()] });

/** Resolves, once a spare has made its mounts, to its process namespace. */
async function warm(job) {
  dismissSpares();
  await until(() => !waiting());
  await succeeds(job, 'true');
  await succeeds(job, 'true');
  return fs.readlinkSync(`/proc/${await until(waiting)}/ns/pid`);
}

test('the next command runs in a sandbox that was started ahead, just as in a new one', async () => {
  const job = quietJob();
  const command = 'echo "é $0 $#"; cat; env | sort; ls /proc/self/fd; missing-program\nexit 3';
  const cold = await run(job, command);
  const namespace = await warm(job);
  const { text } = await run(job, `readlink /proc/self/ns/pid; ${command}`);
  assert.is(text, `${namespace}\n${cold.text}`);
});

test('a sandbox that was started ahead is not used once a secret, a variable or a permission has changed', async () => {
  const job = quietJob();
  const path = (name) => join(job.context.root, name);
  put(job.context.root, { '.env': 'SECRET', '.aws/config': 'SECRET' });
  const changes = {
    'a new secret': () => put(job.context.root, { 'new.key': 'SECRET' }),
    'a secret saved over': () => {
      put(job.context.root, { saving: 'SECRET' });
      fs.renameSync(path('saving'), path('.env'));
    },
    'a secret linked anew': () => {
      fs.linkSync(path('.env'), path('../kept'));
      fs.rmSync(path('.env'));
      fs.renameSync(path('../kept'), path('.env'));
    },
    'a secret folder made anew': () => {
      put(job.context.root, { '.aws': null });
      put(job.context.root, { '.aws/config': 'SECRET' });
    },
    'a variable': () => (job.env = { ...job.env, ADDED: '1' }),
    'the network': () => (job.network = true),
  };
  for (const [what, change] of Object.entries(changes)) {
    const namespace = await warm(job);
    change();
    const text = await succeeds(job, 'readlink /proc/self/ns/pid; cat .env *.key .aws/*; true');
    assert.not.match(text, 'SECRET', what);
    assert.ok(what.includes('secret') || !text.includes(namespace), what);
  }
});

test('the next sandbox makes no mounts while a command runs, and a cancel dismisses it', async () => {
  const job = quietJob();
  await warm(job);
  const enclosure = await confine(job);
  const controller = new AbortController();
  const running = runShell({ ...job, command: 'touch started; sleep 600', enclosure, signal: controller.signal });
  await until(() => fs.existsSync(join(job.context.root, 'started')));
  const leaders = () => childrenOf(process.pid).filter((pid) => proc(pid, 'cmdline').startsWith('/bin/sh'));
  const sandboxed = (leader) => below(leader).some((pid) => proc(pid, 'comm') === 'bwrap\n');
  assert.equal(leaders().map(sandboxed), [true, false]);
  controller.abort();
  await running;
  await until(() => leaders().length === 0);
});

test('a timeout ends a command in a sandbox that was started ahead, and all that it started', async () => {
  const job = quietJob();
  await warm(job);
  const enclosure = await confine(job);
  const { signal } = new AbortController();
  const { text } = await runShell({ ...job, command: 'setsid sleep 600 & wait', enclosure, signal, timeoutMs: 50 });
  assert.match(text, 'timed out');
  await until(() => !below(process.pid).some((pid) => /bwrap|^sleep/.test(proc(pid, 'cmdline'))));
});

test.run();
