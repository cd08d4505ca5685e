import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { minutesLater } from '../fixtures/mischief.ts';
import { BROOD, gate, inWorkspace, outputsOf, shell, stepOf, taskOf, until } from '../support/workspace.ts';

const runsItsTask = (request) =>
  stepOf(request) === 0 ? { calls: [shell(taskOf(request))] } : { text: outputsOf(request).join() };

/** Runs a script in which brood's state is on a 16 MiB disk of its own. `$STATE` is the workspace's state folder. */
async function onSmallDisk(w, script) {
  const { state } = w.client.locations;
  const mounts = ['--dev-bind', '/', '/', '--size', `${16 * 2 ** 20}`, '--perms', '0700', '--tmpfs', join(state, '..')];
  mkdirSync(join(state, '..'), { recursive: true, mode: 0o700 });
  const prelude = `brood() { ${BROOD} "$@"; }; trap 'brood stop >/dev/null' EXIT; exec 2>&1;`;
  const child = spawn('bwrap', [...mounts, 'bash', '-c', prelude + script], {
    cwd: w.root,
    env: { ...w.env, STATE: state },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  await once(child, 'close');
  return output;
}

// Only Linux lets a spec mount a disk of its own.
if (process.platform === 'linux') {
  test(
    'when a command fills the disk through its temporary folder, brood empties that folder and goes on',
    inWorkspace({ script: runsItsTask }, async (w) => {
      const output = await onSmallDisk(
        w,
        `brood ask 'echo kept > $TMPDIR/small' >/dev/null
        brood ask --name filler --timeout 10 'cat /dev/zero > $TMPDIR/big' >/dev/null; echo "ask $?"
        brood close filler; cat $STATE/supervisor.log $STATE/scratch/*/tmp/small`,
      );
      assert.match(output, /ask 0\n\w+ closed\n.*disk was full.*scratch\/\w+\/tmp.*\nkept\n$/);
    }),
  );

  test(
    'on a disk that something else has filled, the error names the scratch folder, and prune makes room',
    inWorkspace({ script: runsItsTask }, async (w) => {
      const output = await onSmallDisk(
        w,
        `brood ask --name talker 'seq 400000' >/dev/null; brood stop >/dev/null
        cat /dev/zero > $STATE/../other 2>/dev/null
        brood close talker; brood prune --idle --yes | tail -1; brood create next --mode persistent >/dev/null; echo "create $?"`,
      );
      assert.match(output, /disk is full.*\/scratch.*brood prune.*\nDeleted 1 session\.\ncreate 0\n$/);
    }),
  );
}

test(
  'a temporary folder goes when its session is over or has rested for a day, and what undo and cut outputs need stays',
  inWorkspace({ env: minutesLater(0) }, async (w) => {
    const reply = gate();
    w.script = () => reply.opened.then(() => ({ text: 'done' }));
    w.write('outside/file', 'safe');
    const ids = {
      oneOff: await w.create('oneOff', { mode: 'one_off', prompt: 'go', wait: false }),
      closed: await w.create('closed'),
      idle: await w.create('idle'),
    };
    const at = (name, ...path) => join(w.client.locations.state, 'scratch', ids[name], ...path);
    for (const name of Object.keys(ids)) {
      for (const part of ['tmp/cache', 'output', 'withheld']) {
        mkdirSync(at(name, part), { recursive: true });
        writeFileSync(at(name, part, 'file'), 'x');
      }
      symlinkSync(join(w.root, 'outside'), at(name, 'tmp/link'));
      // As Go leaves its module cache.
      chmodSync(at(name, 'tmp/cache'), 0o500);
    }
    try {
      reply.open();
      await w.settled('oneOff');
      await w.call({ lifecycle: { id: 'closed', action: 'close' } });
      await until(() => !existsSync(at('oneOff', 'tmp')) && !existsSync(at('closed', 'tmp')));
      await w.brood('stop');
      assert.ok(existsSync(at('idle', 'tmp/cache/file')));

      await w.start(['tree'], { env: minutesLater(25 * 60) }).ended;
      await until(() => !existsSync(at('idle', 'tmp')));
    } finally {
      for (const name of Object.keys(ids))
        if (existsSync(at(name, 'tmp/cache'))) chmodSync(at(name, 'tmp/cache'), 0o700);
    }
    for (const name of Object.keys(ids))
      for (const part of ['output', 'withheld']) assert.ok(existsSync(at(name, part, 'file')), `${name} ${part}`);
    assert.is(w.read('outside/file'), 'safe');
  }),
);

test.run();
